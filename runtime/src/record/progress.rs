//! The runtime's own part of a record.

use std::fmt;
use std::time::SystemTime;

use super::Moment;
use crate::duration::Nanos;
use crate::{Op, Operation, RequestKey};

/// The runtime's own part of a [`Record`](crate::Record): the request key, any unfinished work
/// and its times. Of a spec or state it holds only what `uid`, `lock` and `unique_name` return.
///
/// A host that keeps IDs and states in a format of its own stores this beside them. With the
/// `serde` feature it serializes with a format version.
///
/// ```
/// use crudline::Record;
///
/// # let record = Record::<_, ()>::new("cluster-1");
/// let kept = record.progress().clone();
/// let restored = Record::<_, ()>::new("cluster-1").with_progress(kept);
/// assert_eq!(restored.key(), record.key());
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Progress {
    pub(crate) key: RequestKey,
    /// When the create's ID was learnt.
    pub(crate) created: Option<Moment>,
    /// When the object was made or renamed. For `consistency` after that, reads may miss it.
    pub(crate) appeared: Option<Moment>,
    /// When the object was last updated or renamed. For `consistency` after that, reads may show
    /// its old values.
    pub(crate) changed: Option<Moment>,
    /// The record's state was read in that time, so it can't prove that a refused update has
    /// worked.
    pub(crate) state_may_lag: bool,
    /// Whether any read, or a create that replied `Done`, has shown the object.
    pub(crate) sighted: bool,
    pub(crate) creation: Option<Creation>,
    /// The create was sent again without idempotency, so `find` must still check for a duplicate.
    pub(crate) resent: bool,
    /// The unfinished create has its ID, but not from the reply that made the object.
    pub(crate) is_reply_lost: bool,
    pub(crate) change: Option<Change>,
    /// The object did not match the unfinished update's spec before, and nothing has refused that
    /// update, so a read that matches proves that it has worked.
    pub(crate) provable: bool,
    /// The last step of an update or of `configure` asked for another, even if the object is settled.
    pub(crate) call_again: bool,
    pub(crate) running: Option<Box<Running>>,
    /// When the unfinished operation began. It is cleared when the operation fails, so it is set
    /// only for one that is under way or was interrupted.
    pub(crate) began: Option<Moment>,
    /// The end of the server's `Retry-After`.
    pub(crate) quiet_until: Option<Moment>,
    /// The time of the last write to a store, which shows if the clock has stepped back since.
    pub(crate) written: Option<Moment>,
    /// The host's revision of the spec that was last sent.
    pub(crate) revision: Option<Box<str>>,
    pub(crate) uid: Option<Box<str>>,
    /// The lock key of the last spec, for a delete that is given none.
    pub(crate) lock: Option<Box<str>>,
    pub(crate) place: Option<Box<str>>,
    pub(crate) unique_name: Option<Box<str>>,
}

/// How far an unfinished create has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub(crate) enum Creation {
    /// No attempt can have taken effect.
    Unsent,
    /// An attempt may have taken effect. A time that is not known counts as the present.
    InDoubt {
        /// When the first such attempt was sent, from which the API keeps an idempotency key.
        first_sent_unix_ms: Option<Moment>,
        /// When the last one ended, or will have at the latest.
        ended_unix_ms: Option<Moment>,
    },
    /// The API has accepted it.
    Accepted,
    /// The API has accepted a step that brings the new object to its spec, or none may be sent.
    Configured,
}

impl Creation {
    pub(crate) const SENT_AT_SOME_TIME: Self = Self::InDoubt {
        first_sent_unix_ms: None,
        ended_unix_ms: None,
    };
}

/// An update or delete that has begun and not ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub(crate) enum Change {
    UpdateBegun,
    UpdateAccepted,
    DeleteBegun,
    DeleteAccepted,
}

/// A server-side operation not yet seen to end.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Running {
    pub(crate) started_by: Op,
    pub(crate) handle: Operation,
    /// The create's operation, if it was still running when this one began, and no read had shown
    /// the object. It is polled again afterwards, since it may be why reads miss the object.
    #[cfg_attr(feature = "serde", serde(default))]
    pub(crate) displaced: Option<Operation>,
}

impl Running {
    pub(crate) fn create(handle: Operation) -> Box<Self> {
        Box::new(Self {
            started_by: Op::Create,
            handle,
            displaced: None,
        })
    }
}

impl Progress {
    pub(crate) fn new(key: RequestKey, creation: Option<Creation>) -> Self {
        Self {
            key,
            created: None,
            appeared: None,
            changed: None,
            state_may_lag: false,
            sighted: false,
            creation,
            resent: false,
            change: None,
            provable: false,
            call_again: false,
            running: None,
            began: None,
            quiet_until: None,
            written: None,
            revision: None,
            uid: None,
            lock: None,
            place: None,
            unique_name: None,
            is_reply_lost: false,
        }
    }

    /// See [`Record::key`](crate::Record::key).
    pub fn key(&self) -> RequestKey {
        self.key
    }

    /// See [`Record::created_at`](crate::Record::created_at).
    pub fn created_at(&self) -> Option<SystemTime> {
        self.created?.system_time()
    }

    /// See [`Record::unfinished`](crate::Record::unfinished).
    pub fn unfinished(&self) -> Option<Op> {
        match self.change {
            Some(Change::UpdateBegun | Change::UpdateAccepted) => Some(Op::Update),
            Some(Change::DeleteBegun | Change::DeleteAccepted) => Some(Op::Delete),
            None => self.is_creating().then_some(Op::Create),
        }
    }

