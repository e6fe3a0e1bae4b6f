//! What no schema says, and Go's plans of made-up objects show: its defaults, the blocks that it
//! fills in, and the arguments that force a replacement.

use std::collections::{BTreeMap, BTreeSet};

use crudline_schema::host::marks::Reach;

use super::findings::Findings;
use super::go::Go;
use super::outline::{Collection, Member, Outline};
use crate::plugin::messages::Selector;
use crate::resource::{ID, ResourceType};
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
    /// Whether Go refused the made-up values, so that only unknown ones were tried.
    pub refuses_values: bool,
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
            (0..=MAX_DEPTH).map(|depth| made_up(outline, depth, &|it| unknown_if(it.is_required))),
        );
        configs.dedup();
        for config in configs {
            let (planned, _) = go.plan(name, &Value::Null, &config).await?;
            self.note_left_out(name, outline, &config, &planned);
        }

        let unset = made_up(outline, 0, &|_| Value::Null);
        let unknown = made_up(outline, MAX_DEPTH, &|it| unknown_if(is_stored_argument(it)));
        self.note_replacing(go, name, outline, unset, unknown)
            .await?;

        // Some rules look at the values: an unknown map has no key that could have changed. But Go
        // may also parse a value, and refuse one that is made up.
        let [before, after] = [false, true].map(|is_edited| {
            made_up(outline, MAX_DEPTH, &|it| match is_stored_argument(it) {
                true => sample(it, is_edited),
                false => Value::Null,
            })
        });
        let edit = self.note_replacing(go, name, outline, before, after).await;
        self.refuses_values = edit.is_err();
        Ok(())
    }

    async fn note_replacing(
        &mut self,
        go: &mut Go,
        name: &str,
        outline: &Outline,
        mut prior: Value,
        mut config: Value,
    ) -> Result<(), String> {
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
        let mut need_update = Vec::new();
        for field in resource.ty.fields() {
            let subject = format!("{name}.{}", field.name);
            match outline.0.get(field.name) {
                None => new_field(&subject, field, findings),
                Some(go)
                    if go.is_settable && field.role != Role::Computed && self.failure.is_none() =>
                {
                    // Without an `update` handler, `replace` is set on arguments that don't have it.
                    let is_in_place = !self.replacing.contains(&subject);
                    if is_in_place
                        && field.replace
                        && !resource.capabilities.has_update()
                        && !self.is_unsure(field)
                    {
                        need_update.push(field.name);
                    } else {
                        self.compare_replacement(&subject, field, findings);
                    }
                }
                Some(_) => {}
            }
        }
        if !need_update.is_empty() {
            findings.breaks(
                &format!("{name}.update"),
                format!("The port has no `update`, so it would replace the object over what Go changes in place: {}.", need_update.join(", ")),
                "Add an `update` handler.",
            );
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
                let fix = "Make it an Option, and replace `default` with `computed`.";
                findings.breaks(&subject, problem, fix);
            } else if go.is_vacant() && field.role == Role::Either {
                findings.note(
                    &subject,
                    "It is `computed` only in the port. When a user removes it, Go clears it, and the port keeps the old value.",
                    "Remove `computed`, and make it an Option in the state too, unless a DiffSuppressFunc hides that change.",
                );
            } else if go.is_known() && field.role == Role::Either {
                let problem = format!(
                    "When a user removes it, Go goes back to its default, {shown}. The port keeps the old value."
                );
                findings.breaks(
                    &subject,
                    problem,
                    format!("Write `default = {shown}`, without `computed`."),
                );
            } else if !go.is_known() || View::Reported.agrees(&field.ty, ours, go) {
                // Either is what an unset argument looks like, or the two are the same.
            } else if go.is_vacant() {
                let problem =
                    "Only the port has a default, so it would change objects that leave this out.";
                let fix = match field.ty.nullable {
                    true => "Remove `default`.",
                    false => "Make it an Option, and remove `default`.",
                };
                findings.breaks(&subject, problem, fix);
            } else {
                let problem = format!(
                    "Its default in Go is {shown}, which the port doesn't give objects that leave it out."
                );
                findings.breaks(&subject, problem, format!("Write `default = {shown}`."));
            }
        }
    }

    /// Whether Go may replace the object over the elements of this collection, without having said so.
    fn is_unsure(&self, field: &Field) -> bool {
        self.refuses_values && field.ty.element().is_some() && !field.block
    }

    fn compare_replacement(&self, subject: &str, field: &Field, findings: &mut Findings) {
        let always_replaces = field.replace || field.ty.any_field(|inner| inner.replace);
        match self.replacing.contains(subject) {
            false if always_replaces && self.is_unsure(field) => findings.note(
                subject,
                "The port would replace the object. Go didn't for an unknown value, and refused to plan made-up ones.",
                "Keep `replace` only if Go's source has `ForceNew` or `RequiresReplace` for it.",
            ),
            false if always_replaces => findings.breaks(
                subject,
                "Go changes it in place, and the port would replace the object.",
                "Remove `replace`, and have `update` send it. For a `ForceNewIf`, use `replace_if`.",
            ),
            false => unsent(subject, field, findings),
            true if !field.may_replace() && field.needs_no_update() => findings.breaks(
                subject,
                "Go replaces the object when it changes, and the port would make no call.",
                "Use `create_only` with `replace`.",
            ),
            true if !field.may_replace() => findings.note(
                subject,
                "Go replaces the object when it changes, and the port would call `update`.",
                "Add `replace`, unless `update` can change it.",
            ),
            true => {}
        }
    }
}

