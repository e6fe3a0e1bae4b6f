//! Words a schema's attributes, as blocks of Markdown.

use crudline_schema::host::{json, layout};

use crate::schema::{Field, Kind, Primitive, Role, Type};

#[derive(Clone, Copy, PartialEq)]
enum Group {
    Required,
    Optional,
    ReadOnly,
}

impl Group {
    const ALL: [(Self, &str); 3] = [
        (Self::Required, "Required"),
        (Self::Optional, "Optional"),
        (Self::ReadOnly, "Read-Only"),
    ];

    fn of(field: &Field) -> Self {
        // Any number of blocks may be none.
        let may_be_none = field.block && field.ty.element().is_some() && !field.as_list;
        match field.role {
            Role::Computed => Self::ReadOnly,
            _ if field.is_required() && !may_be_none => Self::Required,
            _ => Self::Optional,
        }
    }
}

/// The attributes under a heading for each group, and then each nested object.
pub(super) fn sections(fields: &[Field]) -> Vec<String> {
    let mut blocks = grouped(fields, &[], |title| format!("### {title}"));
    nested(fields, &[], &mut blocks);
    blocks
}

/// Attributes that have no nested objects, in their own order.
pub(super) fn list(fields: &[Field]) -> String {
    let items = fields
        .iter()
        .map(|field| item("-", field, None, fields, &[]));
    Vec::from_iter(items).join("\n")
}

pub(super) fn parameters(fields: &[Field], ends_in_variadic: bool) -> Vec<String> {
    let items = fields.iter().enumerate().map(|(index, field)| {
        let is_variadic = ends_in_variadic && index + 1 == fields.len();
        let label = (is_variadic.then_some("Variadic")).or(field.ty.nullable.then_some("Nullable"));
        item("1.", field, label, fields, &[])
    });
    let mut blocks = vec![Vec::from_iter(items).join("\n")];
    nested(fields, &[], &mut blocks);
    blocks
}

/// The attributes of the objects that a function gives.
pub(super) fn result(ty: &Type) -> Vec<String> {
    let (ty, path) = (layout::reported(ty.fields().to_vec()), ["result"]);
    let mut blocks = grouped(ty.fields(), &path, |title| format!("{title}:"));
    nested(ty.fields(), &path, &mut blocks);
    blocks
}

fn grouped(fields: &[Field], path: &[&str], heading: fn(&str) -> String) -> Vec<String> {
    let groups = Group::ALL.into_iter().filter_map(|(group, title)| {
        let mut members = Vec::from_iter(fields.iter().filter(|field| Group::of(field) == group));
        members.sort_by_key(|field| field.name);
        let items = Vec::from_iter(
            members
                .iter()
                .map(|field| item("-", field, None, fields, path)),
        );
        (!items.is_empty()).then(|| [heading(title), items.join("\n")])
    });
    groups.flatten().collect()
}

fn nested(fields: &[Field], path: &[&str], blocks: &mut Vec<String>) {
    for field in fields.iter().filter(|field| !field.ty.fields().is_empty()) {
        let path = [path, &[field.name]].concat();
        let (anchor, name) = (anchor(&path), path.join("."));
        blocks.push(format!(
            "<a id=\"{anchor}\"></a>\n### Nested Schema for `{name}`"
        ));
        blocks.extend(grouped(field.ty.fields(), &path, |title| {
            format!("{title}:")
        }));
        nested(field.ty.fields(), &path, blocks);
    }
}

fn anchor(path: &[&str]) -> String {
    format!("nested--{}", path.join("--"))
}

