//! Compares what the two providers publish.

use std::collections::BTreeMap;

use super::findings::Findings;
use super::outline::{Collection, Member, Outline};
use crate::forward::config_misfits;
use crate::plugin::messages::{
    Function, IdentitySchema, IdentitySchemasReply, Schema, SchemaReply,
};
use crate::resource::{ID, METADATA};
use crate::service::Service;
use crate::timeouts;

pub(super) fn compare(
    port: &Service,
    go: &SchemaReply,
    go_identities: &IdentitySchemasReply,
    findings: &mut Findings,
) -> Result<(), String> {
    let (ours, our_identities) = (port.schema(), port.identity_schemas().schemas);
    let forwards = port.catalog().go_program.is_some();
    for (prefix, go, ours) in [
        ("", &go.resources, &ours.resources),
        ("data.", &go.data_sources, &ours.data_sources),
        ("ephemeral.", &go.ephemerals, &ours.ephemerals),
    ] {
        for (subject, go, ours) in in_both(prefix, go, ours, forwards, findings) {
            members(&subject, &Outline::of(go), &Outline::of(ours), findings);
        }
    }
    for (subject, go, ours) in in_both(
        "function.",
        &go.functions,
        &ours.functions,
        forwards,
        findings,
    ) {
        function(&subject, go, ours, findings);
    }
    for (name, go) in &go.resources {
        if let Some(ours) = ours.resources.get(name) {
            version(name, go, ours, findings);
            identity(
                name,
                go_identities.schemas.get(name),
                our_identities.get(name),
                findings,
            );
        }
    }
    if [&ours.resources, &ours.data_sources, &ours.ephemerals].map(BTreeMap::is_empty) == [true; 3]
        && ours.functions.is_empty()
    {
        let problem = "The port has no type of its own, so none was compared.";
        findings.breaks(
            "provider",
            problem,
            "Give the check the provider that `main` serves.",
        );
    }
    let outline = |schema: &Option<Schema>| schema.as_ref().map(Outline::of).unwrap_or_default();
    if forwards {
        let block = go.provider.as_ref().and_then(|it| it.block.as_ref());
        for misfit in config_misfits(block, port.catalog())? {
            let problem = format!("{} The provider could not load its schema.", misfit.problem);
            findings.breaks(&format!("provider.{}", misfit.name), problem, misfit.fix);
        }
        let mut config = outline(&ours.provider);
        config.0.remove(timeouts::BLOCK);
        part_of_block("provider", &outline(&go.provider), &config, findings);
    } else {
        members(
            "provider",
            &outline(&go.provider),
            &outline(&ours.provider),
            findings,
        );
        members(
            "provider_meta",
            &outline(&go.meta),
            &outline(&ours.meta),
            findings,
        );
    }
    Ok(())
}

/// A port that forwards publishes Go's `provider` block, and its `Config` reads a part of that.
fn part_of_block(owner: &str, go: &Outline, ours: &Outline, findings: &mut Findings) {
    // A list and a set arrive alike.
    let shape = |it: &Member| it.to_string().replace("set of", "list of");
    for (name, ours) in &ours.0 {
        let subject = format!("{owner}.{name}");
        let Some(go) = go.0.get(name) else {
            if !findings.explains(&subject) {
                let problem = "Go's block lacks it, so no user could set it.";
                findings.note(&subject, problem, "Give it Go's name.");
            }
            continue;
        };
        if shape(go) != shape(ours) {
            let problem = format!(
                "It is a {go} in Go, and a {ours} in the port, which may refuse what users write."
            );
            findings.note(&subject, problem, "Give it the same type.");
        }
        if ours.is_required && !go.is_required && !go.has_no_flags() {
            findings.note(
                &subject,
                "Only the port requires it, so a `provider` block that leaves it out fails.",
                "Make it an Option, or give it Go's `default` and `env`.",
            );
        }
        part_of_block(&subject, &go.inner, &ours.inner, findings);
    }
}

