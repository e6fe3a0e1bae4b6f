//! Rules for each call to a handler or the store.

use std::time::Duration;

use crudline::{Class, Cx, Error, Handler, Op};

use super::{Deadline, ROUNDING, Watched, latest_turn, writes};
use crate::api::State;
use crate::world::World;

fn operation(world: &mut World, run: usize) -> &mut Watched {
    world.runs[run].operation.as_mut().unwrap()
}

/// The calls that have no `cx` serve several operations.
pub fn on_call(world: &mut World, run: usize, handler: Handler, cx: Option<&Cx<State>>) {
    world.check(
        !world.runs[run].taken_over,
        "nothing is sent after a takeover",
    );
    world.runs[run].writes += u32::from(writes(handler));
    world.runs[run].may_have_sent_create |= handler == Handler::Create;
    let now = world.now();
    let watched = operation(world, run);
    watched.calls += 1;
    watched.has_written |= writes(handler);
    let inherited = watched.inherited.map(|old| old.quiet_until);
    let (op, quiet_until) = (
        watched.op,
        watched.quiet_until.max(inherited.unwrap_or_default()),
    );
    world.check(
        op != Op::Read || !writes(handler),
        "a read or import writes nothing",
    );
    if handler == Handler::Reauthenticate && world.shelves.len() > 1 {
        world.check(
            world.token.rejected,
            "one renewal serves all the calls that a token failed",
        );
    }
    let Some(cx) = cx else {
        return;
    };
    world.check(
        now + ROUNDING >= quiet_until,
        "no call precedes the end of a `Retry-After`",
    );
    check_time(world, run, handler, cx);
    if op == Op::Create && world.has_store {
        check_stored(world, run, handler, cx);
    }
    if op != Op::Read && world.api.has_lock {
        let host = world.runs[run].host;
        let others = world.runs.iter().filter(|other| other.host != host);
        let taken = others
            .filter_map(|other| other.operation.as_ref())
            .any(|other| other.holds_lock);
        world.check(!taken, "operations with one lock never overlap");
        operation(world, run).holds_lock = true;
    }
}

fn check_time(world: &mut World, run: usize, handler: Handler, cx: &Cx<State>) {
    let now = world.now();
    let cancelled = world.runs[run].cancel_at.is_some_and(|at| now > at);
    let looks =
        handler == Handler::Find || (handler == Handler::Read && world.api.capabilities.has_id());
    world.check(
        !(cancelled || cx.remaining().is_zero()) || (looks && cx.op() == Op::Create),
        "nothing new starts after the deadline or a cancel",
    );
    let (turn_at, grace) = (latest_turn(world, run), world.settings.grace());
    let watched = operation(world, run);
    if watched.deadline.is_none() && !cx.remaining().is_zero() {
        let deadline = now + cx.remaining();
        watched.deadline = Some(deadline);
        let (timeout, inherited) = (watched.timeout, watched.inherited);
        world.check(
            deadline <= turn_at + timeout.max(grace) + ROUNDING,
            "no deadline exceeds the timeout",
        );
        if let Some(inherited) = inherited {
            check_kept(world, inherited, deadline, turn_at);
        }
    }
    let (set_back, watched) = (world.set_back, operation(world, run));
    let started_at = watched.started_at;
    let overdue = watched
        .inherited
        .is_some_and(|old| old.set_back == set_back && started_at > old.at + ROUNDING);
    world.check(
        !(overdue && writes(handler)),
        "an operation whose deadline has passed only reads",
    );
}

fn check_kept(world: &mut World, old: Deadline, deadline: Duration, turn_at: Duration) {
    world.count("a deadline outlives a restart");
    // A step back may hide the time since the record was last written, and a second more.
    let unknown = turn_at.saturating_sub(old.known_until) + Duration::from_secs(1);
    let hidden = match world.has_store {
        true => (world.set_back - old.set_back).min(unknown),
        false => world.set_back - old.set_back,
    };
    let latest = (old.at + hidden).max(turn_at + world.settings.grace());
    world.check(
        deadline <= latest + ROUNDING,
        "a restart doesn't extend the deadline",
    );
    world.check(
        deadline + ROUNDING >= old.at,
        "a restart doesn't shorten the deadline",
    );
}

fn check_stored(world: &mut World, run: usize, handler: Handler, cx: &Cx<State>) {
    let shelf = &world.shelves[world.runs[run].host];
    if shelf.owner != run {
        return;
    }
    let stored = shelf
        .record
        .as_ref()
        .filter(|record| record.key() == cx.request_key());
    let in_doubt = stored.is_some_and(|record| record.progress().is_in_doubt());
    let identified =
        stored.is_some_and(|record| record.id().is_some() || record.operation().is_some());
    match handler {
        Handler::Create => world.check(in_doubt, "no send precedes the stored key"),
        Handler::Find => {}
        Handler::Read if world.api.capabilities.has_id() => {}
        _ => world.check(identified, "no poll precedes the stored ID"),
    }
}

pub fn on_retry_after(world: &mut World, run: usize, wait: Duration) {
    let until = world.now() + wait;
    let watched = operation(world, run);
    watched.quiet_until = until;
    // A restart outlasts a shorter one, which is therefore not stored.
    watched.long_quiet_until = if wait > Duration::from_secs(5) {
        until
    } else {
        Duration::ZERO
    };
}

pub fn on_error(world: &mut World, run: usize, handler: Handler, error: &Error) {
    // A not-found from a poll is an answer.
    let is_answer = matches!(error.class(), Class::NotFound | Class::UnprovenNotFound);
    operation(world, run).has_met_error |=
        !is_answer && writes(handler) && handler != Handler::Create;
}

/// When a call that begins now must have been dropped. A retry of a cut call may get all the time
/// that is left, and a create that can't be repeated is never cut off.
pub fn attempt_limit(world: &World, run: usize, handler: Handler) -> Option<Duration> {
    let cut_off = &world.runs[run].operation.as_ref()?.cut_off;
    let handler = if handler == Handler::ReadMany {
        Handler::Read
    } else {
        handler
    };
    let doublings = 1_u32.checked_shl(cut_off.len() as u32)?;
    let is_limited = handler != Handler::Create && !cut_off.contains(&handler);
    is_limited.then(|| world.settings.attempt().saturating_mul(doublings) + ROUNDING)
}

pub fn on_write(world: &mut World, run: usize, json: Option<&str>) {
    world.check(
        !world.runs[run].taken_over,
        "nothing is stored after a takeover",
    );
    world.runs[run].writes += 1;
    let shelf = &world.shelves[world.runs[run].host];
    let is_idle =
        json.map(without_time_of_writing) == shelf.json.as_deref().map(without_time_of_writing);
    if is_idle && !shelf.unconfirmed && shelf.owner == run && shelf.set_back == world.set_back {
        world.note("    an idle write");
        operation(world, run).idle_writes += 1;
    }
}

fn without_time_of_writing(json: &str) -> String {
    let Some((before, rest)) = json.split_once(",\"written_unix_ms\":") else {
        return json.to_owned();
    };
    before.to_owned() + rest.trim_start_matches(|c: char| c.is_ascii_digit())
}
