//! Takes over an object that a `moved` block brings from another resource type.
//!
//! Terraform asks an unconfigured provider, so this is all done from what is stored.

mod source;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use crudline::host::with_sources;

use super::metadata::{self, Metadata};
use super::{ID, ResourceType, private_state};
use crate::diagnostic::Diagnostic;
use crate::schema::{Kind, Type, lists, write_only};
use crate::value::{Attributes, Value, json};
use crate::{secrets, timeouts};

pub use source::MovedState;
pub(crate) use source::{Convert, Source};

/// An object as its source type stored it.
pub(crate) struct Arrival<'a> {
    /// As `host/namespace/name`, or only a name.
    pub provider: &'a str,
    pub type_name: &'a str,
    pub version: i64,
    pub state: &'a [u8],
    pub private: &'a [u8],
}

/// The same, decoded, and upgraded if its type is still served.
struct Stored {
    version: u32,
    attributes: Attributes,
    /// `None` if it has none, or another provider's.
    private: Option<private_state::Stored>,
}

impl ResourceType {
    /// The error tells the provider's author what to change.
    pub fn add_source(&mut self, source: Source) -> Result<(), String> {
        let name = source.to_string();
        if self.sources.iter().any(|other| other.to_string() == name) {
            return Err(format!("{name} moves to it in two ways. Keep one."));
        }
        self.sources.push(source);
        Ok(())
    }

    /// The object's state and private state as this type. `served` has every type of the provider,
    /// which is called `provider_name`.
    pub fn take_over(
        &self,
        arrival: &Arrival<'_>,
        provider_name: &str,
        served: &BTreeMap<String, ResourceType>,
    ) -> Result<(Value, Vec<u8>), Diagnostic> {
        let attributes = match json::decode(arrival.state) {
            Ok(Value::Map(attributes)) => attributes,
            Ok(_) => return Err(self.refusal(arrival, "Its state is not an object.")),
            Err(error) => {
                let reason = format!("Its state is refused because {error}.");
                return Err(self.refusal(arrival, &reason));
            }
        };
        let is_crudline = attributes.contains_key(metadata::ATTRIBUTE);
        // A provider doesn't know its own address, which a fork or a mirror changes anyway.
        let is_own = is_crudline || arrival.provider.rsplit('/').next() == Some(provider_name);
        let named = || (self.sources.iter()).filter(|source| source.type_name == arrival.type_name);
        let source = named()
            .find(|source| source.is_at(arrival.provider))
            .or_else(|| named().find(|source| is_own && source.provider.is_none()));
        let (source, convert) = match source.map(|source| (source, &source.convert)) {
            Some((source, Some(convert))) => (source, convert),
            None if !(is_crudline && arrival.type_name == self.name) => {
                return Err(self.unsupported(arrival));
            }
            // This very type, under an earlier name or at another address.
            _ => {
                let state = self.upgrade(arrival.version, arrival.state)?;
                return Ok((state, arrival.private.to_vec()));
            }
        };
        let still_served = served.get(arrival.type_name);
        let stored = match still_served.filter(|_| source.provider.is_none()) {
            Some(source) => source.stored(arrival)?,
            None => Stored {
                version: arrival.version.try_into().unwrap_or(u32::MAX),
                attributes,
                private: private_state::Stored::decode(arrival.private),
            },
        };
        self.convert(arrival, stored, convert)
    }

    /// For a move away from this type.
    fn stored(&self, arrival: &Arrival<'_>) -> Result<Stored, Diagnostic> {
        let state = self.upgrade(arrival.version, arrival.state)?;
        secrets::learn(&self.ty, &state);
        let attributes = state.entries();
        let attributes = attributes.map(|(name, value)| (name.clone(), value.clone()));
        Ok(Stored {
            version: self.version,
            attributes: attributes.collect(),
            private: private_state::Stored::decode(arrival.private)
                .map(|_| private_state::Stored::Current(self.recall(arrival.private))),
        })
    }

    fn convert(
        &self,
        arrival: &Arrival<'_>,
        mut stored: Stored,
        convert: &Convert,
    ) -> Result<(Value, Vec<u8>), Diagnostic> {
        let refusal = |reason: String| self.refusal(arrival, &reason);
        let before = Value::Map(stored.attributes.clone());
        // The conversion's error may quote what it was given.
        secrets::learn(&self.ty, &before);
        let metadata = Metadata::of(&before)?;
        stored.attributes.remove(metadata::ATTRIBUTE);
        let private = match stored.private {
            Some(_) => &[],
            None => arrival.private,
        };
        let run = |version, attributes| {
            let mut moved = MovedState {
                version,
                attributes,
                private: private.to_vec(),
            };
            convert(&mut moved)
                .map_err(|error| format!("Converting it failed: {}", with_sources(&*error)))?;
            let converted = lists::unwrap(&self.ty, Value::Map(moved.attributes));
            secrets::learn(&self.ty, &converted);
            // The source may have stored an argument that is write-only here.
            Ok::<_, String>(write_only::without(&self.ty, &converted))
        };

        let converted = run(stored.version, stored.attributes.clone()).map_err(refusal)?;
        let mut state = self.fitted(converted).map_err(refusal)?;
        let metadata = self.carried(metadata, before.get(ID), state.get(ID));
        state.set(metadata::ATTRIBUTE, metadata.map_err(refusal)?.to_value());

        // The next refresh sees to any argument that the conversion has renamed.
        let private = match stored.private {
            Some(private_state::Stored::Current(mut private)) => {
                // It is a state of the other type.
                private.before_update = None;
                Some(private)
            }
            Some(private_state::Stored::Version1(version, values)) => {
                self.migrate(values, |arguments| run(version, arguments).ok())
            }
            None => None,
        };
        Ok((state, private.unwrap_or_default().encode()))
    }

