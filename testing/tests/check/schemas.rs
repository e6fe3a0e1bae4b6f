//! Where the spec and the state have schemas, the check compares them as a host does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use crudline::{Accepted, Cx, Error, RequestKey, Status, resource};
use crudline_schema::Schema;
use crudline_test::{Check, Report};

#[derive(Clone, PartialEq, Schema)]
struct Group {
    action: String,
    members: BTreeSet<String>,
}

/// The API lower-cases an action, and adds a member of its own.
#[derive(Clone)]
struct Groups {
    groups: Arc<Mutex<BTreeMap<String, Group>>>,
    /// What else it does to each write.
    flaw: fn(&mut Group),
}

#[resource(
    timeouts(create = "5m", update = "5m", delete = "5m"),
    idempotent_create
)]
impl Groups {
    async fn create(&self, spec: &Group, cx: &Cx<Group>) -> Result<String, Error> {
        let (id, mut groups) = (cx.request_key().to_string(), self.groups.lock().unwrap());
        groups.entry(id.clone()).or_insert(self.stored(spec));
        Ok(id)
    }

    async fn read(&self, id: &str) -> Result<Status<Group>, Error> {
        let group = self.groups.lock().unwrap().get(id).cloned();
        Ok(group.map_or(Status::Gone, Status::Ready))
    }

    async fn update(&self, id: &str, spec: &Group) -> Result<(), Error> {
        let mut groups = self.groups.lock().unwrap();
        *groups
            .get_mut(id)
            .ok_or(Error::not_found("no such group"))? = self.stored(spec);
        Ok(())
    }

    fn settled(spec: &Group, seen: &Group) -> bool {
        spec == seen
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        self.groups.lock().unwrap().remove(id);
        Ok(())
    }

    fn stored(&self, spec: &Group) -> Group {
        let mut group = spec.clone();
        group.action = group.action.to_lowercase();
        group.members.insert("root".to_owned());
        (self.flaw)(&mut group);
        group
    }
}

async fn check(flaw: fn(&mut Group)) -> Result<Report, Report> {
    let groups = Arc::<Mutex<BTreeMap<_, _>>>::default();
    let group = |members: &[&str]| Group {
        action: "Reject".to_owned(),
        members: members.iter().map(|&member| member.to_owned()).collect(),
    };
    let census = async || Vec::from_iter(groups.lock().unwrap().keys().cloned());
    let groups = groups.clone();
    Check::new(Groups { groups, flaw })
        .specs([group(&["ash", "oak"]), group(&["ash"])])
        .census(census)
        .run()
        .await
}

#[tokio::test(start_paused = true)]
async fn a_known_spelling_and_an_addition_are_no_finding() {
    check(|_| {}).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn any_other_difference_is_a_finding_that_names_the_argument_and_no_value() {
    type Flaw = fn(&mut Group);
    for (flaw, said) in [
        (
            (|group| group.action = "allow".to_owned()) as Flaw,
            "`action` has another value",
        ),
        (
            |group| group.action = "Rej".to_owned(),
            "`action` is cut short",
        ),
        (
            |group| group.members.retain(|it| it != "ash"),
            "`members` lacks an element",
        ),
    ] {
        let report = check(flaw).await.unwrap_err().to_string();
        assert!(report.contains(said), "{report}");
        assert!(
            !report.contains("Rej") && !report.contains("allow"),
            "{report}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_member_that_is_never_removed_is_no_addition() {
    let report = check(|group| group.members.extend(["oak".to_owned()]))
        .await
        .unwrap_err();
    assert!(report.to_string().contains("update"), "{report}");
}

#[derive(Clone, PartialEq, Schema)]
struct Key {
    #[schema(sensitive, stable)]
    secret: Option<String>,
}

/// Each key's ID is the request key that made it, and only the reply has its secret.
struct Keys(Arc<Mutex<BTreeSet<String>>>);

#[resource(timeouts(create = "5m", delete = "5m"))]
impl Keys {
    async fn create(&self, (): &(), cx: &Cx<Key>) -> Result<Accepted<String, Key>, Error> {
        let (id, secret) = (cx.request_key().to_string(), Some("shown-once".to_owned()));
        self.0.lock().unwrap().insert(id.clone());
        Ok(Accepted::new(id).with_state(Key { secret }))
    }

    async fn find(&self, key: &RequestKey) -> Result<Option<String>, Error> {
        Ok(self.0.lock().unwrap().get(&key.to_string()).cloned())
    }

    async fn read(&self, id: &str, cx: &Cx<Key>) -> Result<Status<Key>, Error> {
        let secret = cx.last_state().and_then(|last| last.secret);
        Ok(match self.0.lock().unwrap().contains(id) {
            true => Status::Ready(Key { secret }),
            false => Status::Gone,
        })
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        self.0.lock().unwrap().remove(id);
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_is_lost_with_its_reply_is_a_note_and_no_finding() {
    let keys = Arc::<Mutex<BTreeSet<String>>>::default();
    let check = Check::new(Keys(keys.clone()))
        .specs([()])
        .census(async || keys.lock().unwrap().clone());
    let report = check.run().await.unwrap();
    let is_noted = |note: &String| note.contains("can't recover a secret");
    assert!(report.notes().iter().any(is_noted), "{report}");
    assert!(keys.lock().unwrap().is_empty());
}
