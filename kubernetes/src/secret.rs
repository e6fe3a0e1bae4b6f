//! Reads Secrets.

use std::collections::BTreeMap;

use crudline_schema::host::Type;
use k8s_openapi::ByteString;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::api::{ApiError, Lane};
use crate::catalog::Name;
use crate::host::Host;
use crate::object::Metadata;
use crate::values::arguments::{self, Source, Sources};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Secret {
    pub metadata: Metadata,
    data: BTreeMap<String, Option<ByteString>>,
}

impl Secret {
    pub fn data(&self) -> BTreeMap<String, Vec<u8>> {
        let bytes = |value: &Option<ByteString>| value.clone().unwrap_or_default().0;
        self.data
            .iter()
            .map(|(key, value)| (key.clone(), bytes(value)))
            .collect()
    }
}

/// The Secrets that `owner`'s arguments refer to. One with an impossible name counts as missing.
pub(crate) fn referenced(ty: &Type, json: &Json, owner: &Name) -> Vec<Name> {
    let names = arguments::references(ty, json);
    names
        .iter()
        .filter_map(|name| owner.beside(name).ok())
        .collect()
}

/// Those of the Secrets that exist.
pub(crate) async fn read_all(
    host: &Host,
    names: &[Name],
) -> Result<(Vec<Metadata>, Sources), ApiError> {
    let (mut found, mut sources) = (Vec::new(), Sources::new());
    for name in names {
        if let Some(secret) = host
            .api
            .get::<Secret>(Lane::Background, &name.secret_path())
            .await?
        {
            let preserved = secret
                .metadata
                .annotations
                .get(&host.catalog.hash_key_annotation());
            let source = Source {
                hash_key: preserved.unwrap_or(&secret.metadata.uid).clone(),
                data: secret.data(),
            };
            sources.insert(name.name.clone(), source);
            found.push(secret.metadata);
        }
    }
    Ok((found, sources))
}
