//! Which writes may go through, and what their replies add to the ledger.

use crudline::{Class, Cx, Error, Handler, Op, Operation, OperationStatus, RequestKey, Resource};
use tokio::time::{Instant, sleep};

use super::Spy;
use crate::check::hook::{catch, caught};
use crate::check::ledger::{Claim, Fate, Maker, UnansweredWrite};
use crate::check::problem;
use crate::check::session::{Log, Stop, pause_after};
use crate::check::trace::HeldBack;

impl<R: Resource> Spy<'_, R> {
    /// Learns the ID from the operation in a reply that the runner will never get. By the end of a
    /// hang, the API may have forgotten that operation.
    pub(super) async fn follow_operation(&self, cx: &Cx<R::State>) {
        let is_own = |write: &UnansweredWrite<R::Id>| {
            write.maker.key == cx.request_key() && !write.is_rename
        };
        let write = self.log.lock().ledger.find_unanswered(is_own);
        let Some((write, operation)) = write
            .as_ref()
            .and_then(|it| Some((it, it.operation.as_ref()?)))
        else {
            return;
        };
        let began = Instant::now();
        loop {
            match caught(async { Box::pin(self.resource.operation(operation, cx)).await }).await {
                Ok(Ok((_, Some(id)))) => {
                    return self.claim(&mut self.log.lock(), Handler::Create, write, &id);
                }
                Ok(Ok((OperationStatus::Running, None))) => {}
                _ => return,
            }
            sleep(pause_after(began.elapsed())).await;
        }
    }

    /// Ends the case in place of a call.
    fn refuse(&self, log: &mut Log<R>, stop: impl Into<Stop>) -> Error {
        log.stop(stop);
        Error::fatal(HeldBack)
    }

    fn maker(&self, key: RequestKey) -> Maker {
        Maker {
            role: self.role,
            key,
            spec: self.spec,
        }
    }

    pub(super) fn admit_create(&self, key: RequestKey) -> Result<(), Error> {
        let chosen = catch(|| self.resource.id(self.wanted)).unwrap_or_default();
        let log = &mut *self.log.lock();
        if !self.is_probe && log.stage.stage.op() != Op::Create {
            return Err(self.refuse(log, Stop::Recreating));
        }
        let first = log.ledger.made_with(key);
        let is_resend =
            first.is_some() || log.ledger.find_unanswered(|d| d.maker.key == key).is_some();
        if !(is_resend && R::CAPABILITIES.is_create_idempotent()) {
            let at_once = log.ledger.living().count() + log.ledger.unanswered_writes.len();
            if log.ledger.made >= self.max_objects || at_once >= self.max_at_once {
                let stop = first.map_or(Stop::NoRoom, |first| Stop::Resent { key, first });
                return Err(self.refuse(log, stop));
            }
            log.ledger.made += 1;
            if let Some(first) = first {
                // The call goes on, so that the finding can show what it comes to.
                log.stop.get_or_insert(Stop::Resent { key, first });
            }
        }
        log.keys.insert(key);
        log.last_write = Handler::Create;
        log.ledger.unanswered_writes.push(UnansweredWrite {
            maker: self.maker(key),
            is_rename: false,
            chosen,
            operation: None,
        });
        Ok(())
    }

    /// Returns who made the object.
    pub(super) fn admit_write(&self, handler: Handler, id: &R::Id) -> Result<Maker, Error> {
        let (log, name) = (&mut *self.log.lock(), id.to_string());
        match log.ledger.object(&name) {
            Some(object) if object.maker.role == self.role => {
                object.maker.spec = self.spec;
                let maker = object.maker;
                log.last_write = handler;
                Ok(maker)
            }
            _ => Err(self.refuse(log, problem::write_to_stranger(handler, &name))),
        }
    }

    /// Notes that a reply of `handler` has given the ID of a write's object.
    pub(super) fn claim(
        &self,
        log: &mut Log<R>,
        handler: Handler,
        write: &UnansweredWrite<R::Id>,
        id: &R::Id,
    ) {
        let (key, name) = (write.maker.key, id.to_string());
        match log.ledger.claim(write, id) {
            Claim::Granted => {}
            Claim::Duplicate { first } => log.stop(Stop::Resent { key, first }),
            // A create may overwrite, since the runner sees to it that a chosen name is free.
            Claim::Taken if self.is_probe && R::CAPABILITIES.has_id() => {}
            Claim::Taken => log.stop(problem::adopted(handler, &name, R::CAPABILITIES)),
            Claim::Foreign => log.stop(problem::existed_before(handler, &name)),
        }
    }

    /// Notes what came of a create or update: an ID, an operation that may give one, or an error.
    pub(super) fn answered(
        &self,
        handler: Handler,
        key: RequestKey,
        outcome: Result<(Option<&R::Id>, Option<&Operation>), &Error>,
    ) {
        let log = &mut *self.log.lock();
        if log.stop.is_some() {
            log.halt.cancel();
        }
        let may_have_landed = |error: &Error| {
            matches!(error.class(), Class::Ambiguous | Class::Unclassified) && !error.is_lookup()
        };
        if outcome.is_err_and(may_have_landed) {
            return;
        }
        let (Some(mut write), Ok((id, operation))) = (log.ledger.close_latest(key), outcome) else {
            return;
        };
        write.operation = operation
            .filter(|_| R::CAPABILITIES.has_operation())
            .cloned();
        match (id, &write.chosen) {
            (Some(id), _) => self.claim(log, handler, &write, id),
            (None, Some(chosen)) if write.is_rename && write.operation.is_none() => {
                log.ledger.claim(&write, chosen);
            }
            _ if write.is_rename && write.operation.is_none() => {}
            _ => log.ledger.unanswered_writes.push(write),
        }
    }

    /// Notes what a read shows of an object.
    pub(super) fn sighted(&self, id: &R::Id, state: &R::State, key: RequestKey) {
        let uid = catch(|| self.resource.uid(state)).unwrap_or_default();
        let (ledger, name) = (&mut self.log.lock().ledger, id.to_string());
        let chose_it = |write: &UnansweredWrite<R::Id>| {
            write.chosen.as_ref().is_some_and(|c| c.to_string() == name)
        };
        if let Some(mut write) = ledger.find_unanswered(chose_it) {
            write.operation = None;
            ledger.claim(&write, id);
        }
        let Some(object) = ledger.object(&name) else {
            return;
        };
        let known = object.uid.as_ref().or(object.earlier_uid.as_ref());
        object.uid_changed |= known
            .zip(uid.as_ref())
            .is_some_and(|(known, uid)| known != uid);
        // Once it is being deleted, another uid may be a namesake's.
        if object.maker.key == key && object.fate == Fate::Alive {
            (object.state, object.uid) = (Some(state.clone()), uid);
        }
    }
}
