//! Notices a change to an argument that only a new object can have another value for.
//!
//! The API server refuses such an edit where it can see it. It can't see into a Secret, another
//! resource's value or an argument's old name, so the operator keeps a digest of each.

use std::collections::BTreeMap;

use crudline_schema::Value;
use crudline_schema::host::{Field, Kind, Type, json};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::arguments::{Sources, in_order, secret, tag};
use super::{argument_name, is_secret, shown, written};
use crate::util::{digest, hex};

/// The API server can't tell which old element of a list a new one is, nor see into a Secret. So a
/// fixed field in either fixes the whole.
pub(crate) fn is_fixed(field: &Field) -> bool {
    let is_opaque = is_secret(field) || !matches!(field.ty.kind, Kind::Object(_));
    field.replace || (is_opaque && has_fixed_part(&field.ty))
}

pub(crate) fn has_fixed_part(ty: &Type) -> bool {
    ty.any_field(|field| field.replace)
}

/// The fixed arguments that an object was made with, by their place in `forProvider`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FixedArguments(BTreeMap<String, Digest>);

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Digest {
    value: String,
    /// Stands for all else that the digest depends on: a Secret's key, or the argument's schema,
    /// which a release may change. Digests with different bases can't be compared.
    basis: String,
}

/// The arguments of a spec, in the forms that digests are made from.
pub(crate) struct Spec<'a> {
    pub ty: &'a Type,
    pub schema_version: u32,
    /// The kind has no `update`.
    pub is_all_fixed: bool,
    pub written: &'a Json,
    pub value: &'a Value,
    pub sources: &'a Sources,
}

impl FixedArguments {
    pub fn of(spec: &Spec<'_>) -> Self {
        let mut fixed = Self::default();
        let value = spec.ty.conform(spec.value.clone()).unwrap_or_default();
        fixed.add_public(spec, spec.ty, &value, "");
        fixed.add_secrets(spec, spec.ty, spec.written, "", spec.is_all_fixed);
        fixed
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The place of the first argument that is known to be different in `wanted`.
    pub fn first_change(&self, wanted: &Self) -> Option<&str> {
        let is_changed = |place: &String, made: &Digest| {
            (wanted.0.get(place))
                .is_some_and(|now| now.basis == made.basis && now.value != made.value)
        };
        let changed = self.0.iter().find(|(place, made)| is_changed(place, made));
        changed.map(|(place, _)| place.as_str())
    }

    /// Takes from `wanted` the digests that can't be compared with these, for the next time.
    pub fn catch_up(&mut self, wanted: &Self) {
        let mut known = std::mem::take(&mut self.0);
        for (place, now) in &wanted.0 {
            let made = known.remove(place).filter(|made| made.basis == now.basis);
            self.0
                .insert(place.clone(), made.unwrap_or_else(|| now.clone()));
        }
    }

    fn add_public(&mut self, spec: &Spec<'_>, ty: &Type, value: &Value, parent: &str) {
        for field in written(ty.fields()).filter(|field| !is_secret(field)) {
            let (place, value) = (
                format!("{parent}.{}", argument_name(field)),
                value.get(field.name),
            );
            if (spec.is_all_fixed && !field.needs_no_update()) || is_fixed(field) {
                let value = field
                    .default
                    .as_ref()
                    .filter(|_| value.is_null())
                    .unwrap_or(value);
                let value = digest(&in_order(shown(&field.ty, value)).to_string(), 8);
                let basis = digest(&format!("{}{}", spec.schema_version, outline(field)), 4);
                self.0.insert(place, Digest { value, basis });
            } else if has_fixed_part(&field.ty) {
                self.add_public(spec, &field.ty, value, &place);
            }
        }
    }

    fn add_secrets(
        &mut self,
        spec: &Spec<'_>,
        ty: &Type,
        json: &Json,
        place: &str,
        is_fixed: bool,
    ) {
        match (&ty.kind, json) {
            (Kind::Object(fields), Json::Object(_)) => {
                for field in written(fields) {
                    let is_fixed = (is_fixed && !field.needs_no_update()) || field.replace;
                    let name = argument_name(field);
                    let (place, json) = (format!("{place}.{name}"), &json[&name]);
                    if !is_secret(field) {
                        self.add_secrets(spec, &field.ty, json, &place, is_fixed);
                    } else if is_fixed
                        && let Ok((value, source)) = secret(field, json, spec.sources)
                    {
                        let value = hex(&tag(source, &value).as_ref()[..8]);
                        let basis = digest(&format!("{}{}", source.hash_key, json["key"]), 4);
                        self.0.insert(place, Digest { value, basis });
                    }
                }
            }
            (Kind::List(element) | Kind::Set(element), Json::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    self.add_secrets(spec, element, item, &format!("{place}[{index}]"), is_fixed);
                }
            }
            (Kind::Map(element), Json::Object(entries)) => {
                for (key, item) in entries {
                    self.add_secrets(spec, element, item, &format!("{place}[{key:?}]"), is_fixed);
                }
            }
            _ => {}
        }
    }
}

/// The names and defaults in a field, by which a release can change what an unedited spec says.
fn outline(field: &Field) -> String {
    let default = in_order(
        field
            .default
            .as_ref()
            .map(json::to_json)
            .unwrap_or_default(),
    );
    let inner: String = written(field.ty.fields()).map(outline).collect();
    format!("{}={default}({inner})", field.name)
}
