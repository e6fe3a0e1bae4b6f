//! One type for each handler that the life cycle calls: what it is given, and what it replies.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};

use super::Purpose;
use crate::calls::{Fault, ask};
use crate::life_cycle::{Goal, Job, RecordOf, Start};
use crate::resource::is_settled;
use crate::{
    Accepted, Class, Cx, Deleted, Error, Handler, Operation, OperationStatus, Resource, Status,
    Updated,
};

/// A call of one handler. It is a trait because a closure's future could not be shown to be `Send`.
pub trait Call<R: Resource>: Copy + Send {
    const HANDLER: Handler;
    type Reply: Send;

    fn make(self, args: Args<'_, R>) -> impl Future<Output = Result<Self::Reply, Fault>> + Send;

    /// The reply that an error of this class stands for, if any.
    fn reply_in(_: Class) -> Option<Self::Reply> {
        None
    }

    /// Whether a reply shows that the errors before it are over.
    fn ends_back_off(self) -> bool {
        true
    }
}

/// What a call takes its handler's arguments from.
pub struct Args<'a, R: Resource> {
    pub job: &'a Job<'a, R>,
    pub record: &'a RecordOf<R>,
    pub cx: &'a Cx<R::State>,
}

/// A state, with what the resource's plain functions say of it.
pub struct Seen<State> {
    pub state: State,
    pub uid: Option<String>,
    /// True also if `settled` was not asked.
    pub settled: bool,
    /// Whether it equals the record's state, if states can be compared.
    pub unchanged: Option<bool>,
}

/// The reply of a write that the API has accepted.
pub struct Receipt<Id, State> {
    pub id: Option<Id>,
    pub operation: Option<Operation>,
    pub seen: Option<Seen<State>>,
    pub is_done: bool,
}

impl<R: Resource> Job<'_, R> {
    pub async fn create(&self, cx: &Cx<R::State>) -> Result<Receipt<R::Id, R::State>, Fault> {
        Ok(self.receipt(self.resource.create(given(self.spec)?, cx).await?))
    }

    /// Whether this job can succeed although no read shows the object's state. A delete or a plain
    /// refresh can. So can the refresh before an edit, which may fix what breaks the read.
    pub fn can_do_without_state(&self, record: &RecordOf<R>) -> bool {
        match (self.goal, self.start) {
            (Goal::Delete, _) | (Goal::Refresh, Start::Anew) => true,
            (Goal::Refresh, Start::Converge { revision }) => {
                R::CAPABILITIES.has_update() && record.progress.revision() != revision
            }
            _ => false,
        }
    }

    /// A job that can do without a state retries a failing lookup only briefly, and not for its
    /// whole timeout.
    fn limit_retries_of_lookup(&self, error: Error, record: &RecordOf<R>) -> Error {
        let is_endless = error.class().is_retried() && error.retry_window().is_none();
        match error.is_lookup()
            && is_endless
            && !error.is_throttled()
            && self.can_do_without_state(record)
        {
            true => error.retry_for(self.options.settings.time_to_land()),
            false => error,
        }
    }

    fn receipt(&self, accepted: Accepted<R::Id, R::State>) -> Receipt<R::Id, R::State> {
        let seen = accepted.state.map(|state| Seen {
            // A panic here must not cost the ID. The next read meets it again, and reports it.
            uid: ask(Handler::Uid, || self.resource.uid(&state)).unwrap_or_default(),
            state,
            settled: true,
            unchanged: Some(false),
        });
        Receipt {
            id: accepted.id.filter(is_usable),
            operation: pollable::<R>(accepted.operation),
            seen,
            is_done: accepted.is_done,
        }
    }

    /// With `compare`, `settled` is asked about a ready state.
    pub(super) fn see_status(
        &self,
        status: Status<R::State>,
        compare: bool,
        record: &RecordOf<R>,
    ) -> Result<Status<Seen<R::State>>, Fault> {
        Ok(match status {
            Status::Ready(state) => Status::Ready(self.see(state, compare, record)?),
            Status::Pending(state) => Status::Pending(self.see(state, false, record)?),
            Status::Failed(state, why) => Status::Failed(self.see(state, false, record)?, why),
            Status::Gone => Status::Gone,
        })
    }

    fn see(
        &self,
        state: R::State,
        compare: bool,
        record: &RecordOf<R>,
    ) -> Result<Seen<R::State>, Fault> {
        let spec = self.spec.filter(|_| compare);
        let settled = || spec.is_none_or(|spec| is_settled(self.resource, spec, &state));
        Ok(Seen {
            uid: ask(Handler::Uid, || self.resource.uid(&state)).map_err(Fault::Panic)?,
            settled: ask(Handler::Settled, settled).map_err(Fault::Panic)?,
            unchanged: (record.state()).map_or(Some(false), |last| R::states_equal(last, &state)),
            state,
        })
    }
}

