#![doc = include_str!("../README.md")]

mod api;
mod call;
mod cloud;
mod control;
mod fault;
mod limit;
mod object;
mod server;
mod world;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::task::JoinHandle;

pub use call::{Call, Refusal, Route};
pub use fault::{Fault, Rejection, Rule};
pub use limit::Counts;
pub use object::{Change, Kind, Object, Phase};
pub use world::NoSuchObject;

/// A Nimbus cloud on loopback, served by the current tokio runtime until this is dropped.
pub struct Simulator {
    address: SocketAddr,
    world: world::Shared,
    server: JoinHandle<()>,
    is_for_test: bool,
}

impl Simulator {
    /// Starts an empty cloud on a free port. Its work takes 100ms.
    pub async fn start() -> io::Result<Self> {
        Self::start_on(0).await
    }

    /// Like [`start`](Self::start), on the given port of 127.0.0.1.
    pub async fn start_on(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let world = world::Shared::new();
        world.lock().cloud.work_time = Duration::from_millis(100);
        Ok(Self {
            address: listener.local_addr()?,
            server: tokio::spawn(server::run(listener, world.clone())),
            world,
            is_for_test: false,
        })
    }

    /// Like [`start`](Self::start), for a test, which proves nothing about a fault that it never met.
    ///
    /// # Panics
    ///
    /// If it can't listen, and when it is dropped with a rule that [never struck](Self::unstruck).
    pub async fn for_test() -> Self {
        let mut cloud = Self::start().await.expect("a free port on loopback");
        cloud.is_for_test = true;
        cloud
    }

    /// The URL to give a client.
    pub fn endpoint(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Sets how long later creates, updates and deletes of clusters and volumes take.
    pub fn set_work_time(&self, time: Duration) {
        self.world.lock().cloud.work_time = time;
    }

    /// Answers 401 to every later call that does not bear this token.
    pub fn require_token(&self, token: &str) {
        self.world.lock().token = Some(token.to_owned());
    }

    /// Answers 429 to later calls beyond this many a second, on all routes together. One second's
    /// calls may come at once. Zero lifts the limit.
    pub fn limit_rate(&self, calls_a_second: u32) {
        self.world.lock().rate_limit =
            NonZeroU32::new(calls_a_second).map(limit::RateLimit::per_second);
    }

    /// How many calls have been served, and how many the rate limit has refused.
    pub fn counts(&self) -> Counts {
        self.world.lock().counts()
    }

    /// Switches a fault on.
    pub fn inject(&self, rule: Rule) {
        self.world.lock().rules.push(rule);
    }

    /// The rules given to [`inject`](Self::inject) that have struck no call, healed or not.
    /// A rule doesn't strike a call that another fault keeps from it.
    pub fn unstruck(&self) -> Vec<Rule> {
        self.world.lock().rules.unstruck()
    }

    /// Lets the replies, work and operations that are being held go on. Faults stay switched on.
    pub fn release(&self) {
        self.world.lock().release();
    }

    /// Switches every fault off, and [releases](Self::release) what they hold.
    pub fn heal(&self) {
        self.world.lock().heal();
    }

    /// Adds a ready object behind the client's back, and returns its ID.
    pub fn add(&self, kind: Kind, name: &str, size: i64) -> String {
        self.world.lock().cloud.add(kind, name.to_owned(), size)
    }

    /// Changes or deletes an object behind the client's back.
    pub fn change(&self, id: &str, change: Change) -> Result<(), NoSuchObject> {
        self.world.lock().change(id, change)
    }

    /// Every object that exists, by ID, with no lag. Tombstones are left out.
    pub fn objects(&self) -> Vec<Object> {
        self.world.lock().objects()
    }

    /// The object with this ID, if it exists.
    pub fn object(&self, id: &str) -> Option<Object> {
        self.objects().into_iter().find(|object| object.id == id)
    }

    /// Every call received, oldest first.
    pub fn calls(&self) -> Vec<Call> {
        self.world.lock().calls.borrow().clone()
    }

    /// The calls that one route received, oldest first.
    pub fn calls_to(&self, route: Route) -> Vec<Call> {
        let mut calls = self.calls();
        calls.retain(|call| call.route == route);
        calls
    }

    /// Waits until the route has received `count` calls in all. Unless a fault puts it off, their
    /// effect is visible by then.
    pub async fn wait_for_calls(&self, route: Route, count: usize) {
        let mut log = self.world.lock().calls.subscribe();
        let reached = log.wait_for(|log| log.iter().filter(|c| c.route == route).count() >= count);
        // The sender lives as long as `self`, so this can't fail.
        drop(reached.await);
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.server.abort();
        if self.is_for_test && !std::thread::panicking() {
            let unstruck = self.unstruck();
            assert!(unstruck.is_empty(), "faults never struck: {unstruck:?}");
        }
    }
}
