//! Bounded writes to the host's store.

use std::fmt::Display;
use std::pin::pin;

use super::driver::Outcome;
use super::run::{Run, Stored};
use crate::decide::Fault;
use crate::failure::Cause;
use crate::{Error, EventKind, Record, Store};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Write {
    /// Save the record, or remove it if its object is gone.
    Record,
    /// Remove the record, whether or not its object exists.
    Forget,
}

pub(super) async fn persist<Id: Display, State>(
    store: &Option<impl Store<Id, State>>,
    record: &Record<Id, State>,
    write: Write,
    run: &mut Run<'_, '_>,
) -> Outcome {
    let Some(store) = store else { return Ok(()) };
    let writing = pin!(Some(async move {
        match write == Write::Forget || record.is_gone() {
            true => store.remove(record).await,
            false => store.save(record).await,
        }
        .map_err(Error::unclassified)
    }));
    let began = run.now;
    let error = match run
        .see_through(writing, move |budget, _| budget.store_limit(began))
        .await
    {
        Ok(()) => {
            run.stored = Stored::Current;
            return Ok(());
        }
        Err(Fault::Interrupted) => Error::ambiguous("the store did not answer in time"),
        Err(Fault::Error(error) | Fault::Panic(error)) => error,
    };
    run.stored = Stored::Behind;
    run.emit(record, || EventKind::StoreFailed(&error));
    Err(Cause::Store(error).into())
}
