//! One run: a call of the runtime that may be cancelled, dropped, crashed or taken over.

use std::future::pending;
use std::time::Duration;

use crudline::{CancellationToken, Condition, Failure, FailureKind, Op};
use tokio::time::{sleep, timeout};

use super::Host;
use crate::api::Record;
use crate::cloud::Origin;
use crate::rules::{self, Run};
use crate::runners::{Action, Order};
use crate::world::Weather;

/// No queue of operations lasts this long.
const FOR_EVER: Duration = Duration::from_secs(1_000_000);

/// `None` if the future was dropped.
pub(super) type Outcome = Option<Result<(), Failure>>;

impl Host<'_> {
    pub(super) async fn run(&mut self, action: Action) -> Outcome {
        let (mut slot, key) = (self.record.clone(), self.record.as_ref().map(Record::key));
        let (began, takeover_after) = {
            let mut world = self.world.lock();
            let can_change_hands =
                action.converges() && world.has_store && world.shelves.len() == 1;
            let changes_hands = can_change_hands && world.mishap(0.1);
            (
                world.now(),
                changes_hands.then(|| world.dice.between(0.001, 100.0)),
            )
        };
        let (run, outcome) = match takeover_after {
            None => self.perform(action, &mut slot, false).await,
            Some(wait) => {
                let mut loaded = None;
                let successor = async {
                    sleep(wait).await;
                    loaded = self.world.lock().shelves[self.index].load();
                    self.perform(action, &mut loaded, true).await
                };
                let ((_, deposed), ended) =
                    tokio::join!(self.perform(action, &mut slot, false), successor);
                if let Some(Err(failure)) = deposed {
                    self.world
                        .lock()
                        .count(format!("deposed {:?}", failure.kind()));
                }
                slot = loaded;
                ended
            }
        };
        self.record = slot;
        if action == Action::Abandon {
            self.abandoned.extend(key);
            // A person looks first, so whatever the create has made shows before the next one.
            let lag = self.world.lock().longest_lag();
            sleep(lag * 2).await;
        }
        self.check_outcome(run, action, &outcome);
        self.carry_on(run, action, &outcome);
        if self.record.as_ref().map(Record::key) != key {
            self.key_made_at = began;
        }
        self.check_accounts();
        outcome
    }

    async fn perform(
        &self,
        action: Action,
        slot: &mut Option<Record>,
        is_another_process: bool,
    ) -> (usize, Outcome) {
        let token = CancellationToken::new();
        let (order, cancel_after, drop_after) = {
            let mut world = self.world.lock();
            let cancel_after = world.mishap(0.15).then(|| world.dice.between(0.001, 100.0));
            // Without a store, nothing is promised about a dropped `create`.
            let can_drop = world.has_store || action != Action::Start(Op::Create);
            let drop_after =
                (world.mishap(0.2) && can_drop).then(|| world.dice.between(0.001, 100.0));
            let (run, spec, now) = (world.runs.len(), self.spec, world.now());
            world.runs.push(Run {
                host: self.index,
                cancel_at: cancel_after.map(|after| now + after),
                inherited: self
                    .interrupted
                    .filter(|_| !is_another_process)
                    .map(|(_, deadline)| deadline),
                may_have_sent_create: slot.as_ref().is_some_and(|record| {
                    record.progress().is_in_doubt() || record.operation().is_some()
                }),
                ..Run::default()
            });
            world.shelves[self.index].owner = run;
            let host = self.index;
            world.note(format_args!("host {host}, run {run}: {action:?}, {spec:?}, cancel {cancel_after:?}, drop {drop_after:?}"));
            let order = Order {
                run,
                action,
                spec,
                revision: format!(
                    "{}.{}.{}.{}",
                    spec.name, spec.size, spec.password, self.lost_writes
                ),
                settings: self.settings,
                token: token.clone(),
                is_another_process,
            };
            (order, cancel_after, drop_after)
        };
        let run = order.run;
        let cancel = async {
            sleep(cancel_after.unwrap_or(FOR_EVER * 2)).await;
            token.cancel();
            pending().await
        };
        let outcome = tokio::select! {
            biased;
            never = cancel => never,
            ended = timeout(drop_after.unwrap_or(FOR_EVER), self.runner.perform(order, slot)) => ended.ok(),
        };
        let mut world = self.world.lock();
        if outcome.is_none() {
            rules::release_lock(&mut world, run);
            world.check(drop_after.is_some(), "every run ends");
        }
        (run, outcome)
    }

    fn check_outcome(&self, run: usize, action: Action, outcome: &Outcome) {
        let (mut world, record) = (self.world.lock(), self.record.as_ref());
        world.count(match outcome {
            Some(Ok(())) => format!("{} ok", action.name()),
            Some(Err(failure)) => format!("{} {:?}", action.name(), failure.kind()),
            None => format!("{} dropped", action.name()),
        });
        if let Some((key, saves)) = world.runs[run].saved
            && let Some(record) = record.filter(|record| record.key() == key)
        {
            let kept = record.state().is_some_and(|state| state.saves == saves);
            world.check(kept, "what a handler saves is kept");
        }
        match outcome {
            Some(Ok(())) => {
                rules::check_success(&mut world, action, self.spec, record);
                let stored = world.shelves[self.index].load();
                let is_current = stored.as_ref() == record.filter(|record| !is_gone(record));
                let is_due = world.has_store && action != Action::Start(Op::Read);
                world.check(is_current || !is_due, "success leaves the store up to date");
            }
            _ => {
                let is_sound = world.weather == Weather::OneHang;
                world.check(!is_sound, "one hung call fails no operation");
            }
        }
    }

    fn carry_on(&mut self, run: usize, action: Action, outcome: &Outcome) {
        let mut world = self.world.lock();
        let kind = outcome
            .as_ref()
            .and_then(|ended| ended.as_ref().err())
            .map(Failure::kind);
        self.in_doubt = kind == Some(FailureKind::OutcomeUnknown);
        self.edited_midway &= self
            .record
            .as_ref()
            .is_some_and(|record| record.unfinished().is_some())
            || world.shelves[self.index].unconfirmed;
        let written_at = world.shelves[self.index].written_at;
        let deadline = world.runs[run].interrupted_deadline(world.set_back, written_at);
        self.interrupted = deadline
            .filter(|_| action.converges())
            .map(|deadline| (action, deadline));

        let lost_its_record = outcome.is_none() && self.record.is_none();
        if world.has_store
            && (lost_its_record || world.mishap(if outcome.is_none() { 0.6 } else { 0.1 }))
        {
            world.count("a crash");
            let shelf = &world.shelves[self.index];
            // The store may not know that another spec was sent, which only a new revision shows.
            if shelf.unconfirmed {
                self.lost_writes += 1;
                (self.edited_midway, self.interrupted) = (true, None);
            }
            (self.record, self.in_doubt) = (shelf.load(), false);
        }
        if !action.converges() {
            self.record.take_if(|record| is_gone(record));
        }
        if self.record.is_none() {
            // What a failed write left behind would confuse the next crash.
            world.shelves[self.index].clear();
            if let Action::Adopt(id) | Action::Import(id) = action {
                let uid = world.cloud.holder(id, world.now()).unwrap();
                world.cloud.objects[uid].origin = Origin::Stranger;
            }
        }
    }
}

fn is_gone(record: &Record) -> bool {
    record.condition() == Some(&Condition::Gone)
}
