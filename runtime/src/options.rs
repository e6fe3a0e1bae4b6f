//! The part of a runner that doesn't depend on its types.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use crate::holders::Holders;
use crate::host::Place;
use crate::record::wall_clock;
use crate::{CancellationToken, Event, Settings, Traffic};

type Observer = dyn Fn(&Event<'_>) + Send + Sync;
type WallClock = dyn Fn() -> SystemTime + Send + Sync;

#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) name: &'static str,
    /// The same in a runner and its clones, and in no other.
    pub(crate) family: u64,
    pub(crate) settings: Settings,
    pub(crate) traffic: Traffic,
    pub(crate) holders: Arc<Holders>,
    pub(crate) place: Option<Arc<Place>>,
    pub(crate) cancellation: Option<CancellationToken>,
    pub(crate) observer: Option<Arc<Observer>>,
    pub(crate) seed: Option<u64>,
    pub(crate) wall_clock: Option<Arc<WallClock>>,
}

impl Options {
    pub(crate) fn new(name: &'static str, settings: Settings) -> Self {
        static FAMILIES: AtomicU64 = AtomicU64::new(0);
        Self {
            name,
            family: FAMILIES.fetch_add(1, Ordering::Relaxed),
            settings,
            traffic: Traffic::new(),
            holders: Arc::default(),
            place: None,
            cancellation: None,
            observer: None,
            seed: None,
            wall_clock: None,
        }
    }

    pub(crate) fn wall_clock(&self) -> SystemTime {
        self.wall_clock
            .as_ref()
            .map_or_else(wall_clock, |clock| clock())
    }
}