/// Reports what the port would not send, in an argument that Go changes in place.
fn unsent(subject: &str, field: &Field, findings: &mut Findings) {
    let problem = "Go changes it in place, and in the port an edit makes no call.";
    match field.reach {
        Reach::CreateOnly => findings.breaks(
            subject,
            problem,
            "Remove `create_only`, and have `update` send it. Accept this if Go's update ignores it too.",
        ),
        // Go's plan is the same for a setting such as `force_destroy`, which it only stores.
        Reach::NeverSent => findings.note(subject, problem, "Remove `never_sent`, unless Go only stores it too."),
        _ => {
            for inner in field.ty.fields() {
                unsent(&format!("{subject}.{}", inner.name), inner, findings);
            }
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

fn is_stored_argument(member: &Member) -> bool {
    member.is_settable && !member.is_write_only
}

fn unknown_if(is_set: bool) -> Value {
    if is_set { Value::Unknown } else { Value::Null }
}

/// One of two values for an attribute. They differ in every scalar, and each collection has an element.
fn sample(member: &Member, is_edited: bool) -> Value {
    let innermost =
        match member.scalar.as_deref() {
            Some("string") => if is_edited { "b" } else { "a" }.into(),
            Some("number") => if is_edited { 2 } else { 1 }.into(),
            Some("bool") => Value::Bool(is_edited),
            // A dynamic value or a tuple.
            Some(_) => return Value::Null,
            None => made_up(&member.inner, 0, &|it| match is_stored_argument(it)
                || it.has_no_flags()
            {
                true => sample(it, is_edited),
                false => Value::Null,
            }),
        };
    let collections = member.collections.iter().rev();
    collections.fold(innermost, |element, collection| match collection {
        Collection::List | Collection::Set => Value::List(vec![element]),
        Collection::Map => Value::Map(Attributes::from_iter([("key".to_owned(), element)])),
    })
}

/// An object with what `attribute` gives for each attribute, and with one of each block for `depth`
/// levels.
fn made_up(outline: &Outline, depth: usize, attribute: &dyn Fn(&Member) -> Value) -> Value {
    let value = |name: &str, member: &Member| {
        if !member.is_block {
            return attribute(member);
        }
        let is_written = depth > 0 && name != timeouts::BLOCK;
        let block = is_written.then(|| made_up(&member.inner, depth - 1, attribute));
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
