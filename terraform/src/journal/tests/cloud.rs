//! An API in memory, and a resource for each way in which a create can be traced.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crudline::{Accepted, Cx, Error, RequestKey, Status, resource};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::process::text_of;
use crate::Schema;

#[derive(Schema)]
pub struct DiskSpec {
    name: String,
    size: i64,
    password: Option<String>,
}

#[derive(Clone, Schema)]
pub struct Disk {
    name: String,
    size: i64,
    /// No read shows it.
    #[terraform(keep)]
    password: Option<String>,
}

#[derive(Clone)]
pub struct Object {
    /// Unlike an ID, this is never used twice.
    pub serial: usize,
    pub size: i64,
    /// A stranger's has none.
    pub key: Option<RequestKey>,
    pub account: &'static str,
}

/// How far one replica in three is behind, if any is.
pub const LAG: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Cloud {
    pub objects: BTreeMap<String, Object>,
    pub reuses_ids: bool,
    /// Create calls, and those among them whose key was not in the journal.
    pub sent: usize,
    pub sent_unrecorded: usize,
    /// With lag, processes run on the paused clock.
    pub lags: bool,
    /// How many reads have been given the past, where the present was otherwise.
    pub stale_reads: usize,
    pub made: usize,
    /// The time that earlier processes have taken.
    pub clock: Duration,
    /// `objects` as it was until each call.
    history: Vec<(Duration, BTreeMap<String, Object>)>,
    reads: usize,
    replies: BTreeMap<RequestKey, String>,
}

impl Cloud {
    pub fn put(&mut self, id: &str, size: i64, key: Option<RequestKey>, account: &'static str) {
        self.made += 1;
        let serial = self.made;
        let object = Object {
            serial,
            size,
            key,
            account,
        };
        self.objects.insert(id.to_owned(), object);
    }

    /// How many calls there have been. They are counted only on the paused clock.
    pub fn calls(&self) -> usize {
        self.history.len()
    }

    /// As a rename of its parent does. Every replica has it at once.
    pub fn move_object(&mut self, from: &str, to: &str) {
        let object = self.objects.remove(from).unwrap();
        self.objects.insert(to.to_owned(), object);
        self.history.clear();
    }

    /// What the next replica has. Call it within a [step](Client::step).
    pub fn replica(&mut self) -> &BTreeMap<String, Object> {
        self.reads += 1;
        let Some((now, _)) = self.history.last().filter(|_| self.reads.is_multiple_of(3)) else {
            return &self.objects;
        };
        let (_, past) = &self.history[self.history.partition_point(|(at, _)| *at + LAG < *now)];
        self.stale_reads += usize::from(!past.keys().eq(self.objects.keys()));
        past
    }

    fn make(&mut self, size: i64, key: RequestKey, account: &'static str) -> String {
        let first = if self.reuses_ids { 1 } else { self.made + 1 };
        let mut ids = (first..).map(|number| format!("d-{number}"));
        let id = ids.find(|id| !self.objects.contains_key(id)).unwrap();
        self.put(&id, size, Some(key), account);
        id
    }
}

/// When a process is killed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kill {
    Never,
    /// Once this many creates have been sent, and before any takes effect.
    Sending(usize),
    /// Once this many have taken effect, and before any reply.
    InFlight(usize),
    /// Once this many reads have begun, and before any reply.
    Polling(usize),
    /// At this many steps of any kind.
    After(usize),
    /// When it has answered everything.
    AtTheEnd,
    /// Core shuts it down in order, and is then killed itself.
    AfterShutdown,
}

/// One process's way to the cloud.
#[derive(Clone)]
pub struct Client {
    pub cloud: Arc<Mutex<Cloud>>,
    pub account: &'static str,
    pub journal: PathBuf,
    pub kill: Arc<Mutex<Kill>>,
    pub killed: CancellationToken,
    pub started: Instant,
}

impl Client {
    /// Does `work`, unless the process hangs or dies at this step.
    pub async fn step<T>(&self, step: fn(usize) -> Kill, work: impl FnOnce(&mut Cloud) -> T) -> T {
        let done = {
            let (mut cloud, mut kill) = (self.cloud.lock().unwrap(), self.kill.lock().unwrap());
            let before = *kill;
            let mut hangs = false;
            if let Kill::Sending(left)
            | Kill::InFlight(left)
            | Kill::Polling(left)
            | Kill::After(left) = &mut *kill
            {
                hangs = step(*left) == before;
                if hangs || before == Kill::After(*left) {
                    *left = left.saturating_sub(1);
                }
                if *left == 0 {
                    self.killed.cancel();
                }
            }
            if cloud.lags {
                let moment = (cloud.clock + self.started.elapsed(), cloud.objects.clone());
                cloud.history.push(moment);
            }
            (!hangs && !self.killed.is_cancelled()).then(|| work(&mut cloud))
        };
        match done {
            Some(done) => done,
            None => std::future::pending().await,
        }
    }

