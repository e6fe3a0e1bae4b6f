//! A store that keeps one host's record as JSON. It is slow, fails, hangs and changes hands.

use std::time::Duration;

use crudline::{BoxError, Store, TakenOver};
use tokio::time::sleep;

use crate::api::{Id, Record, State};
use crate::rules::{self, RUN};
use crate::world::{Shared, World};

#[derive(Default)]
pub struct Shelf {
    pub json: Option<String>,
    /// What the JSON holds, so that rules need not parse it.
    pub record: Option<Record>,
    /// The only run that may write.
    pub owner: usize,
    /// The last write has failed, or has not been answered.
    pub unconfirmed: bool,
    pub written_at: Duration,
    /// How far the wall clock had been set back by then.
    pub set_back: Duration,
}

impl Shelf {
    pub fn load(&self) -> Option<Record> {
        self.json
            .as_ref()
            .map(|json| serde_json::from_str(json).unwrap())
    }

    pub fn clear(&mut self) {
        (self.json, self.record) = (None, None);
    }
}

impl World {
    fn store_delay(&mut self) -> Duration {
        let longest = if self.mishap(self.fault_rate() / 12.0) {
            600.0
        } else {
            0.02
        };
        self.dice.between(0.001, longest)
    }

    fn admit_write(&mut self, run: usize) -> Result<(), BoxError> {
        if self.shelves[self.runs[run].host].owner != run {
            self.runs[run].taken_over = true;
            return Err(TakenOver.into());
        }
        if self.mishap(self.fault_rate() / 12.0) {
            self.note("    the store fails");
            return Err("the store is down".into());
        }
        Ok(())
    }
}

impl Shared {
    /// A write may fail or stall before it lands, and again before it is answered.
    async fn write(&self, record: Option<&Record>) -> Result<(), BoxError> {
        let run = RUN.get();
        let json = record.map(|record| serde_json::to_string(record).unwrap());
        let (host, before, after) = {
            let mut world = self.lock();
            rules::on_write(&mut world, run, json.as_deref());
            let host = world.runs[run].host;
            world.runs[run].unanswered_writes += 1;
            world.shelves[host].unconfirmed = true;
            (host, world.store_delay(), world.store_delay())
        };
        let began = self.lock().now();
        sleep(before).await;
        {
            let mut world = self.lock();
            world.admit_write(run)?;
            if world.log.is_some() {
                world.note(format_args!("    stored {}", for_the_log(json.as_deref())));
            }
            world.shelves[host].set_back = world.set_back;
            let shelf = &mut world.shelves[host];
            (shelf.json, shelf.record, shelf.written_at) = (json, record.cloned(), began);
        }
        sleep(after).await;
        let mut world = self.lock();
        world.admit_write(run)?;
        world.runs[run].unanswered_writes -= 1;
        world.shelves[host].unconfirmed = false;
        Ok(())
    }
}

impl Store<Id, State> for Shared {
    async fn save(&self, record: &Record) -> Result<(), BoxError> {
        self.write(Some(record)).await
    }

    async fn remove(&self, _: &Record) -> Result<(), BoxError> {
        self.write(None).await
    }
}

/// Leaves out what is unset, and the key, which no seed decides.
pub fn for_the_log(json: Option<&str>) -> String {
    let noise = ["null", "\"key\"", "\"version\""];
    let parts = json.unwrap_or("nothing").split(',');
    let parts: Vec<_> = parts
        .filter(|part| !noise.iter().any(|word| part.contains(word)))
        .collect();
    parts.join(" ").replace('"', "")
}
