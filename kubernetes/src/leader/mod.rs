//! What a leader knows, and its visits share. It lasts for one term.

mod connections;
mod dependents;
mod hash_keys;
mod holders;

use std::sync::{Arc, Mutex, MutexGuard};

pub(crate) use self::connections::Access;
use self::connections::Connections;
use self::dependents::Dependents;
pub(crate) use self::dependents::{Reader, Source};
use self::hash_keys::HashKeys;
use self::holders::Holders;
pub(crate) use self::holders::{Identity, SeenBy};
use crate::catalog::{Kind, Name};
use crate::host::Host;
use crate::lease::Term;
use crate::problem::VisitError;
use crate::util::locked;

pub(crate) struct Leader {
    pub host: Arc<Host>,
    pub term: Arc<Term>,
    pub dependents: Dependents,
    pub hash_keys: HashKeys,
    connections: Connections,
    /// One for each kind, in the catalog's order.
    holders: Vec<Mutex<Holders>>,
}

impl Leader {
    pub fn new(host: Arc<Host>, term: Arc<Term>) -> Self {
        Self {
            holders: host
                .catalog
                .kinds
                .iter()
                .map(|_| Mutex::default())
                .collect(),
            host,
            term,
            dependents: Dependents::default(),
            hash_keys: HashKeys::default(),
            connections: Connections::default(),
        }
    }

    pub fn holders(&self, kind: &Kind) -> MutexGuard<'_, Holders> {
        locked(&self.holders[kind.index])
    }

    pub async fn connect(&self, config: &Name) -> Result<Access, VisitError> {
        self.connections
            .open(&self.host, &self.dependents, config)
            .await
    }

    pub fn forget_config(&self, config: &Name) {
        self.connections.forget(config);
        self.dependents
            .set(Reader::Config(config.clone()), Vec::new());
    }
}
