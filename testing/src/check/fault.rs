//! The faults, and the calls that they strike.

use std::fmt;

use crudline::{Handler, Op};

/// The handlers that change something at the API.
pub(super) const WRITES: [Handler; 4] = [
    Handler::Create,
    Handler::Update,
    Handler::Delete,
    Handler::Configure,
];

/// The writes that the runner calls again, for the next step of a change.
pub(super) const STEPPING: [Handler; 2] = [Handler::Update, Handler::Configure];

/// One part of the life cycle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Create,
    /// A create that has to look for its object, since the host crashed before the reply.
    Recover,
    Refresh,
    /// A refresh that finds the credentials expired.
    Renew,
    Import,
    /// To the spec with this index.
    Update(usize),
    Delete,
}

impl Stage {
    pub(super) fn op(self) -> Op {
        match self {
            Self::Create | Self::Recover => Op::Create,
            Self::Refresh | Self::Renew | Self::Import => Op::Read,
            Self::Update(_) => Op::Update,
            Self::Delete => Op::Delete,
        }
    }

    /// The handler that the stage is about.
    pub(super) fn handler(self) -> Handler {
        match self.op() {
            Op::Create => Handler::Create,
            Op::Read => Handler::Read,
            Op::Update => Handler::Update,
            Op::Delete => Handler::Delete,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recover => f.write_str("recover"),
            Self::Refresh => f.write_str("refresh"),
            Self::Renew => f.write_str("renew"),
            Self::Import => f.write_str("import"),
            Self::Update(spec @ 2..) => write!(f, "update-{spec}"),
            _ => self.op().fmt(f),
        }
    }
}

/// A call in a stage. Polls and retries of one handler in a row count as one, since on a real server
/// their number differs from run to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Site {
    pub(super) handler: Handler,
    /// From 1: a stage may come back to a handler after calling another.
    pub(super) visit: usize,
    /// From 1: one of the handler's lookups, and not the handler as a whole.
    pub(super) lookup: Option<usize>,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.visit {
            1 => self.handler.fmt(f)?,
            visit => write!(f, "{}-{visit}", self.handler)?,
        }
        match self.lookup {
            None => Ok(()),
            Some(1) => f.write_str("/lookup"),
            Some(number) => write!(f, "/lookup-{number}"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    ReplyLost,
    RequestLost,
    HangAfter,
    HangBefore,
    Throttle,
    Unauthenticated,
    /// What a lookup reads is missing.
    NotFound,
    Cancel,
    CrashAfter,
    CrashBefore,
    /// After the crash, the object is no longer wanted.
    CrashThenDelete,
    /// After the crash, the host stays down for nearly as long as the API keeps a key.
    Outage,
}

impl Fault {
    /// The plainest first, since a finding shows the first of the shortest.
    pub(super) const ALL: [Self; 12] = [
        Self::ReplyLost,
        Self::RequestLost,
        Self::HangAfter,
        Self::HangBefore,
        Self::Throttle,
        Self::Unauthenticated,
        Self::NotFound,
        Self::Cancel,
        Self::CrashAfter,
        Self::CrashBefore,
        Self::CrashThenDelete,
        Self::Outage,
    ];

    /// Whether the call reaches the handler.
    pub(super) fn delivers(self) -> bool {
        !matches!(
            self,
            Self::RequestLost
                | Self::HangBefore
                | Self::Throttle
                | Self::Unauthenticated
                | Self::NotFound
                | Self::CrashBefore
        )
    }

    /// A lookup has no effect, so only the ways in which it can fail are of interest.
    pub(super) fn can_strike_lookup(self) -> bool {
        !self.delivers() && self != Self::CrashBefore
    }

    /// Its part of a case's name.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::ReplyLost => "reply-lost",
            Self::RequestLost => "request-lost",
            Self::HangAfter => "hang-after",
            Self::HangBefore => "hang-before",
            Self::Throttle => "throttle",
            Self::Unauthenticated => "unauthenticated",
            Self::NotFound => "not-found",
            Self::Cancel => "cancel",
            Self::CrashAfter => "crash-after",
            Self::CrashBefore => "crash-before",
            Self::CrashThenDelete => "crash-then-delete",
            Self::Outage => "outage",
        }
    }

    /// What a finding says beside the call.
    pub(super) fn remark(self) -> &'static str {
        match self {
            Self::ReplyLost => "the reply is lost",
            Self::RequestLost => "the request is lost",
            Self::HangAfter => "the reply never arrives",
            Self::HangBefore => "the request never arrives",
            Self::Throttle => "a rate limit refuses it",
            Self::Unauthenticated => "the credentials have expired",
            Self::NotFound => "the API answers \"not found\"",
            Self::Cancel => "the host cancels",
            Self::CrashAfter | Self::CrashThenDelete | Self::Outage => "the host crashes",
            Self::CrashBefore => "the host crashes before it is sent",
        }
    }
}

/// One fault at one call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Injection {
    pub(super) stage: Stage,
    pub(super) site: Site,
    pub(super) fault: Fault,
}

impl fmt::Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.stage, self.site, self.fault.name())
    }
}
