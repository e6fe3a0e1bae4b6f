//! The objects of one kind, and when each is visited.
//!
//! kube's controller can't interrupt a reconcile, and polls all that are under way at each wake. So
//! a reconcile here only starts or nudges a visit, which is a task of its own.

use std::collections::HashMap;
use std::convert::Infallible;
use std::future::ready;
use std::sync::{Arc, Mutex};

use futures_util::{StreamExt, stream};
use kube::api::ObjectMeta;
use kube::runtime::controller::{Action, Config, Error, applier};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher::Event;
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use super::watch::{self, Watched};
use crate::catalog::{Kind, Name};
use crate::conditions::is_ready;
use crate::leader::{Identity, Leader, Reader, SeenBy};
use crate::metrics::Metrics;
use crate::object::Object;
use crate::util::locked;
use crate::visit::{self, Memory, Occasion, Summary};

/// The cache has only names. What else is worth keeping is in the slots.
type Cached = Watched<()>;

pub(super) struct Fleet {
    leader: Arc<Leader>,
    kind: Arc<Kind>,
    slots: Mutex<HashMap<Name, Slot>>,
    queue: mpsc::UnboundedSender<Name>,
}

struct Slot {
    /// The object as the watch last showed it.
    watched: Summary,
    /// The watch has shown its deletion, or is listing anew and has yet to show it.
    is_missing: bool,
    /// The watch has shown a change since the last visit began.
    has_changed: bool,
    /// A Secret or config that it reads may have changed since then.
    is_nudged: bool,
    due: Instant,
    activity: Activity,
    count: Count,
}

enum Activity {
    Idle(Box<Memory>),
    Visited(Arc<Notify>),
}

