//! From what went wrong to the handler at fault.

use crudline::{Class, Error, Failure, FailureKind, Handler, Op, RequestKey, Resource, Status};

use super::fault::{Fault, STEPPING, Stage, WRITES};
use super::host::Owner;
use super::ledger::{Fate, Object};
use super::note::Note;
use super::problem::{self, Problem};
use super::session::{Session, Stop};
use super::trace::{Call, Reply};

impl<R: Resource> Session<'_, R> {
    /// Explains the failure that has ended a stage. `before` is the state that the stage began with.
    pub(super) async fn diagnose(
        &self,
        failure: &Failure,
        owner: &Owner<R>,
        before: Option<&R::State>,
    ) -> Stop {
        let may_differ = matches!(
            failure.kind(),
            FailureKind::NotApplied | FailureKind::TimedOut
        );
        if let Some(state) = owner
            .state()
            .filter(|_| may_differ && failure.op() != Op::Delete)
        {
            for difference in self.resource().differences(self.spec(owner.spec), state) {
                self.remark(difference);
            }
        }
        match self.find_cause(failure, owner, before).await {
            Ok(problem) => problem.into(),
            Err(stop) => stop,
        }
    }

    async fn find_cause(
        &self,
        failure: &Failure,
        owner: &Owner<R>,
        before: Option<&R::State>,
    ) -> Result<Problem, Stop> {
        let (calls, fired, name) = (self.calls(), self.fired(), owner.name());
        let panic = self.log().panic.take();
        let is_listed = self.census().await?.contains(&name);
        let last_write = calls.iter().rfind(|call| WRITES.contains(&call.handler));
        // After a refused write the runner reads on, which says nothing about the cause.
        let refused_write = last_write.filter(|call| match call.reply {
            Reply::Error(Class::NotFound | Class::UnprovenNotFound, _) => {
                call.handler != Handler::Delete || is_listed
            }
            ref reply => reply.is_error(),
        });
        let refusal = failure.last_error().map(Reply::error);
        let refusal = refusal.filter(|_| failure.kind() == FailureKind::Refused);
        let last_error = (calls
            .iter()
            .rfind(|call| Some(&call.reply) == refusal.as_ref()))
        .or(refused_write)
        .or(calls.last().filter(|call| call.reply.is_error()));

        let is_unproven = failure.op() == Op::Delete
            && R::CAPABILITIES.has_uid()
            && failure.last_error().is_some_and(Error::is_lookup);

        match (failure.kind(), panic, last_error) {
            (FailureKind::Panicked, Some((handler, message)), _) => {
                Ok(problem::panicked(handler, &message))
            }
            _ if failure.op() == Op::Create && self.stage().op() != Op::Create => {
                Err(Stop::Recreating)
            }
            (FailureKind::SecretLost, ..) if fired.is_some() => Err(Stop::Note(Note::LostSecret)),
            (FailureKind::OutcomeUnknown, ..) if fired.is_some() && !self.can_look() => {
                let is_forgotten = |call: &Call| {
                    call.handler == Handler::Operation
                        && matches!(call.reply, Reply::Error(Class::NotFound, _))
                };
                match (self.can_resend(), last_error) {
                    _ if calls.iter().any(is_forgotten) => Err(Stop::Note(Note::LongOutage)),
                    (true, Some(call)) => Ok(self.explain_error(call, &calls, is_listed)),
                    (true, None) => Err(Stop::Note(Note::LongOutage)),
                    (false, _) => Err(Stop::Note(Note::LostCreate)),
                }
            }
            // The record is kept, so nothing has leaked, and the first spec may forbid a delete.
            (_, _, Some(call))
                if fired == Some(Fault::CrashThenDelete) && call.handler == Handler::Delete =>
            {
                Err(Stop::Note(Note::EarlyDeleteRefused))
            }
            (FailureKind::Refused, _, Some(call))
                if call.handler == Handler::Read && is_unproven =>
            {
                Ok(problem::lookup_blocks_delete())
            }
            (FailureKind::Conflict, ..) if !self.is_repeat(Handler::Create, &calls) => {
                Ok(problem::name_taken(&self.spec_name(owner.spec)))
            }
            (FailureKind::Gone, ..) if is_listed => Err(self.explain_absence(&name)),
            (FailureKind::Gone, ..) => Ok(problem::unknown_id(self.source_of_id(), &name)),
            (FailureKind::Immutable, ..) => Ok(problem::spec_not_applied(Handler::Create)),
            (_, _, Some(call)) => Ok(self.explain_error(call, &calls, is_listed)),
            (FailureKind::ObjectFailed | FailureKind::OperationFailed, ..) => {
                let handler = last_write.map_or(self.stage().handler(), |call| call.handler);
                Ok(match self.is_repeat(handler, &calls) {
                    true => problem::not_repeatable(handler),
                    false => problem::breaks_object(handler),
                })
            }
            _ => {
                let changed = before.zip(owner.state());
                let changed = changed.and_then(|(before, now)| R::states_equal(before, now));
                Ok(self.explain_wait(failure.op(), &calls, is_listed, changed.map(|same| !same)))
            }
        }
    }

    fn explain_error(&self, call: &Call, calls: &[Call], is_listed: bool) -> Problem {
        let has_renewed = (calls.iter()).any(|call| call.handler == Handler::Reauthenticate);
        let is_unauthenticated = matches!(call.reply, Reply::Error(Class::Unauthenticated, _));
        // With `id`, a create begins by reading a name that is free.
        let has_created = (calls.iter()).any(|call| call.handler == Handler::Create);
        let reads_nothing = match self.stage().op() {
            Op::Create => R::CAPABILITIES.has_id() && !has_created,
            op => op == Op::Delete && !is_listed,
        };
        let is_retried = matches!(call.reply, Reply::Error(Class::Transient, _));
        match call.handler {
            Handler::Reauthenticate => problem::fails(call.handler),
            _ if is_unauthenticated && has_renewed => problem::renews_nothing(),
            handler if self.stage() == Stage::Renew => problem::expiry_misread(handler),
            Handler::Read if reads_nothing && !is_unauthenticated => problem::absence_misread(),
            Handler::Operation if self.fired() == Some(Fault::Outage) => {
                problem::old_operation_misread()
            }
            handler if is_retried && !self.is_repeat(handler, calls) => {
                problem::keeps_failing(handler)
            }
            handler @ (Handler::Read | Handler::Operation | Handler::Find) => {
                problem::fails(handler)
            }
            // An import is the second time that `finish` runs for the object.
            Handler::Finish if self.stage() == Stage::Import => {
                problem::not_repeatable(call.handler)
            }
            handler if self.is_repeat(handler, calls) => problem::not_repeatable(handler),
            handler => problem::fails(handler),
        }
    }

    /// Explains a wait that never ends. `changed` says whether the state has, if that can be told.
    fn explain_wait(
        &self,
        op: Op,
        calls: &[Call],
        is_listed: bool,
        changed: Option<bool>,
    ) -> Problem {
        let Some(last) = calls.iter().rfind(|call| call.reply != Reply::None) else {
            return problem::hangs(calls.last().map_or(Handler::Create, |call| call.handler));
        };
        let last_poll = (calls.iter())
            .rfind(|call| call.handler == Handler::Operation && call.reply != Reply::None);
        let unanswered = calls.iter().rev().take_while(|it| it.reply == Reply::None);
        let repeated = STEPPING.into_iter().find(|it| self.is_repeat(*it, calls));
        let has_configure = R::CAPABILITIES.has_configure();
        match (op, &last.reply, unanswered.last()) {
            // The deadline may just have cut off a poll like all the others.
            (_, _, Some(hung)) if hung.handler != last.handler => problem::hangs(hung.handler),
            _ if last_poll.is_some_and(|poll| poll.reply == Reply::Running) => {
                problem::operation_never_ends()
            }
            (Op::Delete, ..) if is_listed => problem::delete_has_no_effect(),
            (Op::Delete, ..) => problem::absence_misread(),
            (_, Reply::Pending, _) => problem::never_ready(op == Op::Create && has_configure),
            (Op::Update, ..) | (_, Reply::Unsettled, _) => match repeated {
                Some(handler) => problem::not_repeatable(handler),
                None if op == Op::Update => problem::never_settles(changed),
                None if has_configure => problem::spec_not_applied(Handler::Configure),
                None => problem::spec_not_applied(Handler::Create),
            },
            _ => problem::unknown_id(self.source_of_id(), ""),
        }
    }

    /// The handler that has last given an ID in this stage.
    pub(super) fn source_of_id(&self) -> Handler {
        let gave_id = |call: &&Call| match call.handler {
            Handler::Create | Handler::Update | Handler::Operation => {
                matches!(call.reply, Reply::Other(_))
            }
            _ => false,
        };
        let calls = self.calls();
        let last = calls.iter().rfind(gave_id);
        last.map_or(self.stage().handler(), |call| call.handler)
    }

    /// Explains why the runner takes an object that exists for gone.
    pub(super) fn explain_absence(&self, name: &str) -> Stop {
        let object = self.log().ledger.object(name).cloned();
        Stop::from(match object {
            Some(object) if object.uid_changed => problem::uid_changes(name),
            Some(Object {
                alias: Some(chosen),
                ..
            }) if self.fired().is_some() => problem::wrong_chosen_id(&chosen, name),
            Some(object) if object.fate == Fate::DeleteAccepted => problem::gone_too_soon(name),
            _ => problem::misses_object(name),
        })
    }

    /// Explains an object of the host's that no record has.
    pub(super) async fn explain_leak(&self, object: &Object<R::Id, R::State>) -> Stop {
        match object.fate {
            Fate::Renamed => problem::old_id_remains(&object.name).into(),
            _ if self.stage().op() == Op::Create && self.can_look() => {
                match self.explain_miss(object).await {
                    Ok(problem) => problem.into(),
                    Err(stop) => stop,
                }
            }
            _ => self.explain_absence(&object.name),
        }
    }

    /// Explains why the runner wants a second object for a record that has one.
    pub(super) async fn explain_recreating(&self) -> Result<Problem, Stop> {
        let object = self.log().ledger.living().last().cloned();
        let name = object.map(|object| object.name).unwrap_or_default();
        match self.census().await?.contains(&name) {
            true => Err(self.explain_absence(&name)),
            false => Ok(problem::unknown_id(self.source_of_id(), &name)),
        }
    }

    /// Explains a create that was sent again, and didn't come to its first object.
    pub(super) async fn explain_resend(
        &self,
        key: RequestKey,
        first: &str,
    ) -> Result<Problem, Stop> {
        let object = self.log().ledger.object(first).cloned();
        match object.filter(|object| object.maker.key == key && !self.can_resend()) {
            Some(object) => self.explain_miss(&object).await,
            None if self.fired() == Some(Fault::Outage) => Ok(problem::key_expires()),
            None => Ok(problem::not_idempotent()),
        }
    }

    /// Explains why `find`, or a read of the chosen ID, did not show a create's object in time.
    pub(super) async fn explain_miss(
        &self,
        object: &Object<R::Id, R::State>,
    ) -> Result<Problem, Stop> {
        if R::CAPABILITIES.has_unique_name() && !R::CAPABILITIES.has_find() {
            return Ok(problem::name_leads_elsewhere(&object.name));
        }
        let (mark, maker) = (self.mark(), object.maker);
        let chosen = self.chosen_id(maker.spec)?;
        let shows = async || match chosen.clone().filter(|_| !R::CAPABILITIES.has_find()) {
            Some(id) => {
                let by_name = Object {
                    id,
                    ..object.clone()
                };
                Ok(!matches!(self.look_at(&by_name).await?, Status::Gone))
            }
            None => Ok((self.search(maker.key, maker.spec).await?).contains(&object.name)),
        };
        let is_late = self.eventually(self.patience(Op::Create), shows).await;
        self.rewind(mark);
        let name = &object.name;
        Ok(
            match (R::CAPABILITIES.has_find(), is_late?, &object.alias) {
                (true, true, _) => problem::find_lags(name, self.consistency()),
                (true, false, _) => problem::find_misses(name),
                (false, false, Some(chosen)) => problem::wrong_chosen_id(chosen, name),
                (false, ..) => problem::misses_object(name),
            },
        )
    }

    /// Whether a call of this handler came after one that had taken effect. With no fault, a second
    /// `update` or `configure` is only the next step.
    pub(super) fn is_repeat(&self, handler: Handler, calls: &[Call]) -> bool {
        let mut own = calls.iter().filter(|call| call.handler == handler);
        let is_next_step = STEPPING.contains(&handler) && self.fired().is_none();
        !is_next_step && own.any(|call| call.reply.is_success()) && own.next().is_some()
    }
}
