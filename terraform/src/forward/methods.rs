//! Which half each protocol call goes to, and what protocol 5 calls it.

use bytes::Bytes;
use prost::Message;

use super::catalogs::Listing;
use super::fields::Fields;
use crate::diagnostic::Diagnostic;
use crate::plugin::messages;
use crate::service::Catalog;

pub(super) const SERVICE: &str = "/tfplugin6.Provider/";

pub(super) const IMPORT: &str = "ImportResourceState";
pub(super) const LIST: &str = "ListResource";
pub(super) const METADATA: &str = "GetMetadata";
pub(super) const PLAN: &str = "PlanResourceChange";
pub(super) const STOP: &str = "StopProvider";

/// Each kind has names of its own: a resource may be ported while its data source is not.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Resource,
    DataSource,
    Ephemeral,
    Function,
}

impl Kind {
    pub fn is_ported(self, catalog: &Catalog, name: &str) -> bool {
        match self {
            Self::Resource => catalog.resources.contains_key(name),
            Self::DataSource => catalog.data_sources.contains_key(name),
            Self::Ephemeral => catalog.ephemerals.contains_key(name),
            Self::Function => catalog.functions.contains_key(name),
        }
    }

    pub fn ported(self, catalog: &Catalog) -> Vec<&String> {
        match self {
            Self::Resource => catalog.resources.keys().collect(),
            Self::DataSource => catalog.data_sources.keys().collect(),
            Self::Ephemeral => catalog.ephemerals.keys().collect(),
            Self::Function => catalog.functions.keys().collect(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Route {
    /// To the half that serves the type which this field names.
    ByType(Kind, u32),
    /// To both, each with its part of the `provider` block in this field.
    ProviderBlock(u32),
    /// To both, whose lists are merged.
    Catalog(Listing),
    /// To both, if Go's has started.
    Stop,
}

pub(super) struct Method {
    pub name: &'static str,
    pub route: Route,
    /// The reply's field for diagnostics.
    diagnostics: Option<u32>,
}

impl Method {
    /// A reply that has only this error, or the error back if the reply has no place for it.
    pub fn reply_with(&self, error: Diagnostic) -> Result<Bytes, Diagnostic> {
        let Some(field) = self.diagnostics else {
            return Err(error);
        };
        let error = messages::Diagnostic::from(error).encode_to_vec();
        Ok(Fields::default().with(field, error).encode())
    }
}

/// The calls that our half may have a part in. Any other, such as an action's, is streamed to Go.
#[rustfmt::skip]
static METHODS: [Method; 23] = {
    use Kind::{DataSource, Ephemeral, Function, Resource};
    use Route::{ByType, Catalog, ProviderBlock, Stop};

    const fn method(name: &'static str, route: Route, diagnostics: Option<u32>) -> Method {
        Method { name, route, diagnostics }
    }
    [
        method("GetProviderSchema",               Catalog(Listing::Schemas),        Some(4)),
        method(METADATA,                          Catalog(Listing::Names),          Some(2)),
        method("GetFunctions",                    Catalog(Listing::Only(Function)), Some(2)),
        method("GetResourceIdentitySchemas",      Catalog(Listing::Only(Resource)), Some(2)),
        method("ValidateProviderConfig",          ProviderBlock(1),                 Some(2)),
        method("ConfigureProvider",               ProviderBlock(2),                 Some(1)),
        method(STOP,                              Stop,                             None),
        method("ValidateResourceConfig",          ByType(Resource, 1),              Some(1)),
        method("UpgradeResourceState",            ByType(Resource, 1),              Some(2)),
        method("UpgradeResourceIdentity",         ByType(Resource, 1),              Some(2)),
        method("ReadResource",                    ByType(Resource, 1),              Some(2)),
        method(PLAN,                              ByType(Resource, 1),              Some(4)),
        method("ApplyResourceChange",             ByType(Resource, 1),              Some(3)),
        method(IMPORT,                            ByType(Resource, 1),              Some(2)),
        method("GenerateResourceConfig",          ByType(Resource, 1),              Some(2)),
        method("MoveResourceState",               ByType(Resource, 5),              Some(2)),
        method("ValidateDataResourceConfig",      ByType(DataSource, 1),            Some(1)),
        method("ReadDataSource",                  ByType(DataSource, 1),            Some(2)),
        method("ValidateEphemeralResourceConfig", ByType(Ephemeral, 1),             Some(1)),
        method("OpenEphemeralResource",           ByType(Ephemeral, 1),             Some(1)),
        method("RenewEphemeralResource",          ByType(Ephemeral, 1),             Some(1)),
        method("CloseEphemeralResource",          ByType(Ephemeral, 1),             Some(1)),
        method("CallFunction",                    ByType(Function, 1),              None),
    ]
};

pub(super) fn find(name: &str) -> Option<&'static Method> {
    METHODS.iter().find(|method| method.name == name)
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Protocol {
    Five,
    Six,
}

impl Protocol {
    /// The path of the call that protocol 6 gives this name.
    pub fn path(self, name: &str) -> String {
        if self == Self::Six {
            return format!("{SERVICE}{name}");
        }
        let name = match name {
            "GetProviderSchema" => "GetSchema",
            "ValidateProviderConfig" => "PrepareProviderConfig",
            "ValidateResourceConfig" => "ValidateResourceTypeConfig",
            "ValidateDataResourceConfig" => "ValidateDataSourceConfig",
            "ConfigureProvider" => "Configure",
            STOP => "Stop",
            same => same,
        };
        format!("/tfplugin5.Provider/{name}")
    }
}
