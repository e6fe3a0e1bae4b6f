use std::time::Duration;

use crudline::Class::{Ambiguous, Conflict, Fatal, NotFound, Transient, Unauthenticated};
use crudline::{Classify, ClientError, Error, SendOnce};
use k8s_openapi::api::core::v1::Namespace;
use kube::api::PostParams;
use kube::{Api, Config};
use serde_json::{Value, json};

use crate::Marked::{MaybeMisconfigured, Plain};
use crate::marked;
use crate::servers::*;

fn namespaces(url: &str) -> SendOnce<Api<Namespace>> {
    let mut config = Config::new(url.parse().unwrap());
    config.root_cert = Some(Vec::new());
    assert!(config.default_retry);
    SendOnce::kube(config, Api::all).unwrap()
}

async fn create(url: &str) -> ClientError<kube::Error> {
    let (params, namespace) = (PostParams::default(), Namespace::default());
    let api = namespaces(url);
    api.call(|api| api.create(&params, &namespace))
        .await
        .unwrap_err()
}

async fn answered(code: u16, body: &str) -> ClientError<kube::Error> {
    let server = Server::http1(code, body).await;
    let error = create(&server.url()).await;
    assert_eq!(server.requests(), 1, "{code} was resent");
    error
}

async fn refused(code: u16, reason: &str, details: Value) -> ClientError<kube::Error> {
    let status = json!({
        "kind": "Status", "status": "Failure", "message": "no",
        "code": code, "reason": reason, "details": details,
    });
    answered(code, &status.to_string()).await
}

#[tokio::test]
async fn the_servers_statuses_have_their_classes_and_none_is_resent() {
    for (code, reason, class) in [
        (401, "Unauthorized", Unauthenticated),
        (403, "Forbidden", Fatal),
        (404, "NotFound", NotFound),
        (409, "AlreadyExists", Conflict),
        (409, "Conflict", Transient),
        (422, "Invalid", Fatal),
        (429, "TooManyRequests", Transient),
        (500, "ServerTimeout", Ambiguous),
        (503, "ServiceUnavailable", Ambiguous),
        (504, "Timeout", Ambiguous),
    ] {
        let error = refused(code, reason, json!({ "name": "web" })).await;
        assert_eq!(marked(&error), Plain(class), "{reason}");
        assert_eq!(error.is_throttled(), code == 429);
    }
}

#[tokio::test]
async fn only_a_404_that_names_the_object_means_absence() {
    for error in [
        refused(404, "NotFound", json!({})).await,
        refused(410, "Expired", json!({ "name": "web" })).await,
        answered(404, "404 page not found").await,
        answered(404, r#"{"code": 404, "message": "no route"}"#).await,
    ] {
        assert_eq!(marked(&error), MaybeMisconfigured(Transient), "{error}");
    }
}

#[tokio::test]
async fn a_reply_that_is_not_kubernetes_may_be_a_wrong_url() {
    for (code, body) in [(504, r#"{"message": "timed out"}"#), (200, "<html>")] {
        assert_eq!(
            marked(&answered(code, body).await),
            MaybeMisconfigured(Ambiguous)
        );
    }
}

#[tokio::test]
async fn the_error_gives_the_servers_message_and_wait() {
    let error = refused(429, "TooManyRequests", json!({ "retryAfterSeconds": 7 })).await;
    assert_eq!(error.retry_after(), Some(Duration::from_secs(7)));
    assert!(matches!(&*error, kube::Error::Api(status) if status.code == 429));
    assert_eq!(
        format!("{:?}", Error::from(error)),
        r#"Transient("429 Too Many Requests: no")"#
    );
}

#[tokio::test]
async fn only_a_request_that_never_left_had_no_effect() {
    let (_held, url) = closed_port();
    assert_eq!(marked(&create(&url).await), Plain(Transient));

    let unnamed = namespaces(&url).call(|api| api.get("")).await.unwrap_err();
    assert_eq!(marked(&unnamed), Plain(Fatal));

    for reply in ["", "HTTP/1.1 201 X\r\ncontent-length: 9\r\n\r\n{"] {
        let server = Server::raw(reply).await;
        assert_eq!(marked(&create(&server.url()).await), Plain(Ambiguous));
        assert_eq!(server.requests(), 1);
    }
}
