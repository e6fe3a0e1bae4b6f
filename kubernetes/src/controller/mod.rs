//! What a leader watches, and whom that wakes.

mod count;
mod scheduler;
mod sweeper;
mod watch;

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;

use futures_util::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ApiResource, DynamicObject, PartialObjectMeta};
use kube::runtime::watcher::Event;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use self::scheduler::Scheduler;
use self::sweeper::Sweeper;
use crate::catalog::{CONFIG_KIND, CONFIG_PLURAL, Name};
use crate::host::Host;
use crate::leader::{Leader, Source};
use crate::lease::Term;

struct Controller {
    leader: Arc<Leader>,
    /// One for each kind, in the catalog's order.
    schedulers: Vec<Arc<Scheduler>>,
    sweeper: Sweeper,
}

/// The watches end when the set is dropped.
pub(crate) fn start(host: &Arc<Host>, term: &Arc<Term>) -> JoinSet<()> {
    let leader = Arc::new(Leader::new(host.clone(), term.clone()));
    let (mut watches, mut schedulers) = (JoinSet::new(), Vec::new());
    let (changes, mut changed) = mpsc::unbounded_channel();
    for kind in &host.catalog.kinds {
        let (scheduler, requests) = Scheduler::new(leader.clone(), kind.clone(), changes.clone());
        schedulers.push(scheduler.clone());
        watches.spawn(async move { scheduler.run(requests).await });
    }
    let controller = Arc::new(Controller {
        leader,
        schedulers,
        sweeper: Sweeper::default(),
    });
    let nudging = controller.clone();
    watches.spawn(async move {
        // A sender is kept, since this task's end would end the term.
        let _open = changes;
        while let Some(source) = changed.recv().await {
            nudging.nudge_readers(source);
        }
    });
    let configs = watch::custom(&host.catalog, CONFIG_KIND, CONFIG_PLURAL);
    watches.spawn(controller.clone().watch_sources(configs, Source::Config));
    if host.catalog.uses_secrets() {
        watches.spawn(
            controller
                .clone()
                .watch_sources(ApiResource::erase::<Secret>(&()), Source::Secret),
        );
    }
    watches.spawn(async move { controller.sweeper.run(&controller.leader).await });
    watches
}

impl Controller {
    /// Only metadata is watched, and none is kept, so other programs' Secrets cost next to nothing.
    async fn watch_sources(self: Arc<Self>, resource: ApiResource, source: fn(Name) -> Source) {
        let finalizer = self.leader.host.catalog.in_use_finalizer();
        let mut events = pin!(watch::events::<PartialObjectMeta<DynamicObject>>(
            &self.leader.host,
            resource
        ));
        // What has readers, and has not shown in the list that is being read.
        let mut unlisted = HashSet::new();
        while let Some(event) = events.next().await {
            let (metadata, exists) = match event {
                Event::Init => {
                    let is_watched_here = |other: &Source| *other == source(other.name().clone());
                    unlisted = self
                        .leader
                        .dependents
                        .sources()
                        .into_iter()
                        .filter(is_watched_here)
                        .collect();
                    continue;
                }
                Event::InitDone => {
                    std::mem::take(&mut unlisted)
                        .into_iter()
                        .for_each(|source| self.nudge_readers(source));
                    continue;
                }
                Event::InitApply(seen) | Event::Apply(seen) => (seen.metadata, true),
                Event::Delete(seen) => (seen.metadata, false),
            };
            let is_held = exists
                && metadata
                    .finalizers
                    .iter()
                    .flatten()
                    .any(|other| *other == finalizer);
            let source = source(scheduler::name_of(&metadata));
            match &source {
                Source::Secret(name) => {
                    self.sweeper
                        .note_secret(name, is_held, metadata.deletion_timestamp.is_some())
                }
                Source::Config(name) => {
                    self.sweeper.note_change(&name.namespace);
                    if !exists {
                        self.leader.forget_config(name);
                    }
                }
                Source::Object(..) => {}
            }
            unlisted.remove(&source);
            self.nudge_readers(source);
        }
    }

    fn nudge_readers(&self, source: Source) {
        for (kind, name) in self.leader.dependents.objects(source) {
            self.schedulers[kind].nudge(&name);
        }
    }
}
