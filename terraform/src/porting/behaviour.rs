//! What no schema says, and Go's plans of made-up objects show: its defaults, the blocks that it
//! fills in, and the arguments that force a replacement.

use std::collections::{BTreeMap, BTreeSet};

use super::findings::Findings;
use super::go::Go;
use super::outline::{Collection, Member, Outline};
use crate::plugin::messages::Selector;
use crate::resource::{ID, ResourceType, is_zero};
use crate::schema::compare::View;
use crate::schema::{Field, Role};
use crate::timeouts;
use crate::value::{Attributes, Value, json};

/// How many levels of blocks are tried. A few schemas nest theirs dozens deep, and grow with each.
const MAX_DEPTH: usize = 4;

/// Each path is a subject, such as `acme_disk.boot.size`.
#[derive(Default)]
pub(super) struct Behaviour {
    /// What Go plans for each argument that is left out: null, its default, or unknown.
    pub left_out: BTreeMap<String, Value>,
    /// The top-level arguments in which some change forces a replacement.
    pub replacing: BTreeSet<String>,
    /// Why the rest is not known.
    pub failure: Option<String>,
}

impl Behaviour {
    pub async fn probe(go: &mut Go, name: &str, outline: &Outline) -> Self {
        let mut behaviour = Self::default();
        behaviour.failure = behaviour.try_probe(go, name, outline).await.err();
        behaviour
    }

    async fn try_probe(
        &mut self,
        go: &mut Go,
        name: &str,
        outline: &Outline,
    ) -> Result<(), String> {
        let mut configs = Vec::from_iter(
            (0..=MAX_DEPTH).map(|depth| made_up(outline, depth, |it| it.is_required)),
        );
        configs.dedup();
        for config in configs {
            let (planned, _) = go.plan(name, &Value::Null, &config).await?;
            self.note_left_out(name, outline, &config, &planned);
        }

        let mut prior = made_up(outline, 0, |_| false);
        let mut config = made_up(outline, MAX_DEPTH, |it| it.is_settable && !it.is_write_only);
        if outline.0.get(ID).is_some_and(|id| !id.is_required) {
            prior.set(ID, "made-up".into());
            config.set(ID, Value::Null);
        }
        let (_, replace) = go.plan(name, &prior, &config).await?;
        for first in replace
            .into_iter()
            .filter_map(|path| path.steps.into_iter().next())
        {
            if let Some(Selector::Name(argument)) = first.selector {
                self.replacing.insert(format!("{name}.{argument}"));
            }
        }
        Ok(())
    }

    fn note_left_out(&mut self, owner: &str, outline: &Outline, config: &Value, planned: &Value) {
        for (name, member) in outline.0.iter().filter(|(_, it)| it.is_settable) {
            let (path, config, planned) = (
                format!("{owner}.{name}"),
                config.get(name),
                planned.get(name),
            );
            if config.is_vacant() {
                self.left_out.insert(path, planned.clone());
            } else if let (Some(config), Some(planned)) =
                (only_block(member, config), only_block(member, planned))
            {
                self.note_left_out(&path, &member.inner, config, planned);
            }
        }
    }

    pub fn compare(&self, resource: &ResourceType, outline: &Outline, findings: &mut Findings) {
        let name = &resource.name;
        self.compare_left_out(name, resource.ty.fields(), findings);
        for field in resource.ty.fields() {
            let subject = format!("{name}.{}", field.name);
            match outline.0.get(field.name) {
                None => new_field(&subject, field, findings),
                Some(go)
                    if go.is_settable && field.role != Role::Computed && self.failure.is_none() =>
                {
                    self.compare_replacement(&subject, field, findings);
                }
                Some(_) => {}
            }
        }
        if let Some(failure) = &self.failure {
            findings.note(
                name,
                format!("Go can't plan it without a configuration, so its defaults, computed blocks and replacements are not compared. {failure}"),
                "Compare `Default`, `Computed` and `ForceNew` in its source with `default`, `computed` and `replace`.",
            );
        }
    }

