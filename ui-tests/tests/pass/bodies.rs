//! Bodies that only look like mistakes, and mistakes that are allowed.

use std::thread;
use std::time::Duration;

use crudline::{Accepted, Error, Operation, Status, resource};
use tokio::runtime::Handle;

use super::has_types;

const MOMENT: Duration = Duration::from_millis(1);

struct Machines;

#[resource(
    timeouts(create = "1m", read = "1m", update = "1m", delete = "1m"),
    attempt = "59s"
)]
impl Machines {
    async fn create(&self, spec: &[u32]) -> Result<u32, Error> {
        // A loop that doesn't sleep, an API call named `sleep`, and a sleep outside the loop.
        for machine in spec {
            self.sleep(*machine).await;
        }
        tokio::time::sleep(MOMENT).await;
        drop(tokio::spawn(async {
            loop {
                tokio::time::sleep(MOMENT).await;
            }
        }));
        Ok(1)
    }

    async fn read(&self, id: &u32) -> Result<Status<u32>, Error> {
        fn elsewhere() {
            thread::sleep(MOMENT);
        }
        let pause = |first: u32, _: u32| thread::sleep(MOMENT * first);
        let wait = move || -> u32 { Handle::current().block_on(async { 1 }) };
        let worker = thread::spawn(move || {
            pause(wait(), 0);
            elsewhere();
        });
        drop(worker);
        self.block_on("thread::sleep(MOMENT)").await;
        Ok(Status::Ready(*id))
    }

    async fn update(&self, _id: &u32, _spec: &[u32]) -> Result<(), Error> {
        todo!()
    }

    async fn delete(&self, id: &u32) -> Result<(), Error> {
        macro_rules! call {
            ($future:expr) => {
                $future.await
            };
        }
        call!(self.sleep(*id));
        Ok(())
    }

    pub fn settled(spec: &[u32], seen: &u32) -> bool {
        spec.contains(seen)
    }

    async fn sleep(&self, _machine: u32) {
        tokio::task::yield_now().await;
    }

    async fn block_on(&self, _dependency: &str) {
        tokio::task::yield_now().await;
    }
}

struct Allowed;

#[resource(timeouts(delete = "1m"))]
impl Allowed {
    #[resource(allow(polling, unpolled_operation))]
    async fn create(&self, tries: &u32) -> Result<Accepted<u32, ()>, Error> {
        for _ in 0..*tries {
            tokio::time::sleep(MOMENT).await;
        }
        Ok(Accepted::new(1).with_operation(None::<Operation>))
    }

    #[crudline::resource(allow(blocking))]
    async fn read(&self, _id: &u32) -> Result<Status<()>, Error> {
        thread::sleep(MOMENT);
        Ok(Status::Gone)
    }

    #[resource(allow(no_op))]
    async fn delete(&self, _id: &u32) -> Result<(), Error> {
        Ok(())
    }
}

#[test]
fn each_is_a_resource() {
    has_types::<Machines, u32, [u32], u32>();
    has_types::<Allowed, u32, u32, ()>();
}
