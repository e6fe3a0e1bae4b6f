//! The SDK mends a stale signature between calls, although its own retries are off.

use std::future::ready;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_sdk_dynamodb::config::{Credentials, SharedCredentialsProvider};
use aws_sdk_dynamodb::primitives::{DateTime, DateTimeFormat};
use aws_types::SdkConfig;
use crudline::{Condition, Record, Runner};
use dynamodb_example::Tables;

use crate::config;
use crate::server::{Request, Server, aws_error, reply};

const TABLE: &str = r#"{"Table": {"TableId": "1", "TableStatus": "ACTIVE"}}"#;

async fn assert_readable(config: SdkConfig) {
    let tables = Runner::new(Tables::new(&config));
    let read = tables.read(&mut Record::new("web".to_owned())).await;
    assert_eq!(read.unwrap(), Condition::Ready);
}

/// The header is written as in `20260102T030405Z`.
fn signed_at(request: &Request) -> DateTime {
    let mut time = request.header("x-amz-date").unwrap().to_owned();
    for (index, separator) in [(13, ':'), (11, ':'), (6, '-'), (4, '-')] {
        time.insert(index, separator);
    }
    DateTime::from_str(&time, DateTimeFormat::DateTime).unwrap()
}

#[tokio::test]
async fn a_clock_that_is_twenty_minutes_off_costs_one_retry() {
    let skew = Duration::from_secs(20 * 60);
    for now in [SystemTime::now() + skew, SystemTime::now() - skew] {
        let now = DateTime::from(now);
        let date = DateTime::from_secs(now.secs()).fmt(DateTimeFormat::HttpDate);
        let date = format!("date: {}\r\n", date.unwrap());
        let server = Server::start(move |request| {
            ready(match signed_at(&request).secs().abs_diff(now.secs()) {
                ..300 => reply(200, &date, TABLE),
                _ => reply(400, &date, r#"{"__type": "InvalidSignatureException"}"#),
            })
        })
        .await;
        assert_readable(config(&server.url).build()).await;
        assert_eq!(server.count("DescribeTable"), 2);
    }
}

#[tokio::test]
async fn an_expired_token_is_replaced() {
    let server = Server::start(|request| {
        ready(match request.header("x-amz-security-token") {
            Some("token-0") => aws_error(400, "ExpiredTokenException", "expired"),
            _ => reply(200, "", TABLE),
        })
    })
    .await;
    let issued = AtomicU32::new(0);
    let provider = provide_credentials_fn(move || {
        let number = issued.fetch_add(1, Ordering::Relaxed);
        let (key, token) = (format!("key-{number}"), format!("token-{number}"));
        ready(Ok(Credentials::new(
            key,
            "test",
            Some(token),
            None,
            "tests",
        )))
    });
    let config = config(&server.url).credentials_provider(SharedCredentialsProvider::new(provider));
    assert_readable(config.build()).await;
    assert_eq!(server.count("DescribeTable"), 2);
}
