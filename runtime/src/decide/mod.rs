//! What to do next, and how long to wait.
//!
//! Nothing here is async. Times are counted from the start of the operation and come from the
//! caller, so a host could as well take one step and requeue.
//!
//! An operation runs [`Identify`] if its record has no ID, and then [`Converge`]. Both spend one
//! [`Budget`].

mod budget;
pub(crate) mod converge;
pub(crate) mod identify;

pub(crate) use budget::Budget;
pub(crate) use converge::Converge;
pub(crate) use identify::Identify;

use crate::Error;
use crate::duration::Nanos;

/// Why a call gave no reply.
pub(crate) enum Fault {
    Error(Error),
    /// The error holds the panic's message.
    Panic(Error),
    /// The time allowed for it ran out, or the operation was cancelled.
    Interrupted,
}

/// What became of a fault, for the driver to report.
pub(crate) enum Notice {
    /// The budget has the error.
    Retry {
        wait: Nanos,
    },
    CutOff {
        limit: Nanos,
    },
}

/// Where an operation starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    /// The record is new: nothing has been sent for a create, or seen for an adoption.
    New,
    /// Start the operation from its beginning, on a record that exists.
    Again,
    /// Go on from where the record says that the operation stopped.
    Resume,
}
