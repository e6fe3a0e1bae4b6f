//! The CustomResourceDefinitions.

use serde_json::{Value as Json, json};

use super::openapi::{self, Strictness, described, set_list};
use super::{immutable, spec};
use crate::catalog::{CONFIG_KIND, CONFIG_PLURAL, Catalog, Kind};
use crate::values::{camel, is_secret};

pub(super) fn all(catalog: &Catalog) -> Vec<Json> {
    let kinds = catalog.kinds.iter().map(|kind| managed(catalog, kind));
    [provider_config(catalog)]
        .into_iter()
        .chain(kinds)
        .collect()
}

fn definition(catalog: &Catalog, kind: &str, plural: &str, mut version: Json) -> Json {
    version["served"] = true.into();
    let names = [&catalog.version]
        .into_iter()
        .chain(&catalog.earlier_versions);
    let versions = names.map(|name| {
        let mut version = version.clone();
        (version["name"], version["storage"]) = (json!(name), (*name == catalog.version).into());
        version
    });
    let versions: Vec<_> = versions.collect();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{plural}.{}", catalog.group),
            // Deleting a CRD deletes its resources, and with them the record of every object.
            "annotations": {
                "helm.sh/resource-policy": "keep",
                "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
                "kustomize.toolkit.fluxcd.io/prune": "disabled",
            },
        },
        "spec": {
            "group": catalog.group,
            "scope": "Namespaced",
            "names": { "kind": kind, "plural": plural, "singular": kind.to_lowercase() },
            "versions": versions,
        },
    })
}

fn provider_config(catalog: &Catalog) -> Json {
    let spec = described(
        openapi::argument(&catalog.config, Strictness::of(catalog.config_versions)),
        [catalog.config_description],
    );
    let description = "How to reach the API, for the objects in this namespace that name it in providerConfigRef.";
    let mut root = json!({ "type": "object", "description": description });
    if spec::nest(&mut root, "spec", &catalog.config, spec) {
        root["required"] = json!(["spec"]);
    }
    let settings = immutable::Arguments {
        ty: &catalog.config,
        place: &["spec"],
        is_all_fixed: false,
        has_old_names: catalog.config_versions.has_earlier(),
        exemption: None,
    };
    set_list(&mut root, "x-kubernetes-validations", settings.rules());
    definition(
        catalog,
        CONFIG_KIND,
        CONFIG_PLURAL,
        json!({ "schema": { "openAPIV3Schema": root } }),
    )
}

fn managed(catalog: &Catalog, kind: &Kind) -> Json {
    let root = json!({
        "type": "object",
        "required": ["spec"],
        "properties": { "spec": spec::schema(kind), "status": status(kind) },
        "x-kubernetes-validations": spec::edit_rules(kind),
    });
    let mut version = json!({
        "schema": { "openAPIV3Schema": described(root, [kind.description]) },
        "subresources": { "status": {} },
        "additionalPrinterColumns": columns(kind),
    });
    if let Some(advice) = kind.arguments.deprecated {
        // The API server takes one line of at most 256 bytes, and kubectl prints it.
        let warning =
            format!("{} is deprecated: {advice}", kind.name).replace(char::is_control, " ");
        (version["deprecated"], version["deprecationWarning"]) = (
            true.into(),
            warning[..warning.floor_char_boundary(256)].into(),
        );
    }
    let mut definition = definition(catalog, kind.name, &kind.plural, version);
    if catalog
        .short_name()
        .starts_with(|first: char| first.is_ascii_lowercase())
    {
        definition["spec"]["names"]["categories"] = json!([catalog.short_name()]);
    }
    definition
}

fn status(kind: &Kind) -> Json {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let mut status = json!({
        "type": "object",
        "description": "What the operator knows. Don't edit it.",
        // With no status at all, helm and Flux take a resource for ready.
        "default": {},
        "properties": {
            "observedGeneration": { "type": "integer", "default": -1, "description": "The generation of the spec that Ready is about." },
            "id": text("The object's ID."),
            "requestKey": text("The key of the create that made the object, or that may have."),
            "atProvider": described(openapi::result(&kind.state), ["The object as last seen, without its sensitive fields."]),
            "conditions": {
                "type": "array",
                "description": "Ready says whether the object is usable and as the spec says. Synced says what is under way, or in the way.",
                "x-kubernetes-list-type": "map",
                "x-kubernetes-list-map-keys": ["type"],
                "items": {
                    "type": "object",
                    "required": ["type", "status"],
                    "properties": {
                        "type": text("Ready or Synced."),
                        "status": text("True, False or Unknown."),
                        "reason": text("Why, in one word."),
                        "message": text("Why, and what to do."),
                        "observedGeneration": { "type": "integer", "description": "The generation of the spec that this is about." },
                        "lastTransitionTime": text("When the status last changed."),
                    },
                },
            },
            "crudline": {
                "type": "object",
                "description": "The operator's own record.",
                // An older CRD must not prune what a newer operator stores.
                "x-kubernetes-preserve-unknown-fields": true,
                "properties": {
                    "format": { "type": "integer", "minimum": 0, "maximum": u32::MAX },
                    "epoch": { "type": "integer", "minimum": 0, "maximum": i32::MAX },
                    "sequence": { "type": "integer", "minimum": 0 },
                },
            },
        },
    });
    if let Some(marker) = kind.crd_marker() {
        // The name has the version. A value would be stored with a resource, and outlive this CRD.
        status["properties"]["definition"] = json!({
            "type": "object",
            "description": "Tells the operator which version of its schema this CRD has.",
            "default": {},
            "properties": { marker: { "type": "boolean", "default": true } },
        });
    }
    status
}

fn columns(kind: &Kind) -> Vec<Json> {
    let column =
        |name: &str, ty: &str, path: &str| json!({ "name": name, "type": ty, "jsonPath": path });
    let condition =
        |name: &str, part: &str| format!(".status.conditions[?(@.type==\"{name}\")].{part}");
    let mut columns = vec![
        column("Ready", "string", &condition("Ready", "status")),
        column("Synced", "string", &condition("Synced", "status")),
        column("Reason", "string", &condition("Synced", "reason")),
        column("ID", "string", ".status.id"),
    ];
    // Other results may be long, like a certificate.
    let phase = kind.state.fields().iter().find(|field| {
        ["state", "status", "phase"].contains(&field.name)
            && field.ty.is_scalar()
            && !is_secret(field)
    });
    columns.extend(phase.map(|field| {
        let (name, schema) = (camel(field.name), openapi::result(&field.ty));
        column(
            &name,
            schema["type"].as_str().unwrap_or("string"),
            &format!(".status.atProvider.{name}"),
        )
    }));
    columns.push(column("Age", "date", ".metadata.creationTimestamp"));
    let mut message = column("Message", "string", &condition("Synced", "message"));
    message["priority"] = 1.into();
    columns.push(message);
    columns
}