fn item(
    bullet: &str,
    field: &Field,
    label: Option<&str>,
    siblings: &[Field],
    path: &[&str],
) -> String {
    let ty = match (field.block, &field.ty.kind) {
        (true, _) if field.as_list => "Block List, Max: 1".to_owned(),
        (true, Kind::List(_)) => "Block List".to_owned(),
        (true, Kind::Set(_)) => "Block Set".to_owned(),
        (true, Kind::Map(_)) => "Block Map".to_owned(),
        (true, _) => "Block".to_owned(),
        (false, _) => type_name(&field.ty),
    };
    let labels = [
        Some(ty.as_str()),
        label,
        field.sensitive.then_some("Sensitive"),
        field.is_write_only().then_some("Write-only"),
        field.deprecated.map(|_| "Deprecated"),
    ];
    let labels = Vec::from_iter(labels.into_iter().flatten()).join(", ");

    let mut facts = match field.role {
        Role::Computed => Vec::new(),
        Role::Argument | Role::Either => argument_facts(field, siblings),
    };
    facts.splice(..0, choices(&field.ty));
    facts.extend(
        field
            .deprecated
            .map(|advice| format!("**Deprecated.** {advice}")),
    );
    if !field.ty.fields().is_empty() {
        let anchor = anchor(&[path, &[field.name]].concat());
        facts.push(format!("See [its attributes](#{anchor})."));
    }
    // After a list or a code block, more sentences need a paragraph of their own.
    let gap = if field.description.contains("\n\n") {
        "\n\n"
    } else {
        " "
    };
    let about = [field.description.clone(), facts.join(" ")].join(gap);
    let text = format!("{bullet} `{}` ({labels}) {}", field.name, about.trim());
    let indent = " ".repeat(bullet.len() + 1);
    let lines = text.lines().enumerate().map(|(number, line)| {
        let indent = if number == 0 { "" } else { &indent };
        format!("{indent}{line}").trim_end().to_owned()
    });
    Vec::from_iter(lines).join("\n")
}

fn choices(ty: &Type) -> Option<String> {
    let quoted = |choice| format!("`\"{choice}\"`");
    let (subject, ty) = ty.element().map_or(("It", ty), |it| ("Each element", it));
    let choices = Vec::from_iter(ty.choices.iter().map(quoted)).join(", ");
    (!choices.is_empty()).then(|| format!("{subject} is one of {choices}."))
}

/// A sentence for each thing that the declaration says, and that a user must know to set it.
fn argument_facts(field: &Field, siblings: &[Field]) -> Vec<String> {
    let mut facts = field.constraints();
    if !field.env.is_empty() {
        let variables = field.env.join("` or `");
        facts.push(match field.ty.nullable || field.default.is_some() {
            true => format!("If it is not set, `{variables}` in the environment is used."),
            false => format!("It is required unless the environment has `{variables}`."),
        });
    }
    match &field.default {
        Some(_) if field.sensitive => facts.push("It has a default.".to_owned()),
        Some(default) if !default.is_null() => {
            facts.push(format!("Defaults to `{}`.", json::to_json(default)));
        }
        None if field.role == Role::Either => {
            facts.push("If it is not set, a value is chosen for it.".to_owned());
        }
        _ => {}
    }
    if let Some(version) = field.version_in(siblings) {
        let version = version.name;
        facts.push(format!(
            "It needs `{version}`, and is sent again only when that changes."
        ));
    }
    for sent in siblings {
        if sent
            .version_in(siblings)
            .is_some_and(|version| version.name == field.name)
        {
            facts.push(format!("Change it to send `{}` again.", sent.name));
        }
    }
    if field.replace {
        facts.push("Changing it forces replacement.".to_owned());
    } else if field.replace_if.is_some() {
        facts.push("Some changes to it force replacement.".to_owned());
    }
    facts
}

pub(super) fn type_name(ty: &Type) -> String {
    match &ty.kind {
        Kind::Scalar(Primitive::Bool, _) => "Boolean".to_owned(),
        Kind::Scalar(Primitive::Number, _) => "Number".to_owned(),
        Kind::Scalar(Primitive::String, _) => "String".to_owned(),
        Kind::List(element) => format!("List of {}", type_name(element)),
        Kind::Set(element) => format!("Set of {}", type_name(element)),
        Kind::Map(element) => format!("Map of {}", type_name(element)),
        Kind::Object(_) => "Object".to_owned(),
    }
}
