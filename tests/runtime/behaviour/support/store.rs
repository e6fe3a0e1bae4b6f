use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crudline::{BoxError, RequestKey, Store};

use super::{MustHappen, Record, Thing, span};

#[derive(Clone, Copy, Debug)]
pub enum Trouble {
    Fails,
    Hangs,
    Panics,
    TakenOver,
    /// The write lands at once, and is never answered.
    LandsUnanswered,
}

#[derive(Default)]
pub struct Memory {
    records: Mutex<HashMap<RequestKey, Record>>,
    writes: Mutex<usize>,
    idle_writes: Mutex<usize>,
    trouble: Option<(Range<usize>, Trouble, MustHappen)>,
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
    #[track_caller]
    pub fn troubled(writes: Range<usize>, trouble: Trouble) -> Arc<Self> {
        Arc::new(Self {
            trouble: Some((writes, trouble, MustHappen::new("the store's trouble"))),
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

    /// The only record, as a restarted host would read it.
    pub fn reloaded(&self) -> Option<Record> {
        let text = serde_json::to_string(&self.records()).unwrap();
        let mut records: Vec<Record> = serde_json::from_str(&text).unwrap();
        assert!(records.len() <= 1, "{records:?}");
        records.pop()
    }

    pub fn writes(&self) -> usize {
        *self.writes.lock().unwrap()
    }

    /// Writes that changed nothing, or only the time of the last write.
    pub fn idle_writes(&self) -> usize {
        *self.idle_writes.lock().unwrap()
    }

    async fn write(
        &self,
        effect: impl FnOnce(&mut HashMap<RequestKey, Record>),
    ) -> Result<(), BoxError> {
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
        let trouble = self
            .trouble
            .as_ref()
            .filter(|(writes, ..)| writes.contains(&write))
            .inspect(|(.., it)| it.happened());
        match trouble.map(|(_, trouble, _)| *trouble) {
            None => {
                effect(&mut self.records.lock().unwrap());
                Ok(())
            }
            Some(Trouble::Fails) => Err("the disk is full".into()),
            Some(Trouble::Hangs) => std::future::pending().await,
            Some(Trouble::Panics) => panic!("a bug in the store"),
            Some(Trouble::TakenOver) => Err(crudline::TakenOver.into()),
            Some(Trouble::LandsUnanswered) => {
                effect(&mut self.records.lock().unwrap());
                std::future::pending().await
            }
        }
    }
}

fn content(record: &Record) -> serde_json::Value {
    let mut content = serde_json::to_value(record).unwrap();
    content["progress"]["written_unix_ms"].take();
    content
}

impl Store<String, Thing> for Memory {
    async fn save(&self, record: &Record) -> Result<(), BoxError> {
        self.write(|records| {
            let before = records.insert(record.key(), record.clone());
            if before.is_some_and(|before| content(&before) == content(record)) {
                *self.idle_writes.lock().unwrap() += 1;
            }
        })
        .await
    }

    async fn remove(&self, record: &Record) -> Result<(), BoxError> {
        self.write(|records| drop(records.remove(&record.key())))
            .await
    }
}
