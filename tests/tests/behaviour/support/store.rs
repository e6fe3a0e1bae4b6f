use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crudline::{BoxError, RequestKey, Store};

use super::{Record, Thing, span};

#[derive(Clone, Copy, Debug)]
pub enum Trouble {
    Fails,
    Hangs,
    Panics,
}

#[derive(Default)]
pub struct Memory {
    records: Mutex<HashMap<RequestKey, Record>>,
    writes: Mutex<usize>,
    trouble: Option<(Range<usize>, Trouble)>,
    latency: Option<Duration>,
}

impl Memory {
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    pub fn slow(latency: &str) -> Arc<Self> {
        Arc::new(Self {
            latency: Some(span(latency)),
            ..Self::default()
        })
    }

    /// Writes count from 0. In a create, write 0 is the key and write 1 the ID.
    pub fn troubled(writes: Range<usize>, trouble: Trouble) -> Arc<Self> {
        Arc::new(Self {
            trouble: Some((writes, trouble)),
            ..Self::default()
        })
    }

    pub fn records(&self) -> Vec<Record> {
        self.records.lock().unwrap().values().cloned().collect()
    }

    #[track_caller]
    pub fn only(&self) -> Record {
        let [record] = self.records().try_into().unwrap();
        record
    }

    async fn admit(&self) -> Result<(), BoxError> {
        // Like any real store, it needs more than one poll.
        match self.latency {
            Some(latency) => tokio::time::sleep(latency).await,
            None => tokio::task::yield_now().await,
        }
        let write = {
            let mut writes = self.writes.lock().unwrap();
            *writes += 1;
            *writes - 1
        };
        match self
            .trouble
            .clone()
            .filter(|(writes, _)| writes.contains(&write))
        {
            None => Ok(()),
            Some((_, Trouble::Fails)) => Err("the disk is full".into()),
            Some((_, Trouble::Hangs)) => std::future::pending().await,
            Some((_, Trouble::Panics)) => panic!("a bug in the store"),
        }
    }
}

impl Store<String, Thing> for Memory {
    async fn save(&self, record: &Record) -> Result<(), BoxError> {
        self.admit().await?;
        self.records
            .lock()
            .unwrap()
            .insert(record.key(), record.clone());
        Ok(())
    }

    async fn remove(&self, record: &Record) -> Result<(), BoxError> {
        self.admit().await?;
        self.records.lock().unwrap().remove(&record.key());
        Ok(())
    }
}
