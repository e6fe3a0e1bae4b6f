//! What the machine is told, and what it answers.

use crate::duration::Nanos;
use crate::failure::CallError;
use crate::record::Epoch;
use crate::{
    Capabilities, Error, Event, Failure, Handler, Op, Operation, OperationStatus, Settings, Status,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Create,
    Adopt,
    Refresh,
    Update,
    Delete,
    /// Remove the record from the store, and leave the object, if there is one.
    Abandon,
}

impl Goal {
    /// Whose timeout applies.
    pub(crate) fn op(self) -> Op {
        match self {
            Self::Create => Op::Create,
            Self::Adopt | Self::Refresh => Op::Read,
            Self::Update => Op::Update,
            Self::Delete | Self::Abandon => Op::Delete,
        }
    }
}

/// What becomes of the record's unfinished operation, if it has the same goal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start<'a> {
    /// It starts again from its beginning.
    Anew,
    /// It goes on, under a new deadline.
    Resume,
    /// It goes on under its old deadline, if it was only interrupted and the spec is the same.
    Converge { revision: Option<&'a str> },
}

/// All that the machine knows of a resource and its runner.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) goal: Goal,
    pub(crate) start: Start<'a>,
    pub(crate) resource: &'static str,
    pub(crate) capabilities: Capabilities,
    pub(crate) settings: &'a Settings,
    pub(crate) has_spec: bool,
    pub(crate) has_store: bool,
    pub(crate) epoch: Epoch,
    pub(crate) seed: u64,
    pub(crate) report: &'a (dyn Fn(&Event<'_>) + Sync),
}

/// What the resource's plain functions say of the spec, and of the record's last state.
pub(crate) struct Premises<Id> {
    pub(crate) chosen_id: Option<Id>,
    pub(crate) lock: Option<String>,
    pub(crate) uid: Option<String>,
    /// The last state is known not to match an update's spec.
    pub(crate) differs: bool,
}

/// Counted from the start of the run.
#[derive(Clone, Copy)]
pub(crate) struct Time {
    pub(crate) now: Nanos,
    pub(crate) cancelled_at: Nanos,
}

/// A cancel ends any step early, except a write to the store, which then gets `grace`.
pub(crate) enum Step {
    /// Take these locks in order, and hold them to the end.
    Lock(Vec<String>),
    /// Wait for a turn to call this handler.
    Queue {
        handler: Handler,
        until: Nanos,
    },
    Store {
        write: Write,
        until: Nanos,
    },
    /// Start `create`, and wait for it until then. It stays in flight through later steps, and its reply interrupts them.
    Send {
        attempt: u32,
        until: Nanos,
    },
    Call(Call),
    Wait {
        until: Nanos,
    },
    End(Result<Found, Failure>),
}

#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub(crate) handler: Handler,
    pub(crate) attempt: u32,
    pub(crate) until: Nanos,
    /// Whether to ask `settled` about a ready state in the reply.
    pub(crate) compare: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Write {
    Save(crate::host::Need),
    Remove,
}

/// What a goal that was reached says of the spec.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Found {
    AsWanted,
    /// A refresh under `converge` found that the object needs an update.
    Outdated,
}

/// How a step ended, if not just by its time running out or a cancel.
pub(crate) enum Input<Id, State> {
    Locked,
    Admitted,
    Stored(Result<(), Error>),
    Answered(Handler, Result<Reply<Id, State>, Fault>),
}

pub(crate) enum Reply<Id, State> {
    /// From `create`, `update`, `delete` or `configure`.
    Accepted {
        id: Option<Id>,
        operation: Option<Operation>,
        seen: Option<Seen<State>>,
    },
    Renewed(crate::traffic::RenewedBy),
    /// From `finish`, or a write that needs no polling.
    Done(Option<Seen<State>>),
    Read(Status<Seen<State>>),
    Operation(OperationStatus, Option<Id>),
    /// From `find` or `import`.
    Ids(Vec<Id>),
}

/// A state, with what the resource's plain functions say of it.
pub(crate) struct Seen<State> {
    pub(crate) state: State,
    pub(crate) uid: Option<String>,
    /// True also if `settled` was not asked.
    pub(crate) settled: bool,
    /// Whether it equals the record's state, if states can be compared.
    pub(crate) unchanged: Option<bool>,
}

/// Why a call gave no reply.
pub(crate) enum Fault {
    Error(Error),
    /// The error holds the panic's message.
    Panic(CallError),
    /// The time allowed for it ran out, or the operation was cancelled.
    Interrupted,
}
