//! An API with many objects, which logs every call and lets a test decide its fate.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crudline::{Handler, resource};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::support::MustHappen;
pub use crate::support::{
    Condition, Create, Delete, Error, Failure, FailureKind, Op, Phase, Read, Resource, Runner,
    Status, Update, assert_says, cancel_after, span,
};
pub use crudline::Handler::{ReadMany, Reauthenticate};

pub type Record = crudline::Record<u32, u32>;

pub const LATENCY: Duration = Duration::from_millis(50);

#[derive(Clone, Debug)]
pub struct Call {
    pub handler: Handler,
    pub ids: Vec<u32>,
    pub at: Duration,
    pub served: bool,
}

pub enum Fate {
    Served,
    Fails(Error),
    Takes(Duration),
    Panics,
}

/// Is given a call, and all the earlier ones.
type Rule = dyn Fn(&Call, &[Call]) -> Fate + Send + Sync;

/// An object's ID is its spec, and its state is its ID.
pub struct Cloud {
    began: Instant,
    delay: Duration,
    rule: Box<Rule>,
    calls: Mutex<Vec<Call>>,
    ready_at: Mutex<HashMap<u32, Instant>>,
}

impl Cloud {
    /// Each write takes `delay` to settle. The test fails if `rule` serves every call as usual.
    #[track_caller]
    pub fn new(
        delay: &str,
        rule: impl Fn(&Call, &[Call]) -> Fate + Send + Sync + 'static,
    ) -> Arc<Self> {
        let fault = MustHappen::new("the cloud's fault");
        Self::ruled_by(delay, move |call, earlier| {
            let fate = rule(call, earlier);
            if !matches!(fate, Fate::Served) {
                fault.happened();
            }
            fate
        })
    }

    fn ruled_by(
        delay: &str,
        rule: impl Fn(&Call, &[Call]) -> Fate + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            began: Instant::now(),
            delay: span(delay),
            rule: Box::new(rule),
            calls: Mutex::default(),
            ready_at: Mutex::default(),
        })
    }

    pub fn healthy(delay: &str) -> Arc<Self> {
        Self::ruled_by(delay, |_, _| Fate::Served)
    }

    /// Serves this many calls in any one second.
    pub fn limited(delay: &str, rate: usize) -> Arc<Self> {
        Self::ruled_by(delay, move |call, earlier| {
            refuse_if(
                last_second(call, earlier)
                    .filter(|call| call.served)
                    .count()
                    >= rate,
            )
        })
    }

    pub fn with_objects(self: Arc<Self>, count: u32) -> Arc<Self> {
        let ready = (0..count).map(|id| (id, self.began));
        self.ready_at.lock().unwrap().extend(ready);
        self
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    pub fn calls_to(&self, handler: Handler) -> Vec<Call> {
        let mut calls = self.calls();
        calls.retain(|call| call.handler == handler);
        calls
    }

    pub fn refused(&self) -> usize {
        self.calls().iter().filter(|call| !call.served).count()
    }

    pub async fn call(&self, handler: Handler, ids: &[u32]) -> Result<(), Error> {
        let fate = {
            let mut calls = self.calls.lock().unwrap();
            let mut call = Call {
                handler,
                ids: ids.to_vec(),
                at: self.elapsed(),
                served: false,
            };
            let fate = (self.rule)(&call, &calls);
            call.served = matches!(fate, Fate::Served | Fate::Takes(_));
            calls.push(call);
            fate
        };
        sleep(if let Fate::Takes(time) = fate {
            time
        } else {
            LATENCY
        })
        .await;
        match fate {
            Fate::Served | Fate::Takes(_) => Ok(()),
            Fate::Fails(error) => Err(error),
            Fate::Panics => panic!("a bug in `{handler}`"),
        }
    }

    pub async fn write(&self, handler: Handler, id: u32) -> Result<u32, Error> {
        self.call(handler, &[id]).await?;
        let mut ready_at = self.ready_at.lock().unwrap();
        match handler {
            Delete => ready_at.remove(&id),
            _ => ready_at.insert(id, Instant::now() + self.delay),
        };
        Ok(id)
    }

    pub async fn read(&self, id: u32) -> Result<Status<u32>, Error> {
        self.call(Read, &[id]).await?;
        Ok(self.status(id))
    }

    /// Leaves out what does not exist, and keeps to no order.
    pub async fn list(&self, ids: &[u32]) -> Result<Vec<(u32, Status<u32>)>, Error> {
        self.call(ReadMany, ids).await?;
        let all = ids.iter().rev().map(|&id| (id, self.status(id)));
        Ok(all.filter(|(_, status)| *status != Status::Gone).collect())
    }

    fn status(&self, id: u32) -> Status<u32> {
        match self.ready_at.lock().unwrap().get(&id) {
            Some(&ready_at) if ready_at <= Instant::now() => Status::Ready(id),
            Some(_) => Status::Pending(id),
            None => Status::Gone,
        }
    }
}

