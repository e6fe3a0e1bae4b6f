//! Routes the calls on one connection to the service.

use std::convert::Infallible;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::UnixStream;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::body::Body;
use tonic::server::UnaryService;
use tonic_prost::ProstCodec;

use crate::BoxFuture;
use crate::service::Service;

const MAX_MESSAGE: usize = 256 << 20;

pub(super) async fn serve(stream: UnixStream, acceptor: TlsAcceptor, service: Arc<Service>) {
    let stream = match acceptor.accept(stream).await {
        Ok(stream) => stream,
        Err(error) => return tracing::warn!(%error, "refused a connection"),
    };
    let router = hyper::service::service_fn(|request| {
        let service = service.clone();
        async { Ok::<_, Infallible>(route(service, request).await) }
    });
    let served = hyper::server::conn::http2::Builder::new(TokioExecutor::new())
        // `-parallelism` is the user's limit, and a queued Stop would be no use.
        .max_concurrent_streams(None)
        .serve_connection(TokioIo::new(stream), router)
        .await;
    if let Err(error) = served {
        tracing::debug!(%error, "the connection ended");
    }
}

async fn route(service: Arc<Service>, request: http::Request<Incoming>) -> http::Response<Body> {
    macro_rules! reply {
        (|$service:ident, $call:pat_param| $reply:expr) => {
            reply!(|$service, $call, _| $reply)
        };
        (|$service:ident, $call:pat_param, $hung_up:pat_param| $reply:expr) => {
            unary(service, request, |$service, $call, $hung_up| {
                Box::pin(async move { $reply })
            })
            .await
        };
    }
    let path = request.uri().path();
    match path.strip_prefix("/tfplugin6.Provider/").unwrap_or(path) {
        "GetProviderSchema" => reply!(|service, ()| service.schema()),
        "ValidateProviderConfig" => reply!(|service, call| service.validate_provider(call)),
        "ConfigureProvider" => reply!(|service, call| service.configure(call).await),
        "ValidateResourceConfig" => reply!(|service, call| service.validate_resource(call)),
        "UpgradeResourceState" => reply!(|service, call| service.upgrade(call).await),
        "ReadResource" => reply!(|service, call| service.refresh(call).await),
        "PlanResourceChange" => reply!(|service, call| service.plan(call).await),
        "ApplyResourceChange" => {
            reply!(|service, call, hung_up| service.apply(call, hung_up).await)
        }
        "ImportResourceState" => reply!(|service, call| service.import(call).await),
        "ValidateDataResourceConfig" => reply!(|service, call| service.validate_data_source(call)),
        "ReadDataSource" => reply!(|service, call| service.read_data_source(call).await),
        "StopProvider" => reply!(|service, ()| service.stop()),
        "/plugin.GRPCController/Shutdown" => reply!(|service, ()| service.request_shutdown()),
        _ => Status::unimplemented(path).into_http(),
    }
}

/// The token is cancelled if the caller hangs up.
type Method<Call, Reply> = fn(Arc<Service>, Call, CancellationToken) -> BoxFuture<'static, Reply>;

async fn unary<Call, Reply>(
    service: Arc<Service>,
    request: http::Request<Incoming>,
    method: Method<Call, Reply>,
) -> http::Response<Body>
where
    Call: prost::Message + Default + 'static,
    Reply: prost::Message + 'static,
{
    tonic::server::Grpc::new(ProstCodec::default())
        .apply_max_message_size_config(Some(MAX_MESSAGE), Some(MAX_MESSAGE))
        .unary(Unary { service, method }, request)
        .await
}

struct Unary<Call, Reply> {
    service: Arc<Service>,
    method: Method<Call, Reply>,
}

impl<Call, Reply: Send + 'static> UnaryService<Call> for Unary<Call, Reply> {
    type Response = Reply;
    type Future = BoxFuture<'static, Result<tonic::Response<Reply>, Status>>;

    /// Runs the method as a task of its own, so that a create outlives a caller that hangs up.
    fn call(&mut self, request: tonic::Request<Call>) -> Self::Future {
        let hung_up = CancellationToken::new();
        let call = (self.method)(self.service.clone(), request.into_inner(), hung_up.clone());
        let (task, listening) = (self.service.spawn(call), hung_up.drop_guard());
        Box::pin(async {
            let _listening = listening;
            match task.await {
                Ok(reply) => Ok(tonic::Response::new(reply)),
                Err(panic) => Err(Status::internal(crate::secrets::masked(&panic.to_string()))),
            }
        })
    }
}
