//! The `Ready` and `Synced` conditions.

use crudline::{Condition as Seen, FailureKind, Op};
use serde::{Deserialize, Serialize};

use crate::masking::masked;
use crate::problem::{Problem, Reason};
use crate::stored::PublicRecord;

const READY: &str = "Ready";
const SYNCED: &str = "Synced";
const LONGEST_MESSAGE: usize = 2000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
    observed_generation: i64,
    last_transition_time: String,
}

/// How far a visit has got with the spec.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Verdict {
    /// It has learnt nothing yet.
    Open,
    UnderWay,
    Done,
    Stuck(Problem),
}

fn find<'a>(conditions: &'a [Condition], name: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.r#type == name)
}

pub(crate) fn is_ready(conditions: &[Condition]) -> bool {
    find(conditions, READY).is_some_and(|ready| ready.status == "True")
}

/// The generation that `Ready` speaks of.
pub(crate) fn ready_generation(conditions: &[Condition]) -> Option<i64> {
    find(conditions, READY).map(|ready| ready.observed_generation)
}

/// Why `Synced` is false, if it is.
pub(crate) fn unsynced_reason(conditions: &[Condition]) -> Option<&str> {
    let synced = find(conditions, SYNCED).filter(|synced| synced.status != "True");
    synced.map(|synced| synced.reason.as_str())
}

pub(crate) fn has_observed(conditions: &[Condition], generation: i64) -> bool {
    find(conditions, SYNCED).is_some_and(|synced| synced.observed_generation == generation)
}

/// The time, as Kubernetes writes it.
pub(crate) fn now() -> String {
    format!("{:.0}", k8s_openapi::jiff::Timestamp::now())
}

/// A user's or an API's text, fit to be shown.
pub(crate) fn presentable(message: &str) -> String {
    let mut message = masked(message);
    if message.len() > LONGEST_MESSAGE {
        // The end has the advice.
        let kept = LONGEST_MESSAGE / 2;
        let middle =
            message.floor_char_boundary(kept)..message.ceil_char_boundary(message.len() - kept);
        message.replace_range(middle, " … ");
    }
    message
}

/// Brings the conditions up to date with a visit to this `generation`.
pub(crate) fn report(
    conditions: &mut Vec<Condition>,
    generation: i64,
    record: Option<&PublicRecord>,
    verdict: &Verdict,
) {
    let is_first = find(conditions, READY).is_none();
    let mut set = |name: &str, status: &str, reason: &str, message: &str| {
        let position = conditions
            .iter()
            .position(|condition| condition.r#type == name);
        let unchanged = position
            .map(|at| &conditions[at])
            .filter(|old| old.status == status);
        let condition = Condition {
            r#type: name.to_owned(),
            status: status.to_owned(),
            reason: reason.to_owned(),
            message: presentable(message),
            observed_generation: generation,
            last_transition_time: unchanged
                .map_or_else(now, |old| old.last_transition_time.clone()),
        };
        match position {
            Some(at) => conditions[at] = condition,
            None => conditions.push(condition),
        }
    };
    let work = record.and_then(PublicRecord::unfinished).map(activity);
    let is_stuck_on =
        |reason| matches!(verdict, Verdict::Stuck(problem) if problem.reason == reason);
    let is_gone = is_stuck_on(Reason::Failure(FailureKind::Gone));
    let has_diverged = is_stuck_on(Reason::Diverged);
    match (record.map(PublicRecord::condition), work) {
        _ if *verdict == Verdict::Open => {}
        (Some(Some(Seen::Ready)), _) if *verdict == Verdict::Done || has_diverged => {
            set(READY, "True", "Available", "")
        }
        (_, Some(work @ "Deleting")) => set(READY, "False", work, ""),
        (Some(Some(Seen::Failed(reason))), _) => set(READY, "False", "Failed", reason),
        _ if is_gone || record.and_then(PublicRecord::condition) == Some(&Seen::Gone) => {
            set(READY, "False", "Gone", "The object does not exist.")
        }
        (_, Some(_)) if is_stuck_on(Reason::Failure(FailureKind::SecretLost)) => {
            set(READY, "False", "Failed", "The object's secret is lost.")
        }
        (_, Some(work)) => set(READY, "False", work, ""),
        (None, None) => set(READY, "False", "Waiting", "There is no object."),
        (Some(Some(Seen::Pending)), None) => {
            set(READY, "False", "Unavailable", "The object is changing.")
        }
        _ if matches!(verdict, Verdict::Stuck(_)) => set(
            READY,
            "Unknown",
            "Unconfirmed",
            "The object is not known to be usable and as the spec says. Synced says why.",
        ),
        _ if is_first => set(
            READY,
            "False",
            "Waiting",
            "The object has not been checked.",
        ),
        // The old generation stays, so `kubectl wait` doesn't take an edit for applied.
        _ => {}
    }
    match (verdict, work) {
        (Verdict::Done, _) => set(SYNCED, "True", "Synced", ""),
        (Verdict::Stuck(problem), _) => {
            set(SYNCED, "False", &problem.reason.name(), &problem.message)
        }
        (Verdict::UnderWay, Some(work)) => set(SYNCED, "False", work, ""),
        _ => {}
    }
}

fn activity(op: Op) -> &'static str {
    match op {
        Op::Create => "Creating",
        Op::Delete => "Deleting",
        _ => "Updating",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{creating, ready};

    fn summary(conditions: &[Condition]) -> Vec<String> {
        let line = |c: &Condition| {
            format!(
                "{}={} {} @{}",
                c.r#type, c.status, c.reason, c.observed_generation
            )
        };
        conditions.iter().map(line).collect()
    }

    #[test]
    fn a_create_goes_from_creating_to_available() {
        let mut conditions = Vec::new();
        report(
            &mut conditions,
            1,
            Some(&creating(None)),
            &Verdict::UnderWay,
        );
        assert_eq!(
            summary(&conditions),
            ["Ready=False Creating @1", "Synced=False Creating @1"]
        );
        report(&mut conditions, 1, Some(&ready("c-1")), &Verdict::Done);
        assert_eq!(
            summary(&conditions),
            ["Ready=True Available @1", "Synced=True Synced @1"]
        );
    }

    #[test]
    fn ready_is_not_true_while_something_is_in_the_way() {
        let mut conditions = Vec::new();
        report(&mut conditions, 1, Some(&ready("c-1")), &Verdict::Done);
        let stuck = Verdict::Stuck(Reason::SecretMissing.because("no db"));
        report(&mut conditions, 2, Some(&ready("c-1")), &stuck);
        assert_eq!(
            summary(&conditions),
            [
                "Ready=Unknown Unconfirmed @2",
                "Synced=False SecretMissing @2"
            ]
        );
    }

    #[test]
    fn a_repeat_changes_nothing() {
        let mut conditions = Vec::new();
        report(&mut conditions, 1, Some(&ready("c-1")), &Verdict::Done);
        conditions[0].last_transition_time = "2020-01-01T00:00:00Z".into();
        let before = conditions.clone();
        report(&mut conditions, 1, Some(&ready("c-1")), &Verdict::Done);
        assert_eq!(conditions, before);
    }

    #[test]
    fn a_long_message_keeps_its_advice() {
        let message = presentable(&format!("{} Do this.", "é".repeat(40_000)));
        assert!(message.len() < 2100 && message.ends_with("Do this."));
    }
}
