//! What has become of a kind's CustomResourceDefinition.
//!
//! Reading a CRD takes a ClusterRole, which an operator of one namespace doesn't have. Every
//! account may read the list of what the API server serves, and that tells enough.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;

use crate::api::{ApiError, Lane};
use crate::host::Host;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Crd {
    Served,
    /// The API server is deleting all of its resources.
    BeingDeleted,
    Missing,
}

pub(crate) async fn crd(host: &Host, plural: &str) -> Result<Crd, ApiError> {
    let path = format!("/apis/{}", host.catalog.api_version());
    let served: Option<APIResourceList> = host.api.get(Lane::Background, &path).await?;
    let mut kinds = served.into_iter().flat_map(|list| list.resources);
    Ok(match kinds.find(|kind| kind.name == plural) {
        Some(kind) if kind.verbs.iter().any(|verb| verb == "create") => Crd::Served,
        Some(_) => Crd::BeingDeleted,
        None => Crd::Missing,
    })
}