/// The types of one kind that both have, each with its subject. Reports those that only one has.
fn in_both<'a, T>(
    prefix: &str,
    go: &'a BTreeMap<String, T>,
    ours: &'a BTreeMap<String, T>,
    may_lack: bool,
    findings: &mut Findings,
) -> Vec<(String, &'a T, &'a T)> {
    for name in ours.keys() {
        let subject = format!("{prefix}{name}");
        match go.contains_key(name) {
            true => findings.compared(&subject),
            false => findings.breaks(
                &subject,
                "The Go provider has no such type, so it was compared with nothing.",
                format!("Check its name, and the Go binary's path. If it is a new type, add `.accept({subject:?})`."),
            ),
        }
    }
    let pairs = go.iter().filter_map(|(name, go)| {
        let subject = format!("{prefix}{name}");
        if !may_lack && !ours.contains_key(name) {
            let fix = "Port it, or have Go serve it with `Provider::forward`.";
            findings.breaks(&subject, "Only the Go provider has it.", fix);
        }
        Some((subject, go, ours.get(name)?))
    });
    pairs.collect()
}

fn version(name: &str, go: &Schema, ours: &Schema, findings: &mut Findings) {
    let (go, ours) = (go.version, ours.version);
    let harm = match go.cmp(&ours) {
        std::cmp::Ordering::Equal => return,
        std::cmp::Ordering::Greater => "no stored object opens",
        std::cmp::Ordering::Less => "users can't go back to Go",
    };
    findings.breaks(
        name,
        format!("Its schema version is {go} in Go and {ours} in the port, so {harm}."),
        format!("Give the spec `version = {go}`."),
    );
}

fn identity(
    name: &str,
    go: Option<&IdentitySchema>,
    ours: Option<&IdentitySchema>,
    findings: &mut Findings,
) {
    let describe = |schema: &IdentitySchema| {
        let parts = Outline::of_identity(schema)
            .0
            .into_iter()
            .map(|(name, member)| {
                let need = if member.is_required {
                    "required"
                } else {
                    "optional"
                };
                format!("{name} ({need} {member})")
            });
        format!(
            "{} at version {}",
            Vec::from_iter(parts).join(", "),
            schema.version
        )
    };
    let subject = format!("{name}.identity");
    match (go.map(describe), ours.map(describe)) {
        (go, ours) if go == ours => {}
        (Some(go), ours) => findings.breaks(
            &subject,
            format!(
                "In Go it is {go}, and in the port {}. Terraform may refuse state or imports that have Go's.",
                ours.as_deref().unwrap_or("there is none"),
            ),
            "Declare the same one with `Provider::identity`.",
        ),
        (None, _) => findings.breaks(
            &subject,
            "Only the port has one. Once it is stored, Terraform may refuse to go back to Go.",
            "Add it in a later release, when nobody needs to go back.",
        ),
    }
}

fn function(subject: &str, go: &Function, ours: &Function, findings: &mut Findings) {
    let types = |function: &Function| {
        let parameters = function.parameters.iter().chain(&function.variadic);
        let result = function.result.iter().map(|result| &result.constraint);
        let constraints = parameters
            .map(|parameter| &parameter.constraint)
            .chain(result);
        let parsed = constraints.map(|json| serde_json::from_slice::<serde_json::Value>(json).ok());
        (Vec::from_iter(parsed), function.variadic.is_some())
    };
    if types(go) != types(ours) {
        let problem = "Its parameters or its result have other types than in Go.";
        findings.breaks(subject, problem, "Give it the same signature.");
    }
}

fn members(owner: &str, go: &Outline, ours: &Outline, findings: &mut Findings) {
    for (name, go) in &go.0 {
        let subject = format!("{owner}.{name}");
        match ours.0.get(name) {
            // Go's SDK declares it as an argument, which it then ignores.
            Some(_) if name == ID && ours.0.contains_key(METADATA) && !go.is_required => {}
            Some(ours) => member(&subject, go, ours, findings),
            None => missing(&subject, name, go, findings),
        }
    }
    for (name, ours) in ours.0.iter().filter(|(name, _)| !go.0.contains_key(*name)) {
        if ours.is_required {
            let problem = "It is new and required, so every configuration fails.";
            let fix = match ours.is_write_only {
                true => "Remove `required` from `write_only`, or give it Go's name with `rename`.",
                false => "Make it an Option, or give it Go's name with `rename`.",
            };
            findings.breaks(&format!("{owner}.{name}"), problem, fix);
        }
    }
}

