//! Bounded writes to the host's store.

use std::pin::pin;

use super::driver::{Driver, Outcome};
use super::polling::poll_fn;
use super::run::Stored;
use crate::decide::Fault;
use crate::failure::Cause;
use crate::{Error, EventKind, Resource, Store};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Write {
    /// The ID, or that nothing was made. Only this may overrun a create's deadline.
    Identity,
    Progress,
    /// Remove the record, whether or not its object exists.
    Forget,
}

impl<R: Resource, S: Store<R::Id, R::State>> Driver<'_, '_, R, S> {
    pub(super) async fn persist(&mut self, write: Write) -> Outcome {
        let Some(store) = &self.runner.store else {
            return Ok(());
        };
        let (record, run) = (&*self.record, &mut self.run);
        let began = run.now;
        let mut writing = pin!(async move {
            match write == Write::Forget || record.is_gone() {
                true => store.remove(record).await,
                false => store.save(record).await,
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
                Err(Fault::Interrupted) => {
                    break Error::ambiguous("the store did not answer in time");
                }
                Err(Fault::Error(error) | Fault::Panic(error)) => break error,
            }
        };
        run.stored = Stored::Behind;
        run.emit(record, || EventKind::StoreFailed(&error));
        Err(Cause::Store(error).into())
    }
}
