//! Keeps a ProviderConfig and its Secrets until their objects are deleted.
//!
//! Deleting a namespace, or all of a manifest, deletes the credentials together with the objects
//! that need them. So they get a finalizer when they are first used.

use http::Method;
use serde::de::IgnoredAny;

use crate::api::{ApiError, Lane};
use crate::catalog::CONFIG_PLURAL;
use crate::host::Host;
use crate::object::Metadata;

pub(crate) async fn hold(
    host: &Host,
    config: &Metadata,
    secrets: &[Metadata],
) -> Result<(), ApiError> {
    // A sweep releases any Secret that no held config uses, so the config goes first.
    set_finalizer(
        host,
        &host.catalog.path(CONFIG_PLURAL, &config.full_name()),
        config,
        true,
    )
    .await?;
    if config.is_deleting() {
        return Ok(());
    }
    for secret in secrets {
        set_finalizer(host, &secret.full_name().secret_path(), secret, true).await?;
    }
    Ok(())
}

pub(crate) async fn set_finalizer(
    host: &Host,
    path: &str,
    metadata: &Metadata,
    is_wanted: bool,
) -> Result<(), ApiError> {
    let finalizer = host.catalog.in_use_finalizer();
    if metadata.finalizers.contains(&finalizer) == is_wanted
        || (is_wanted && metadata.is_deleting())
    {
        return Ok(());
    }
    let patch = metadata.finalizer_patch(&finalizer, is_wanted);
    match host
        .api
        .send::<IgnoredAny>(Lane::Background, Method::PATCH, path, patch)
        .await
    {
        Ok(_) | Err(ApiError::NotFound) => Ok(()),
        Err(error) => Err(error),
    }
}
