//! Makes core's calls about one object, for tests of what crosses the protocol.

use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use super::Service;
use super::testing::{decoded, encoded, said};
use crate::plugin::messages::{
    Apply, Encoded, IdentityData, Import, Plan, PlanReply, Refresh, Selector, StoredState, Upgrade,
};
use crate::resource::plan_tests::core::from_json;
use crate::value::{Value, json, msgpack};

pub(crate) const TYPE_NAME: &str = "t_it";

pub(crate) struct OneObject {
    pub service: Service,
    pub state: Json,
    pub private: Vec<u8>,
    pub identity: Option<IdentityData>,
    pub meta: Json,
}

impl OneObject {
    pub fn new(service: Service) -> Self {
        Self {
            service,
            state: Json::Null,
            private: Vec::new(),
            identity: None,
            meta: Json::Null,
        }
    }

    /// Opens stored attributes, and gives what was said.
    pub async fn open(&mut self, version: i64, attributes: &Json) -> String {
        let json = attributes.to_string().into_bytes();
        let call = Upgrade {
            type_name: TYPE_NAME.to_owned(),
            version,
            state: Some(StoredState { json }),
        };
        let reply = self.service.upgrade(call).await;
        self.state = decoded(reply.state.as_ref());
        said(&reply.diagnostics)
    }

    pub async fn refresh(&mut self) -> String {
        let call = Refresh {
            type_name: TYPE_NAME.to_owned(),
            state: Some(encoded(&self.state)),
            private: self.private.clone(),
            meta: Some(encoded(&self.meta)),
            identity: self.identity.clone(),
        };
        let reply = self.service.refresh(call).await;
        self.state = decoded(reply.state.as_ref());
        (self.private, self.identity) = (reply.private, reply.identity);
        said(&reply.diagnostics)
    }

    /// In `config`, `"?"` is an unknown.
    pub async fn plan(&self, config: &Json) -> PlanReply {
        let config = from_json(config);
        let call = Plan {
            type_name: TYPE_NAME.to_owned(),
            prior: Some(encoded(&self.state)),
            config: super::encode(&config),
            private: self.private.clone(),
            identity: self.identity.clone(),
        };
        self.service.plan(call).await
    }

    /// `nothing`, `update`, or `replace` and the arguments that force it.
    pub async fn action(&self, config: &Json) -> String {
        let reply = self.plan(config).await;
        let forcing = (reply.replace.iter()).map(|path| match &path.steps[0].selector {
            Some(Selector::Name(name)) => format!(" {name}"),
            _ => String::new(),
        });
        match planned(&reply) == json::from_json(&self.state).unwrap() {
            true => "nothing".to_owned(),
            false if reply.replace.is_empty() => "update".to_owned(),
            false => format!("replace{}", String::from_iter(forcing)),
        }
    }

    /// Plans and applies a create or an update or, with null, a destroy.
    pub async fn apply(&mut self, config: &Json) -> String {
        let plan = self.plan(config).await;
        let call = Apply {
            type_name: TYPE_NAME.to_owned(),
            prior: Some(encoded(&self.state)),
            planned: plan.planned,
            config: Some(encoded(config)),
            private: plan.private,
            meta: Some(encoded(&self.meta)),
            identity: plan.identity,
        };
        let reply = self.service.apply(call, CancellationToken::new()).await;
        self.state = decoded(reply.state.as_ref());
        (self.private, self.identity) = (reply.private, reply.identity);
        said(&reply.diagnostics)
    }

    /// By an ID if `target` is a string, and otherwise by an identity.
    pub async fn import(&mut self, target: Json) -> String {
        let value = Some(encoded(&target));
        let call = Import {
            type_name: TYPE_NAME.to_owned(),
            id: target.as_str().unwrap_or_default().to_owned(),
            identity: target.is_object().then_some(IdentityData { value }),
        };
        let mut reply = self.service.import(call).await;
        let object = reply.objects.pop().unwrap_or_default();
        (self.state, self.identity) = (decoded(object.state.as_ref()), object.identity);
        said(&reply.diagnostics)
    }

    pub fn identity(&self) -> Json {
        (self.identity.as_ref()).map_or(json!(null), |it| decoded(it.value.as_ref()))
    }
}

pub(crate) fn planned(reply: &PlanReply) -> Value {
    match &reply.planned {
        Some(Encoded { msgpack, .. }) => msgpack::decode(msgpack).unwrap(),
        None => panic!("{}", said(&reply.diagnostics)),
    }
}