    async fn create(&self, size: i64, key: RequestKey, idempotent: bool) -> Result<String, Error> {
        let is_recorded = text_of(&self.journal).contains(&key.to_string());
        let id = self.step(Kill::Sending, |cloud| {
            cloud.sent += 1;
            cloud.sent_unrecorded += usize::from(!is_recorded);
            let repeated = cloud.replies.get(&key).filter(|_| idempotent).cloned();
            let id = repeated.unwrap_or_else(|| cloud.make(size, key, self.account));
            cloud.replies.insert(key, id.clone());
            id
        });
        let id = id.await;
        Ok(self.step(Kill::InFlight, |_| id).await)
    }

    async fn read(&self, id: &str) -> Result<Status<Disk>, Error> {
        let object = self
            .step(Kill::Polling, |cloud| cloud.replica().get(id).cloned())
            .await;
        let object = object.filter(|object| object.account == self.account);
        Ok(object.map_or(Status::Gone, |Object { size, .. }| {
            let name = "data".to_owned();
            Status::Ready(Disk {
                name,
                size,
                password: None,
            })
        }))
    }

    async fn find(&self, key: RequestKey) -> Result<Vec<String>, Error> {
        let found = self.step(
            |_| Kill::Never,
            |cloud| {
                let objects = cloud.replica().iter();
                let ours = objects.filter(|(_, object)| {
                    object.key == Some(key) && object.account == self.account
                });
                ours.map(|(id, _)| id.clone()).collect()
            },
        );
        Ok(found.await)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Searchable,
    /// The same, with every setting at its default.
    Defaults,
    Idempotent,
    Untraceable,
    /// Untraceable, and its reads show no argument.
    Mute,
    /// Untraceable, and its create's reply has a secret.
    Secretive,
    /// The ID is the name in lower case, and there is a uid.
    Named,
    /// The same, with every setting at its default.
    NamedWithDefaults,
    /// Named, but without a uid.
    NamedOnly,
    /// Only the reply to an update gives the new ID.
    Slugged,
    /// It answers at once, and has no lag.
    Prompt,
}

pub struct Searchable(pub Client);

#[resource(consistency = "1ms", poll(min = "1ms"), retain)]
impl Searchable {
    async fn create(&self, spec: &DiskSpec, cx: &Cx<Disk>) -> Result<String, Error> {
        self.0.create(spec.size, cx.request_key(), false).await
    }

    async fn find(&self, key: &RequestKey) -> Result<Vec<String>, Error> {
        self.0.find(*key).await
    }

    async fn read(&self, id: &str) -> Result<Status<Disk>, Error> {
        self.0.read(id).await
    }
}

pub struct Defaults(pub Client);

#[resource(retain)]
impl Defaults {
    async fn create(&self, spec: &DiskSpec, cx: &Cx<Disk>) -> Result<String, Error> {
        self.0.create(spec.size, cx.request_key(), false).await
    }

    async fn find(&self, key: &RequestKey) -> Result<Vec<String>, Error> {
        self.0.find(*key).await
    }

    async fn read(&self, id: &str) -> Result<Status<Disk>, Error> {
        self.0.read(id).await
    }
}

pub struct Idempotent(pub Client);

#[resource(consistency = "1ms", poll(min = "1ms"), idempotent_create, retain)]
impl Idempotent {
    async fn create(&self, spec: &DiskSpec, cx: &Cx<Disk>) -> Result<String, Error> {
        self.0.create(spec.size, cx.request_key(), true).await
    }

    async fn read(&self, id: &str) -> Result<Status<Disk>, Error> {
        self.0.read(id).await
    }
}

pub struct Untraceable(pub Client);

#[resource(consistency = "1ms", poll(min = "1ms"), retain)]
impl Untraceable {
    async fn create(&self, spec: &DiskSpec, cx: &Cx<Disk>) -> Result<String, Error> {
        self.0.create(spec.size, cx.request_key(), false).await
    }

    async fn read(&self, id: &str) -> Result<Status<Disk>, Error> {
        self.0.read(id).await
    }
}

#[derive(Clone, Schema)]
pub struct Login {
    #[terraform(sensitive, stable)]
    secret: Option<String>,
}

/// With `true`, its create shows a secret.
pub struct Logins(pub Client, pub bool);

#[resource(consistency = "1ms", poll(min = "1ms"), retain)]
impl Logins {
    async fn create(
        &self,
        spec: &DiskSpec,
        cx: &Cx<Login>,
    ) -> Result<Accepted<String, Login>, Error> {
        let id = self.0.create(spec.size, cx.request_key(), false).await?;
        let secret = self.1.then(|| "shown-once-4711".to_owned());
        Ok(Accepted::new(id).with_state(Login { secret }))
    }

    async fn read(&self, id: &str) -> Result<Status<Login>, Error> {
        Ok(match self.0.read(id).await? {
            Status::Gone => Status::Gone,
            _ => Status::Ready(Login { secret: None }),
        })
    }
}
