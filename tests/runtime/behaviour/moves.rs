//! An object can move to another ID, and an ID to another object.

use crudline::resource;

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
    let (api, here) = plain();
    drop(here.create(&1).await.unwrap());
    tokio::time::sleep(span("1m")).await;
    let (_, elsewhere) = plain();
    let mut record = elsewhere.create(&1).await.unwrap();
    api.read.answers([gone()]);
    here.delete(&mut record).await.unwrap();
    assert_eq!(api.count(Delete), 1);
}
