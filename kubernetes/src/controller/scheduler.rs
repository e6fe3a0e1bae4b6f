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

use super::count::Count;
use super::watch::{self, Watched};
use crate::catalog::{Kind, Name};
use crate::conditions::unsynced_reason;
use crate::leader::{Identity, Leader, Reader, SeenBy, Source};

use crate::object::Object;
use crate::util::{hash, locked};
use crate::visit::{self, Memory, Occasion, Summary, Task};

/// The cache has only names. What else is worth keeping is in the slots.
type Cached = Watched<()>;

pub(super) struct Scheduler {
    leader: Arc<Leader>,
    kind: Arc<Kind>,
    slots: Mutex<HashMap<Name, Slot>>,
    queue: mpsc::UnboundedSender<Name>,
    /// Takes each resource that has news for those that refer to it.
    changes: mpsc::UnboundedSender<Source>,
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
    /// A hash of what other resources' references read from it.
    offer: Option<u64>,
    /// Resources of this name that were removed in spite of their finalizer, as they last were.
    vanished: Vec<Object>,
}

enum Activity {
    Idle(Box<Memory>),
    Visited(Arc<Notify>),
}

impl Scheduler {
    pub fn new(
        leader: Arc<Leader>,
        kind: Arc<Kind>,
        changes: mpsc::UnboundedSender<Source>,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<Name>) {
        let (queue, requests) = mpsc::unbounded_channel();
        let slots = Mutex::default();
        (
            Arc::new(Self {
                leader,
                kind,
                slots,
                queue,
                changes,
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
                    Event::Delete(seen) => (
                        Some(self.note_deletion(&seen.body)),
                        Event::Delete(seen.name_only()),
                    ),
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
        let identity = entry
            .filter(|entry| !entry.observed)
            .and_then(|entry| Identity::of(&entry.open().ok()?));
        self.leader
            .holders(&self.kind)
            .set(&name, SeenBy::Watch, identity);

        let summary = Summary::of(object, &host.catalog, &self.kind);
        let count = || Count::new(&host.metrics, self.kind.name, &object.status.conditions);
        let mut slots = locked(&self.slots);
        let slot = slots.entry(name.clone()).or_insert_with(|| Slot {
            watched: summary.clone(),
            is_missing: false,
            has_changed: false,
            is_nudged: false,
            due: Instant::now(),
            activity: Activity::Idle(Box::default()),
            count: count(),
            offer: None,
            vanished: Vec::new(),
        });
        let (status, reason) = (&object.status, unsynced_reason(&object.status.conditions));
        let shown = status.at_provider.as_ref().map(ToString::to_string);
        let offer = hash(&(object.is_ready(), reason, &status.id, shown));
        if slot.offer.replace(offer) != Some(offer) {
            self.tell_readers(&name);
        }
        if let Activity::Visited(visit) = &slot.activity
            && summary.interrupts(&slot.watched)
        {
            visit.notify_one();
        }
        slot.has_changed |= summary != slot.watched;
        (slot.watched, slot.count, slot.is_missing) = (summary, count(), false);
        name
    }

    fn note_deletion(&self, object: &Object) -> Name {
        let (name, metadata) = (object.metadata.full_name(), &object.metadata);
        if let Some(slot) = locked(&self.slots).get_mut(&name) {
            slot.is_missing = true;
            // A user who wants to keep the remote object removes the finalizer. If the resource
            // vanished with its finalizer and no deletion mark, the API server skipped the
            // finalizer, and the object must still be deleted.
            if metadata
                .finalizers
                .contains(&self.leader.host.catalog.finalizer())
                && !metadata.is_deleting()
            {
                slot.vanished.push(object.clone());
            }
        }
        name
    }

    fn tell_readers(&self, name: &Name) {
        // Nobody listens once the term is over.
        let _ = self
            .changes
            .send(Source::Object(self.kind.index, name.clone()));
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
        let task = match (
            slot.vanished.pop(),
            slot.due.checked_duration_since(Instant::now()),
        ) {
            (Some(object), _) => Task::DeleteObjectOf(Box::new(object)),
            (None, Some(_)) if is_news || slot.is_nudged => Task::Visit(Occasion::PossibleChange),
            (None, Some(wait)) => return Action::requeue(wait),
            (None, None) => Task::Visit(Occasion::Due),
        };
        self.start(slot, name, task);
        Action::await_change()
    }

    /// Spawns the task. The slot must be idle.
    fn start(self: &Arc<Self>, slot: &mut Slot, name: Name, task: Task) {
        let nudges = Arc::new(Notify::new());
        let mut memory =
            match std::mem::replace(&mut slot.activity, Activity::Visited(nudges.clone())) {
                Activity::Idle(memory) => memory,
                Activity::Visited(_) => Box::default(),
            };
        (slot.has_changed, slot.is_nudged) = (false, false);
        let scheduler = self.clone();
        self.leader.host.tasks.spawn(async move {
            let pause = visit::run(
                &scheduler.leader,
                &scheduler.kind,
                &name,
                task,
                &nudges,
                &mut memory,
            )
            .await;
            if let Some(slot) = locked(&scheduler.slots).get_mut(&name) {
                slot.activity = Activity::Idle(memory);
                slot.due = pause.map_or(slot.due, |pause| Instant::now() + pause);
            }
            scheduler.enqueue(&name);
        });
    }

    /// A visit under way is told, and the object is forgotten when that ends.
    fn forget(self: &Arc<Self>, name: &Name) {
        let mut slots = locked(&self.slots);
        match slots.get_mut(name) {
            // It has been made anew since the controller missed it.
            Some(Slot {
                is_missing: false, ..
            }) => return,
            Some(Slot {
                activity: Activity::Visited(visit),
                ..
            }) => return visit.notify_one(),
            Some(slot) if !slot.vanished.is_empty() => {
                let task = Task::DeleteObjectOf(Box::new(slot.vanished.remove(0)));
                return self.start(slot, name.clone(), task);
            }
            _ => slots.remove(name),
        };
        self.tell_readers(name);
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
