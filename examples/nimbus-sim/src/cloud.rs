//! The cloud's memory: objects with their past, work in progress, and operations.
//!
//! Nothing runs in the background. Each access first finishes the work that has fallen due.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use crate::{Change, Fault, Kind, Object, Phase};

const TOMBSTONE_LIFE: Duration = Duration::from_secs(10);
const OPERATION_LIFE: Duration = Duration::from_secs(3600);

/// Times are counted from the simulator's start.
#[derive(Default)]
pub(crate) struct Cloud {
    pub(crate) work_time: Duration,
    /// The reply that each idempotency key got.
    pub(crate) replies: HashMap<String, serde_json::Value>,
    now: Duration,
    serial: u64,
    /// Every version of every object, oldest first, for reads that lag.
    versions: BTreeMap<String, Vec<(Duration, Object)>>,
    /// At most one for each object.
    jobs: BTreeMap<String, Job>,
    operations: HashMap<String, Operation>,
}

struct Job {
    /// `None` while it is held.
    due: Option<Duration>,
    changes: Vec<Change>,
    operation: Option<String>,
}

struct Operation {
    object: String,
    started: Duration,
    ended: Option<Duration>,
    error: Option<String>,
    held: bool,
    expired: bool,
}

pub(crate) enum Progress<'a> {
    Running,
    Done { error: Option<&'a str> },
}

impl Cloud {
    pub(crate) fn now(&self) -> Duration {
        self.now
    }

    pub(crate) fn advance_to(&mut self, now: Duration) {
        let due: Vec<_> = (self.jobs.iter())
            .filter_map(|(id, job)| Some((id.clone(), job.due.filter(|due| *due <= now)?)))
            .collect();
        for (id, at) in due {
            self.now = at;
            for change in self.end_job(&id) {
                self.edit(&id, |object| object.apply(change));
            }
        }
        self.now = now;
    }

    /// Lets held work and operations end.
    pub(crate) fn release(&mut self) {
        for job in self.jobs.values_mut() {
            job.due.get_or_insert(self.now);
        }
        for operation in self.operations.values_mut() {
            operation.held = false;
        }
    }

    /// Adds a ready object, and returns its ID.
    pub(crate) fn add(&mut self, kind: Kind, name: String, size: i64) -> String {
        self.serial += 1;
        let object = Object::new(kind, self.serial, name, size);
        let id = object.id.clone();
        self.versions.insert(id.clone(), vec![(self.now, object)]);
        id
    }

    pub(crate) fn edit(&mut self, id: &str, edit: impl FnOnce(&mut Object)) {
        if let Some(versions) = self.versions.get_mut(id)
            && let Some((_, mut object)) = versions.last().cloned()
        {
            edit(&mut object);
            versions.push((self.now, object));
        }
    }

    pub(crate) fn change(&mut self, id: &str, change: Change) {
        if matches!(change, Change::Delete | Change::Fail(_) | Change::Recover) {
            self.end_job(id);
        }
        self.edit(id, |object| object.apply(change));
    }

    /// The object as it was `lag` ago, tombstones included.
    pub(crate) fn seen(&self, id: &str, lag: Duration) -> Option<&Object> {
        let then = self.now.checked_sub(lag)?;
        let versions = self.versions.get(id)?;
        let (since, object) = versions.iter().rfind(|(since, _)| *since <= then)?;
        let has_tombstone = object.kind == Kind::Cluster && then - *since < TOMBSTONE_LIFE;
        (object.phase != Phase::Deleted || has_tombstone).then_some(object)
    }

    /// The objects that existed `lag` ago, by ID.
    pub(crate) fn live(&self, lag: Duration) -> impl Iterator<Item = &Object> {
        (self.versions.keys())
            .filter_map(move |id| self.seen(id, lag))
            .filter(|object| object.phase != Phase::Deleted)
    }

    /// Puts the object in `phase` until `changes` are made, as far as `faults` allow.
    /// Returns the operation's handle, if the object is a cluster.
    pub(crate) fn start(
        &mut self,
        id: &str,
        phase: Phase,
        mut changes: Vec<Change>,
        faults: &[Fault],
    ) -> Option<String> {
        let mut due = Some(self.now.saturating_add(self.work_time));
        let mut operation = Operation {
            object: id.to_owned(),
            started: self.now,
            ended: None,
            error: None,
            held: false,
            expired: false,
        };
        for fault in faults {
            match fault {
                Fault::StayPending => due = None,
                Fault::NeverLands => changes = vec![Change::Recover],
                Fault::FailObject(reason) => {
                    changes = vec![Change::Fail(reason.clone())];
                    operation.error = Some(reason.clone());
                }
                Fault::FailOperation(error) => {
                    changes = vec![Change::Recover];
                    operation.error = Some(error.clone());
                }
                Fault::OperationNeverEnds => operation.held = true,
                Fault::OperationExpires => operation.expired = true,
                _ => {}
            }
        }
        let is_cluster = self.seen(id, Duration::ZERO)?.kind == Kind::Cluster;
        let handle = is_cluster.then(|| format!("op-{}", self.operations.len() + 1));
        if let Some(handle) = &handle {
            self.operations.insert(handle.clone(), operation);
        }
        self.edit(id, |object| (object.phase, object.reason) = (phase, None));
        let job = Job {
            due,
            changes,
            operation: handle.clone(),
        };
        self.jobs.insert(id.to_owned(), job);
        handle
    }

    /// The operation as it was `lag` ago.
    pub(crate) fn operation(&self, handle: &str, lag: Duration) -> Option<Progress<'_>> {
        let then = self.now.checked_sub(lag)?;
        let operation = self.operations.get(handle)?;
        if operation.expired || then < operation.started {
            return None;
        }
        match operation.ended.filter(|at| *at <= then && !operation.held) {
            None => Some(Progress::Running),
            Some(at) if then - at >= OPERATION_LIFE => None,
            Some(_) => Some(Progress::Done {
                error: operation.error.as_deref(),
            }),
        }
    }

    pub(crate) fn has_running_operation(&self, id: &str) -> bool {
        (self.operations.values()).any(|op| op.object == id && (op.held || op.ended.is_none()))
    }

    /// Ends the object's work and its operation, and returns the changes that were to be made.
    fn end_job(&mut self, id: &str) -> Vec<Change> {
        let Some(job) = self.jobs.remove(id) else {
            return Vec::new();
        };
        if let Some(operation) = job.operation.and_then(|op| self.operations.get_mut(&op)) {
            operation.ended = Some(self.now);
        }
        job.changes
    }
}
