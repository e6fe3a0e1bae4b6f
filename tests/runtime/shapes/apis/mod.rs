//! An in-memory API whose work takes time, and a client of it for each resource.

pub mod consul;
pub mod gke;
pub mod rancher;
pub mod tanzu;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crudline::{Error, Operation, OperationStatus};
use tokio::time::{Instant, sleep};

/// What a call does in place of its work.
#[derive(Clone, Copy)]
pub enum Fault {
    Hang,
    Unavailable,
}

/// An object, and what it turns into when the work on it ends.
struct Entry<T> {
    now: T,
    work: Option<(Instant, Option<T>)>,
}

struct World<T> {
    objects: BTreeMap<String, Entry<T>>,
    made: u64,
    /// When each ends, and how.
    operations: Vec<(Instant, OperationStatus)>,
    /// For the name of a call, its fault and how many more times that strikes.
    faults: HashMap<&'static str, (Fault, usize)>,
    struck: usize,
}

#[derive(Clone)]
pub struct Api<T>(Arc<Mutex<World<T>>>);

/// How the tests look on and interfere.
impl<T: Clone> Api<T> {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(World {
            objects: BTreeMap::new(),
            made: 0,
            operations: Vec::new(),
            faults: HashMap::new(),
            struck: 0,
        })))
    }

    pub fn inject(&self, call: &'static str, fault: Fault, times: usize) {
        self.world().faults.insert(call, (fault, times));
    }

    /// How many calls a fault has struck.
    pub fn struck(&self) -> usize {
        self.world().struck
    }

    pub fn made(&self) -> u64 {
        self.world().made
    }

    pub fn ids(&self) -> Vec<String> {
        self.world().objects.keys().cloned().collect()
    }

    /// The object, if no work on it is under way.
    pub fn at_rest(&self, id: &str) -> Option<T> {
        let world = self.world();
        let entry = world.objects.get(id).filter(|entry| entry.work.is_none());
        entry.map(|entry| entry.now.clone())
    }
}

/// What the clients are made of.
impl<T: Clone> Api<T> {
    fn world(&self) -> MutexGuard<'_, World<T>> {
        let mut world = self.0.lock().unwrap();
        world.objects.retain(|_, entry| {
            match entry.work.take_if(|(ends, _)| *ends <= Instant::now()) {
                Some((_, Some(outcome))) => entry.now = outcome,
                Some((_, None)) => return false,
                None => {}
            }
            true
        });
        world
    }

    async fn receive(&self, call: &str) -> Result<(), Error> {
        sleep(Duration::from_millis(50)).await;
        match self.fault_at(call) {
            Some(Fault::Hang) => std::future::pending().await,
            Some(Fault::Unavailable) => Err(Error::ambiguous("503 service unavailable")),
            None => Ok(()),
        }
    }

    fn fault_at(&self, call: &str) -> Option<Fault> {
        let world = &mut *self.world();
        let (fault, times) = world.faults.get_mut(call)?;
        *times = times.checked_sub(1)?;
        world.struck += 1;
        Some(*fault)
    }

    fn get(&self, id: &str) -> Result<T, Error> {
        let found = self.world().objects.get(id).map(|entry| entry.now.clone());
        found.ok_or_else(|| Error::not_found("404 not found"))
    }

    /// The object is `now` until `work` has passed, and then `outcome`.
    fn insert(&self, id: &str, now: T, work: Duration, outcome: T) -> Result<(), Error> {
        let mut world = self.world();
        if world.objects.contains_key(id) {
            return Err(Error::conflict("409 the name is taken"));
        }
        let work = Some((Instant::now() + work, Some(outcome)));
        world.objects.insert(id.to_owned(), Entry { now, work });
        world.made += 1;
        Ok(())
    }

    /// As `insert`, for an object that exists and is idle. With no outcome, it is deleted.
    fn change(&self, id: &str, now: T, work: Duration, outcome: Option<T>) -> Result<(), Error> {
        let mut world = self.world();
        let entry = world
            .objects
            .get_mut(id)
            .ok_or_else(|| Error::not_found("404 not found"))?;
        match &entry.work {
            Some((_, None)) if outcome.is_none() => {}
            Some(_) => return Err(Error::conflict("409 another operation is under way")),
            None => {
                *entry = Entry {
                    now,
                    work: Some((Instant::now() + work, outcome)),
                }
            }
        }
        Ok(())
    }

    fn start_operation(&self, work: Duration, ending: OperationStatus) -> Operation {
        let operations = &mut self.world().operations;
        operations.push((Instant::now() + work, ending));
        Operation::new((operations.len() - 1).to_string())
    }

    pub async fn get_operation(&self, operation: &Operation) -> Result<OperationStatus, Error> {
        self.receive("get_operation").await?;
        let number: usize = operation.as_str().parse().unwrap();
        let (ends, ending) = self.world().operations[number].clone();
        Ok(if ends <= Instant::now() {
            ending
        } else {
            OperationStatus::Running
        })
    }
}
