//! A store that is slow, fails and hangs.

use crudline::{BoxError, Store};

use crate::model::State;
use crate::world::{Record, Shared, World};

impl Shared {
    async fn write(&self, change: impl FnOnce(&mut World)) -> Result<(), BoxError> {
        let (delay, fails) = {
            let mut world = self.lock();
            let rate = world.fault_rate / 8.0;
            let longest = if world.chance(rate) { 600.0 } else { 0.05 };
            (world.between(0.001, longest), world.chance(rate))
        };
        tokio::time::sleep(delay).await;
        if fails {
            return Err("the store is down".into());
        }
        change(&mut self.lock());
        Ok(())
    }
}

impl Store<usize, State> for Shared {
    async fn save(&self, record: &Record) -> Result<(), BoxError> {
        self.write(|world| drop(world.stored.insert(record.key(), record.clone())))
            .await
    }

    async fn remove(&self, record: &Record) -> Result<(), BoxError> {
        self.write(|world| drop(world.stored.remove(&record.key())))
            .await
    }
}
