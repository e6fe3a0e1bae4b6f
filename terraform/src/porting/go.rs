//! The Go provider, which is asked questions and never configured.

use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use prost::Message;

use crate::forward::GoProvider;
use crate::plugin::messages::{self, Encoded, PlanReply, Severity};
use crate::value::{Value, msgpack};

/// Far more than the largest schema takes. A plan that waits for a configuration never ends.
const LIMIT: Duration = Duration::from_secs(180);

pub(super) struct Go {
    program: PathBuf,
    process: Arc<GoProvider>,
}

/// Unlike crudline, Go's libraries read what core proposes.
#[derive(Message)]
struct Plan {
    #[prost(string, tag = "1")]
    type_name: String,
    #[prost(message, optional, tag = "2")]
    prior: Option<Encoded>,
    #[prost(message, optional, tag = "3")]
    proposed: Option<Encoded>,
    #[prost(message, optional, tag = "4")]
    config: Option<Encoded>,
}

impl Go {
    pub fn new(program: &Path) -> Result<Self, String> {
        let program = path::absolute(program)
            .map_err(|error| format!("The Go binary's path is invalid: {error}."))?;
        let process = GoProvider::quiet(&program);
        Ok(Self { program, process })
    }

    /// The reply is empty if Go is too old for the call.
    pub async fn ask<Reply: Message + Default>(
        &mut self,
        name: &str,
        call: &impl Message,
    ) -> Result<Reply, String> {
        let reply = tokio::time::timeout(LIMIT, self.process.ask(name, call)).await;
        let reply = reply.unwrap_or_else(|_| Err(format!("It didn't answer {name}.")));
        // Code that expects a client panics without one, and the next type may not have such code.
        if reply.is_err() {
            self.process = GoProvider::quiet(&self.program);
        }
        reply
    }

    /// The planned object, and the paths that force a replacement.
    pub async fn plan(
        &mut self,
        type_name: &str,
        prior: &Value,
        config: &Value,
    ) -> Result<(Value, Vec<messages::Path>), String> {
        let encode = |value| {
            let msgpack = msgpack::encode(value);
            Some(Encoded {
                msgpack,
                json: Vec::new(),
            })
        };
        let call = Plan {
            type_name: type_name.to_owned(),
            prior: encode(prior),
            proposed: encode(config),
            config: encode(config),
        };
        let reply: PlanReply = self.ask("PlanResourceChange", &call).await?;
        succeeded(&reply.diagnostics)?;
        let planned = msgpack::decode(&reply.planned.unwrap_or_default().msgpack);
        let planned = planned.map_err(|error| format!("Its plan is refused because {error}."))?;
        Ok((planned, reply.replace))
    }

    pub async fn shut_down(self) {
        self.process.shut_down().await;
    }
}

pub(super) fn succeeded(diagnostics: &[messages::Diagnostic]) -> Result<(), String> {
    match diagnostics
        .iter()
        .find(|it| it.severity() != Severity::Warning)
    {
        Some(error) => Err(format!(
            "The Go provider says: {} {}",
            error.summary, error.detail
        )),
        None => Ok(()),
    }
}
