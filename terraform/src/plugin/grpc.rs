//! Routes the calls on one connection to the service.

use std::convert::Infallible;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::body::Body;
use tonic::server::UnaryService;
use tonic_prost::ProstCodec;

use super::transport::Stream;
use crate::service::Service;
use crate::{BoxFuture, secrets};

pub(crate) const MAX_MESSAGE: usize = 256 << 20;

pub(super) async fn serve(stream: Box<dyn Stream>, service: Arc<Service>) {
    let router = hyper::service::service_fn(|request| answer(service.clone(), request));
    let served = hyper::server::conn::http2::Builder::new(TokioExecutor::new())
        // `-parallelism` is the user's limit, and a queued Stop would be no use.
        .max_concurrent_streams(None)
        .serve_connection(TokioIo::new(stream), router)
        .await;
    if let Err(error) = served {
        tracing::debug!(%error, "the connection ended");
    }
}

async fn answer(
    service: Arc<Service>,
    request: http::Request<Incoming>,
) -> Result<http::Response<Body>, Infallible> {
    let request = request.map(Body::new);
    #[cfg(feature = "forward")]
    if let Some(go) = service.go.clone() {
        return Ok(crate::forward::answer(service, go, request).await);
    }
    Ok(answer_ourselves(service, request).await)
}

/// Runs a call on another thread, from decoding onwards. However long it computes, it then
/// holds up no other call's deadline, nor Stop. A create also outlives a caller that hangs up.
pub(crate) async fn answer_ourselves(
    service: Arc<Service>,
    request: http::Request<Body>,
) -> http::Response<Body> {
    let hung_up = CancellationToken::new();
    let _listening = hung_up.clone().drop_guard();
    let call = route(service.clone(), request, hung_up);
    service
        .spawn(call)
        .await
        .unwrap_or_else(|panic| Status::internal(secrets::masked(&panic)).into_http())
}

async fn route(
    service: Arc<Service>,
    request: http::Request<Body>,
    hung_up: CancellationToken,
) -> http::Response<Body> {
    macro_rules! reply {
        (|$call:pat_param| $reply:expr) => {
            unary(request, Box::new(|$call| Box::pin(async move { $reply }))).await
        };
    }
    let path = request.uri().path();
    match path.strip_prefix("/tfplugin6.Provider/").unwrap_or(path) {
        "GetProviderSchema" => reply!(|()| service.schema()),
        "ValidateProviderConfig" => reply!(|call| service.validate_provider(call)),
        "ConfigureProvider" => reply!(|call| service.configure(call).await),
        "ValidateResourceConfig" => reply!(|call| service.validate_and_remind(call).await),
        "UpgradeResourceState" => reply!(|call| service.upgrade(call).await),
        "GetResourceIdentitySchemas" => reply!(|()| service.identity_schemas()),
        "UpgradeResourceIdentity" => reply!(|call| service.upgrade_identity(call)),
        "ReadResource" => reply!(|call| service.refresh(call).await),
        "PlanResourceChange" => reply!(|call| service.plan(call).await),
        "ApplyResourceChange" => reply!(|call| service.apply(call, hung_up).await),
        "ImportResourceState" => reply!(|call| service.import(call).await),
        "MoveResourceState" => reply!(|call| service.take_over(call).await),
        "ValidateDataResourceConfig" => reply!(|call| service.validate_data_source(call)),
        "ReadDataSource" => reply!(|call| service.read_data_source(call).await),
        "ValidateEphemeralResourceConfig" => reply!(|call| service.validate_ephemeral(call)),
        "OpenEphemeralResource" => reply!(|call| service.open(call).await),
        "RenewEphemeralResource" => reply!(|call| service.renew(call).await),
        "CloseEphemeralResource" => reply!(|call| service.close(call).await),
        "GetFunctions" => reply!(|()| service.functions()),
        "CallFunction" => reply!(|call| service.call_function(call, hung_up).await),
        "StopProvider" => reply!(|()| {
            service.stop();
            tracing::debug!("asked to stop");
        }),
        "/plugin.GRPCController/Shutdown" => reply!(|()| service.request_shutdown()),
        _ => Status::unimplemented(path).into_http(),
    }
}

type Method<Call, Reply> = Box<dyn FnOnce(Call) -> BoxFuture<'static, Reply> + Send>;

async fn unary<Call, Reply>(
    request: http::Request<Body>,
    method: Method<Call, Reply>,
) -> http::Response<Body>
where
    Call: prost::Message + Default + 'static,
    Reply: prost::Message + 'static,
{
    tonic::server::Grpc::new(ProstCodec::default())
        .apply_max_message_size_config(Some(MAX_MESSAGE), Some(MAX_MESSAGE))
        .unary(Unary(Some(method)), request)
        .await
}

/// Tonic calls it once, though the trait allows more.
struct Unary<Call, Reply>(Option<Method<Call, Reply>>);

impl<Call, Reply: 'static> UnaryService<Call> for Unary<Call, Reply> {
    type Response = Reply;
    type Future = BoxFuture<'static, Result<tonic::Response<Reply>, Status>>;

    fn call(&mut self, request: tonic::Request<Call>) -> Self::Future {
        let reply = self.0.take().map(|method| method(request.into_inner()));
        Box::pin(async {
            let reply = reply.ok_or_else(|| Status::internal("the call was made twice"))?;
            Ok(tonic::Response::new(reply.await))
        })
    }
}
