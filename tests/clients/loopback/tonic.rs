use std::time::Duration;

use crudline::Class::{
    Ambiguous, Conflict, Fatal, NotFound, Transient, Unauthenticated, Unclassified,
};
use crudline::Classify;
use tonic::transport::Endpoint;
use tonic::{Code, Request, Status};

use crate::Marked::{MaybeMisconfigured, Plain};
use crate::marked;
use crate::servers::*;

const GRPC: [(&str, &str); 2] = [(":status", "200"), ("content-type", "application/grpc")];

async fn call(endpoint: Endpoint) -> Status {
    let mut client = tonic::client::Grpc::new(endpoint.connect_lazy());
    client.ready().await.unwrap();
    let codec = tonic_prost::ProstCodec::<String, String>::default();
    let path = "/things.Things/Create".parse().unwrap();
    let request = Request::new("web".to_owned());
    client.unary(request, path, codec).await.unwrap_err()
}

async fn answered(frames: &[Vec<u8>]) -> Status {
    let server = Server::http2(frames).await;
    let status = call(Endpoint::new(server.url()).unwrap()).await;
    assert_eq!(server.requests(), 1);
    status
}

async fn refused(code: Code, more: &[(&str, &str)]) -> Status {
    let code = (code as i32).to_string();
    answered(&[last_headers(
        &[&GRPC[..], &[("grpc-status", &code)], more].concat(),
    )])
    .await
}

#[tokio::test]
async fn the_servers_codes_have_their_classes() {
    for (code, expected) in [
        (Code::ResourceExhausted, Plain(Transient)),
        (Code::Aborted, Plain(Transient)),
        (Code::Unimplemented, MaybeMisconfigured(Transient)),
        (Code::NotFound, Plain(NotFound)),
        (Code::AlreadyExists, Plain(Conflict)),
        (Code::Unauthenticated, Plain(Unauthenticated)),
        (Code::FailedPrecondition, Plain(Fatal)),
        (Code::InvalidArgument, Plain(Fatal)),
        (Code::PermissionDenied, Plain(Fatal)),
        (Code::OutOfRange, Plain(Fatal)),
        (Code::Unavailable, Plain(Ambiguous)),
        (Code::DeadlineExceeded, Plain(Ambiguous)),
        (Code::Cancelled, Plain(Ambiguous)),
        (Code::Internal, Plain(Ambiguous)),
        (Code::Unknown, Plain(Ambiguous)),
        (Code::DataLoss, Plain(Ambiguous)),
    ] {
        let status = refused(code, &[]).await;
        assert_eq!((status.code(), marked(&status)), (code, expected));
        assert_eq!(status.is_throttled(), code == Code::ResourceExhausted);
        assert_eq!(
            status.retry_window().is_some(),
            code == Code::FailedPrecondition
        );
    }
}

#[tokio::test]
async fn the_servers_pushback_is_the_wait() {
    let status = refused(Code::Unavailable, &[("grpc-retry-pushback-ms", "1500")]).await;
    assert_eq!(status.retry_after(), Some(Duration::from_millis(1500)));
}

#[tokio::test]
async fn a_failure_to_connect_is_transient() {
    let (_held, url) = closed_port();
    let status = call(Endpoint::new(url).unwrap()).await;
    assert_eq!(
        (status.code(), marked(&status)),
        (Code::Unavailable, Plain(Transient))
    );
}

#[tokio::test]
async fn a_broken_call_is_ambiguous_unless_http2_says_that_it_was_not_processed() {
    for (frame, class) in [
        (reset(REFUSED_STREAM), Transient),
        (go_away_before_request(NO_ERROR), Transient),
        (reset(ENHANCE_YOUR_CALM), Ambiguous),
        (go_away_after_request(INTERNAL_ERROR), Ambiguous),
        (Vec::new(), Ambiguous),
    ] {
        let status = answered(&[frame]).await;
        assert_eq!(marked(&status), Plain(class), "{status:?}");
    }
}

#[tokio::test]
async fn the_clients_own_timeout_is_ambiguous() {
    let server = Server::silent_http2().await;
    let endpoint = Endpoint::new(server.url()).unwrap();
    let status = call(endpoint.timeout(Duration::from_millis(50))).await;
    assert_eq!(
        (status.code(), marked(&status)),
        (Code::Cancelled, Plain(Ambiguous))
    );
}

#[tokio::test]
async fn a_gateways_reply_is_classified_by_its_http_status() {
    for body in ["", "<html>no route</html>"] {
        for (code, expected) in [
            ("404", MaybeMisconfigured(Transient)),
            ("429", Plain(Transient)),
            ("403", Plain(Fatal)),
            ("504", Plain(Ambiguous)),
        ] {
            let head = headers(&[(":status", code), ("content-type", "text/html")]);
            let status = answered(&[head, last_data(body.as_bytes())]).await;
            assert_eq!(marked(&status), expected, "{status:?}");
            assert_eq!(status.is_throttled(), code == "429");
        }
    }
}

#[tokio::test]
async fn a_gateways_reply_that_the_server_passes_on_proves_nothing() {
    let relayed = "grpc-status header missing, mapped from HTTP status code 429";
    let status = refused(Code::Unavailable, &[("grpc-message", relayed)]).await;
    assert_eq!(marked(&status), Plain(Ambiguous));
}

#[tokio::test]
async fn a_reply_that_the_client_cannot_take_is_no_refusal() {
    let too_large = answered(&[headers(&GRPC), last_data(&[0, 127, 0, 0, 0])]).await;
    assert_eq!(
        (too_large.code(), marked(&too_large)),
        (Code::OutOfRange, Plain(Unclassified))
    );

    // Field 1 is a number, where the client expects a string.
    let misfit = answered(&[headers(&GRPC), last_data(&[0, 0, 0, 0, 2, 8, 1])]).await;
    assert_eq!(marked(&misfit), MaybeMisconfigured(Ambiguous), "{misfit:?}");
}
