//! What `cx.changes` tells an update that sends only the arguments that have changed.

use std::sync::{Arc, Mutex};

use crudline::{Cx, Done, Error, Status, resource};

use super::core::{Action, Core, value};
use crate::Schema;

#[derive(Clone, Default, Schema)]
struct User {
    title: Option<String>,
    /// With none, every address is allowed.
    addresses: Option<Vec<String>>,
    #[schema(unreported, sensitive)]
    password: String,
}

#[derive(Clone, Default)]
struct Users(Arc<Mutex<User>>);

#[resource(consistency = "0s", retain)]
impl Users {
    fn held(&self) -> User {
        self.0.lock().unwrap().clone()
    }

    async fn create(&self, user: &User) -> Result<String, Error> {
        *self.0.lock().unwrap() = user.clone();
        Ok("zone/42".into())
    }

    async fn read(&self, _: &str) -> Result<Status<User>, Error> {
        Ok(Status::Ready(self.held()))
    }

    async fn update(&self, _: &str, new: &User, cx: &Cx<User>) -> Result<Done<User>, Error> {
        let mut user = self.0.lock().unwrap();
        if cx.changes("title") {
            user.title.clone_from(&new.title);
        }
        if cx.changes("addresses") {
            user.addresses.clone_from(&new.addresses);
        }
        if cx.changes("password") {
            user.password.clone_from(&new.password);
        }
        Ok(Done(user.clone()))
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_between_no_value_and_an_empty_one_is_sent() {
    let users = Users::default();
    let mut core = Core::serving(users.clone());
    let unset = value!({ "password": "first-one" });
    let empty = value!({ "password": "first-one", "title": "", "addresses": [] });
    core.apply(&unset).await;

    core.apply(&empty).await;
    assert_eq!(users.held().addresses, Some(vec![]));
    assert_eq!(users.held().title.as_deref(), Some(""));
    core.apply(&unset).await;
    assert_eq!((users.held().addresses, users.held().title), (None, None));
    assert_eq!(core.plan(&unset).await, Action::Nothing);
}

#[tokio::test(start_paused = true)]
async fn an_imported_password_that_is_ignored_is_not_sent_with_another_edit() {
    let users = Users::default();
    users.0.lock().unwrap().password = "the-real-one".into();
    let mut core = Core::serving(users.clone());
    core.import_existing().await;

    let config = value!({ "title": "Dr", "password": "placeholder" });
    core.apply_ignoring(&config, "password").await;
    assert_eq!(users.held().title.as_deref(), Some("Dr"));
    assert_eq!(users.held().password, "the-real-one");
}
