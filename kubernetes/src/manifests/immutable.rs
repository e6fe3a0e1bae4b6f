//! CEL rules by which the API server refuses an edit that only a new object could have.

use crudline_schema::host::{Field, Type};
use serde_json::{Value as Json, json};

use super::cel::selected;
use crate::values::fixed::{has_fixed_part, is_fixed};
use crate::values::{argument_name, written};

const MESSAGE: &str =
    "can't be changed. To replace the object, delete this resource and apply it again.";

/// The arguments of a custom resource. Their rules are on its root, which alone sees the status.
pub(super) struct Arguments<'a> {
    pub ty: &'a Type,
    /// Where they are written.
    pub place: &'a [&'a str],
    /// The kind has no `update`.
    pub is_all_fixed: bool,
    /// An argument that comes or goes may only have been renamed.
    pub has_old_names: bool,
    /// The expression under which any edit is allowed.
    pub exemption: Option<&'a str>,
}

impl Arguments<'_> {
    pub fn rules(&self) -> Vec<Json> {
        let place: Vec<_> = self.place.iter().map(|name| name.to_string()).collect();
        self.rules_within(self.ty.fields(), &place)
    }

    fn rules_within(&self, fields: &[Field], parent: &[String]) -> Vec<Json> {
        let mut rules = Vec::new();
        for field in written(fields) {
            let place = [parent, &[argument_name(field)]].concat();
            let [new, old] = ["self", "oldSelf"].map(|root| selected(root, &place));
            if (self.is_all_fixed && !field.needs_no_update()) || is_fixed(field) {
                rules.push(self.rule(
                    &place,
                    match self.has_old_names {
                        true => format!("!has({new}) || !has({old}) || {new} == {old}"),
                        false => {
                            format!("(has({new}) ? has({old}) && {new} == {old} : !has({old}))")
                        }
                    },
                ));
            } else if has_fixed_part(&field.ty) {
                if !self.has_old_names {
                    rules.push(self.rule(&place, format!("has({new}) == has({old})")));
                }
                rules.extend(self.rules_within(field.ty.fields(), &place));
            }
        }
        rules
    }

    /// `test` holds wherever the objects around `place` exist.
    fn rule(&self, place: &[String], test: String) -> Json {
        let absences = (2..place.len()).flat_map(|depth| {
            ["self", "oldSelf"].map(|root| format!("!has({})", selected(root, &place[..depth])))
        });
        let cases: Vec<_> = (self.exemption.map(str::to_owned).into_iter())
            .chain(absences)
            .chain([test])
            .collect();
        let path: String = place.iter().map(|name| format!("['{name}']")).collect();
        let name = place.last().map_or("", String::as_str);
        json!({ "rule": cases.join(" || "), "message": format!("{name} {MESSAGE}"), "fieldPath": path })
    }
}
