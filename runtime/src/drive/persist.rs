//! Bounded writes to the host's store.

use std::fmt::Display;
use std::future::poll_fn;
use std::pin::pin;

use super::held::shown_id;
use super::run::{Run, Stored};
use crate::decide::Fault;
use crate::{Error, EventKind, Record, Store};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Write {
    /// The ID, or that nothing was made. Only this may overrun a create's deadline.
    Identity,
    Progress,
    /// Remove the record although its object exists.
    Forget,
}

pub(super) async fn persist<Id: Display, State>(
    store: &impl Store<Id, State>,
    record: &Record<Id, State>,
    write: Write,
    run: &mut Run<'_, '_>,
) -> Result<(), Error> {
    let began = run.now;
    let mut writing = pin!(async {
        if write == Write::Forget || record.is_gone() {
            store.remove(record).await
        } else {
            store.save(record).await
        }
        .map_err(Error::unclassified)
    });
    let error = loop {
        let until = run.budget.store_limit(began, write == Write::Identity);
        let outcome = poll_fn(|task| run.poll_call(task, writing.as_mut(), until)).await;
        run.tick();
        match outcome {
            Ok(()) => {
                run.stored = Stored::Current;
                return Ok(());
            }
            // A cancel does not abandon a write.
            Err(Fault::Interrupted) if run.now < until => {}
            Err(Fault::Interrupted) => break Error::ambiguous("the store did not answer in time"),
            Err(Fault::Error(error) | Fault::Panic(error)) => break error,
        }
    };
    run.stored = Stored::Behind;
    run.emit(shown_id(record), EventKind::StoreFailed(&error));
    Err(error)
}