    fn compare_left_out(&self, owner: &str, fields: &[Field], findings: &mut Findings) {
        for field in fields
            .iter()
            .filter(|it| it.role != Role::Computed && it.name != timeouts::BLOCK)
        {
            let subject = format!("{owner}.{}", field.name);
            self.compare_left_out(&subject, field.ty.fields(), findings);
            let Some(go) = self.left_out.get(&subject) else {
                continue;
            };
            let ours = field.or_default(&Value::Null);
            let shown = match field.sensitive {
                true => "…".to_owned(),
                false => json::to_json(go).to_string(),
            };
            if !go.is_known() && field.block && field.role != Role::Either {
                let problem = "Go fills these blocks in when none is written. The port would plan to remove them.";
                findings.breaks(&subject, problem, "Make it an Option, and add `computed`.");
            } else if !go.is_known() && field.default.is_some() {
                let problem = "Go leaves it to the API, and the port would plan its default.";
                findings.breaks(&subject, problem, "Replace `default` with `computed`.");
            } else if !go.is_known() || View::Reported.agrees(&field.ty, ours, go) {
                // Either is what an unset argument looks like, or the two are the same.
            } else if is_zero(&field.ty, go) {
                let problem =
                    "Only the port has a default, so it would change objects that leave this out.";
                findings.breaks(&subject, problem, "Remove `default`.");
            } else {
                let problem = format!(
                    "Its default in Go is {shown}, which the port doesn't give objects that leave it out."
                );
                findings.breaks(&subject, problem, format!("Write `default = {shown}`."));
            }
        }
    }

    fn compare_replacement(&self, subject: &str, field: &Field, findings: &mut Findings) {
        let always_replaces = field.replace || field.ty.any_field(|inner| inner.replace);
        match self.replacing.contains(subject) {
            false if always_replaces => findings.breaks(
                subject,
                "Go changes it in place, and the port would replace the object.",
                "Remove `replace`, and have `update` send it. For a `ForceNewIf`, use `replace_if`.",
            ),
            true if !field.may_replace() => findings.note(
                subject,
                "Go replaces the object when it changes, and the port would call `update`.",
                "Add `replace`, unless `update` can change it.",
            ),
            _ => {}
        }
    }
}

fn new_field(subject: &str, field: &Field, findings: &mut Findings) {
    let needs_value = !field.ty.nullable && field.ty.element().is_none();
    if field.reported && field.role == Role::Computed && needs_value {
        findings.note(
            subject,
            "Go's state lacks it, so `cx.last_state()` is `None` in an object's first read.",
            "If `read` needs what was stored, use `cx.arguments()`, or make this an Option.",
        );
    }
}

/// An object with an unknown for each attribute that `is_set` chooses, and with one of each block
/// for `depth` levels.
fn made_up(outline: &Outline, depth: usize, is_set: fn(&Member) -> bool) -> Value {
    let value = |name: &str, member: &Member| {
        if !member.is_block {
            return if is_set(member) {
                Value::Unknown
            } else {
                Value::Null
            };
        }
        let is_written = depth > 0 && name != timeouts::BLOCK;
        let block = is_written.then(|| made_up(&member.inner, depth - 1, is_set));
        match member.collections.first() {
            None => block.unwrap_or_default(),
            Some(Collection::List | Collection::Set) => Value::List(Vec::from_iter(block)),
            Some(Collection::Map) => Value::Map(Attributes::from_iter(
                block.map(|it| ("key".to_owned(), it)),
            )),
        }
    };
    let members = outline.0.iter();
    Value::Map(
        members
            .map(|(name, it)| (name.clone(), value(name, it)))
            .collect(),
    )
}

fn only_block<'a>(member: &Member, value: &'a Value) -> Option<&'a Value> {
    let block = match member.collections.first() {
        None => Some(value),
        Some(Collection::List | Collection::Set) => value.elements().first(),
        Some(Collection::Map) => value.entries().next().map(|(_, block)| block),
    };
    block.filter(|block| member.is_block && matches!(block, Value::Map(_)))
}
