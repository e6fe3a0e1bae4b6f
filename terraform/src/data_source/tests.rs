use std::sync::Mutex;

use crudline::Status;
use serde_json::json;

use super::*;
use crate::Provider;
use crate::plugin::messages::ReadDataSource;
use crate::service::testing::{configured, encoded, said};

/// Its token has expired until the first login.
#[derive(Clone, Default)]
struct Api(Arc<Mutex<Vec<&'static str>>>);

impl Api {
    fn read(&self) -> Result<Option<()>, Error> {
        let mut calls = self.0.lock().unwrap();
        calls.push("read");
        match calls.contains(&"login") {
            true => Ok(Some(())),
            false => Err(Error::unauthenticated("the token has expired")),
        }
    }
}

struct Renewing(Api);

impl DataSource for Renewing {
    type Query = ();
    type Output = ();

    async fn read(&self, (): &()) -> Result<Option<()>, Error> {
        self.0.read()
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        self.0.0.lock().unwrap().push("login");
        Ok(())
    }
}

struct Fixed(Api);

impl DataSource for Fixed {
    type Query = ();
    type Output = ();

    async fn read(&self, (): &()) -> Result<Option<()>, Error> {
        self.0.read()
    }
}

/// What the user is told, and the calls that were made.
async fn read_from<D: DataSource>(source: fn(Api) -> D) -> (String, Vec<&'static str>) {
    let api = Api::default();
    let client = api.clone();
    let provider = Provider::new("t", move |()| ready(Ok(client.clone())));
    let service = configured(provider.data_source("it", source)).await;
    let call = ReadDataSource {
        meta: None,
        type_name: "t_it".to_owned(),
        config: Some(encoded(&json!({}))),
    };
    let reply = service.read_data_source(call).await;
    (said(&reply.diagnostics), api.0.lock().unwrap().clone())
}

#[tokio::test]
async fn expired_credentials_are_renewed_and_the_read_repeated() {
    let (error, calls) = read_from(Renewing).await;
    assert_eq!((error.as_str(), calls), ("", vec!["read", "login", "read"]));
}

#[tokio::test]
async fn without_reauthenticate_expired_credentials_are_final() {
    let (error, calls) = read_from(Fixed).await;
    assert_eq!(error.matches("the token has expired").count(), 1, "{error}");
    assert_eq!(calls, ["read"]);
}

/// Like many clients' errors, it quotes its source.
#[derive(Debug, thiserror::Error)]
#[error("the listing failed: {0}")]
struct Listing(#[source] std::io::Error);

/// It finds nothing at its first `MISSES` reads.
struct Missing<const MISSES: usize>(Api);

impl<const MISSES: usize> DataSource for Missing<MISSES> {
    type Query = ();
    type Output = ();

    async fn read(&self, (): &()) -> Result<Option<()>, Error> {
        let mut calls = self.0.0.lock().unwrap();
        calls.push("read");
        match calls.len() > MISSES {
            true => Ok(Some(())),
            false => Err(Error::not_found(Listing(std::io::Error::other(
                "no such family",
            )))),
        }
    }
}

#[tokio::test]
async fn a_not_found_message_is_printed_once() {
    let (error, calls) = read_from(Missing::<9>).await;
    assert!(error.contains("No t_it was found"), "{error}");
    assert!(
        error.ends_with("these arguments: the listing failed: no such family\n"),
        "{error}"
    );
    assert_eq!(calls, ["read", "read"]);
}

#[tokio::test]
async fn one_stray_not_found_fails_nothing() {
    let (error, calls) = read_from(Missing::<1>).await;
    assert_eq!((error.as_str(), calls), ("", vec!["read", "read"]));
}

struct Empty;

impl DataSource for Empty {
    type Query = ();
    type Output = ();

    async fn read(&self, (): &()) -> Result<Option<()>, Error> {
        Ok(None)
    }
}

#[tokio::test]
async fn none_is_reported_without_a_message() {
    let (error, _) = read_from(|_| Empty).await;
    assert!(
        error.ends_with("The API has nothing for these arguments.\n"),
        "{error}"
    );
}

/// Its objects have all failed, and its token has expired until the first login.
struct Disks(Api);

#[crudline::resource(timeouts(default = "1m"), retain)]
impl Disks {
    async fn create(&self, (): &()) -> Result<String, Error> {
        Err(Error::fatal("a lookup only reads"))
    }

    async fn read(&self, _: &str) -> Result<Status<()>, Error> {
        self.0.read()?;
        Ok(Status::Failed((), "its zone is down".to_owned()))
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        self.0.0.lock().unwrap().push("login");
        Ok(())
    }
}

#[tokio::test]
async fn a_lookup_renews_credentials_and_warns_of_a_failed_object() {
    let api = Api::default();
    let client = api.clone();
    let provider = Provider::new("t", move |()| ready(Ok(client.clone())));
    let service = configured(provider.lookup("it", Disks, |()| ())).await;
    let call = ReadDataSource {
        meta: None,
        type_name: "t_it".to_owned(),
        config: Some(encoded(&json!({ "id": "disk-1" }))),
    };
    let reply = service.read_data_source(call).await;
    let warning = said(&reply.diagnostics);
    assert!(
        reply.state.is_some() && warning.contains("its zone is down"),
        "{warning}"
    );
    assert_eq!(*api.0.lock().unwrap(), ["read", "login", "read"]);
}
