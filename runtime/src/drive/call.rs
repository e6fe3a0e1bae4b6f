//! One call to a handler of an object whose ID is known.

use super::Job;
use crate::{
    Cx, Error, Handler, Op, Operation, OperationStatus, Record, Resource, Status, Updated,
};

pub(super) enum Reply<State> {
    Accepted(Option<Operation>),
    Updated {
        state: State,
        settled: bool,
    },
    Operation(OperationStatus),
    Read {
        status: Status<State>,
        settled: bool,
    },
    Finished(State),
}

/// `settled` is asked here too, so that its panics are caught like a handler's.
#[expect(
    clippy::manual_async_fn,
    reason = "an `async fn` would hold each argument twice"
)]
#[inline]
pub(super) fn call<'a, R: Resource>(
    resource: &'a R,
    handler: Handler,
    job: &'a Job<'_, R::Spec>,
    record: &'a Record<R::Id, R::State>,
    cx: &'a Cx<R::State>,
) -> impl Future<Output = Result<Reply<R::State>, Error>> + Send + 'a {
    async move {
        Ok(
            match (handler, &record.id, job.spec, &record.progress.running) {
                (Handler::Read, Some(id), ..) => {
                    let status = resource.read(id, cx).await?;
                    let settled = match (&status, job.spec) {
                        (Status::Ready(state), Some(spec)) if job.op == Op::Update => {
                            resource.settled(spec, state)
                        }
                        _ => true,
                    };
                    Reply::Read { status, settled }
                }
                (Handler::Update, Some(id), Some(spec), _) => {
                    match resource.update(id, spec, cx).await? {
                        Updated::Accepted(operation) => Reply::Accepted(operation),
                        Updated::Done(state) => Reply::Updated {
                            settled: resource.settled(spec, &state),
                            state,
                        },
                    }
                }
                (Handler::Delete, Some(id), ..) => Reply::Accepted(resource.delete(id, cx).await?),
                (Handler::Operation, .., Some(running)) => {
                    Reply::Operation(resource.operation(&running.handle, cx).await?)
                }
                (Handler::Finish, Some(id), ..) => {
                    let state = cx.last_state().ok_or_else(|| impossible(handler))?;
                    Reply::Finished(resource.finish(id, state, cx).await?)
                }
                _ => return Err(impossible(handler)),
            },
        )
    }
}

/// An error, where a panic would lose the record.
#[cold]
fn impossible(handler: Handler) -> Error {
    Error::fatal(format!(
        "bug in crudline: the record lacks what `{handler}` needs"
    ))
}
