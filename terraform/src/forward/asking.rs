//! Calls of our own to a Go provider, for the porting check.

use prost::Message;

use super::fields::Fields;
use super::provider_block::{self, Misfit};
use super::{Failure, GoProvider, catalogs, or_empty};
use crate::plugin::messages::Block;
use crate::service::Catalog;

/// What start-up would refuse in the author's `Config`, given Go's `provider` block.
pub(crate) fn config_misfits(go: Option<&Block>, catalog: &Catalog) -> Result<Vec<Misfit>, String> {
    let block = go.map(Message::encode_to_vec).unwrap_or_default();
    Fields::parse(block.into())
        .and_then(|block| provider_block::misfits(&block, catalog))
        .map_err(|status| format!("Go's `provider` block is malformed: {}", status.message()))
}

impl GoProvider {
    /// The reply in protocol 6's terms. It is empty if the provider is too old for the call.
    pub async fn ask<Reply: Message + Default>(
        &self,
        name: &str,
        call: &impl Message,
    ) -> Result<Reply, String> {
        let reply = async {
            let reply = or_empty(self.call(name, call.encode_to_vec().into()).await)?;
            let mut reply = Fields::parse(reply)?;
            if name == "GetProviderSchema" && self.speaks_5() {
                catalogs::translate_schemas(&mut reply)?;
            }
            Ok(reply.encode())
        };
        match reply.await {
            Ok(reply) => Reply::decode(reply)
                .map_err(|error| format!("Its reply to {name} is malformed: {error}.")),
            Err(Failure::Status(status)) => Err(format!("{name} failed: {}", status.message())),
            Err(Failure::Down(error)) => {
                // What follows is advice for someone who was running Terraform.
                let cause = error.detail.split("\n\n").next().unwrap_or_default();
                Err(format!("{}. {cause}", error.summary))
            }
        }
    }
}
