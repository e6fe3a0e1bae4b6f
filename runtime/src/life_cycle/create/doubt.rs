//! What is known of the creates that were sent, and so whether another may be.

use crate::Resource;
use crate::duration::Nanos;
use crate::life_cycle::{Goal, Run, Start};
use crate::record::Creation;

/// What the creates that have ended may have made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    Nothing,
    /// An object, although no reply has said so.
    Open {
        /// A search that begins at this time or later is sure to show it.
        shows_by: Nanos,
        /// An earlier run sent the create.
        is_inherited: bool,
    },
    /// The API refused, but may have left a broken object behind.
    Leftover,
    /// `find` has shown no object, for as long as one could have stayed hidden.
    RuledOut,
}

impl<R: Resource> Run<'_, R> {
    /// Whether this run may send the create now.
    pub(super) fn may_send(&self) -> bool {
        let is_wanted = self.job.goal == Goal::Create || self.resends_to_delete();
        let makes_no_duplicate = match self.doubt {
            Doubt::Nothing | Doubt::RuledOut => true,
            // If the spec's name was edited since, a resend would be another request, and could
            // make a second object.
            Doubt::Open { .. } => self.is_resend_safe() && !self.has_unchecked_name(),
            Doubt::Leftover => false,
        };
        // After the deadline or a cancel, a send could make an object that nobody wants any more.
        is_wanted && makes_no_duplicate && !self.calls.budget.is_stopped()
    }

    /// Whether the API would answer a resend with the object that it has already made.
    pub fn is_resend_safe(&self) -> bool {
        let remembers_key = match self.record.progress.creation {
            Some(Creation::InDoubt {
                first_sent_unix_ms: Some(sent),
                ..
            }) => self.calls.now() < self.epoch.after(sent, self.settings().key_lifetime),
            _ => true,
        };
        R::CAPABILITIES.is_create_idempotent() && remembers_key
    }

    /// Without a search, only a resend can tell `converge` which object it has to delete.
    pub fn resends_to_delete(&self) -> bool {
        self.job.goal == Goal::Delete
            && matches!(self.job.start, Start::Converge { .. })
            && self.job.spec.is_some()
            && self.doubt != Doubt::Nothing
            && !self.can_search()
            && self.is_resend_safe()
    }

    /// Whether `find`, or a read of the chosen name, can show what a create made.
    pub fn can_search(&self) -> bool {
        R::CAPABILITIES.has_find() || self.has_seen_name_free()
    }

    pub(super) fn has_seen_name_free(&self) -> bool {
        let has_unique_name = self.record.progress.unique_name.is_some();
        self.record.tentative_id.is_some() || (has_unique_name && R::CAPABILITIES.has_unique_name())
    }

    pub(super) fn is_worth_searching(&self) -> bool {
        self.can_search() && matches!(self.doubt, Doubt::Open { .. } | Doubt::Leftover)
    }

    /// Whether the spec chooses an ID or a name that this create has not seen to be free.
    pub(super) fn has_unchecked_name(&self) -> bool {
        self.chooses_other_than(self.record.tentative_id()) || self.has_unchecked_unique_name()
    }

    /// Takes over the doubt that an earlier run left in a record with no ID.
    pub fn inherit_doubt(&mut self) {
        let (first_sent, ended) = match self.record.progress.creation {
            _ if self.record.id.is_some() || self.job.goal == Goal::Adopt => return,
            None | Some(Creation::Unsent) => return,
            Some(Creation::InDoubt {
                first_sent_unix_ms,
                ended_unix_ms,
            }) => (first_sent_unix_ms, ended_unix_ms),
            _ => (None, None),
        };
        // Whoever ran it last is gone, so its attempt has ended by now.
        let now = self.moment();
        let ended = ended.map_or(now, |ended| ended.min(now));
        if !self.calls.budget.is_stopped() {
            self.record.progress.creation = Some(Creation::InDoubt {
                first_sent_unix_ms: first_sent.or(Some(now)),
                ended_unix_ms: Some(ended),
            });
        }
        let shows_by = self
            .epoch
            .after(ended, Nanos::of(self.settings().time_to_land()));
        self.doubt = Doubt::Open {
            shows_by,
            is_inherited: true,
        };
    }

    /// A create has just ended, and may have made an object.
    pub(super) fn open_doubt(&mut self) {
        let now = self.calls.now();
        self.note_end_of_create(now);
        self.doubt = Doubt::Open {
            shows_by: now + Nanos::of(self.settings().time_to_land()),
            is_inherited: false,
        };
        self.calls.waiting_since = now;
    }

    /// Notes in the record when the last create has ended, or will have at the latest.
    pub(super) fn note_end_of_create(&mut self, time: Nanos) {
        if let Some(Creation::InDoubt { ended_unix_ms, .. }) = &mut self.record.progress.creation {
            *ended_unix_ms = Some(self.epoch.moment(time));
        }
    }

    /// A search has shown nothing, late enough to be sure.
    pub(super) fn rule_out(&mut self) {
        if R::CAPABILITIES.has_find() && self.doubt != Doubt::Leftover {
            self.doubt = Doubt::RuledOut;
            return;
        }
        if self.record.progress.appeared.is_some() {
            // The API had accepted an attempt, so an object may have come and gone.
            self.record.progress.changed = Some(self.moment());
        }
        // From here on, whatever takes the name is someone else's.
        self.doubt = Doubt::Nothing;
        self.record.progress.creation = Some(Creation::Unsent);
    }
}
