//! Rules for how each operation ends, which the runner's events tell.

use std::time::Duration;

use crudline::{Event, EventKind, Failure, FailureKind, Op, Phase};

use super::{ROUNDING, Watched, latest_turn};
use crate::cloud::Object;
use crate::world::World;

pub fn on_event(world: &mut World, run: usize, event: &Event<'_>) {
    let now = world.now();
    match (event.kind, &mut world.runs[run].operation) {
        (EventKind::Started { timeout, .. }, _) => {
            world.note(format_args!(
                " run {run}: {} begins, limit {timeout:?}",
                event.op
            ));
            let run = &mut world.runs[run];
            run.operation = Some(Watched {
                op: event.op,
                timeout,
                started_at: now,
                deadline: None,
                inherited: run.inherited.take().filter(|old| old.op == event.op),
                holds_lock: false,
                calls: 0,
                has_written: false,
                has_met_error: false,
                quiet_until: Duration::ZERO,
                long_quiet_until: Duration::ZERO,
                cut_off: Vec::new(),
                idle_writes: 0,
                has_failed_for_good: false,
            });
        }
        (EventKind::CutOff { handler, .. }, Some(watched)) => watched.cut_off.push(handler),
        (EventKind::Succeeded, _) => on_end(world, run, event, None),
        (EventKind::Failed(failure), _) => on_end(world, run, event, Some(failure)),
        _ => {}
    }
}

fn on_end(world: &mut World, run: usize, event: &Event<'_>, failure: Option<&Failure>) {
    let (now, grace, cancel_at) = (
        world.now(),
        world.settings.grace(),
        world.runs[run].cancel_at,
    );
    let turn_at = latest_turn(world, run);
    let mut watched = world.runs[run].operation.take().unwrap();
    if let Some(failure) = failure {
        world.note(format_args!(" run {run}: {}", failure.summary()));
        // A run that has been deposed doesn't know what its successor has done.
        if world.shelves[world.runs[run].host].owner == run {
            check_explanation(world, &watched, event, failure);
            let in_doubt = failure.kind() == FailureKind::OutcomeUnknown;
            world.check(
                !in_doubt || world.runs[run].may_have_sent_create,
                "a create that was never sent is not in doubt",
            );
            if failure.phase() == Phase::Queued {
                world.count("a wait for a turn is cut short");
            }
        }
    }

    let deadline = watched
        .deadline
        .unwrap_or(turn_at + watched.timeout.max(grace));
    let saw_it_through = failure.is_none_or(|failure| failure.phase() == Phase::Storing);
    if saw_it_through && watched.op == Op::Delete && !world.runs[run].has_met_object {
        excuse_hurried_delete(world, run, &watched, deadline);
    }
    let limit = match watched.op == Op::Create || world.has_store {
        true => deadline + grace,
        false => deadline,
    };
    // The deadline of one that is still waiting for its lock has not started.
    let may_be_locked_out = world.api.has_lock && watched.calls == 0;
    let limit = match cancel_at {
        Some(at) if may_be_locked_out && at <= now => at + grace,
        Some(at) => limit.min(at + grace),
        None => limit,
    };
    world.check(
        now <= limit + ROUNDING,
        "nothing outlives deadline plus grace",
    );

    // An interrupted operation writes once more, to note how much of its time it has used.
    let interrupted = failure.is_some() && cancel_at.is_some_and(|at| at <= now);
    // A late reply's state may hold a secret, and is stored without being compared.
    let gives_state = world.api.replies_with_state || world.api.create_is_done_at_once;
    let has_reply = watched.op == Op::Create && gives_state && world.api.can_be_searched();
    world.check(
        watched.idle_writes <= u32::from(interrupted) + u32::from(has_reply),
        "no write to the store is idle",
    );
    watched.has_failed_for_good =
        failure.is_none_or(|failure| failure.kind() != FailureKind::Cancelled);
    world.runs[run].operation = Some(watched);
    release_lock(world, run);
}

/// A documented limit: a delete whose time runs out within `consistency` of a create or rename believes that
/// the object is gone, if none of its reads has shown it. Such an object is written off.
fn excuse_hurried_delete(world: &mut World, run: usize, watched: &Watched, deadline: Duration) {
    let (now, lag, host) = (world.now(), world.longest_lag(), world.runs[run].host);
    let is_hurried = now + watched.timeout / 4 + ROUNDING >= deadline;
    let is_new = |object: &&mut Object| {
        object.host() == Some(host) && watched.started_at <= object.shown_since() + lag
    };
    let mut objects = world.cloud.objects.iter_mut().filter(is_new);
    if is_hurried && let Some(object) = objects.rfind(|object| object.is_live()) {
        object.gone_at = now;
        world.count("a hurried delete misses a new object");
    }
}

/// The run's operation has ended, or its future has been dropped.
pub fn release_lock(world: &mut World, run: usize) {
    let now = world.now();
    if let Some(watched) = &mut world.runs[run].operation {
        watched.holds_lock = false;
        if watched.op != Op::Read && world.api.has_lock {
            world.unlocked_at = now;
        }
    }
}

fn check_explanation(world: &mut World, watched: &Watched, event: &Event<'_>, failure: &Failure) {
    let text = failure.to_string();
    let id = event.id.map(ToString::to_string);
    let names_it = text.contains("of Model")
        && text.contains(&failure.phase().to_string())
        && id
            .as_ref()
            .is_none_or(|id| text.contains(&format!("{id:?}")))
        && (failure.op(), failure.timeout()) == (watched.op, watched.timeout);
    world.check(
        names_it,
        "a failure names the resource, operation, phase, ID and limit",
    );
    // A call that serves several operations counts for each.
    let shares_calls = world.shelves.len() > 1 || world.api.capabilities.has_read_many();
    // A create's reply may forestall the look that was about to begin.
    let counts = watched.calls..=watched.calls + u32::from(watched.op == Op::Create);
    world.check(
        counts.contains(&failure.attempts()) || shares_calls,
        "a failure counts its calls",
    );
    world.check(
        failure.last_error().is_some() || !watched.has_met_error,
        "a failure gives the last error",
    );
    if failure.kind() == FailureKind::OutcomeUnknown {
        world.check(
            text.contains(&event.key.to_string()),
            "an unknown outcome gives the request key",
        );
    }
    if failure.kind() == FailureKind::SeveralMatches {
        let made = world
            .cloud
            .objects
            .iter()
            .filter(|object| object.key() == Some(event.key));
        world.check_if_consistent(made.count() > 1, "several matches are several objects");
    }
    if text.contains("Nothing was created") {
        let mut objects = world.cloud.objects.iter();
        let made = objects.any(|object| object.key() == Some(event.key) && object.is_live());
        world.check_if_consistent(!made, "\"Nothing was created\" is true");
    }
}
