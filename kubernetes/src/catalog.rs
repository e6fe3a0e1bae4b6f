//! What an operator serves, and the names that it goes by in a cluster.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::Arc;

use crudline::{BoxError, Capabilities, Resource};
use crudline_schema::host::{Type, layout};
use crudline_schema::{Attribute, Attributes, Schema, Value};

use crate::values;

pub(crate) const CONFIG_KIND: &str = "ProviderConfig";
pub(crate) const CONFIG_PLURAL: &str = "providerconfigs";

#[derive(Debug)]
pub(crate) struct Catalog {
    pub group: String,
    pub version: String,
    pub config: Type,
    pub config_description: &'static str,
    pub kinds: Vec<Arc<Kind>>,
}

/// One managed kind, with its resource's types erased.
#[derive(Debug, Clone)]
pub(crate) struct Kind {
    /// Its place in the catalog.
    pub index: usize,
    pub name: &'static str,
    pub plural: String,
    pub description: &'static str,
    /// The spec merged with the state, so that it has the options of both.
    pub arguments: Type,
    pub state: Type,
    pub capabilities: Capabilities,
    pub schema_version: u32,
    pub upgrade: fn(u32, &mut Attributes) -> Result<(), BoxError>,
    /// Whether the Rust type of the state can hold this.
    pub is_state: fn(&Value) -> bool,
}

impl Kind {
    pub fn of<R>(index: usize, name: &'static str) -> Result<Self, String>
    where
        R: Resource<Id: FromStr<Err: Display>, Spec: Schema + Sized, State: Schema>,
    {
        layout::refuse_unused::<R::Spec, R::State>()?;
        let mut arguments = values::arguments::describe(R::Spec::fields(), R::State::fields())?;
        arguments.deprecated = R::Spec::DEPRECATED;
        Ok(Self {
            index,
            name,
            plural: plural(name),
            description: R::Spec::DESCRIPTION,
            arguments,
            state: layout::state::<R::Spec, R::State>(),
            capabilities: R::CAPABILITIES,
            schema_version: R::Spec::VERSION,
            upgrade: R::Spec::upgrade,
            is_state: |value| R::State::from_value(value).is_ok(),
        })
    }

    pub fn has_outputs(&self) -> bool {
        values::has_secrets(&self.state)
    }

    /// Whether nothing can tell what a create made, once its reply is lost.
    pub fn is_untraceable(&self) -> bool {
        let can = self.capabilities;
        !(can.has_find() || can.has_id() || can.is_create_idempotent())
    }
}

impl Catalog {
    /// Keeps a custom resource until its object is deleted.
    pub fn finalizer(&self) -> String {
        format!("{}/delete", self.group)
    }

    /// Keeps a provider config and its Secrets while objects need them.
    pub fn in_use_finalizer(&self) -> String {
        format!("{}/in-use", self.group)
    }

    pub fn backup_annotation(&self) -> String {
        format!("{}/backup", self.group)
    }

    pub fn abandon_annotation(&self) -> String {
        format!("{}/abandon", self.group)
    }

    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version)
    }

    /// The group's first label, such as `nimbus`.
    pub fn short_name(&self) -> &str {
        self.group.split('.').next().unwrap_or_default()
    }

    pub fn collection(&self, plural: &str, namespace: &str) -> String {
        format!(
            "/apis/{}/namespaces/{namespace}/{plural}",
            self.api_version()
        )
    }

    pub fn path(&self, plural: &str, name: &Name) -> String {
        format!("{}/{}", self.collection(plural, &name.namespace), name.name)
    }

    pub fn uses_secrets(&self) -> bool {
        let arguments = self.kinds.iter().map(|kind| &kind.arguments);
        arguments.chain([&self.config]).any(values::has_secrets)
    }

    /// What the API server would refuse, or what would make two kinds one.
    pub fn mistakes(&self) -> Vec<String> {
        let mut found = Vec::new();
        if !is_name(&self.group) || !self.group.contains('.') {
            found.push(format!(
                "The group {:?} must be a domain in lower case, such as \"acme.example.com\".",
                self.group
            ));
        }
        if !is_word(&self.version) {
            found.push(format!(
                "The version {:?} must be like \"v1\".",
                self.version
            ));
        }
        let mut taken = vec![CONFIG_KIND.to_lowercase(), CONFIG_PLURAL.to_owned()];
        for Kind { name, plural, .. } in self.kinds.iter().map(Arc::as_ref) {
            let singular = name.to_lowercase();
            if !is_word(&singular) || !name.starts_with(|first: char| first.is_ascii_uppercase()) {
                found.push(format!("The kind {name:?} must be like \"MessageQueue\"."));
            } else if !is_word(plural) {
                found.push(format!(
                    "The plural {plural:?} must be a word in lower case."
                ));
            } else if taken.contains(&singular) || taken.contains(plural) {
                found.push(format!("{name} has the name or plural of another kind."));
            }
            taken.extend([singular, plural.clone()]);
        }
        found
    }
}

/// An object's namespace and name. Both are safe in a URL's path.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Name {
    pub namespace: String,
    pub name: String,
}

impl Name {
    /// The only way to follow a reference, so that none crosses a namespace.
    pub fn beside(&self, name: &str) -> Result<Self, String> {
        if !is_name(name) {
            return Err(format!(
                "{name:?} is not a name: at most 253 lower-case letters, digits, `-` and `.`."
            ));
        }
        Ok(Self {
            namespace: self.namespace.clone(),
            name: name.to_owned(),
        })
    }

    pub fn secret_path(&self) -> String {
        format!(
            "/api/v1/namespaces/{}/secrets/{}",
            self.namespace, self.name
        )
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// Whether this is a DNS subdomain, as most names in Kubernetes must be.
pub(crate) fn is_name(text: &str) -> bool {
    let is_allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    text.len() <= 253
        && text.split('.').all(|label| {
            let has_bad_end = label.is_empty() || label.starts_with('-') || label.ends_with('-');
            !has_bad_end && label.bytes().all(is_allowed)
        })
}

pub(crate) fn is_label(text: &str) -> bool {
    is_name(text) && text.len() <= 63 && !text.contains('.')
}

fn is_word(text: &str) -> bool {
    is_label(text) && text.starts_with(|first: char| first.is_ascii_lowercase())
}

fn plural(kind: &str) -> String {
    let word = kind.to_lowercase();
    match word.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "z", "ch", "sh"]
            .iter()
            .any(|end| word.ends_with(end)) =>
        {
            word + "es"
        }
        _ => word + "s",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plurals_follow_english() {
        let plurals = ["Cluster", "Policy", "Key", "Address", "Index"].map(plural);
        assert_eq!(
            plurals,
            ["clusters", "policies", "keys", "addresses", "indexes"]
        );
    }

    #[test]
    fn a_reference_stays_in_its_namespace() {
        let web = crate::samples::name("web");
        assert_eq!(web.beside("db.v2").unwrap().to_string(), "shop/db.v2");
        for name in [
            "",
            "..",
            "other/db",
            "../../other/secrets/db",
            "db?watch=1",
            "Db",
            "-a",
        ] {
            assert!(web.beside(name).is_err(), "{name}");
        }
    }
}
