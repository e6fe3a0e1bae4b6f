//! Records in a form that is the same for every resource.

use std::convert::Infallible;
use std::fmt::Display;
use std::str::FromStr;

use super::RecordExt;
use crate::Record;

/// The same record with its IDs as text, and its state in the host's own form. If `state` gives
/// none, the next read supplies one.
///
/// ```
/// use crudline::{Record, host};
///
/// let record = Record::new(7).with_state(50_u32);
/// let erased = host::erase(&record, |size| Some(size.to_string()));
/// assert_eq!(erased.id().unwrap(), "7");
/// assert_eq!(host::restore(&erased, |size| size.parse().ok()), Ok(record));
/// ```
pub fn erase<Id: Display, State, Erased>(
    record: &Record<Id, State>,
    mut state: impl FnMut(&State) -> Option<Erased>,
) -> Record<String, Erased> {
    let Ok(erased) = record.try_map(
        |id| Ok::<_, Infallible>(id.to_string()),
        |typed| Ok(state(typed)),
    );
    erased
}

/// The reverse of [`erase`].
///
/// # Errors
///
/// If an ID doesn't parse.
pub fn restore<Id: FromStr, State, Erased>(
    record: &Record<String, Erased>,
    mut state: impl FnMut(&Erased) -> Option<State>,
) -> Result<Record<Id, State>, Id::Err> {
    record.try_map(|id| id.parse(), |erased| Ok(state(erased)))
}