/// Which ID to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Which {
    Own,
    /// The one that a create or rename in doubt may have given the object.
    Tentative,
    /// The one that the spec chooses.
    Chosen,
}

impl Which {
    /// In the order in which they are tried.
    pub const ALL: [Self; 3] = [Self::Own, Self::Tentative, Self::Chosen];

    pub(super) fn of<'r, R: Resource>(
        self,
        job: &Job<'_, R>,
        record: &'r RecordOf<R>,
    ) -> Option<Cow<'r, R::Id>> {
        match self {
            Self::Own => record.id().map(Cow::Borrowed),
            Self::Tentative => record.tentative_id().map(Cow::Borrowed),
            Self::Chosen => job.resource.id(job.spec?).map(Cow::Owned),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Read {
    pub which: Which,
    pub purpose: Purpose,
    /// Whether to ask `settled` about a ready state.
    pub compare: bool,
}

impl<R: Resource> Call<R> for Read {
    const HANDLER: Handler = Handler::Read;
    type Reply = Status<Seen<R::State>>;

    async fn make(self, args: Args<'_, R>) -> Result<Self::Reply, Fault> {
        let Args { job, record, cx } = args;
        let id = given(self.which.of(job, record))?;
        let status = job.resource.read(&id, cx).await;
        let mut status = status.map_err(|error| job.limit_retries_of_lookup(error, record))?;
        if record.id.is_none() {
            status = job.unless_redirected(&id, status);
        }
        job.see_status(status, self.compare, record)
    }

    fn reply_in(class: Class) -> Option<Self::Reply> {
        (class == Class::NotFound).then_some(Status::Gone)
    }

    /// A read between two sends that fail must not reset their back-off.
    fn ends_back_off(self) -> bool {
        self.purpose != Purpose::BeforeWrite
    }
}

/// A read of the ID that the spec chooses.
#[derive(Clone, Copy)]
pub struct ReadName {
    pub follows_send: bool,
}

impl<R: Resource> Call<R> for ReadName {
    const HANDLER: Handler = Handler::Read;
    /// The object that has the name.
    type Reply = Option<Seen<R::State>>;

    async fn make(self, args: Args<'_, R>) -> Result<Self::Reply, Fault> {
        let Args { job, record, cx } = args;
        let name = given(Which::Chosen.of(job, record))?;
        let status = job.unless_redirected(&name, job.resource.read(&name, cx).await?);
        let status = job.see_status(status, false, record)?;
        Ok(status.split().map(|(_, seen)| seen))
    }

    fn reply_in(class: Class) -> Option<Self::Reply> {
        (class == Class::NotFound).then_some(None)
    }

    fn ends_back_off(self) -> bool {
        !self.follows_send
    }
}

#[derive(Clone, Copy)]
pub struct Update;

pub enum UpdateReply<Id, State> {
    Accepted(Receipt<Id, State>),
    Done(Seen<State>),
}

impl<R: Resource> Call<R> for Update {
    const HANDLER: Handler = Handler::Update;
    type Reply = UpdateReply<R::Id, R::State>;

    async fn make(self, args: Args<'_, R>) -> Result<Self::Reply, Fault> {
        let Args { job, record, cx } = args;
        let (id, spec) = (given(record.id())?, given(job.spec)?);
        Ok(match job.resource.update(id, spec, cx).await? {
            Updated::Accepted(operation) => UpdateReply::Accepted(Receipt {
                id: None,
                operation: pollable::<R>(operation),
                seen: None,
                is_done: false,
            }),
            Updated::Renamed(accepted) => UpdateReply::Accepted(job.receipt(accepted)),
            Updated::Done(state) => UpdateReply::Done(job.see(state, true, record)?),
        })
    }
}

#[derive(Clone, Copy)]
pub struct Delete;

impl<R: Resource> Call<R> for Delete {
    const HANDLER: Handler = Handler::Delete;
    type Reply = Deleted;

    async fn make(self, args: Args<'_, R>) -> Result<Deleted, Fault> {
        let Args { job, record, cx } = args;
        Ok(
            match job
                .resource
                .delete(given(record.id())?, job.spec, cx)
                .await?
            {
                Deleted::Accepted(operation) => Deleted::Accepted(pollable::<R>(operation)),
                Deleted::Done => Deleted::Done,
            },
        )
    }
}

#[derive(Clone, Copy)]
pub struct PollOperation;

pub enum OperationReply<Id> {
    Known(OperationStatus, Option<Id>),
    /// The API does not know the operation. Unless that is `proven`, a gateway may have said so.
    Unknown {
        proven: bool,
    },
}

impl<R: Resource> Call<R> for PollOperation {
    const HANDLER: Handler = Handler::Operation;
    type Reply = OperationReply<R::Id>;

    async fn make(self, args: Args<'_, R>) -> Result<Self::Reply, Fault> {
        let Args { job, record, cx } = args;
        let (status, id) = job
            .resource
            .operation(given(record.operation())?, cx)
            .await?;
        Ok(OperationReply::Known(status, id.filter(is_usable)))
    }

    fn reply_in(class: Class) -> Option<Self::Reply> {
        let proven = class == Class::NotFound;
        class
            .is_not_found()
            .then_some(OperationReply::Unknown { proven })
    }
}

#[derive(Clone, Copy)]
pub struct Find;

impl<R: Resource> Call<R> for Find {
    const HANDLER: Handler = Handler::Find;
    type Reply = Vec<R::Id>;

    async fn make(self, args: Args<'_, R>) -> Result<Self::Reply, Fault> {
        let Args { job, record, cx } = args;
        let ids = job.resource.find(&record.key(), job.spec, cx).await?;
        Ok(ids.into_iter().map(usable).collect::<Result<_, _>>()?)
    }
}

#[derive(Clone, Copy)]
pub struct Import;

impl<R: Resource> Call<R> for Import {
    const HANDLER: Handler = Handler::Import;
    type Reply = R::Id;

    async fn make(self, args: Args<'_, R>) -> Result<R::Id, Fault> {
        let Args { job, cx, .. } = args;
        Ok(usable(job.resource.import(given(job.import)?, cx).await?)?)
    }
}

#[derive(Clone, Copy)]
pub struct Configure;

impl<R: Resource> Call<R> for Configure {
    const HANDLER: Handler = Handler::Configure;
    type Reply = Option<Operation>;

    async fn make(self, args: Args<'_, R>) -> Result<Self::Reply, Fault> {
        let Args { job, record, cx } = args;
        let (id, spec, state) = (
            given(record.id())?,
            given(job.spec)?,
            given(cx.last_state())?,
        );
        Ok(pollable::<R>(
            job.resource.configure(id, spec, state, cx).await?,
        ))
    }
}

#[derive(Clone, Copy)]
pub struct Finish;

impl<R: Resource> Call<R> for Finish {
    const HANDLER: Handler = Handler::Finish;
    type Reply = Seen<R::State>;

    async fn make(self, args: Args<'_, R>) -> Result<Self::Reply, Fault> {
        let Args { job, record, cx } = args;
        let (id, state) = (given(record.id())?, given(cx.last_state())?);
        job.see(job.resource.finish(id, state, cx).await?, false, record)
    }
}

/// Without an `operation` handler, a handle is ignored and the object is polled.
fn pollable<R: Resource>(operation: Option<Operation>) -> Option<Operation> {
    operation.filter(|_| R::CAPABILITIES.has_operation())
}

/// An empty ID would be stored, and then address a whole collection.
pub fn is_usable(id: &impl Display) -> bool {
    /// Stops at the first text that isn't blank.
    struct OnlyBlanks;

    impl Write for OnlyBlanks {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            if text.trim().is_empty() {
                Ok(())
            } else {
                Err(fmt::Error)
            }
        }
    }

    write!(OnlyBlanks, "{id}").is_err()
}

pub fn usable<Id: Display>(id: Id) -> Result<Id, Error> {
    match is_usable(&id) {
        true => Ok(id),
        false => Err(Error::ambiguous("the reply has an empty ID").maybe_misconfigured()),
    }
}

/// A missing argument is a bug in crudline. It is an error, since a panic would lose the record.
pub fn given<T>(argument: Option<T>) -> Result<T, Error> {
    argument.ok_or_else(|| Error::fatal("bug in crudline: this call lacks an argument"))
}
