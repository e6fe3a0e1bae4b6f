//! Makes the key of a Secret's hash outlive a restore.
//!
//! The key is the Secret's UID, which a restore changes. Every password would then look new, and
//! be sent again. So the first UID is noted in an annotation, which a restore brings back.

use std::collections::HashMap;
use std::sync::Mutex;

use http::Method;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::api::{ApiError, Lane};
use crate::catalog::Name;
use crate::host::Host;
use crate::object::Metadata;
use crate::util::locked;

/// The version of each Secret that was last tried, so that its many readers make one write.
#[derive(Default)]
pub(crate) struct HashKeys(Mutex<HashMap<Name, String>>);

impl HashKeys {
    /// A failure holds nothing up: at worst, a restore costs an update.
    pub async fn preserve(&self, host: &Host, secret: &Metadata) {
        let (name, version) = (secret.full_name(), &secret.resource_version);
        let annotation = host.catalog.hash_key_annotation();
        if secret.annotations.contains_key(&annotation)
            || locked(&self.0)
                .insert(name.clone(), version.clone())
                .as_ref()
                == Some(version)
        {
            return;
        }
        let patch = json!({ "metadata": { "resourceVersion": version, "annotations": { annotation: secret.uid } } });
        match host
            .api
            .send(Lane::Background, Method::PATCH, &name.secret_path(), patch)
            .await
        {
            Ok(IgnoredAny) | Err(ApiError::Conflict | ApiError::NotFound) => {}
            Err(ApiError::Unavailable(_)) => drop(locked(&self.0).remove(&name)),
            Err(error) => tracing::warn!("can't annotate the Secret {name}: {error}"),
        }
    }
}
