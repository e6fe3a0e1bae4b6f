//! An API whose objects go by names that the client chooses, changes and reuses.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crudline::{Capabilities, Condition, Error, Resource, Runner, Status, resource};

#[derive(Clone, Debug, PartialEq)]
struct Role {
    name: String,
    serial: String,
    can_log_in: bool,
}

#[derive(Default)]
struct Roles {
    roles: Mutex<HashMap<String, Role>>,
    made: AtomicU32,
}

#[resource(timeouts(default = "20m"))]
impl Roles {
    fn id(name: &str) -> String {
        name.to_owned()
    }

    fn uid(role: &Role) -> &str {
        &role.serial
    }

    fn lock(&self, name: &str) -> Option<impl Display> {
        name.split_once('/').map(|(parent, _)| parent.to_owned())
    }

    fn import(text: &str) -> Result<String, Error> {
        let name = text.strip_prefix("role:");
        Ok(name
            .ok_or_else(|| Error::fatal("expected role:NAME"))?
            .to_owned())
    }

    async fn create(&self, name: &str) -> Result<String, Error> {
        self.insert(name);
        Ok(name.to_owned())
    }

    async fn configure(&self, id: &str, _name: &str, role: &Role) -> Result<(), Error> {
        let role = Role {
            can_log_in: true,
            ..role.clone()
        };
        self.roles.lock().unwrap().insert(id.to_owned(), role);
        Ok(())
    }

    async fn read(&self, id: &str) -> Result<Status<Role>, Error> {
        let role = self.roles.lock().unwrap().get(id).cloned();
        Ok(role.map_or(Status::Gone, Status::Ready))
    }

    async fn update(&self, id: &str, name: &str) -> Result<String, Error> {
        let mut roles = self.roles.lock().unwrap();
        let mut role = roles.remove(id).unwrap();
        name.clone_into(&mut role.name);
        roles.insert(name.to_owned(), role);
        Ok(name.to_owned())
    }

    fn settled(name: &str, role: &Role) -> bool {
        role.name == name && role.can_log_in
    }

    async fn delete(&self, id: &str, name: &str) -> Result<(), Error> {
        assert_eq!(id, name);
        self.roles.lock().unwrap().remove(id);
        Ok(())
    }

    fn insert(&self, name: &str) {
        let role = Role {
            name: name.to_owned(),
            serial: self.made.fetch_add(1, Relaxed).to_string(),
            can_log_in: false,
        };
        self.roles.lock().unwrap().insert(name.to_owned(), role);
    }
}

#[test]
fn each_handler_sets_its_capability() {
    let all = Capabilities::new()
        .id()
        .uid()
        .lock()
        .import()
        .configure()
        .update()
        .rename();
    assert_eq!(Roles::CAPABILITIES, all);
}

#[test]
fn a_lock_is_optional() {
    let lock = |name| Resource::lock(&Roles::default(), name);
    assert_eq!(lock("sales/ann").as_deref(), Some("sales"));
    assert_eq!(lock("ann"), None);
}

#[tokio::test(start_paused = true)]
async fn a_new_object_is_configured_and_an_imported_one_is_not() {
    let runner = Runner::new(Roles::default());
    let created = runner.create("sales/ann").await.unwrap();
    assert!(created.state().unwrap().can_log_in);

    runner.resource().insert("bob");
    let imported = runner.import("role:bob").await.unwrap();
    assert_eq!(imported.id().unwrap(), "bob");
    assert!(!imported.state().unwrap().can_log_in);
    let failure = runner.import("bob").await.unwrap_err().to_string();
    assert!(failure.contains("expected role:NAME"), "{failure}");
}

#[tokio::test(start_paused = true)]
async fn a_taken_name_is_not_created_again() {
    let runner = Runner::new(Roles::default());
    runner.resource().insert("ann");
    assert!(runner.create("ann").await.is_err());
    assert_eq!(runner.resource().made.load(Relaxed), 1);
}

#[tokio::test(start_paused = true)]
async fn update_may_return_a_new_id() {
    let runner = Runner::new(Roles::default());
    let mut record = runner.create("ann").await.unwrap();
    runner.update(&mut record, "anne").await.unwrap();
    assert_eq!(record.id().unwrap(), "anne");
}

#[tokio::test(start_paused = true)]
async fn a_namesake_with_another_uid_counts_as_gone() {
    let runner = Runner::new(Roles::default());
    let mut record = runner.create("ann").await.unwrap();
    runner.resource().insert("ann");
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Gone);
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_needs_the_spec_says_how_to_give_it() {
    let runner = Runner::new(Roles::default());
    let mut record = runner.create("ann").await.unwrap();
    let failure = runner.delete(&mut record).await.unwrap_err().to_string();
    assert!(failure.contains("`Runner::delete_with`"), "{failure}");
    assert_eq!(runner.resource().roles.lock().unwrap().len(), 1);

    runner.delete_with(&mut record, "ann").await.unwrap();
    assert!(runner.resource().roles.lock().unwrap().is_empty());
}
