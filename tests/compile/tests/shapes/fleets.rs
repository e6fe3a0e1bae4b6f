//! An API with a list call, tokens that expire, and creates that are safe to repeat.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crudline::{
    Capabilities, Cx, Error, Op, RequestKey, Resource, Runner, Settings, Status, resource,
};

#[derive(Default)]
struct Volumes {
    signed_in: AtomicBool,
    by_key: Mutex<HashMap<RequestKey, u32>>,
}

#[resource(
    batch = 50,
    expect(create = "8m"),
    idempotent_create(within = "24h"),
    retain
)]
impl Volumes {
    async fn create(&self, spec: &u32, cx: &Cx<u32>) -> Result<u32, Error> {
        if !self.signed_in.load(Relaxed) {
            return Err(Error::unauthenticated("the token has expired"));
        }
        let mut by_key = self.by_key.lock().unwrap();
        Ok(*by_key.entry(cx.request_key()).or_insert(*spec))
    }

    async fn read(&self, id: &u32) -> Result<Status<u32>, Error> {
        Ok(Status::Ready(*id))
    }

    async fn read_many(&self, ids: &[u32]) -> Result<HashMap<u32, Status<u32>>, Error> {
        Ok(ids.iter().map(|id| (*id, Status::Ready(*id))).collect())
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        self.signed_in.store(true, Relaxed);
        Ok(())
    }
}

#[derive(Clone)]
struct Incomparable;

struct Grants;

#[resource(batch = 2, idempotent_create(keyless), retain)]
impl Grants {
    async fn create(&self, role: &str) -> Result<String, Error> {
        Ok(role.to_owned())
    }

    async fn read(&self, _id: &str) -> Result<Status<Incomparable>, Error> {
        Ok(Status::Ready(Incomparable))
    }

    async fn read_many(
        ids: &[String],
    ) -> Result<impl Iterator<Item = (String, Status<Incomparable>)>, Error> {
        Ok(ids
            .iter()
            .map(|id| (id.clone(), Status::Ready(Incomparable))))
    }
}

#[test]
fn settings_become_constants() {
    let volumes = Settings::new()
        .with_batch(50)
        .with_expected(Op::Create, Duration::from_mins(8))
        .with_key_lifetime(Duration::from_hours(24));
    assert_eq!(Volumes::SETTINGS, volumes);
    let grants = Settings::new()
        .with_batch(2)
        .with_key_lifetime(Duration::MAX);
    assert_eq!(Grants::SETTINGS, grants);

    let both = Capabilities::new().read_many().idempotent_create().retain();
    assert_eq!(Volumes::CAPABILITIES, both.reauthenticate());
    assert_eq!(Grants::CAPABILITIES, both);
}

#[test]
fn states_are_compared_only_if_they_can_be() {
    assert_eq!(Volumes::states_equal(&1, &1), Some(true));
    assert_eq!(Volumes::states_equal(&1, &2), Some(false));
    assert_eq!(Grants::states_equal(&Incomparable, &Incomparable), None);
}

#[tokio::test(start_paused = true)]
async fn expired_credentials_are_renewed() {
    let record = Runner::new(Volumes::default()).create(&7).await.unwrap();
    assert_eq!(record.id(), Some(&7));
}

#[tokio::test]
async fn read_many_may_return_any_collection() {
    let volumes = Resource::read_many(&Volumes::default(), &[7]).await;
    assert_eq!(volumes.unwrap(), [(7, Status::Ready(7))]);
    let grants = Resource::read_many(&Grants, &["ann".into()]).await.unwrap();
    assert!(matches!(&grants[..], [(id, Status::Ready(_))] if id == "ann"));
}
