//! An object can move to another ID, and an ID to another object.

use std::sync::Arc;
use std::time::SystemTime;

use crudline::{Cx, resource};
use tokio::time::{Instant, sleep};

use crate::support::*;

/// Its owner has been renamed, and the API redirects from the old path.
struct Repositories;

#[derive(Debug, Clone, PartialEq)]
struct Repository {
    path: String,
}

#[resource(timeouts(default = "1m"), retain)]
impl Repositories {
    fn current_id(repository: &Repository) -> String {
        repository.path.clone()
    }

    async fn create(&self, path: &str) -> Result<String, Error> {
        Ok(path.to_owned())
    }

    async fn read(&self, path: &str) -> Result<Status<Repository>, Error> {
        let path = path.replace("old/", "new/");
        Ok(Status::Ready(Repository { path }))
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_follows_the_id_that_the_state_has() {
    let mut record = crudline::Record::new("old/docs".to_owned());
    Runner::new(Repositories).read(&mut record).await.unwrap();
    assert_eq!(record.id().unwrap(), "new/docs");
}

#[tokio::test(start_paused = true)]
async fn an_id_that_another_process_has_since_given_to_this_record_is_deleted() {
    let (wall, began) = (SystemTime::now(), Instant::now());
    let clock = |start| move || start + began.elapsed();
    // The wall clock may step either way between the two creates.
    for stepped in [wall, wall - span("24h"), wall + span("24h")] {
        let (api, here) = plain();
        let here = here.with_wall_clock(clock(wall));
        drop(here.create(&1).await.unwrap());
        sleep(span("1m")).await;
        let elsewhere = plain().1.with_wall_clock(clock(stepped));
        let mut record = elsewhere.create(&1).await.unwrap();
        api.read.answers([gone()]);
        let here = here.with_wall_clock(clock(stepped));
        here.delete(&mut record).await.unwrap();
        assert_eq!(api.count(Delete), 1);
    }
}

/// Has a uid, so it is also looked for at the ID that its spec chooses.
struct Followed(Arc<Api>);

#[resource(timeouts(default = "3m"), retain)]
impl Followed {
    fn id(name: &str) -> String {
        name.to_owned()
    }

    fn uid(thing: &Thing) -> u32 {
        thing.version
    }

    async fn create(&self, name: &str) -> Result<String, Error> {
        Ok(name.to_owned())
    }

    async fn read(&self, _: &str, cx: &Cx<Thing>) -> Result<Status<Thing>, Error> {
        self.0.answer(Read, &self.0.read, cx).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_read_of_another_id_does_not_make_an_early_miss_count() {
    let api = Api::new();
    let runner = Runner::new(Followed(api.clone()));
    api.read.answers([gone(), gone(), ready(1)]);
    let mut record = runner.create("old").await.unwrap();
    // Reads alternate between the two names. Both of "old" lag behind the create.
    let late = throttled_for("1m");
    api.read
        .answers([gone(), gone(), gone(), late, gone(), ready(1)]);
    let condition = runner.read_with(&mut record, "new").await.unwrap();
    assert_eq!(
        (condition, record.id().unwrap().as_str()),
        (Condition::Ready, "old")
    );
}
