//! Polls that share a call to `read_many`.

use std::borrow::Cow;
use std::pin::pin;

use super::call::Read;
use super::{Purpose, Seen};
use crate::calls::{AttemptError, Limit, ask, caught};
use crate::failure::Cause;
use crate::life_cycle::Run;
use crate::traffic::{Admission, BatchedRead};
use crate::{Handler, Resource, Status};

/// Unless a batch answers for the object, `read` is asked.
enum InBatch<R: Resource> {
    Answered(Result<Status<Seen<R::State>>, AttemptError>),
    Hung(AttemptError),
    LeftOut,
}

impl<R: Resource> Run<'_, R> {
    pub(super) fn may_batch(&self, read: Read) -> bool {
        R::CAPABILITIES.has_read_many()
            && self.settings().batch > 1
            && read.purpose == Purpose::Poll
            && self.in_flight.is_none()
    }

    /// As [`retry`](Self::retry), in the company of other operations' polls where there are any.
    pub(super) async fn retry_in_batch(
        &mut self,
        read: Read,
    ) -> Result<Status<Seen<R::State>>, Cause> {
        loop {
            let attempt_error = match self.attempt_in_batch(read).await? {
                InBatch::Answered(Ok(status)) => return Ok(status),
                InBatch::Answered(Err(attempt_error)) => attempt_error,
                InBatch::Hung(attempt_error) => {
                    self.back_off(attempt_error, Limit::Deadline).await?;
                    return self.retry(read).await;
                }
                InBatch::LeftOut => return self.retry(read).await,
            };
            self.back_off(attempt_error, Limit::Deadline).await?;
        }
    }

    async fn attempt_in_batch(&mut self, read: Read) -> Result<InBatch<R>, Cause> {
        self.prepare_to_call(Limit::Deadline).await?;
        let id = ask(Handler::Read, || {
            read.which.of(self.job, self.record).map(Cow::into_owned)
        });
        let (Ok(Some(id)), Some(batches)) = (id, self.job.batches) else {
            return Ok(InBatch::LeftOut);
        };
        // A poll can wait a tenth of its interval with little harm.
        let (now, options) = (self.calls.now(), self.job.options);
        let slack = ((now - self.calls.last_began) / 10).min(self.calls.budget.last_call_at - now);
        let admission = batches.admit(
            id,
            slack.duration(),
            options.settings.batch,
            &options.traffic,
        );
        Ok(match self.calls.queue(Limit::Deadline, admission).await? {
            Admission::Alone(turn) => {
                InBatch::Answered(self.attempt_in_turn(read, Limit::Deadline, turn).await)
            }
            Admission::Together(batched) => self.read_together(read, *batched).await,
        })
    }

    async fn read_together(
        &mut self,
        read: Read,
        batched: BatchedRead<'_, R::Id, R::State>,
    ) -> InBatch<R> {
        let attempt = self.calls.begin(Handler::Read, Limit::Deadline);
        let reading = pin!(Some(batched.read(self.job.resource)));
        let reading = pin!(caught(self.calls.span, reading));
        let answer = match self.calls.until(attempt.cut_at, reading).await {
            None => return InBatch::Hung(AttemptError::CutOff(attempt)),
            Some(Ok(Some(reply))) => {
                let see = |status| self.job.see_status(status, read.compare, self.record);
                let answer = reply.map_err(Into::into).and_then(see);
                self.calls.judge(&attempt, answer)
            }
            Some(Ok(None) | Err(_)) => {
                self.calls.note_answer(Handler::Read);
                return InBatch::LeftOut;
            }
        };
        InBatch::Answered(self.conclude_attempt(read, &attempt, answer))
    }
}
