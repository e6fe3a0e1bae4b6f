//! What an operator serves, and the names that it goes by in a cluster.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use crudline::{Capabilities, Resource, Settings};
use crudline_schema::host::{Type, layout};
use crudline_schema::{Schema, Value};

use crate::values;
use crate::values::versions::Versions;

pub(crate) const CONFIG_KIND: &str = "ProviderConfig";
pub(crate) const CONFIG_PLURAL: &str = "providerconfigs";

/// What `idempotent_create(keyless)` sets.
const FOR_EVER: Settings = Settings::new().with_key_lifetime(Duration::MAX);

#[derive(Debug)]
pub(crate) struct Catalog {
    pub group: String,
    /// The version that is stored, and that the operator uses.
    pub version: String,
    /// The others that are served.
    pub earlier_versions: Vec<String>,
    pub config: Type,
    pub config_versions: Versions,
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
    /// Its create is as harmless to repeat as a `PUT`, so its object holds nothing of value.
    pub is_keyless: bool,
    pub versions: Versions,
    /// That of the ProviderConfig's schema.
    pub config_version: u32,
    /// Whether the Rust type of the state can hold this.
    pub is_state: fn(&Value) -> bool,
}

impl Kind {
    pub fn of<R>(index: usize, name: &'static str, config_version: u32) -> Result<Self, String>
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
            is_keyless: R::CAPABILITIES.is_create_idempotent()
                && R::SETTINGS.key_lifetime() == FOR_EVER.key_lifetime(),
            versions: Versions::of::<R::Spec>(),
            config_version,
            is_state: |value| R::State::from_state(value).is_ok(),
        })
    }

    /// The field that this release's CRD, and no other's, defaults in `status.definition`.
    /// A ProviderConfig has no status, so the kinds' CRDs, which are printed with its, vouch for it.
    pub fn crd_marker(&self) -> Option<String> {
        match (self.versions.current, self.config_version) {
            (0, 0) => None,
            (own, 0) => Some(format!("version{own}")),
            (own, config) => Some(format!("version{own}Config{config}")),
        }
    }

    pub fn has_outputs(&self) -> bool {
        values::has_secrets(&self.state)
    }

    /// Whether nothing can tell what a create made, once its reply is lost.
    pub fn is_untraceable(&self) -> bool {
        let can = self.capabilities;
        !(can.has_find() || can.has_name() || can.is_create_idempotent())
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

    /// Confirms that an object is where its ProviderConfig now leads.
    pub fn moved_annotation(&self) -> String {
        format!("{}/moved", self.group)
    }

    /// On a Secret that an argument reads: the key of its values' hashes.
    pub fn hash_key_annotation(&self) -> String {
        format!("{}/hash-key", self.group)
    }

    /// On an output Secret: which of its labels are its resource's.
    pub fn labels_annotation(&self) -> String {
        format!("{}/labels", self.group)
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
        let versions = self.earlier_versions.iter().chain([&self.version]);
        for version in versions.filter(|version| !is_word(version)) {
            found.push(format!("The version {version:?} must be like \"v1\"."));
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
