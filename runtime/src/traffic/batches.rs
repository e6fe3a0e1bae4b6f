//! Merges the polls and refreshes that fall due together into one call to `read_many`.
//!
//! No task makes that call. The operation that has waited longest leads: it gathers the others,
//! takes one turn for them all, and calls. If it leaves before that, the next one leads.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Mutex as AsyncMutex, Notify, oneshot};
use tokio::time::{Instant, timeout_at};

use super::turns::asks_for_less;
use super::{Lane, Traffic, Turn};
use crate::{Error, Resource, Status};

/// Enough for the refreshes that a host starts together to find each other.
const SHORTEST_WAIT: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_secs(1);

type Reply<State> = Result<Status<State>, Error>;

pub(crate) struct Batches<Id, State> {
    queue: Mutex<Queue<Id, State>>,
    lead: AsyncMutex<()>,
    /// The batch is full, or must leave sooner than its leader thinks.
    hurry: Notify,
}

struct Queue<Id, State> {
    /// Numbered in the order of arrival.
    waiting: BTreeMap<u64, Waiter<Id, State>>,
    arrivals: u64,
    leaves_at: Option<Instant>,
}

struct Waiter<Id, State> {
    id: Id,
    leaves_by: Instant,
    /// Dropped when a leader takes this waiter along.
    _taken: oneshot::Sender<()>,
    reply: oneshot::Sender<Reply<State>>,
}

/// Takes a waiter out of the queue if its operation stops waiting.
struct WaiterGuard<'a, Id, State>(&'a Batches<Id, State>, u64);

/// What an operation has once its read may go.
pub(crate) enum Admission<'a, Id, State> {
    /// No other ID fell due, so this is a turn for `read`.
    Alone(Turn<'a>),
    Together(Box<BatchedRead<'a, Id, State>>),
}

pub(crate) struct BatchedRead<'a, Id, State> {
    /// The call to make, if this operation leads.
    batch: Option<Batch<'a, Id, State>>,
    reply: oneshot::Receiver<Reply<State>>,
}

struct Batch<'a, Id, State> {
    turn: Turn<'a>,
    ids: Vec<Id>,
    /// Several operations may be about one object.
    readers: BTreeMap<String, Vec<oneshot::Sender<Reply<State>>>>,
}

impl<Id, State> Batches<Id, State> {
    pub(crate) fn new() -> Self {
        Self {
            queue: Mutex::new(Queue {
                waiting: BTreeMap::new(),
                arrivals: 0,
                leaves_at: None,
            }),
            lead: AsyncMutex::new(()),
            hurry: Notify::new(),
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue<Id, State>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<Id: Display, State> Batches<Id, State> {
    /// Waits up to `slack` for company, unless there are `size` IDs sooner, and then for a turn.
    pub(crate) async fn admit<'a>(
        &self,
        id: Id,
        slack: Duration,
        size: usize,
        traffic: &'a Traffic,
    ) -> Admission<'a, Id, State> {
        let wait = match traffic.0.turns.has_several_operations() {
            true => slack.clamp(SHORTEST_WAIT, LONGEST_WAIT),
            false => SHORTEST_WAIT,
        };
        let (taken, on_taken) = oneshot::channel();
        let (reply, on_reply) = oneshot::channel();
        let waiter = Waiter {
            id,
            leaves_by: Instant::now() + wait,
            _taken: taken,
            reply,
        };
        let guard = self.join(waiter, size);
        let batch = tokio::select! {
            biased;
            _ = on_taken => None,
            batch = self.lead(&guard, size, traffic) => batch,
        };
        match batch {
            Some(batch) if batch.ids.len() == 1 => Admission::Alone(batch.turn),
            batch => Admission::Together(Box::new(BatchedRead {
                batch,
                reply: on_reply,
            })),
        }
    }

    fn join(&self, waiter: Waiter<Id, State>, size: usize) -> WaiterGuard<'_, Id, State> {
        let mut queue = self.queue();
        let is_soonest =
            queue.waiting.is_empty() || queue.leaves_at.is_none_or(|time| waiter.leaves_by < time);
        if is_soonest {
            queue.leaves_at = Some(waiter.leaves_by);
        }
        queue.arrivals += 1;
        let number = queue.arrivals;
        queue.waiting.insert(number, waiter);
        if is_soonest || queue.waiting.len() >= size {
            self.hurry.notify_one();
        }
        WaiterGuard(self, number)
    }