pub fn last_second<'a>(call: &Call, earlier: &'a [Call]) -> impl Iterator<Item = &'a Call> {
    let (now, second) = (call.at, span("1s"));
    (earlier.iter().rev()).take_while(move |earlier| earlier.at + second > now)
}

pub fn refuse_if(refused: bool) -> Fate {
    match refused {
        true => Fate::Fails(Error::throttled("429 Too Many Requests")),
        false => Fate::Served,
    }
}

/// A resource with nothing optional.
pub struct Disks(pub Arc<Cloud>);

#[resource(timeouts(create = "20m", delete = "20m"))]
impl Disks {
    async fn create(&self, id: &u32) -> Result<u32, Error> {
        self.0.write(Create, *id).await
    }

    async fn read(&self, id: &u32) -> Result<Status<u32>, Error> {
        self.0.read(*id).await
    }

    async fn delete(&self, id: &u32) -> Result<(), Error> {
        self.0.write(Delete, *id).await.map(drop)
    }
}

pub fn disks(cloud: &Arc<Cloud>) -> Runner<Disks> {
    Runner::new(Disks(Arc::clone(cloud)))
}

pub trait Numbered: Resource<Id = u32, Spec = u32, State = u32> + 'static {}

impl<R: Resource<Id = u32, Spec = u32, State = u32> + 'static> Numbered for R {}

/// Creates them all at once, each on a clone of the runner.
pub async fn create_all(runner: &Runner<impl Numbered>, ids: impl IntoIterator<Item = u32>) {
    let create = |id: u32| {
        let runner = runner.clone().with_seed(id.into());
        async move { assert_eq!(runner.create(&id).await.unwrap().state(), Some(&id)) }
    };
    JoinSet::from_iter(ids.into_iter().map(create))
        .join_all()
        .await;
}

/// Refreshes them all at once, and checks that each gets its own object's state.
pub async fn refresh_all(runner: &Runner<impl Numbered>, ids: impl IntoIterator<Item = u32>) {
    let refresh = |id: u32| {
        let runner = runner.clone().with_seed(id.into());
        async move {
            let mut record = Record::new(id);
            assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Ready);
            assert_eq!(record.state(), Some(&id));
        }
    };
    JoinSet::from_iter(ids.into_iter().map(refresh))
        .join_all()
        .await;
}

/// A create that fails, and leaves no record because nothing was sent or done.
pub async fn failed_create(runner: Runner<impl Numbered>, id: u32) -> Failure {
    let (record, failure) = runner.create(&id).await.unwrap_err().into_parts();
    assert_eq!(record, None, "{failure}");
    failure
}

pub async fn after<T>(wait: &str, work: impl Future<Output = T>) -> T {
    sleep(span(wait)).await;
    work.await
}

/// Refreshes each object on a thread and a runtime of its own, which ends with that operation.
pub fn on_threads(runner: &Runner<impl Numbered>, objects: u32) {
    std::thread::scope(|scope| {
        for id in 0..objects {
            scope.spawn(move || {
                let runtime = tokio::runtime::Builder::new_current_thread()
                    .enable_time()
                    .build();
                runtime.unwrap().block_on(refresh_all(runner, [id]));
            });
        }
    });
}