    /// Whether the create is unfinished, also behind an unfinished update or delete.
    pub fn is_creating(&self) -> bool {
        self.creation.is_some()
    }

    /// Whether a create may have taken effect, though the API never said that it accepted one.
    pub fn is_in_doubt(&self) -> bool {
        matches!(self.creation, Some(Creation::InDoubt { .. })) && self.running.is_none()
    }

    /// The object's [uid](crate::Resource::uid), once one has been seen.
    pub fn uid(&self) -> Option<&str> {
        self.uid.as_deref()
    }

    /// The fingerprint of the [place](crate::host::Place) where the object lives.
    pub fn place(&self) -> Option<&str> {
        self.place.as_deref()
    }

    /// The [unique name](crate::Resource::unique_name) that an unfinished create has seen to be free.
    pub fn unique_name(&self) -> Option<&str> {
        self.unique_name.as_deref()
    }

    /// The revision of the spec that [`converge`](crate::Runner::converge) last sent.
    pub fn revision(&self) -> Option<&str> {
        self.revision.as_deref()
    }

    /// See [`Record::operation`](crate::Record::operation).
    pub fn operation(&self) -> Option<&Operation> {
        self.running.as_ref().map(|running| &running.handle)
    }

    pub(crate) fn is_configured(&self) -> bool {
        self.creation == Some(Creation::Configured)
    }

    pub(crate) fn is_running(&self, op: Op) -> bool {
        self.running
            .as_ref()
            .is_some_and(|running| running.started_by == op)
    }

    /// Whether the create's operation may be why reads miss the object.
    pub(crate) fn is_being_made(&self) -> bool {
        self.running
            .as_ref()
            .is_some_and(|running| running.started_by == Op::Create || running.displaced.is_some())
    }

    /// Notes that an update or delete is wanted, so that resuming does that and nothing else.
    pub(crate) fn begin(&mut self, op: Op) {
        if self.unfinished() == Some(Op::Update) {
            // That update is given up, so the object may have any part of its spec.
            self.revision = None;
        }
        self.change = Some(match (op, self.change) {
            (Op::Delete, Some(Change::DeleteAccepted)) => Change::DeleteAccepted,
            (Op::Delete, _) => Change::DeleteBegun,
            _ => Change::UpdateBegun,
        });
    }

    /// The object is to be kept after all.
    pub(crate) fn give_up_delete(&mut self) {
        if self.unfinished() == Some(Op::Delete) {
            (self.change, self.began) = (None, None);
        }
    }

    /// Whether the API has accepted the unfinished update or delete.
    pub(crate) fn is_accepted(&self) -> bool {
        matches!(
            self.change,
            Some(Change::UpdateAccepted | Change::DeleteAccepted)
        )
    }

    /// The API accepted an update or delete.
    pub(crate) fn accept(&mut self, op: Op, handle: Option<Operation>) {
        self.change = Some(match op {
            Op::Delete => Change::DeleteAccepted,
            _ => Change::UpdateAccepted,
        });
        let displaced = self
            .running
            .take()
            .filter(|_| !self.sighted)
            .and_then(|earlier| match earlier.started_by {
                Op::Create => Some(earlier.handle),
                _ => earlier.displaced,
            });
        self.running = match handle {
            Some(handle) => Some(Box::new(Running {
                started_by: op,
                handle,
                displaced,
            })),
            None => displaced.map(Running::create),
        };
    }

    /// The change came to nothing, so resuming must send it again.
    pub(crate) fn withdraw_acceptance(&mut self, op: Op) {
        self.change = match (self.change, op) {
            (Some(Change::UpdateAccepted), Op::Update) => Some(Change::UpdateBegun),
            (Some(Change::DeleteAccepted), Op::Delete) => Some(Change::DeleteBegun),
            (change, _) => change,
        };
    }

    pub(crate) fn end_operation(&mut self) {
        self.running = self
            .running
            .take()
            .and_then(|ended| ended.displaced)
            .map(Running::create);
    }

    /// Nothing is left to resume.
    pub(crate) fn conclude(&mut self) {
        (self.creation, self.change, self.running) = (None, None, None);
        self.unique_name = None;
        (self.resent, self.provable, self.call_again) = (false, false, false);
        (self.is_reply_lost, self.began, self.quiet_until) = (false, None, None);
    }

    /// If the record is from the future, the clock has stepped back or another machine's is ahead.
    /// Moves its times back by as much, so that no wait or deadline grows by the difference.
    pub(crate) fn allow_for_clock_step(&mut self, now: Moment) {
        /// Less than this is rounding, and not worth a write.
        const NOTICEABLE: Nanos = Nanos::from_millis(1000);

        let latest = self
            .written
            .max(self.began)
            .max(self.appeared)
            .max(self.changed);
        let Some(latest) = latest.filter(|latest| latest.since(now) > NOTICEABLE) else {
            return;
        };
        let mut times = vec![
            &mut self.appeared,
            &mut self.changed,
            &mut self.began,
            &mut self.quiet_until,
            &mut self.written,
        ];
        if let Some(Creation::InDoubt {
            first_sent_unix_ms,
            ended_unix_ms,
        }) = &mut self.creation
        {
            times.extend([first_sent_unix_ms, ended_unix_ms]);
        }
        for time in times.into_iter().flatten() {
            *time = time.set_back(latest, now);
        }
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress")
            .field("key", &self.key)
            .field("unfinished", &self.unfinished())
            .field("operation", &self.operation())
            .finish_non_exhaustive()
    }
}
