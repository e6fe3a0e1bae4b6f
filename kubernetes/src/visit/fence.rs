//! Who may write a record, and what counts as a change to one.

use crudline::host::ProgressExt;
use crudline::{Condition, Record};

use crate::stored::PublicRecord;

/// Whether a writer may go on, having read the object afresh. `known` has the record that it last
/// read or wrote, and any whose write may have landed since.
pub(super) fn is_still_own(
    stored_epoch: u64,
    own_epoch: u64,
    stored: Option<&str>,
    known: &[Option<String>],
) -> bool {
    stored_epoch <= own_epoch && known.iter().any(|known| known.as_deref() == stored)
}

/// What becomes of a create's answer that has come after its writer was overtaken.
#[derive(Debug, PartialEq)]
pub(super) enum LateAnswer {
    /// Anyone may fill in the missing ID of the stored key.
    FillIn,
    AlreadyKnown,
    /// Nobody may replace an ID, so a person must hear of this one.
    Stray,
}

pub(super) fn late_answer(stored: Option<&PublicRecord>, ours: &PublicRecord) -> LateAnswer {
    match stored.map(|stored| (stored.key() == ours.key(), stored.id(), stored.operation())) {
        Some((_, Some(id), _)) if Some(id) == ours.id() => LateAnswer::AlreadyKnown,
        Some((true, None, None)) => LateAnswer::FillIn,
        Some((true, None, Some(_))) if ours.id().is_some() => LateAnswer::FillIn,
        Some((true, ..)) if ours.id().is_none() => LateAnswer::AlreadyKnown,
        _ => LateAnswer::Stray,
    }
}

pub(super) fn has_made_nothing<State>(record: &Record<String, State>) -> bool {
    record.id().is_none() && record.operation().is_none() && !record.progress().is_in_doubt()
}

fn is_same_object(a: &PublicRecord, b: &PublicRecord) -> bool {
    (a.key(), a.id(), a.tentative_id()) == (b.key(), b.id(), b.tentative_id())
        && a.progress().uid() == b.progress().uid()
}

/// Whether the two differ only in when they were written, as after a retry that failed again.
pub(super) fn is_repeat(stored: &PublicRecord, new: &PublicRecord) -> bool {
    is_same_object(stored, new)
        && (stored.state(), stored.condition(), stored.operation())
            == (new.state(), new.condition(), new.operation())
        && new.progress().has_same_work(stored.progress())
        && !(stored.progress().is_under_way() || new.progress().is_under_way())
}

/// Whether a restore from `backup` would lose, or wrongly repeat, what `record` knows.
pub(super) fn is_backup_behind(
    backup: &PublicRecord,
    record: &PublicRecord,
    configures: bool,
) -> bool {
    if !is_same_object(backup, record) {
        return true;
    }
    match record.id() {
        // A backup that says "may have been sent" stays true, whatever is sent after it was taken.
        None => !has_made_nothing(record) && record.progress() != backup.progress(),
        Some(_) => {
            let (old, new) = (backup.progress(), record.progress());
            let is_gone = |record: &PublicRecord| record.condition() == Some(&Condition::Gone);
            (configures && old.is_creating() && !new.is_creating())
                || (new.unfinished().is_none() && old.revision() != new.revision())
                || old.place() != new.place()
                || is_gone(backup) != is_gone(record)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::{creating, edited, ready};

    #[test]
    fn a_lower_epoch_is_refused_and_so_is_a_record_that_another_has_changed() {
        let known = [Some("read".to_owned()), Some("timed out".to_owned())];
        assert!(is_still_own(2, 2, Some("read"), &known));
        assert!(is_still_own(1, 2, Some("timed out"), &known));
        assert!(!is_still_own(3, 2, Some("read"), &known));
        assert!(!is_still_own(2, 2, Some("filled in"), &known));
        assert!(!is_still_own(2, 2, None, &known));
    }

    #[test]
    fn a_late_id_is_filled_in_and_never_replaces_one() {
        let ours = creating(Some("c-1"));
        assert_eq!(
            late_answer(Some(&creating(None)), &ours),
            LateAnswer::FillIn
        );
        assert_eq!(
            late_answer(Some(&ready("c-1")), &ours),
            LateAnswer::AlreadyKnown
        );
        assert_eq!(late_answer(Some(&ready("c-2")), &ours), LateAnswer::Stray);
        assert_eq!(late_answer(None, &ours), LateAnswer::Stray);
        let other_key = Record::in_doubt(crudline::RequestKey::random());
        assert_eq!(late_answer(Some(&other_key), &ours), LateAnswer::Stray);
    }

    #[test]
    fn a_retry_that_fails_again_is_no_write_but_an_interrupted_one_is() {
        let failed = edited(
            &creating(Some("c-1")),
            "/progress/began_unix_ms",
            json!(null),
        );
        assert!(is_repeat(
            &failed,
            &edited(&failed, "/progress/written_unix_ms", json!(9000))
        ));
        assert!(!is_repeat(&failed, &creating(Some("c-1"))));
        assert!(!is_repeat(&creating(Some("c-1")), &failed));
    }

    #[test]
    fn the_backup_follows_the_id_and_keeps_a_doubt() {
        assert!(is_backup_behind(
            &creating(None),
            &creating(Some("c-1")),
            false
        ));
        assert!(!is_backup_behind(
            &creating(Some("c-1")),
            &ready("c-1"),
            false
        ));
        assert!(is_backup_behind(
            &creating(Some("c-1")),
            &ready("c-1"),
            true
        ));
        let taken_back = edited(&creating(None), "/progress/creation", json!("unsent"));
        assert!(!is_backup_behind(&creating(None), &taken_back, false));
    }
}
