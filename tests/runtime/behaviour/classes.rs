//! The ready-made classifications, against real errors.

use std::io::ErrorKind;

use crudline::Class::{
    Ambiguous, Conflict, Fatal, NotFound, Transient, Unauthenticated, Unclassified,
    UnprovenNotFound,
};
use crudline::{BoxError, check_response, check_response_body};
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
        (Transient, &[407, 421, 425, 429, 511][..]),
        (Ambiguous, &[408, 460, 499, 500, 502, 503, 504, 599]),
        (NotFound, &[404, 410]),
        (Conflict, &[409]),
        (Unauthenticated, &[401]),
        (Fatal, &[307, 308, 400, 403, 412, 413, 422, 423, 501, 505]),
        (Unclassified, &[301, 302, 303]),
    ] {
        for &status in statuses {
            let error = api_error(status, &[]);
            assert_eq!(error.class(), class, "{status}");
            assert_eq!(error.is_throttled(), status == 429, "{status}");
        }
    }
}

fn api_error(status: u16, headers: &[(&'static str, &str)]) -> Error {
    let headers: HeaderMap = (headers.iter())
        .map(|(name, value)| (http::HeaderName::from_static(name), value.parse().unwrap()))
        .collect();
    Error::from_api(StatusCode::from_u16(status).unwrap(), &headers, "no")
}

#[test]
fn headers_can_show_a_refusal_to_be_a_rate_limit() {
    for (status, header, limited) in [
        (403, ("retry-after", "60"), true),
        (413, ("retry-after", "60"), true),
        (403, ("x-ratelimit-remaining", "0"), true),
        (403, ("x-rate-limit-remaining", "0"), true),
        (403, ("ratelimit-remaining", "0"), true),
        (403, ("x-ratelimit-remaining-minute", "0"), true),
        (
            403,
            ("ratelimit", r#""day";r=9;t=1, "burst";r=0;t=30"#),
            true,
        ),
        (403, ("ratelimit", "limit=100, remaining=0, reset=5"), true),
        (403, ("x-ratelimit-remaining", "10"), false),
        (403, ("x-ratelimit-used", "0"), false),
        (403, ("ratelimit", r#""default";r=50;t=0"#), false),
        (400, ("x-ratelimit-remaining", "0"), false),
    ] {
        let error = api_error(status, &[header]);
        let class = if limited { Transient } else { Fatal };
        assert_eq!(
            (error.class(), error.is_throttled()),
            (class, limited),
            "{header:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_lock_or_a_failed_precondition_is_retried_for_a_short_while() {
    for status in [412, 423] {
        let (api, runner) = plain();
        api.read
            .answers([by_time(move |_| Err(api_error(status, &[]))), ready(1)]);
        runner.read(&mut old_record()).await.unwrap();

        let (api, runner) = plain();
        api.create
            .answers([by_time(move |_| Err(api_error(status, &[])))]);
        let failure = nothing_made(runner.create(&1).await);
        assert_eq!(failure.kind(), FailureKind::Refused);
        api.assert_time_within("30s", "31s");
    }
}

#[tokio::test(start_paused = true)]
async fn a_way_to_the_api_that_has_never_worked_is_given_up_within_a_minute() {
    fn gateway(status: StatusCode) -> Error {
        Error::from_gateway(status, &HeaderMap::new())
    }
    let causes: [(fn() -> Error, _); 3] = [
        (|| gateway(StatusCode::NOT_FOUND), "404"),
        (|| gateway(StatusCode::PROXY_AUTHENTICATION_REQUIRED), "407"),
        (
            || Error::from_connect("failed to lookup address information"),
            "lookup",
        ),
    ];
    for (error, cause) in causes {
        let (api, runner) = plain();
        api.read.answers([fail(error)]);
        let mut record = old_record();
        assert_says(&runner.read(&mut record).await.unwrap_err(), &[cause]);
        assert_holds(&record, Some(Thing::at(1)));
        api.assert_time_within("30s", "1m");
    }
}

#[tokio::test]
async fn a_refusal_whose_body_stalls_is_still_that_refusal() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let request = client().post(format!("http://{}/", listener.local_addr().unwrap()));
    let (response, _still_open) = tokio::join!(request.send(), async {
        let (mut socket, _) = listener.accept().await.unwrap();
        assert_ne!(socket.read(&mut [0; 4096]).await.unwrap(), 0);
        let begun = b"HTTP/1.1 403 X\r\ncontent-length: 99\r\n\r\n{";
        socket.write_all(begun).await.unwrap();
        socket
    });
    tokio::time::pause();
    let checked = check_response(response.unwrap(), |_| None::<String>);
    let error = tokio::time::timeout(span("3s"), checked)
        .await
        .unwrap()
        .unwrap_err();
    assert_eq!(error.class(), Fatal);
    assert_says(&error, &["403 Forbidden"]);
}

#[tokio::test]
async fn the_caller_can_choose_the_class_of_a_reply() {
    #[derive(Debug, thiserror::Error)]
    #[error("try later")]
    struct Busy;

    fn api_error(body: &[u8]) -> Option<BoxError> {
        match body {
            b"busy" => Some(Error::transient(Busy).into()),
            b"nope" => Some("nope".into()),
            _ => None,
        }
    }
    let reply = async |status: u16, body: &str| {
        let head = format!("HTTP/1.1 {status} X\r\netag: v1\r\ncontent-length: 4");
        answered(format!("{head}\r\n\r\n{body}")).await.unwrap()
    };

    for status in [400, 409] {
        let busy = check_response(reply(status, "busy").await, api_error)
            .await
            .unwrap_err();
        assert_eq!(busy.class(), Transient);
        assert_says(&busy, &[&status.to_string(), "try later"]);
        assert!(busy.downcast_ref::<Busy>().is_some());
    }
    for (status, body, class) in [
        (200, "busy", Transient),
        (200, "nope", Unclassified),
        (200, "cut", Ambiguous),
        (400, "busy", Transient),
        (400, "nope", Fatal),
    ] {
        let checked = check_response_body(reply(status, body).await, api_error).await;
        assert_eq!(checked.unwrap_err().class(), class, "{status} {body}");
    }

    let fine = check_response_body(reply(201, "fine").await, api_error)
        .await
        .unwrap();
    assert_eq!(
        (fine.status().as_u16(), fine.url().path()),
        (201, "/things")
    );
    assert_eq!(fine.headers()["etag"], "v1");
    assert_eq!(fine.text().await.unwrap(), "fine");

    // An object may have a field that looks like an error, so only that function asks.
    assert!(
        check_response(reply(200, "busy").await, api_error)
            .await
            .is_ok()
    );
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