fn missing(subject: &str, name: &str, go: &Member, findings: &mut Findings) {
    let (problem, fix) = if subject.ends_with(&format!(".{}.{name}", timeouts::BLOCK)) {
        (
            "The port has no such operation, so a configuration that sets this timeout fails.",
            "Give the resource that handler.".to_owned(),
        )
    } else if go.is_settable && name != ID {
        (
            "The port lacks this argument, so a configuration that sets it fails.",
            format!("Add it, as a {go}."),
        )
    } else {
        (
            "The port lacks this attribute, so references to it fail and state loses it.",
            format!("Add it to the state, as a {go}."),
        )
    };
    findings.breaks(subject, problem, fix);
}

fn member(subject: &str, go: &Member, ours: &Member, findings: &mut Findings) {
    for (problem, fix) in flags(go, ours) {
        findings.breaks(subject, problem, fix);
    }
    let are_objects = go.scalar.is_none() && ours.scalar.is_none();
    let is_sequence =
        |it: &Member| matches!(it.collections[..], [Collection::List | Collection::Set]);
    // With one element, a list does all that a set does.
    let holds_a_set_of_one =
        is_sequence(go) && is_sequence(ours) && go.is_at_most_one && ours.is_at_most_one;
    if are_objects && is_sequence(go) && ours.collections.is_empty() {
        findings.breaks(
            subject,
            "It is a list in Go and an object in the port. References with `[0]` fail, and Go can't read what the port stores.",
            match go.is_at_most_one || !go.is_settable {
                true => "Add `as_list`.",
                false => "Make it a Vec.",
            },
        );
    } else if go.to_string() != ours.to_string() && !holds_a_set_of_one {
        let problem = format!("It is a {go} in Go, and a {ours} in the port.");
        findings.breaks(subject, problem, "Give it the same type.");
    } else if ours.is_at_most_one && go.is_block && !go.is_at_most_one {
        let problem = "Go's schema allows several of these blocks, and the port's only one.";
        findings.breaks(
            subject,
            problem,
            "Make it a Vec or a set, unless Go checks their number by itself.",
        );
    }
    if are_objects {
        members(subject, &go.inner, &ours.inner, findings);
    }
}

fn flags(go: &Member, ours: &Member) -> impl Iterator<Item = (&'static str, &'static str)> {
    let are_arguments = go.is_settable && ours.is_settable;
    let checks = [
        (
            go.is_settable && !ours.is_settable,
            "It is an argument in Go, and only reported in the port.",
            "Add it to the spec.",
        ),
        (
            ours.is_required && !go.is_required,
            "Only the port requires it, so a configuration that leaves it out fails.",
            match ours.is_write_only {
                true => "Remove `required` from `write_only`.",
                false => "Make it an Option, or give it Go's `default`.",
            },
        ),
        (
            are_arguments
                && go.is_computed
                && !ours.is_computed
                && !ours.is_required
                && !ours.is_block,
            "Go fills it in when it is left out. The port would plan to remove that value.",
            "Add `computed`, or Go's `default`.",
        ),
        (
            are_arguments && go.is_block && !ours.is_block,
            "Users write it as a block, and the port takes `name = …`.",
            "Add `block`.",
        ),
        (
            are_arguments && !go.is_block && ours.is_block,
            "Users may write it as `name = …`, and the port takes only a block.",
            "Remove `block`.",
        ),
        (
            go.is_sensitive && !ours.is_sensitive && !ours.is_block,
            "It is sensitive only in Go, so plans would show it.",
            "Add `sensitive`.",
        ),
        (
            ours.is_sensitive && !go.is_sensitive && !ours.is_write_only,
            "It is sensitive only in the port, so an output that refers to it fails.",
            "Remove `sensitive`.",
        ),
        (
            go.is_write_only && !ours.is_write_only,
            "It is write-only in Go, and the port would store it.",
            "Add `write_only`.",
        ),
        (
            ours.is_write_only && !go.is_write_only,
            "It is write-only in the port, so references to it get null, and Go would plan to set it.",
            "Use `sensitive`, and add a write-only argument under a new name.",
        ),
    ];
    let are_known = !go.has_no_flags() && !ours.has_no_flags();
    let failed = checks
        .into_iter()
        .filter(move |(fails, ..)| *fails && are_known);
    failed.map(|(_, problem, fix)| (problem, fix))
}
