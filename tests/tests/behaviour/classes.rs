//! The ready-made classifications, against real errors.

use std::io::ErrorKind;

use crudline::Class::{
    Ambiguous, Conflict, Fatal, NotFound, Transient, Unclassified, UnprovenNotFound,
};
use crudline::check_response;
use http::{HeaderMap, StatusCode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};

use crate::support::*;

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// Sends a request to a server that answers with these bytes and hangs up.
async fn answered(reply: impl Into<String>) -> reqwest::Result<reqwest::Response> {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/things", listener.local_addr().unwrap());
    let reply = reply.into();
    tokio::spawn(async move {
        let (mut socket, _) = listener.accept().await.unwrap();
        assert_ne!(socket.read(&mut [0; 4096]).await.unwrap(), 0);
        // The client may stop reading first.
        let _ = socket.write_all(reply.as_bytes()).await;
    });
    client().post(url).send().await
}

async fn checked(status: u16, body: &str) -> Result<reqwest::Response, Error> {
    let reply = format!(
        "HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    check_response(answered(reply).await?, |body| {
        assert!(body.len() <= 64 * 1024);
        Some(
            std::str::from_utf8(body)
                .ok()?
                .strip_prefix("api: ")?
                .to_owned(),
        )
    })
    .await
}

#[tokio::test]
async fn only_a_failure_to_connect_proves_that_nothing_was_sent() {
    // Bound and not listening, so connections are refused and no other test can take the port.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!(
        "http://user:hunter2@{}/things?key=hunter2",
        closed.local_addr().unwrap()
    );
    let refused = Error::from(client().post(url).send().await.unwrap_err());
    assert_eq!(refused.class(), Transient);
    let printed = format!("{refused} {refused:?}");
    assert!(
        printed.contains("/things") && !printed.contains("hunter2"),
        "{printed}"
    );

    assert_eq!(
        Error::from(client().post("not a url").send().await.unwrap_err()).class(),
        Fatal
    );
    assert_eq!(
        Error::from(answered("").await.unwrap_err()).class(),
        Ambiguous
    );
    assert_eq!(
        Error::from(answered("nonsense\r\n\r\n").await.unwrap_err()).class(),
        Ambiguous
    );
    for cut_short in ["content-length: 99\r\n\r\n{", "content-length: 1\r\n\r\n{"] {
        let response = answered(format!("HTTP/1.1 201 X\r\n{cut_short}"))
            .await
            .unwrap();
        assert_eq!(
            Error::from(response.json::<u8>().await.unwrap_err()).class(),
            Ambiguous
        );
    }
}

#[tokio::test]
async fn a_timeout_after_connecting_is_ambiguous() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let request = client().post(format!("http://{}/", silent.local_addr().unwrap()));
    let error = request.timeout(span("20ms")).send().await.unwrap_err();
    assert_eq!(Error::from(error).class(), Ambiguous);
}

#[tokio::test]
async fn only_the_apis_own_404_is_absence() {
    assert_eq!(
        checked(201, "{}").await.unwrap().text().await.unwrap(),
        "{}"
    );
    assert_eq!(
        checked(404, "api: no such thing")
            .await
            .unwrap_err()
            .class(),
        NotFound
    );
    assert_eq!(checked(404, "<html>").await.unwrap_err().class(), Transient);
    assert_eq!(
        checked(502, &"x".repeat(1 << 20))
            .await
            .unwrap_err()
            .class(),
        Ambiguous
    );

    let bare = answered("HTTP/1.1 404 X\r\ncontent-length: 0\r\n\r\n")
        .await
        .unwrap();
    assert_eq!(
        Error::from(bare.error_for_status().unwrap_err()).class(),
        UnprovenNotFound
    );
}

#[test]
fn statuses_have_their_classes() {
    for (class, statuses) in [
        (Transient, &[429][..]),
        (Ambiguous, &[408, 500, 502, 503, 504, 599]),
        (NotFound, &[404, 410]),
        (Conflict, &[409]),
        (Fatal, &[400, 401, 403, 422]),
        (Unclassified, &[303]),
    ] {
        for &status in statuses {
            let error =
                Error::from_api(StatusCode::from_u16(status).unwrap(), &HeaderMap::new(), "");
            assert_eq!(error.class(), class, "{status}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_seconds_or_a_date() {
    for (value, earliest, latest) in [
        ("30", "30s", "30.3s"),
        (" 1.5 ", "1.5s", "1.8s"),
        ("Thu, 01 Jan 2026 00:02:00 GMT", "2m", "2m0.3s"),
        // These leave the ordinary back-off.
        ("Wed, 31 Dec 2025 23:00:00 GMT", "125ms", "251ms"),
        ("0", "125ms", "251ms"),
        ("-5", "125ms", "251ms"),
        ("soon", "125ms", "251ms"),
    ] {
        let (api, runner) = plain();
        api.read
            .answers([by_time(move |_| Err(throttled_for(value))), ready(1)]);
        runner.read(&mut old_record()).await.unwrap();
        api.assert_time_within(earliest, latest);
    }

    let (api, runner) = plain();
    api.read
        .answers([fail(|| throttled_for("99999999999999999999999999"))]);
    assert_eq!(
        runner.read(&mut old_record()).await.unwrap_err().kind(),
        FailureKind::TimedOut
    );
    api.assert_no_time_passed();
}

fn throttled_for(retry_after: &str) -> Error {
    let mut headers = HeaderMap::new();
    headers.insert("date", "Thu, 01 Jan 2026 00:00:00 GMT".parse().unwrap());
    headers.insert("retry-after", retry_after.parse().unwrap());
    Error::from_gateway(StatusCode::TOO_MANY_REQUESTS, &headers)
}

#[test]
fn io_errors_have_their_classes() {
    for (kind, class) in [
        (ErrorKind::ConnectionRefused, Transient),
        (ErrorKind::ConnectionReset, Ambiguous),
        (ErrorKind::HostUnreachable, Ambiguous),
        (ErrorKind::TimedOut, Ambiguous),
        (ErrorKind::NotFound, UnprovenNotFound),
        (ErrorKind::AlreadyExists, Conflict),
        (ErrorKind::PermissionDenied, Fatal),
        (ErrorKind::Other, Unclassified),
    ] {
        assert_eq!(
            Error::from(std::io::Error::from(kind)).class(),
            class,
            "{kind:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_cannot_fail_needs_no_classification() {
    use std::convert::Infallible;

    struct Numbers;

    #[crudline::resource(retain)]
    impl Numbers {
        async fn create(&self, number: &u32) -> Result<u32, Infallible> {
            Ok(*number)
        }

        async fn read(&self, id: &u32) -> Result<Status<u32>, Infallible> {
            Ok(Status::Ready(*id))
        }
    }

    let record = Runner::new(Numbers).create(&7).await.unwrap();
    assert_eq!(record.state(), Some(&7));
}
