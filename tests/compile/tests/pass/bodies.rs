//! Bodies that only look like mistakes, and mistakes that are allowed.

use std::thread;
use std::time::Duration;

use crudline::{Accepted, Cx, Error, Operation, Status, resource};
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

/// Has each form of the line that the error for a second call tells its author to write.
struct Marked;

#[resource(retain)]
impl Marked {
    async fn create(&self, size: &u32, cx: &Cx<u32>) -> Result<u32, Error> {
        let quota = cx.lookup(self.get(0)).await?;
        let size = quota.min(*size);
        cx.blocking(move || Ok::<_, Error>(size)).await
    }

    async fn read(&self, id: &u32, cx: &Cx<u32>) -> Result<Status<u32>, Error> {
        let size = self.get(*id).await?;
        let used = cx
            .lookup(async { self.get(1).await.map_err(Error::ambiguous) })
            .await?;
        let kept = cx
            .lookup(async { Ok::<_, Error>(self.get(self.get(2).await?).await?) })
            .await?;
        Ok(Status::Ready(size + used + kept))
    }

    async fn get(&self, id: u32) -> std::io::Result<u32> {
        std::future::ready(Ok(id)).await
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
    has_types::<Marked, u32, u32, u32>();
    has_types::<Allowed, u32, u32, ()>();
}