    /// Gives `None` if the last leader took this waiter along.
    async fn lead<'a>(
        &self,
        guard: &WaiterGuard<'_, Id, State>,
        size: usize,
        traffic: &'a Traffic,
    ) -> Option<Batch<'a, Id, State>> {
        let _leading = self.lead.lock().await;
        if !self.queue().waiting.contains_key(&guard.1) {
            return None;
        }
        while let Some(time) = self.waits_until(size) {
            let _ = timeout_at(time, self.hurry.notified()).await;
        }
        // The batch goes on filling while it waits for its turn.
        let mut batch = Batch {
            turn: traffic.turn(Lane::Read).await,
            ids: Vec::new(),
            readers: BTreeMap::new(),
        };
        for waiter in self.take_waiters(guard, size) {
            let readers = batch.readers.entry(waiter.id.to_string()).or_default();
            if readers.is_empty() {
                batch.ids.push(waiter.id);
            }
            readers.push(waiter.reply);
        }
        Some(batch)
    }

    fn waits_until(&self, size: usize) -> Option<Instant> {
        let queue = self.queue();
        (queue.leaves_at).filter(|&time| queue.waiting.len() < size && Instant::now() < time)
    }

    fn take_waiters(
        &self,
        leader: &WaiterGuard<'_, Id, State>,
        size: usize,
    ) -> Vec<Waiter<Id, State>> {
        let mut queue = self.queue();
        let own = queue.waiting.remove(&leader.1);
        let oldest = std::iter::from_fn(|| Some(queue.waiting.pop_first()?.1));
        let taken = own.into_iter().chain(oldest).take(size).collect();
        let next = queue.waiting.values().take(size);
        queue.leaves_at = next.map(|waiter| waiter.leaves_by).min();
        taken
    }
}

impl<Id: Display, State: Clone> BatchedRead<'_, Id, State> {
    /// What the batch says of this operation's object. With `None`, ask `read`.
    ///
    /// Only a refusal is shared. Any other error may be about one ID or about `read_many` alone, so
    /// it sends everyone to `read`, as does a leader that is cut off, is cancelled or panics.
    pub(crate) async fn read(
        self,
        resource: &impl Resource<Id = Id, State = State>,
    ) -> Option<Reply<State>> {
        if let Some(mut batch) = self.batch {
            let outcome = resource.read_many(&batch.ids).await;
            batch.turn.end(outcome.as_ref().err());
            match outcome {
                Ok(found) => {
                    for (id, status) in found {
                        let readers = batch.readers.remove(&id.to_string());
                        share(Ok(status), readers.unwrap_or_default());
                    }
                }
                Err(error) if asks_for_less(&error) => {
                    share(Err(error), batch.readers.into_values().flatten().collect());
                }
                Err(error) => tracing::warn!(
                    target: "crudline",
                    "`read_many` failed, so its objects are read one by one: {error}"
                ),
            }
        }
        self.reply.await.ok()
    }
}

fn share<T: Clone>(reply: T, readers: Vec<oneshot::Sender<T>>) {
    for (reply, reader) in std::iter::repeat_n(reply, readers.len()).zip(readers) {
        // A reader may have been cancelled meanwhile.
        let _ = reader.send(reply);
    }
}

impl<Id, State> Drop for WaiterGuard<'_, Id, State> {
    fn drop(&mut self) {
        let _waiter = self.0.queue().waiting.remove(&self.1);
    }
}
