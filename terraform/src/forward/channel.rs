//! gRPC calls whose messages stay as bytes. On the wire, a unary call is a stream of one message.

use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::{Buf, BufMut, Bytes};
use futures_util::stream::BoxStream;
use futures_util::{Stream, TryFutureExt, stream};
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};
use tonic::body::Body;
use tonic::client::GrpcService;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::server::StreamingService;
use tonic::{Request, Response, Status, Streaming};

use crate::BoxFuture;
use crate::plugin::grpc::MAX_MESSAGE;

pub(super) type Replies = BoxStream<'static, Result<Bytes, Status>>;

type Responding = BoxFuture<'static, Result<http::Response<Body>, Status>>;

/// The way to a gRPC service. An error that has a `source` is the connection's, not the service's.
#[derive(Clone)]
pub(super) struct Channel(Arc<dyn Fn(http::Request<Body>) -> Responding + Send + Sync>);

impl Channel {
    pub fn new<Reply>(send: impl Fn(http::Request<Body>) -> Reply + Send + Sync + 'static) -> Self
    where
        Reply: Future<Output = Result<http::Response<Body>, Status>> + Send + 'static,
    {
        Self(Arc::new(move |request| Box::pin(send(request))))
    }

    pub async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) -> hyper::Result<Self> {
        let (sender, connection) =
            http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Self::new(move |request| {
            (sender.clone().send_request(request))
                .map_ok(|response| response.map(Body::new))
                .map_err(|error| Status::from_error(error.into()))
        }))
    }

    pub async fn call(&self, path: &str, call: Bytes) -> Result<Bytes, Status> {
        let mut replies = self.stream(path, stream::iter([call])).await?;
        let reply = replies.message().await?;
        // The status follows the reply.
        replies.trailers().await?;
        reply.ok_or_else(|| Status::internal("the call got no reply"))
    }

    pub async fn stream(
        &self,
        path: &str,
        calls: impl Stream<Item = Bytes> + Send + 'static,
    ) -> Result<Streaming<Bytes>, Status> {
        let path = path.parse().map_err(|_| Status::unimplemented(path))?;
        let origin = http::Uri::from_static("https://localhost");
        let replies = tonic::client::Grpc::with_origin(self.clone(), origin)
            .max_decoding_message_size(MAX_MESSAGE)
            .streaming(Request::new(calls), path, Raw)
            .await?;
        Ok(replies.into_inner())
    }
}

impl GrpcService<Body> for Channel {
    type ResponseBody = Body;
    type Error = Status;
    type Future = Responding;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Responding {
        (self.0)(request)
    }
}

/// Answers a request with the replies that `handler` gives to its messages.
pub(super) fn serve<Answer>(
    request: http::Request<Body>,
    handler: impl FnOnce(Streaming<Bytes>) -> Answer + Send + 'static,
) -> BoxFuture<'static, http::Response<Body>>
where
    Answer: Future<Output = Result<Replies, Status>> + Send + 'static,
{
    Box::pin(async {
        tonic::server::Grpc::new(Raw)
            .apply_max_message_size_config(Some(MAX_MESSAGE), Some(MAX_MESSAGE))
            .streaming(Handler(Some(handler)), request)
            .await
    })
}

/// Tonic calls it once, though the trait allows more.
struct Handler<F>(Option<F>);

impl<F, Answer> StreamingService<Bytes> for Handler<F>
where
    F: FnOnce(Streaming<Bytes>) -> Answer,
    Answer: Future<Output = Result<Replies, Status>> + Send + 'static,
{
    type Response = Bytes;
    type ResponseStream = Replies;
    type Future = BoxFuture<'static, Result<Response<Replies>, Status>>;

    fn call(&mut self, request: Request<Streaming<Bytes>>) -> Self::Future {
        let answer = self.0.take().map(|handler| handler(request.into_inner()));
        Box::pin(async {
            let answer = answer.ok_or_else(|| Status::internal("the call was made twice"))?;
            answer.await.map(Response::new)
        })
    }
}

struct Raw;

impl Codec for Raw {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, out: &mut EncodeBuf<'_>) -> Result<(), Status> {
        out.put(message);
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(message.copy_to_bytes(message.remaining())))
    }
}