/// One object's part of the gauge, for as long as it is known.
struct Count(Arc<Metrics>, &'static str, bool);

impl Count {
    fn new(metrics: &Arc<Metrics>, kind: &'static str, is_ready: bool) -> Self {
        metrics.count_objects(kind, is_ready, 1);
        Self(metrics.clone(), kind, is_ready)
    }
}

impl Drop for Count {
    fn drop(&mut self) {
        self.0.count_objects(self.1, self.2, -1);
    }
}

impl Fleet {
    pub fn new(leader: Arc<Leader>, kind: Arc<Kind>) -> (Arc<Self>, mpsc::UnboundedReceiver<Name>) {
        let (queue, requests) = mpsc::unbounded_channel();
        let slots = Mutex::default();
        (
            Arc::new(Self {
                leader,
                kind,
                slots,
                queue,
            }),
            requests,
        )
    }

    pub async fn run(self: &Arc<Self>, mut requests: mpsc::UnboundedReceiver<Name>) {
        let resource = watch::custom(&self.leader.host.catalog, self.kind.name, &self.kind.plural);
        let mut cache = Writer::<Cached>::new(resource.clone());
        let store = cache.as_reader();
        let watching = watch::events::<Watched<Object>>(&self.leader.host, resource.clone())
            .filter_map(|event| {
                let (name, event) = match event {
                    Event::Init => {
                        locked(&self.slots)
                            .values_mut()
                            .for_each(|slot| slot.is_missing = true);
                        (None, Event::Init)
                    }
                    Event::InitApply(seen) => (
                        Some(self.note(&seen.body)),
                        Event::InitApply(seen.name_only()),
                    ),
                    Event::Apply(seen) => {
                        (Some(self.note(&seen.body)), Event::Apply(seen.name_only()))
                    }
                    Event::Delete(seen) => {
                        let name = seen.body.metadata.full_name();
                        locked(&self.slots)
                            .entry(name.clone())
                            .and_modify(|slot| slot.is_missing = true);
                        (Some(name), Event::Delete(seen.name_only()))
                    }
                    Event::InitDone => (None, Event::InitDone),
                };
                cache.apply_watcher_event(&event);
                if matches!(event, Event::InitDone) {
                    // The cache shows a list only once it is whole. This also finds what the list lacks.
                    locked(&self.slots)
                        .keys()
                        .for_each(|name| self.enqueue(name));
                }
                ready(name.filter(|_| !matches!(event, Event::InitApply(_))))
            });
        let queue = stream::select(watching, stream::poll_fn(move |cx| requests.poll_recv(cx)))
            .map(|name| {
                Ok::<_, Infallible>(
                    ObjectRef::<Cached>::new_with(&name.name, resource.clone())
                        .within(&name.namespace),
                )
            });
        let reconcile = |cached: Arc<Cached>, _| {
            ready(Ok::<_, Infallible>(
                self.reconcile(name_of(&cached.metadata)),
            ))
        };
        applier(
            reconcile,
            |_, never, _| match *never {},
            Arc::new(()),
            store,
            queue,
            Config::default(),
        )
        .for_each(|outcome| {
            if let Err(Error::ObjectNotFound(gone)) = outcome {
                let namespace = gone.namespace.unwrap_or_default();
                self.forget(&Name {
                    namespace,
                    name: gone.name,
                });
            }
            ready(())
        })
        .await;
    }

    fn enqueue(&self, name: &Name) {
        // Nobody listens once the term is over.
        let _ = self.queue.send(name.clone());
    }

    /// Takes in what the watch shows. That only ever decides when to visit, and a visit reads afresh.
    fn note(&self, object: &Object) -> Name {
        let (host, name) = (&self.leader.host, object.metadata.full_name());
        let entry = object.entry(&host.catalog, &self.kind).ok().flatten();
        let identity = entry.filter(|entry| !entry.observed).and_then(|entry| {
            let id = object
                .status
                .id
                .clone()
                .or_else(|| entry.open().ok()?.id().cloned())?;
            Some(Identity {
                id,
                account: entry.account,
            })
        });
        self.leader
            .holders(&self.kind)
            .set(&name, SeenBy::Watch, identity);

        let summary = Summary::of(object, &host.catalog);
        let count = || {
            Count::new(
                &host.metrics,
                self.kind.name,
                is_ready(&object.status.conditions),
            )
        };
        let mut slots = locked(&self.slots);
        let slot = slots.entry(name.clone()).or_insert_with(|| Slot {
            watched: summary.clone(),
            is_missing: false,
            has_changed: false,
            is_nudged: false,
            due: Instant::now(),
            activity: Activity::Idle(Box::default()),
            count: count(),
        });
        if let Activity::Visited(visit) = &slot.activity
            && summary.interrupts(&slot.watched)
        {
            visit.notify_one();
        }
        slot.has_changed |= summary != slot.watched;
        (slot.watched, slot.count, slot.is_missing) = (summary, count(), false);
        name
    }

    /// Something that the object reads may have changed.
    pub fn nudge(&self, name: &Name) {
        if let Some(slot) = locked(&self.slots).get_mut(name) {
            slot.is_nudged = true;
            match &slot.activity {
                Activity::Visited(visit) => visit.notify_one(),
                Activity::Idle(_) => self.enqueue(name),
            }
        }
    }

    fn reconcile(self: &Arc<Self>, name: Name) -> Action {
        let mut slots = locked(&self.slots);
        let Some(slot) = slots
            .get_mut(&name)
            .filter(|_| !self.leader.term.work.is_cancelled())
        else {
            return Action::await_change();
        };
        let Activity::Idle(memory) = &mut slot.activity else {
            return Action::await_change();
        };
        let is_news = slot.has_changed
            && memory
                .left()
                .is_none_or(|left| slot.watched.is_news_after(left));
        let occasion = match slot.due.checked_duration_since(Instant::now()) {
            Some(_) if is_news || slot.is_nudged => Occasion::PossibleChange,
            Some(wait) => return Action::requeue(wait),
            None => Occasion::Due,
        };
        let (mut memory, nudges) = (std::mem::take(memory), Arc::new(Notify::new()));
        (slot.has_changed, slot.is_nudged) = (false, false);
        slot.activity = Activity::Visited(nudges.clone());

        let fleet = self.clone();
        self.leader.host.tasks.spawn(async move {
            let pause = visit::run(
                &fleet.leader,
                &fleet.kind,
                &name,
                occasion,
                &nudges,
                &mut memory,
            )
            .await;
            if let Some(slot) = locked(&fleet.slots).get_mut(&name) {
                slot.activity = Activity::Idle(memory);
                slot.due = pause.map_or(slot.due, |pause| Instant::now() + pause);
            }
            fleet.enqueue(&name);
        });
        Action::await_change()
    }

    /// A visit under way is told, and the object is forgotten when that ends.
    fn forget(&self, name: &Name) {
        let mut slots = locked(&self.slots);
        match slots.get(name) {
            // It has been made anew since the controller missed it.
            Some(Slot {
                is_missing: false, ..
            }) => return,
            Some(Slot {
                activity: Activity::Visited(visit),
                ..
            }) => return visit.notify_one(),
            _ => slots.remove(name),
        };
        self.leader
            .dependents
            .set(Reader::Object(self.kind.index, name.clone()), Vec::new());
        for seen_by in [SeenBy::Watch, SeenBy::Visit] {
            self.leader.holders(&self.kind).set(name, seen_by, None);
        }
    }
}

pub(super) fn name_of(metadata: &ObjectMeta) -> Name {
    Name {
        namespace: metadata.namespace.clone().unwrap_or_default(),
        name: metadata.name.clone().unwrap_or_default(),
    }
}
