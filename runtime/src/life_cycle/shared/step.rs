//! A change may take several steps. `update` or `configure` sends one, and is called again while
//! the object makes progress and is not yet settled.
//!
//! A step is over when the API says so, by the end of its operation or by `Done`. If the API says
//! nothing, it is over once the object has changed, and then stayed as it is for `consistency`.

use crate::calls::{Limit, ask};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::life_cycle::Run;
use crate::life_cycle::primitives::{OperationEnd, Purpose, Reading};
use crate::{EventKind, Handler, Resource};

/// Without a schema, a change may be only that of an uptime, which never stays as it is. So only
/// this many put off the end of a step.
const MOST_DOUBTFUL_CHANGES: u8 = 3;

/// A step that the API has accepted.
pub struct Step<State> {
    /// The object before it. If that is not known, the object counts as changed.
    pub baseline: Option<State>,
    /// When an object that has not changed proves that the step had no effect. It is set once the
    /// API calls the step finished.
    pub shows_by: Option<Nanos>,
    /// The same, for a step that need never have an effect, although the API says nothing.
    pub gives_up_at: Nanos,
    /// A read that began earlier may show the object settled because the work has yet to start.
    pub settled_counts_from: Nanos,
}

/// What follows a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AfterStep {
    Nothing,
    /// An argument has changed, so the next step can go at once.
    NextStep,
    /// Nothing proves progress, so the next step may be the same one again, and backs off.
    Repeat,
}

/// How two states compare.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Comparison {
    Same,
    OtherArguments,
    /// They differ, maybe only in an uptime.
    Other,
    Impossible,
}

impl<State> Step<State> {
    /// A step of which the API has said nothing more.
    pub fn after(baseline: Option<State>) -> Self {
        Self {
            baseline,
            shows_by: None,
            gives_up_at: Nanos::NEVER,
            settled_counts_from: Nanos::ZERO,
        }
    }
}

