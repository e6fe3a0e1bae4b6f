//! The journal's rules without a CLI. Each `Book` is a process, and dropping it is a kill.

mod accounts;
mod files;
mod rules;
mod settings;
mod store;

use std::collections::BTreeSet;
use std::fs;

use crudline::{Record, RequestKey};
use tempfile::TempDir;

use super::book::{Book, Claim, Otherwise};
use super::entry::Entry;
use super::{Create, Endpoint, Fingerprint, Holding, Location, Object};

const RESOURCE: &str = "acme_disk";

struct Disk(TempDir);

impl Disk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn process(&self) -> Book {
        self.process_in("default", "eu")
    }

    fn process_in(&self, workspace: &str, place: &str) -> Book {
        self.open(workspace, endpoint(place, None), 0)
    }

    fn process_with(&self, token: &str, run: u32) -> Book {
        self.open("default", endpoint("eu", Some(token)), run)
    }

    fn open(&self, workspace: &str, endpoint: Endpoint, run: u32) -> Book {
        let location = Location {
            folder: self.0.path().to_owned(),
            workspace: workspace.to_owned(),
        };
        let mut book = Book::new(location, Some(endpoint));
        book.scope.run = run;
        book.load();
        book
    }

    /// Leaves the entry of a killed create, as `change` edits it.
    fn killed(&self, id: Option<&str>, change: impl FnOnce(&mut Entry)) -> RequestKey {
        let mut book = self.process();
        let key = begin(&mut book, id);
        book.edit(key, Otherwise::Leave, |entry, _| change(entry))
            .unwrap();
        key
    }

    fn files(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }
}

fn endpoint(place: &str, token: Option<&str>) -> Endpoint {
    Endpoint {
        place: Fingerprint::of(&place.into()),
        credentials: token.map(|token| Fingerprint::of(&token.into())),
    }
}

fn create() -> Create {
    Create {
        resource: RESOURCE.to_owned(),
        config: Fingerprint::of(&"small".into()),
        traceable: true,
    }
}

fn begin(book: &mut Book, id: Option<&str>) -> RequestKey {
    let key = RequestKey::random();
    assert!(book.begin(key, &create()));
    if let Some(id) = id {
        let progress = Record::<(), ()>::in_doubt(key).progress().clone();
        book.identify(Object::new(id.to_owned(), progress, BTreeSet::new()));
    }
    key
}

fn claim(book: &mut Book, create: &Create) -> Option<Entry> {
    match book.claim(create) {
        Claim::Won(entry) => Some(*entry),
        Claim::Soon | Claim::Nothing => None,
    }
}

fn holding(id: &str, key: Option<RequestKey>) -> Holding {
    Holding {
        resource: RESOURCE.to_owned(),
        id: id.to_owned(),
        key,
    }
}
