//! The five things that the life cycle is made of.
//!
//! | Primitive | Does |
//! | --- | --- |
//! | [`attempt`](Run::attempt) | one call of a handler: its turn, credentials, cut-off, panic and events |
//! | [`retry`](Run::retry) | repeats an attempt as its error's class allows |
//! | [`pause`](Run::pause) | waits for the next poll |
//! | [`look`](Run::look) | one judgement by reading: present, absent, or too early to say |
//! | [`save`](Run::save) | a write to the store that must land |
//!
//! An attempt or a pause first gives the store whatever has changed in the record.
//!
//! [`Run`]: super::Run

mod attempt;
mod batch;
pub(super) mod call;
mod look;
mod pause;
mod save;

pub(super) use self::call::Seen;
pub(super) use self::look::{Look, OperationEnd, Purpose, Reading, Sightings};
pub(crate) use self::save::AnyStore;
pub(super) use self::save::Saving;
#[cfg(doc)]
use super::Run;
