//! Serves the ported types, and forwards all else to a Go provider.
//!
//! The two *halves*, ours and Go's, are both gRPC services, and this module stands in front of them.
//! Messages pass as bytes, since decoding them would drop the fields that crudline doesn't know.

mod asking;
mod catalogs;
mod channel;
mod fields;
mod go;
mod handshake;
mod methods;
mod objects;
mod process;
mod provider_block;
#[cfg(all(test, unix))]
mod tests;
mod tls;
mod watched_child;

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use tonic::body::Body;
use tonic::{Code, Status, Streaming};

use self::catalogs::Listing;
use self::channel::{Channel, Replies};
use self::fields::Fields;
use self::methods::{Kind, Method, Route, SERVICE};
use crate::diagnostic::Diagnostic;
use crate::plugin::{grpc, messages};
use crate::service::Service;

pub(crate) use self::asking::config_misfits;
pub(crate) use self::go::GoProvider;

/// Why a call has no reply from the half that it was sent to.
#[derive(Debug)]
enum Failure {
    /// The half's own answer, such as `Unimplemented`, which Terraform gets as it is.
    Status(Status),
    /// The Go provider is missing, dead or out of reach.
    Down(Diagnostic),
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self::Status(status)
    }
}

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Status(status) => status,
            // For `Unavailable`, Terraform would show its own words in place of these.
            Failure::Down(error) => {
                let error = messages::Diagnostic::from(error);
                Status::internal(format!("{}. {}", error.summary, error.detail))
            }
        }
    }
}

/// Answers one of Terraform's calls.
pub(crate) async fn answer(
    service: Arc<Service>,
    go: Arc<GoProvider>,
    request: http::Request<Body>,
) -> http::Response<Body> {
    let Some(name) = request.uri().path().strip_prefix(SERVICE) else {
        return grpc::answer_ourselves(service, request).await;
    };
    let name = name.to_owned();
    let router = Router { service, go };
    channel::serve(request, |calls| router.dispatch(name, calls)).await
}

struct Router {
    service: Arc<Service>,
    go: Arc<GoProvider>,
}

impl Router {
    async fn dispatch(self, name: String, mut calls: Streaming<Bytes>) -> Result<Replies, Status> {
        if name == methods::LIST {
            return self.list(first(&mut calls).await?).await;
        }
        let Some(method) = methods::find(&name) else {
            // These fail only if Terraform has hung up, which also cancels the call to Go.
            let calls = calls.scan((), |(), call| future::ready(call.ok()));
            return Ok(self.go.stream(&name, calls).await?);
        };
        let reply = match self.unary(method, first(&mut calls).await?).await {
            // A reply with only an error has Terraform keep the state that it has.
            Err(Failure::Down(mut error)) => {
                // Terraform quotes this error inside a sentence, and adds its own full stops.
                if method.name == "GetProviderSchema" && error.detail.ends_with('.') {
                    error.detail.pop();
                }
                method.reply_with(error).map_err(Failure::Down)
            }
            reply => reply,
        };
        Ok(stream::iter([Ok(reply?)]).boxed())
    }

    async fn unary(&self, method: &Method, call: Bytes) -> Result<Bytes, Failure> {
        let (name, catalog) = (method.name, self.service.catalog());
        match method.route {
            Route::ByType(kind, field) => {
                let parsed = Fields::parse(call.clone())?;
                match kind.is_ported(catalog, &parsed.text(field)) {
                    true => self.ours(name, call).await,
                    false => self.forward_object(name, call, &parsed).await,
                }
            }
            Route::ProviderBlock(field) => {
                let (ours, go) =
                    provider_block::split(call, field, catalog, self.go.has_own_timeouts())?;
                let (ours, go) = tokio::join!(self.ours(name, ours), self.go.call(name, go));
                // Two messages in a row read as one, with the diagnostics of both.
                Ok([go?, ours?].concat().into())
            }
            Route::Stop => {
                let (ours, go) = tokio::join!(self.ours(name, call), self.go.stop());
                Ok([go, ours?].concat().into())
            }
            Route::Catalog(listing) => self.list_types(name, listing, call).await,
        }
    }

    async fn list_types(
        &self,
        name: &str,
        listing: Listing,
        call: Bytes,
    ) -> Result<Bytes, Failure> {
        let catalog = self.service.catalog();
        let ours = or_empty(self.ours(name, call.clone()).await)?;
        let go = self.go.call(name, call).await;
        let merged = match listing {
            Listing::Schemas => {
                let mut go = Fields::parse(go?)?;
                if self.go.speaks_5() {
                    catalogs::translate_schemas(&mut go)?;
                }
                let (merged, traits) = catalogs::merge_schemas(go, Fields::parse(ours)?, catalog)?;
                self.go.remember(traits);
                merged
            }
            Listing::Names => {
                catalogs::merge_names(Fields::parse(go?)?, self.go.speaks_5(), catalog)?
            }
            // An older provider lacks these calls, and so has nothing to list.
            Listing::Only(kind) => {
                let (go, ours) = (Fields::parse(or_empty(go)?)?, Fields::parse(ours)?);
                catalogs::merge_one_kind(go, ours, kind, catalog)?
            }
        };
        Ok(merged.encode())
    }

    async fn forward_object(
        &self,
        name: &str,
        call: Bytes,
        parsed: &Fields,
    ) -> Result<Bytes, Failure> {
        // We ask Terraform to plan destroys, and it can't be told to do so for only some types.
        if name == methods::PLAN
            && let Some(reply) = objects::plan_of_destroy(parsed)?
            && !self.go.plans_destroys().await?
        {
            return Ok(reply);
        }
        let reply = self.go.call(name, call).await?;
        Ok(match name {
            methods::IMPORT => objects::fit_imported(reply, self.service.catalog())?,
            _ => reply,
        })
    }

    /// Go lists the objects of a ported type too, but Terraform reads them by our schema.
    async fn list(self, call: Bytes) -> Result<Replies, Status> {
        let type_name = Fields::parse(call.clone())?.text(1);
        let events = self.go.stream(methods::LIST, stream::iter([call])).await?;
        if !Kind::Resource.is_ported(self.service.catalog(), &type_name) {
            return Ok(events);
        }
        let fit = move |event| objects::fit_listed(event, &type_name, self.service.catalog());
        Ok(events
            .and_then(move |event| future::ready(fit(event)))
            .boxed())
    }

    async fn ours(&self, name: &str, call: Bytes) -> Result<Bytes, Failure> {
        let service = self.service.clone();
        let channel = Channel::new(move |request| {
            let reply = grpc::answer_ourselves(service.clone(), request);
            async { Ok(reply.await) }
        });
        Ok(channel.call(&format!("{SERVICE}{name}"), call).await?)
    }
}

async fn first(calls: &mut Streaming<Bytes>) -> Result<Bytes, Status> {
    let call = calls.message().await?;
    call.ok_or_else(|| Status::internal("the call has no message"))
}

fn or_empty(reply: Result<Bytes, Failure>) -> Result<Bytes, Failure> {
    match reply {
        Err(Failure::Status(status)) if status.code() == Code::Unimplemented => Ok(Bytes::new()),
        reply => reply,
    }
}
