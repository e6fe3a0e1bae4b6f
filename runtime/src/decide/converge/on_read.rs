//! What a read means.

use super::{Converge, Known, Stage, Verdict};
use crate::decide::Budget;
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::record::Change;
use crate::{Class, Condition, Handler, Op};

impl Converge {
    /// `settled` is false only during an update, for a state that does not match the spec.
    #[inline(always)]
    pub(crate) fn object_seen(
        &mut self,
        seen: Condition,
        settled: bool,
        mut known: Known<'_>,
        budget: &mut Budget<'_>,
    ) {
        self.missing = matches!(seen, Condition::Gone);
        self.unmatched = matches!(seen, Condition::Ready) && !settled;
        let verdict = self.judge(&seen, &known, budget.op);
        if !self.missing {
            self.note_appearance(&mut known, budget);
            known.progress.sighted = true;
            *known.condition = Some(seen);
        }
        if self.stage == Stage::LastLook {
            self.unmatched = false;
            let gone = verdict == Some(Verdict::Gone);
            if !gone || budget.op != Op::Delete {
                let explained =
                    |cause: &mut Box<Cause>| gone && cause.is(Class::NotFound, Handler::Update);
                if let Some(not_found) = self.failure.take_if(explained) {
                    budget.last_error = not_found.into_call_error();
                    self.failure = Some(Cause::Gone.into());
                }
                return self.after_last_look(known.clock.now(), budget);
            }
            // A delete that failed because the object had already gone has done its job.
            self.failure = None;
            self.enter(Stage::Object);
        }
        if budget.op == Op::Read && !self.missing {
            let finish =
                self.adopting && known.progress.creating && verdict == Some(Verdict::Ready);
            return self.enter(if finish { Stage::Finish } else { Stage::Ended });
        }
        self.agreeing_reads = if verdict == self.verdict {
            self.agreeing_reads.saturating_add(1)
        } else {
            1
        };
        self.verdict = verdict;
        match verdict {
            Some(verdict) if self.agreeing_reads >= budget.settings.confirm => {
                self.conclude(verdict, known, budget.op);
            }
            _ => self.keep_waiting(&known, budget),
        }
    }

    #[inline]
    fn judge(&self, seen: &Condition, known: &Known<'_>, op: Op) -> Option<Verdict> {
        match seen {
            Condition::Gone => {
                let may_be_hidden =
                    self.call_began < self.absence_credible_at || known.progress.is_being_made();
                // Until its operation is seen to end, an accepted delete may yet fail.
                let doomed = known.progress.change == Some(Change::DeleteAccepted)
                    && !known.progress.is_running(Op::Delete);
                (doomed || !may_be_hidden).then_some(Verdict::Gone)
            }
            _ if op == Op::Delete => None,
            Condition::Ready if !self.unmatched => Some(Verdict::Ready),
            Condition::Failed(_) if self.call_began >= self.failure_credible_at => {
                Some(Verdict::Failed)
            }
            _ => None,
        }
    }

    #[inline]
    fn conclude(&mut self, verdict: Verdict, known: Known<'_>, op: Op) {
        let Known {
            progress,
            condition,
            ..
        } = known;
        match verdict {
            Verdict::Ready if progress.creating && self.capabilities.has_finish() => {
                progress.running = None;
                self.enter(Stage::Finish);
            }
            Verdict::Ready => self.succeed(progress),
            Verdict::Failed => {
                progress.withdraw_acceptance(op);
                let reason = match condition {
                    Some(Condition::Failed(reason)) => reason.as_str(),
                    _ => "",
                };
                self.fail(Cause::ObjectFailed(reason.into()), Stage::Ended);
            }
            // Dropping a record is left to the operations whose callers expect it.
            Verdict::Gone if self.adopting || matches!(op, Op::Create | Op::Update) => {
                self.fail(Cause::Gone, Stage::Ended);
            }
            Verdict::Gone => {
                *condition = Some(Condition::Gone);
                self.succeed(progress);
            }
        }
    }

    fn keep_waiting(&mut self, known: &Known<'_>, budget: &mut Budget<'_>) {
        let now = known.clock.now();
        let stage = if self.missing && known.progress.is_being_made() {
            Stage::Operation
        } else if !self.missing
            && budget.op == Op::Delete
            && known.progress.change == Some(Change::DeleteBegun)
        {
            // The delete's "not found" was wrong.
            Stage::Send
        } else {
            Stage::Object
        };
        self.poll(stage, now, budget);
        if self.verdict.is_some() && self.next_call >= budget.deadline {
            // Confirm sooner rather than not at all.
            self.next_call = now + budget.settings.poll_min;
        } else if self.missing && now < self.absence_credible_at {
            self.next_call = self.next_call.min(self.absence_credible_at);
        }
    }

    pub(super) fn after_last_look(&mut self, now: Nanos, budget: &mut Budget<'_>) {
        match self.failure {
            Some(_) => self.enter(Stage::Ended),
            None => self.poll(Stage::Operation, now, budget),
        }
    }
}
