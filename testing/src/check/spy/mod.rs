//! Stands between the runner and the resource. It traces each call, injects the case's fault, keeps
//! the ledger, and lets no write through to an object that the caller didn't make.

mod bookkeeping;
mod context;
mod handlers;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use crudline::{Error, Handler, Resource};
use tokio::time::{Instant, sleep};

use self::context::Fork;
use super::fault::{Fault, STEPPING, Site, Stage};
use super::hook::caught;
use super::ledger::Role;
use super::problem;
use super::session::SharedLog;
use super::trace::{Call, Reply};

pub(super) struct Spy<'s, R: Resource> {
    pub(super) resource: Arc<R>,
    pub(super) log: &'s SharedLog<R>,
    pub(super) role: Role,
    pub(super) spec: usize,
    pub(super) spec_name: String,
    pub(super) wanted: &'s R::Spec,
    /// The specs that one object is taken through.
    pub(super) spec_sequence: Vec<&'s R::Spec>,
    /// The check itself is calling, so no fault strikes.
    pub(super) is_probe: bool,
    pub(super) is_keyless: bool,
    /// How long a hung call takes to break, if that is not left to the runner's limits.
    pub(super) hang: Option<Duration>,
    pub(super) max_objects: usize,
    pub(super) max_at_once: usize,
}

impl<R: Resource> Spy<'_, R> {
    /// Whether a host would end its wait on this state. With a schema, that takes arguments that
    /// agree, and the author's `settled` need not know how the API spells them.
    pub(super) fn is_settled(&self, spec: &R::Spec, seen: &R::State) -> bool {
        let settled = |spec: &R::Spec| self.resource.settled(spec, seen);
        self.resource.differences(spec, seen).is_empty()
            && match R::schemas() {
                Some(schemas) => {
                    (schemas.settled_as_shown)(spec, &self.spec_sequence, seen, &settled)
                }
                None => settled(spec),
            }
    }

    async fn relay<T: Send>(
        &self,
        handler: Handler,
        arguments: String,
        fork: Option<&Fork<'_, R::State>>,
        send: impl Future<Output = Result<(T, Reply), Error>> + Send,
    ) -> Result<T, Error> {
        if self.log.lock().halt.is_cancelled() {
            return pending().await;
        }
        let site = (!self.is_probe).then(|| self.count_call(handler));
        let fault = site.and_then(|site| self.fault_at(site));
        let is_sent = fault.is_none_or(Fault::delivers);
        let line = self.log.lock().trace.call(Call {
            handler,
            arguments,
            reply: if is_sent { Reply::None } else { Reply::NotSent },
            fault,
            lookup: None,
        });
        if let Some(fault) = fault.filter(|_| !is_sent) {
            return Err(self.suffer(fault).await);
        }
        let began = Instant::now();
        let ending = tokio::select! {
            biased;
            ending = caught(send) => ending,
            never = self.serve_lookups(fork, site, line) => match never {},
        };
        let (outcome, reply) = match ending {
            Ok(Ok((value, reply))) => (Some(Ok(value)), reply),
            Ok(Err(error)) => {
                let reply = Reply::error(&error);
                (Some(Err(error)), reply)
            }
            Err(message) => {
                self.log.lock().stop(problem::panicked(handler, &message));
                (None, Reply::Panic)
            }
        };
        let error = outcome.as_ref().and_then(|outcome| outcome.as_ref().err());
        self.judge_lookup(handler, line, &reply, error);
        if reply.is_success() {
            self.note_success(handler, began.elapsed());
        }
        self.log.lock().trace.answer(line, reply);
        let Some(outcome) = outcome else {
            return pending().await;
        };
        match fault {
            None => {}
            Some(Fault::Cancel) => {
                self.log.lock().cancel.cancel();
                // The reply is still on its way when the runner notices.
                sleep(Duration::from_millis(1)).await;
            }
            Some(fault) => {
                if let Some(fork) = fork {
                    fork.lose_reply();
                    if (fault, self.hang) == (Fault::HangAfter, None) {
                        self.follow_operation(fork.original).await;
                    }
                }
                return Err(self.suffer(fault).await);
            }
        }
        if let Some(fork) = fork {
            fork.deliver();
        }
        outcome
    }

    fn count_call(&self, handler: Handler) -> Site {
        let current = &mut self.log.lock().stage;
        if let Some(site) = current.open_site.filter(|site| site.handler == handler) {
            return site;
        }
        let is_earlier = |site: &&Site| site.handler == handler && site.lookup.is_none();
        let site = Site {
            handler,
            visit: current.sites.iter().filter(is_earlier).count() + 1,
            lookup: None,
        };
        current.sites.push(site);
        *current.open_site.insert(site)
    }

    fn note_success(&self, handler: Handler, took: Duration) {
        let log = &mut *self.log.lock();
        match handler {
            Handler::Create => log.slowest_create = log.slowest_create.max(took),
            Handler::Read => log.slowest_read = log.slowest_read.max(took),
            // Its next call is another step, also with no read between them.
            _ if STEPPING.contains(&handler) => log.stage.open_site = None,
            _ => {}
        }
    }

    fn fault_at(&self, site: Site) -> Option<Fault> {
        let log = &mut *self.log.lock();
        let (armed, current) = (log.fire_at(site), &mut log.stage);
        match (armed, current.stage, site.handler, current.fired) {
            (Some(fault), ..) => Some(fault),
            (_, Stage::Recover, Handler::Create, None) => {
                Some(*current.fired.insert(Fault::CrashAfter))
            }
            _ => std::mem::take(&mut current.pretends_expiry).then_some(Fault::Unauthenticated),
        }
    }

    /// What the runner gets in place of the reply, if it gets anything.
    async fn suffer(&self, fault: Fault) -> Error {
        match (fault, self.hang) {
            (Fault::RequestLost | Fault::ReplyLost, _) => Error::ambiguous("connection reset"),
            (Fault::Throttle, _) => Error::throttled("too many requests"),
            (Fault::NotFound, _) => Error::not_found("not found"),
            (Fault::Unauthenticated, _) => Error::unauthenticated("the credentials have expired"),
            (Fault::HangBefore | Fault::HangAfter, None) => pending().await,
            (Fault::HangBefore | Fault::HangAfter, Some(hang)) => {
                sleep(hang).await;
                Error::ambiguous("connection timed out")
            }
            _ => {
                self.log.lock().halt.cancel();
                pending().await
            }
        }
    }
}
