//! What a cluster needs before the operator can run.

mod cel;
mod crd;
mod deployment;
mod immutable;
mod limits;
mod openapi;
mod rbac;
mod spec;
#[cfg(test)]
mod tests;

use serde_json::Value as Json;

use crate::catalog::Catalog;
use crate::options::Options;

pub(crate) fn crds(catalog: &Catalog) -> String {
    yaml(&crd::all(catalog))
}

pub(crate) fn rbac(catalog: &Catalog, options: &Options) -> String {
    yaml(&rbac::all(catalog, options))
}

/// The CRDs, the RBAC, and a Deployment of `image`.
pub(crate) fn all(catalog: &Catalog, options: &Options, image: &str) -> String {
    crds(catalog)
        + &rbac(catalog, options)
        + &yaml(&[deployment::definition(catalog, options, image)])
}

fn yaml(documents: &[Json]) -> String {
    // JSON is YAML too, should the emitter ever refuse a value.
    let text = |document: &Json| {
        serde_saphyr::to_string(document).unwrap_or_else(|_| format!("{document:#}\n"))
    };
    documents
        .iter()
        .map(|document| format!("---\n{}", text(document)))
        .collect()
}
