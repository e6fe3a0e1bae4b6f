//! An API that answers at once and has no lag, on the paused clock.

use std::time::Duration;

use crudline::{Done, Error, Resource, Status, resource};
use tokio::time::sleep;

use super::cloud::{Api, Client, Kill};
use super::process::Site;
use crate::Schema;

#[derive(Clone, PartialEq, Schema)]
pub struct Label {
    name: String,
    size: i64,
}

pub struct Prompt(pub Client);

#[resource(consistency = "0s")]
impl Prompt {
    fn id(spec: &Label) -> String {
        spec.name.clone()
    }

    async fn create(&self, spec: &Label) -> Result<Done<(String, Label)>, Error> {
        Ok(Done((Self::id(spec), self.put(spec).await)))
    }

    async fn read(&self, id: &str) -> Result<Status<Label>, Error> {
        let object = (self.0).step(Kill::Polling, |cloud| cloud.objects.get(id).cloned());
        Ok(object.await.map_or(Status::Gone, |object| {
            let (name, size) = (id.to_owned(), object.size);
            Status::Ready(Label { name, size })
        }))
    }

    async fn update(&self, _: &str, spec: &Label) -> Result<Done<Label>, Error> {
        Ok(Done(self.put(spec).await))
    }

    async fn delete(&self, id: &str) -> Result<Done, Error> {
        (self.0.step(Kill::Sending, |it| it.objects.remove(id))).await;
        Ok(Done(()))
    }

    async fn put(&self, spec: &Label) -> Label {
        let put = self.0.step(Kill::Sending, |cloud| {
            cloud.put(&spec.name, spec.size, None, self.0.account);
        });
        put.await;
        spec.clone()
    }
}

fn site() -> Site {
    let site = Site::new(Api::Prompt);
    // For the paused clock. No read here goes to a replica.
    site.cloud().lags = true;
    site
}

#[test]
fn the_host_adds_no_call_or_wait_of_its_own() {
    let site = site();
    let calls = site.run(Kill::Never, async |process| {
        let created = process.create(1).await;
        let after_create = site.cloud().calls();
        let refreshed = process.refresh(&created.is("data").state).await;
        let after_refresh = site.cloud().calls();
        let resized = process.resize(&refreshed.state, 2).await;
        let after_update = site.cloud().calls();
        assert_eq!(process.destroy(&resized.state).await.said, "");
        [
            after_create,
            after_refresh,
            after_update,
            site.cloud().calls(),
        ]
    });
    // The create first sees that its name is free.
    assert_eq!(calls, Some([2, 3, 4, 5]));
    assert_eq!(site.cloud().clock, Duration::ZERO);
}

#[test]
fn a_killed_create_that_lands_late_is_not_ruled_out() {
    let site = site();
    site.killed(Kill::Sending(1), 1);
    let created = site.run(Kill::Never, async |process| {
        let lands = async {
            sleep(Prompt::SETTINGS.time_to_land() / 2).await;
            site.cloud().put("data", 1, None, site.account);
        };
        tokio::join!(process.create(1), lands).0
    });
    created.unwrap().stopped("may have made this already");
    assert_eq!(site.cloud().made, 1);
}

#[test]
fn a_killed_create_is_ruled_out_once_it_has_had_time_to_land() {
    let site = site();
    site.killed(Kill::Sending(1), 1);
    site.create().is("data");
    assert!(site.cloud().clock >= Prompt::SETTINGS.time_to_land());
}
