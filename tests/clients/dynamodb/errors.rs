//! What crudline makes of the SDK's errors.

use std::future::ready;
use std::time::Duration;

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::error::SdkError;
use aws_sdk_dynamodb::operation::delete_table::DeleteTableError;
use aws_types::SdkConfig;
use aws_types::sdk_config::RetryConfig;
use crudline::Class::{
    Ambiguous, Conflict, Fatal, NotFound, Transient, Unauthenticated, UnprovenNotFound,
};
use crudline::{Classify, ClientError, Error, SendOnce};
use tokio::net::{TcpListener, TcpSocket};

use crate::server::{Server, aws_error, reply};
use crate::{SESSION_TOKEN, config};

type DeleteError = ClientError<SdkError<DeleteTableError>>;

async fn delete(config: SdkConfig) -> DeleteError {
    let dynamodb = SendOnce::aws(&config, Client::new);
    let deleted = dynamodb.call(|db| db.delete_table().table_name("web").send());
    deleted.await.unwrap_err()
}

async fn answered(reply: Vec<u8>) -> DeleteError {
    let server = Server::start(move |_| ready(reply.clone())).await;
    let error = delete(config(&server.url).build()).await;
    assert_eq!(server.requests().len(), 1, "resent after {error}");
    error
}

#[tokio::test]
async fn a_lost_reply_is_ambiguous_and_not_resent() {
    assert_eq!(answered(Vec::new()).await.class(), Ambiguous);

    let cut_short = b"HTTP/1.1 200 X\r\ncontent-length: 9\r\n\r\n{";
    let error = answered(cut_short.into()).await;
    assert_eq!(
        (error.class(), error.may_be_misconfigured()),
        (Ambiguous, false)
    );
}

/// Why `SendOnce::aws` does more than to set `RetryConfig::disabled`.
#[tokio::test]
async fn the_sdk_alone_resends_even_when_told_not_to() {
    let server = Server::start(|_| ready(Vec::new())).await;
    let config = config(&server.url).retry_config(RetryConfig::disabled());
    let request = Client::new(&config.build())
        .delete_table()
        .table_name("web");
    request.send().await.unwrap_err();
    assert!(server.requests().len() > 1);
}

/// The rules for all of AWS's codes are tested in `tests/clients/loopback`.
#[tokio::test]
async fn the_error_code_decides_the_class() {
    for (status, code, class) in [
        (400, "ThrottlingException", Transient),
        (400, "LimitExceededException", Transient),
        (400, "ResourceNotFoundException", NotFound),
        (400, "PolicyNotFoundException", UnprovenNotFound),
        (400, "ResourceInUseException", Conflict),
        (400, "ExpiredTokenException", Unauthenticated),
        (400, "ValidationException", Fatal),
        (500, "InternalServerError", Ambiguous),
    ] {
        let error = answered(aws_error(status, code, "no")).await;
        assert_eq!(error.class(), class, "{code}");
        assert_eq!(error.to_string(), format!("{code}: no"));
    }
}

#[tokio::test]
async fn a_gateways_404_is_not_absence() {
    for body in [
        "",
        "<html>",
        r#"{"code": "NotFound", "message": "no route"}"#,
    ] {
        let error = answered(reply(404, "", body)).await;
        assert_eq!(
            (error.class(), error.may_be_misconfigured()),
            (Transient, true),
            "{body}"
        );
    }
}

#[tokio::test]
async fn a_reply_that_is_not_the_services_may_be_a_wrong_endpoint() {
    let error = answered(reply(200, "", "<html>")).await;
    assert_eq!(
        (error.class(), error.may_be_misconfigured()),
        (Ambiguous, true)
    );
}

#[tokio::test]
async fn the_services_wait_is_in_milliseconds_and_a_gateways_in_seconds() {
    for (header, millis) in [
        ("x-amz-retry-after: 1500\r\n", 1500),
        ("retry-after: 2\r\n", 2000),
    ] {
        let error = answered(reply(429, header, "")).await;
        assert_eq!(error.retry_after(), Some(Duration::from_millis(millis)));
    }
}

#[tokio::test]
async fn a_signature_error_does_not_show_the_session_token() {
    let server = Server::start(|request| {
        let message = format!("The Canonical String should have been\n{}", request.0);
        assert!(message.contains(SESSION_TOKEN));
        ready(aws_error(400, "InvalidSignatureException", &message))
    });
    let error = delete(config(&server.await.url).build()).await;
    let mut printed = format!("{error} {error:?}");
    printed += &format!("{:?}", Error::from(error));
    assert!(
        printed.contains("Canonical String") && !printed.contains(SESSION_TOKEN),
        "{printed}"
    );
}

#[tokio::test]
async fn only_a_request_that_never_left_had_no_effect() {
    // Bound and not listening, so connections are refused and no other test can take the port.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", closed.local_addr().unwrap());
    assert_eq!(delete(config(&url).build()).await.class(), Transient);

    let contradictory = delete(config(&url).use_fips(true).build()).await;
    assert_eq!(contradictory.class(), Fatal, "{contradictory:?}");

    let mut anonymous = config(&url);
    anonymous.set_credentials_provider(None);
    let anonymous = delete(anonymous.build()).await;
    assert_eq!(anonymous.class(), Fatal, "{anonymous:?}");

    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let brief = TimeoutConfig::builder().operation_timeout(Duration::from_millis(50));
    let impatient = config(&format!("http://{}", silent.local_addr().unwrap()));
    let timed_out = delete(impatient.timeout_config(brief.build()).build()).await;
    assert_eq!(timed_out.class(), Ambiguous);
}

#[tokio::test]
async fn a_failure_to_get_credentials_sends_nothing() {
    use aws_credential_types::credential_fn::provide_credentials_fn;
    use aws_credential_types::provider::SharedCredentialsProvider;
    use aws_credential_types::provider::error::CredentialsError;

    let server = Server::start(|_| ready(Vec::new())).await;
    let failures: [(fn() -> CredentialsError, _); 2] = [
        (
            || CredentialsError::provider_error("STS is down"),
            Transient,
        ),
        (
            || CredentialsError::not_loaded("no profile"),
            Unauthenticated,
        ),
    ];
    for (failure, class) in failures {
        let provider = provide_credentials_fn(move || ready(Err(failure())));
        let config =
            config(&server.url).credentials_provider(SharedCredentialsProvider::new(provider));
        assert_eq!(delete(config.build()).await.class(), class);
    }
    assert_eq!(server.requests().len(), 0);
}