impl<R: Resource> Run<'_, R> {
    /// Waits until the step is over. It fails with `NotApplied` if that has changed nothing.
    pub async fn await_step(&mut self, mut step: Step<R::State>) -> Result<AfterStep, Cause> {
        self.begin_wait().await?;
        if self.has_own_operation() && self.await_operation(step.settled_counts_from).await? {
            // The API knows the operation, so its end tells when the work is over, and no timer is
            // needed.
            (step.settled_counts_from, step.gives_up_at) = (Nanos::ZERO, Nanos::NEVER);
        }
        let mut quiet = QuietPeriod::default();
        loop {
            match self.sightings.operation_end.take() {
                Some(OperationEnd::Retry) => return Ok(AfterStep::Repeat),
                Some(OperationEnd::Done) => step.shows_by = Some(self.end_of_lag()),
                None => {}
            }
            let reading = self.await_sight(Purpose::Poll).await?;
            if !matches!(reading, Reading::Ready | Reading::Unclear) {
                // The object shows that it is changing, so the next settled read is the end of that.
                step.settled_counts_from = Nanos::ZERO;
            }
            match reading {
                Reading::Failed if self.is_failure_credible() => {
                    return Err(self.note_failed_object());
                }
                Reading::Ready if self.calls.last_began < step.settled_counts_from => {
                    self.pause_at_most(step.settled_counts_from).await?;
                }
                Reading::Ready | Reading::Unsettled if self.is_confirmed() => {
                    if reading == Reading::Ready && !self.record.progress.call_again {
                        return Ok(AfterStep::Nothing);
                    }
                    match self.judge_step(&step, &mut quiet, reading)? {
                        Verdict::Over(after_step) => return Ok(after_step),
                        Verdict::AskAgainBy(time) => self.pause_at_most(time).await?,
                    }
                }
                _ => {
                    quiet.interrupt(reading);
                    self.pause_after(reading).await?;
                }
            }
        }
    }

    /// The object is ready, and more is wanted of it.
    fn judge_step(
        &self,
        step: &Step<R::State>,
        quiet: &mut QuietPeriod<R::State>,
        reading: Reading,
    ) -> Result<Verdict, Cause> {
        let began = self.calls.last_began;
        let comparison = self.compare_with(step.baseline.as_ref());
        let has_changed = match comparison {
            Comparison::OtherArguments | Comparison::Other => true,
            // A step that asks for another may change no argument, as when it stops a machine.
            Comparison::Same => self.record.progress.call_again && self.has_any_change(step, quiet),
            Comparison::Impossible => quiet.was_pending,
        };
        let after_step = match comparison {
            Comparison::OtherArguments => AfterStep::NextStep,
            _ => AfterStep::Repeat,
        };
        let needs_no_change =
            self.record.progress.call_again || comparison == Comparison::Impossible;
        let over_at = match step.shows_by {
            Some(_) if has_changed => Nanos::ZERO,
            Some(shows_by) if needs_no_change => shows_by,
            None if has_changed || reading == Reading::Ready => self.quiet_until(quiet),
            shows_by => {
                let fails_at = shows_by.unwrap_or(step.gives_up_at);
                return match began >= fails_at {
                    true => Err(Cause::NotApplied),
                    false => Ok(Verdict::AskAgainBy(fails_at)),
                };
            }
        };
        Ok(match began >= over_at {
            true => Verdict::Over(after_step),
            false => Verdict::AskAgainBy(over_at),
        })
    }

    fn has_any_change(&self, step: &Step<R::State>, quiet: &QuietPeriod<R::State>) -> bool {
        let states = step.baseline.as_ref().zip(self.record.state());
        let equal = ask(Handler::Settled, || {
            states.and_then(|(old, new)| R::states_equal(old, new))
        });
        quiet.was_pending || matches!(equal, Ok(Some(false)))
    }

    /// When the object will have stayed as it is now for `consistency`.
    fn quiet_until(&self, quiet: &mut QuietPeriod<R::State>) -> Nanos {
        if let Some((state, until)) = &quiet.since {
            match self.compare_with(state.as_ref()) {
                Comparison::Same | Comparison::Impossible => return *until,
                Comparison::Other if quiet.doubtful_changes >= MOST_DOUBTFUL_CHANGES => {
                    return *until;
                }
                Comparison::Other => quiet.doubtful_changes += 1,
                Comparison::OtherArguments => {}
            }
        }
        quiet.since.insert((self.baseline(), self.end_of_lag())).1
    }

    pub fn can_compare_states(&self) -> bool {
        self.compare_with(self.record.state()) != Comparison::Impossible
    }

    fn compare_with(&self, earlier: Option<&R::State>) -> Comparison {
        let Some((earlier, now)) = earlier.zip(self.record.state()) else {
            return Comparison::Other;
        };
        let compare = || match self.job.resource.same_arguments(earlier, now) {
            Some(true) => Comparison::Same,
            Some(false) => Comparison::OtherArguments,
            None => match R::states_equal(earlier, now) {
                Some(true) => Comparison::Same,
                Some(false) => Comparison::Other,
                None => Comparison::Impossible,
            },
        };
        ask(Handler::Settled, compare).unwrap_or(Comparison::Impossible)
    }

    /// The object as it is now, to tell later whether a step has changed it.
    pub fn baseline(&self) -> Option<R::State> {
        ask(Handler::Read, || self.record.state.clone()).unwrap_or_default()
    }

    /// What follows a step whose reply was `Done`, if the state in that reply is enough to tell.
    pub fn after_done(&self, step: &Step<R::State>, is_settled: bool) -> Option<AfterStep> {
        match self.compare_with(step.baseline.as_ref()) {
            _ if is_settled && !self.record.progress.call_again => Some(AfterStep::Nothing),
            Comparison::OtherArguments => Some(AfterStep::NextStep),
            Comparison::Other => Some(AfterStep::Repeat),
            Comparison::Same | Comparison::Impossible => {
                self.record.progress.call_again.then_some(AfterStep::Repeat)
            }
        }
    }

    /// Counts and reports one more step, and waits if it may only repeat the last.
    pub async fn begin_next_step(
        &mut self,
        handler: Handler,
        after_step: AfterStep,
    ) -> Result<(), Cause> {
        self.steps = self.steps.saturating_add(1);
        self.calls.sends = 0;
        let number = self.steps.saturating_add(1);
        self.calls.emit(EventKind::Step { handler, number });
        if after_step == AfterStep::Repeat {
            let due = self.calls.budget.after_repeats(self.steps - 1);
            self.pause_until(due, Limit::Deadline).await?;
        }
        Ok(())
    }
}

enum Verdict {
    Over(AfterStep),
    AskAgainBy(Nanos),
}

/// How long the object has been ready and unchanged.
struct QuietPeriod<State> {
    /// Its state since then, and when that will have lasted for `consistency`.
    since: Option<(Option<State>, Nanos)>,
    was_pending: bool,
    doubtful_changes: u8,
}

impl<State> Default for QuietPeriod<State> {
    fn default() -> Self {
        Self {
            since: None,
            was_pending: false,
            doubtful_changes: 0,
        }
    }
}

impl<State> QuietPeriod<State> {
    fn interrupt(&mut self, reading: Reading) {
        self.since = None;
        self.was_pending |= reading == Reading::Pending;
    }
}
