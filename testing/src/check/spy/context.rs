//! The context that a handler gets from the spy, and the faults at its lookups.

use std::convert::Infallible;
use std::future::pending;
use std::ops::Deref;
use std::sync::Mutex;

use crudline::{Class, Cx, Error, Handler, Resource, host};
use tokio::sync::{mpsc, oneshot};

use super::Spy;
use crate::check::fault::{Fault, Site};
use crate::check::problem;
use crate::check::trace::{Mark, Reply};

/// A copy of the runner's context, so that what a handler saves can be lost with its reply.
pub(super) struct Fork<'c, State> {
    pub(super) original: &'c Cx<State>,
    copy: Cx<State>,
    /// Each lookup waits for an error to fail with. It goes ahead if the sender is dropped.
    /// The receiver ends with the handler's call, so that no later lookup waits.
    lookups: Mutex<Option<mpsc::UnboundedReceiver<oneshot::Sender<Error>>>>,
}

impl<'c, State: Clone> Fork<'c, State> {
    pub(super) fn of(original: &'c Cx<State>) -> Self {
        let (copy, (announce, lookups)) = (original.fork(), mpsc::unbounded_channel());
        host::intercept_lookups(&copy, move || {
            let (sender, error) = oneshot::channel();
            drop(announce.send(sender));
            async { error.await.map_or(Ok(()), Err) }
        });
        Self {
            original,
            copy,
            lookups: Mutex::new(Some(lookups)),
        }
    }

    pub(super) fn deliver(&self) {
        self.original.join(&self.copy);
    }

    /// A handler asks to be called again before it sends its step, so that outlasts a lost reply.
    pub(super) fn lose_reply(&self) {
        let lost = self.copy.fork();
        lost.join(&self.copy);
        if lost.into_remarks().call_again {
            self.original.call_again();
        }
    }
}

impl<State> Deref for Fork<'_, State> {
    type Target = Cx<State>;

    fn deref(&self) -> &Cx<State> {
        &self.copy
    }
}

impl<R: Resource> Spy<'_, R> {
    /// Runs beside a handler, and lets each of its lookups through, or strikes it.
    pub(super) async fn serve_lookups(
        &self,
        fork: Option<&Fork<'_, R::State>>,
        site: Option<Site>,
        line: Mark,
    ) -> Infallible {
        let Some(mut lookups) = fork.and_then(|fork| fork.lookups.lock().ok()?.take()) else {
            return pending().await;
        };
        let mut number = 0;
        while let Some(lookup) = lookups.recv().await {
            number += 1;
            if let Some(fault) = site.and_then(|site| self.fault_at_lookup(site, number)) {
                self.log.lock().trace.strike_lookup(line, number, fault);
                drop(lookup.send(self.suffer(fault).await));
            }
        }
        pending().await
    }

    fn fault_at_lookup(&self, call: Site, number: usize) -> Option<Fault> {
        let (log, lookup) = (&mut *self.log.lock(), Some(number));
        let site = Site { lookup, ..call };
        if !log.stage.sites.contains(&site) {
            log.stage.sites.push(site);
        }
        log.fire_at(site)
    }

    /// Objects if a handler has taken a lookup's fault for news of the object itself.
    pub(super) fn judge_lookup(
        &self,
        handler: Handler,
        line: Mark,
        reply: &Reply,
        error: Option<&Error>,
    ) {
        let log = &mut *self.log.lock();
        if log.trace.fault_at_lookup(line).is_none() {
            return;
        }
        let own_class = error.filter(|error| !error.is_lookup()).map(Error::class);
        match (handler, reply, own_class) {
            (Handler::Read, Reply::Gone, _) | (Handler::Read, _, Some(Class::NotFound)) => {
                log.stop(problem::missing_part_is_gone());
            }
            (Handler::Create, _, Some(Class::Ambiguous | Class::Unclassified)) => {
                log.stop(problem::lookup_puts_create_in_doubt());
            }
            _ => {}
        }
    }
}
