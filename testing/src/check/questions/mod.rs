//! Puts each of a resource's claims to the test directly.

mod create;
mod delete;
mod failure;
mod paging;
mod read;
mod reply;
mod update;

use crudline::{Op, Resource, Status};
use futures_util::future::LocalBoxFuture;

use super::host::Owner;
use super::ledger::Object;
use super::session::{Session, Stop};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    /// Does a create with the spec of this index come out as that says?
    Spec(usize),
    IdempotentCreate,
    Find,
    Id,
    Uid,
    Settled,
    Update,
    Delete,
    Finish,
    ReadMany,
    Lock,
    Failure,
    NoWait,
    Secret,
    Done,
    Paging,
}

impl Question {
    pub(super) fn name(self) -> String {
        let name = match self {
            Self::Spec(index) => &format!("spec-{}", index + 1),
            Self::IdempotentCreate => "idempotent_create",
            Self::Find => "find",
            Self::Id => "id",
            Self::Uid => "uid",
            Self::Settled => "settled",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Finish => "finish",
            Self::ReadMany => "read_many",
            Self::Lock => "lock",
            Self::Failure => "failure",
            Self::NoWait => "no-wait",
            Self::Secret => "secret",
            Self::Done => "done",
            Self::Paging => "paging",
        };
        format!("claims/{name}")
    }

    /// The operation that it is about. Once that has a finding, it is not asked.
    pub(super) fn op(self) -> Op {
        match self {
            Self::Spec(_)
            | Self::IdempotentCreate
            | Self::Find
            | Self::Id
            | Self::Lock
            | Self::NoWait
            | Self::Paging => Op::Create,
            Self::Finish | Self::ReadMany | Self::Failure | Self::Secret => Op::Read,
            Self::Settled | Self::Update | Self::Done => Op::Update,
            Self::Uid | Self::Delete => Op::Delete,
        }
    }
}

impl<R: Resource> Session<'_, R> {
    /// The questions that apply to this resource, but for `Lock` and `Paging`, which need the
    /// strangers gone.
    pub(super) fn questions(&self) -> Vec<Question> {
        let (has, gives_state) = (R::CAPABILITIES, self.log().create_gives_state);
        let questions = [
            (Question::Settled, !self.learnt.settled_early.is_empty()),
            (Question::IdempotentCreate, has.is_create_idempotent()),
            (Question::Find, has.has_find()),
            (Question::Id, has.has_name()),
            (Question::Uid, !has.retains()),
            (Question::Update, has.has_update()),
            (Question::Delete, !has.retains()),
            (Question::Finish, has.has_finish()),
            (Question::ReadMany, has.has_read_many()),
            (Question::Failure, self.check.failing_spec.is_some()),
            (Question::NoWait, self.is_paused && self.is_create_slow()),
            (Question::Secret, self.can_compare_replies() && gives_state),
            (
                Question::Done,
                self.can_compare_replies() && self.learnt.has_done_update,
            ),
        ];
        let applying = questions.into_iter().filter(|(_, applies)| *applies);
        (applying.map(|(question, _)| question))
            .chain((1..self.check.specs.len()).map(Question::Spec))
            .collect()
    }

    /// It is not `async`, since a debug build would keep room for every question's future on the stack.
    pub(super) fn ask(&mut self, question: Question) -> LocalBoxFuture<'_, Result<(), Stop>> {
        match question {
            Question::Spec(spec) => Box::pin(self.does_create_follow(spec)),
            Question::IdempotentCreate => Box::pin(self.is_create_idempotent()),
            Question::Find => Box::pin(self.does_find_match_the_key()),
            Question::Id => Box::pin(self.is_a_taken_name_a_conflict()),
            Question::Uid => Box::pin(self.is_a_namesake_left_alone()),
            Question::Settled => Box::pin(self.does_settled_tell_specs_apart()),
            Question::Update => Box::pin(self.can_update_change_nothing()),
            Question::Delete => Box::pin(self.can_what_is_gone_be_deleted()),
            Question::Finish => Box::pin(self.does_finish_only_read()),
            Question::ReadMany => Box::pin(self.does_read_many_agree()),
            Question::Lock => Box::pin(self.can_two_run_at_once()),
            Question::Failure => Box::pin(self.is_a_failed_object_kept()),
            Question::NoWait => Box::pin(self.does_create_return_at_once()),
            Question::Secret => Box::pin(self.does_read_keep_what_create_gave()),
            Question::Done => Box::pin(self.is_done_state_true()),
            Question::Paging => Box::pin(self.does_find_read_every_page()),
        }
    }

    /// The state that a read gives with no last state to carry anything forward from.
    async fn bare_state(&self, owner: &Owner<R>) -> Result<Option<R::State>, Stop> {
        let object = Object {
            state: None,
            ..self.object_of(owner)?
        };
        Ok(match self.look_at(&object).await? {
            Status::Ready(state) => Some(state),
            _ => None,
        })
    }

    async fn shows(&self, owner: &Owner<R>, state: &R::State) -> Result<bool, Stop> {
        let now = self.bare_state(owner).await?;
        Ok(now.is_some_and(|now| R::states_equal(&now, state) == Some(true)))
    }
}