    /// Converted attributes as an object of this type.
    fn fitted(&self, converted: Value) -> Result<Value, String> {
        let mut homeless = Vec::new();
        find_homeless(&self.ty, &converted, "", &mut homeless);
        if !homeless.is_empty() {
            homeless.sort();
            homeless.dedup();
            return Err(format!(
                "A {} has no place for its {}, which would be lost. The provider's conversion \
                 has to rename or remove each of these. Please report it.",
                self.name,
                homeless.join(", "),
            ));
        }
        self.ty.conform(converted).map_err(|path| {
            format!(
                "Its {path} doesn't have the type that a {} gives it, and the provider's \
                 conversion leaves it so. Please report it.",
                self.name,
            )
        })
    }

    /// The source's metadata, less what would mislead this type.
    fn carried(
        &self,
        mut metadata: Metadata,
        old_id: &Value,
        id: &Value,
    ) -> Result<Metadata, String> {
        let is_unfinished = metadata.unfinished().is_some();
        let finish_first = |reason: &str| {
            Err(format!(
                "It has unfinished work, and {reason}. Apply without the move first, which finishes it."
            ))
        };
        // Only a create that is still running may have no ID yet.
        if id.as_str().is_none_or(str::is_empty) && !(is_unfinished && old_id.is_null()) {
            return Err("It has no `id` once it is converted.".to_owned());
        }
        if id != old_id {
            if metadata.tentative_id.is_some() {
                return finish_first("may have another ID by now");
            }
            metadata.exact_id = None;
        }
        // This type may compute another uid for the same object, and would then take it for gone.
        let has_uid = (metadata.progress.as_ref()).is_some_and(|progress| progress.uid().is_some());
        if has_uid && self.capabilities.has_uid() {
            if is_unfinished {
                return finish_first("the two types may tell objects apart differently");
            }
            metadata.progress = None;
        }
        // As after an import, an argument that the source lacked is no cause for replacement.
        metadata.imported |= self.may_omit_what_replaces();
        Ok(metadata)
    }

    fn unsupported(&self, arrival: &Arrival<'_>) -> Diagnostic {
        let sources = Vec::from_iter(self.sources.iter().map(Source::to_string));
        let supported = match sources.as_slice() {
            [] => "no other type".to_owned(),
            sources => format!("only these: {}", sources.join("; ")),
        };
        let reason = format!(
            "A {} takes objects from {supported}. Instead of `moved`, forget the object with a \
             `removed` block that doesn't destroy it, and bring it back with an `import` block.",
            self.name,
        );
        self.refusal(arrival, &reason)
    }

    fn refusal(&self, arrival: &Arrival<'_>, reason: &str) -> Diagnostic {
        let type_name = arrival.type_name;
        Diagnostic::error(
            format!("A {type_name} can't be moved to {}", self.name),
            format!("{reason}\n\nThe object stays in state as it was."),
        )
    }
}

/// Adds the attributes that `ty` lacks and that hold text, which may be a secret shown only once.
/// Other providers store `""`, `false` and `0` for much that is unset, so those may go.
fn find_homeless(ty: &Type, value: &Value, prefix: &str, found: &mut Vec<String>) {
    match (&ty.kind, ty.element()) {
        (Kind::Object(fields), _) => {
            for (name, value) in value.entries() {
                match fields.iter().find(|field| field.name == name) {
                    // This type may not have every operation that the source had.
                    _ if prefix.is_empty() && name == timeouts::BLOCK => {}
                    Some(field) => {
                        find_homeless(&field.ty, value, &format!("{prefix}{name}."), found);
                    }
                    None if holds_text(value) => found.push(format!("{prefix}{name}")),
                    None => {}
                }
            }
        }
        (_, Some(element)) => {
            children(value).for_each(|value| find_homeless(element, value, prefix, found));
        }
        (_, None) => {}
    }
}

fn holds_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty()) || children(value).any(holds_text)
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    (value.elements().iter()).chain(value.entries().map(|(_, value)| value))
}
