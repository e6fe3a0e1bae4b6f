//! The wording of each finding: what is wrong, whose fault it is, and how to fix it.

use std::collections::BTreeSet;
use std::time::Duration;

use crudline::{Capabilities, Class, Handler, format_duration};

#[derive(Clone)]
pub(super) struct Problem {
    /// `None` if the check was set up wrongly.
    pub(super) handler: Option<Handler>,
    pub(super) summary: String,
    pub(super) help: String,
    /// Later cases would mean nothing, or do harm.
    pub(super) ends_check: bool,
}

impl Problem {
    fn of(handler: Handler, summary: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            handler: Some(handler),
            summary: summary.into(),
            help: help.into(),
            ends_check: false,
        }
    }

    fn of_set_up(summary: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            handler: None,
            summary: summary.into(),
            help: help.into(),
            ends_check: true,
        }
    }

    fn ending_the_check(mut self) -> Self {
        self.ends_check = true;
        self
    }
}

// Duplicates and leaks

pub(super) fn not_idempotent() -> Problem {
    Problem::of(
        Handler::Create,
        "`create` made a second object when it was sent again with the same request key",
        "send `cx.request_key()` as the API's idempotency key; if it takes none, remove `idempotent_create`",
    )
}

pub(super) fn key_expires() -> Problem {
    Problem::of(
        Handler::Create,
        "`create` made a second object, since the API had forgotten the request key",
        "say how long the API keeps a key, as in `idempotent_create(within = \"10m\")`",
    )
}

pub(super) fn find_misses(name: &str) -> Problem {
    Problem::of(
        Handler::Find,
        format!("`find` doesn't show {name}, which a create with that request key made"),
        "search for the very label that `create` puts the key in, through every page and in every state",
    )
}

pub(super) fn find_reads_one_page(name: &str, crowd: usize) -> Problem {
    Problem::of(
        Handler::Find,
        format!("`find` doesn't show {name} once there are {crowd} objects"),
        "read every page of the list, or have the API filter it by the key",
    )
}

pub(super) fn create_waits() -> Problem {
    Problem::of(
        Handler::Create,
        "`create` waits for its object, so a cancel or a crash meanwhile can lose the ID",
        "return the ID or the operation as soon as the API gives it, and leave the waiting to the runner",
    )
}

pub(super) fn lookup_puts_create_in_doubt() -> Problem {
    Problem::of(
        Handler::Create,
        "`create` returns a lookup's failure as its own, so it seems that an object may exist",
        "pass on the error from `cx.lookup` as it is, and classify errors inside the lookup",
    )
}

pub(super) fn missing_part_is_gone() -> Problem {
    Problem::of(
        Handler::Read,
        "`read` says that the object is gone when only a lookup has found nothing",
        "pass on the error from `cx.lookup` as it is; if the object can't exist without what is looked up, \
         skip this case",
    )
}

pub(super) fn lookup_blocks_delete() -> Problem {
    Problem::of(
        Handler::Read,
        "a lookup in `read` fails, so no read gives the `uid` that a delete has to check",
        "return `Pending` or `Failed` without the lookup, in each state in which the object lacks that part",
    )
}

pub(super) fn failed_is_gone(name: &str) -> Problem {
    Problem::of(
        Handler::Read,
        format!(
            "`read` says that {name} is gone, but it has only failed, so nothing will delete it"
        ),
        "return `Failed` with the reason, and mark each further call in `read` with `cx.lookup`",
    )
}

pub(super) fn needs_own_fields(handler: Handler) -> Problem {
    Problem::of(
        handler,
        format!("`{handler}` needs something that only an earlier resource value knew"),
        "keep it in the ID or the state, which are stored; the resource's own fields end with the process",
    )
}

pub(super) fn find_lags(name: &str, consistency: Duration) -> Problem {
    let consistency = format_duration(consistency);
    Problem::of(
        Handler::Find,
        format!("`find` shows {name} only after `consistency`, {consistency}, has passed"),
        "have it show objects that are still being made; if the search itself lags, raise `consistency`",
    )
}

pub(super) fn wrong_chosen_id(chosen: &str, name: &str) -> Problem {
    Problem::of(
        Handler::Id,
        format!("`id` gives {chosen}, but the object is {name}, so a lost reply loses it"),
        "return the ID as the API spells it, and as `read` takes it",
    )
}

pub(super) fn leaks(handler: Handler, name: &str) -> Problem {
    Problem::of(
        handler,
        format!("`{handler}` made {name} and didn't return its ID, so no record has it"),
        "make one object for each call, with no retry in the handler or its client, and return its ID at once",
    )
    .ending_the_check()
}

pub(super) fn old_id_remains(name: &str) -> Problem {
    Problem::of(
        Handler::Update,
        format!("`update` gave the object a new ID, and left {name} behind"),
        "if the API makes a copy, remove `update`, so that a host replaces the object",
    )
}

// Strangers

pub(super) fn adopted(handler: Handler, name: &str, has: Capabilities) -> Problem {
    let help = match handler {
        Handler::Find => {
            "match the request key and nothing else, since another object may have the same name"
        }
        Handler::Create if has.is_create_idempotent() => {
            "send `cx.request_key()` as the key, and nothing made from the spec; if one spec always means \
             one object, as with a PUT, set `idempotent_create(keyless)`"
        }
        Handler::Create => {
            "return \"already exists\" as `Error::conflict`; if the API overwrites, add `id`, so that the name is read first"
        }
        _ => "return the ID of the object that this call is about",
    };
    let summary = format!(
        "`{handler}` {} {name}, which is someone else's object",
        took(handler)
    );
    Problem::of(handler, summary, help).ending_the_check()
}

fn took(handler: Handler) -> &'static str {
    if handler == Handler::Find {
        "returned"
    } else {
        "took over"
    }
}

pub(super) fn existed_before(handler: Handler, name: &str) -> Problem {
    Problem::of(
        handler,
        format!("`{handler}` {} {name}, which existed before", took(handler)),
        "never take over an object that only matches the spec: go by the request key, or add `id`; if \
         that is meant, as with a PUT, give the check specs that name no existing object",
    )
    .ending_the_check()
}

pub(super) fn write_to_stranger(handler: Handler, name: &str) -> Problem {
    Problem::of(
        handler,
        format!("`{handler}` was about to be sent to {name}, which no create of this host made"),
        "the check held the call back; look above for the handler that gave that ID",
    )
    .ending_the_check()
}

pub(super) fn harmed_stranger(handler: Handler, name: &str, is_gone: bool) -> Problem {
    let verb = if is_gone { "deleted" } else { "changed" };
    Problem::of(
        handler,
        format!("`{handler}` also {verb} {name}, which is someone else's object"),
        "address the object by its ID alone, since others may have its name or its labels",
    )
    .ending_the_check()
}

pub(super) fn name_leads_elsewhere(name: &str) -> Problem {
    Problem::of(
        Handler::Import,
        format!("`import` doesn't find {name} by its `unique_name`"),
        "look the name up as the API compares names, and read every page",
    )
}

pub(super) fn conflict_misread(class: Class) -> Problem {
    Problem::of(
        Handler::Create,
        format!(
            "`create` calls a taken name {class:?}, so it would take the other object for its own"
        ),
        "return `Error::conflict` for the API's \"already exists\"",
    )
}

pub(super) fn uid_is_shared() -> Problem {
    Problem::of(
        Handler::Uid,
        "`uid` is the same for a later object with that ID, so a delete would remove a stranger's",
        "return what the API gives each object anew, such as a serial number or the time of its creation",
    )
}

pub(super) fn imports_another(other: &str, name: &str) -> Problem {
    Problem::of(
        Handler::Import,
        format!("`import` returned {other} for the text that names {name}"),
        "return the ID that `read` takes, and fail if the text fits no object, or several",
    )
}

// Successes that aren't true

pub(super) fn early_success(handler: Handler) -> Problem {
    let (summary, help) = match handler {
        Handler::Update => (
            "`update` returned `Done` before the change was complete",
            "return `()` or the `Operation`, and add `settled`, so that the runner waits",
        ),
        Handler::Delete => (
            "`delete` returned `Done`, but the object was gone only later",
            "return `()` or the `Operation`, so that the runner waits until `read` says `Gone`",
        ),
        Handler::Settled => (
            "`settled` held before the change was complete",
            "compare the spec with what the object has reached, and not with what it was asked for; have \
             `read` return `Pending` while the two differ",
        ),
        _ => (
            "`read` returned `Ready` before the object was",
            "return `Pending` for every state that you don't know to be ready",
        ),
    };
    Problem::of(handler, summary, help)
}

pub(super) fn spec_not_applied(handler: Handler) -> Problem {
    Problem::of(
        handler,
        format!("`{handler}` succeeded, but the object doesn't match its spec"),
        "send every field of the spec, and have `settled` compare them as the API spells them",
    )
}

pub(super) fn wrong_done_state() -> Problem {
    Problem::of(
        Handler::Update,
        "`update` returns `Done` with a state that the object doesn't have",
        "make the state from the API's reply, as `read` would; or return `()`, and add `settled`",
    )
}

pub(super) fn failure_misread(status: &str) -> Problem {
    Problem::of(
        Handler::Read,
        format!("`read` returns {status} for an object that is meant to fail"),
        "return `Failed` with the reason, for each state that the object can't leave by itself",
    )
}

pub(super) fn read_drops_secret() -> Problem {
    Problem::of(
        Handler::Read,
        "`read` drops part of the state that `create` returned, so the first poll loses it",
        "take `cx`, and carry those fields forward from `cx.last_state()`; if reads show all of it, have \
         `create` return no state",
    )
}

pub(super) fn settled_is_blind(old: &str, new: &str, can_compare: bool) -> Problem {
    let help = "compare every field that `update` changes, or a slow update ends early and drift goes unnoticed";
    let otherwise = "; if no read shows the difference, derive `PartialEq` for the state, so that the check can see that";
    Problem::of(
        Handler::Settled,
        format!("`settled` can't tell {new} from {old}"),
        format!("{help}{}", if can_compare { "" } else { otherwise }),
    )
}

pub(super) fn gone_too_soon(name: &str) -> Problem {
    Problem::of(
        Handler::Read,
        format!("`read` says that {name} is gone, but the census still lists it"),
        "return `Pending` while an object is being deleted; if it is only a tombstone, leave it out of the census",
    )
}

pub(super) fn misses_object(name: &str) -> Problem {
    Problem::of(
        Handler::Read,
        format!("`read` says that {name} is gone, but it exists"),
        "return `Gone` only for a tombstone or the API's own not-found; if reads lag for this long, raise `consistency`",
    )
}

pub(super) fn uid_changes(name: &str) -> Problem {
    Problem::of(
        Handler::Uid,
        format!("`uid` changed while {name} lived, so the runner takes it for gone"),
        "return what stays the same for an object's whole life, and not a version or an ETag",
    )
}

pub(super) fn not_in_census(handler: Handler, name: &str) -> Problem {
    Problem::of(
        handler,
        format!("`{handler}` returned {name}, which the census doesn't list"),
        "the census must list all objects, each by its ID as that displays",
    )
    .ending_the_check()
}

pub(super) fn unknown_id(handler: Handler, name: &str) -> Problem {
    let summary = match (handler, name) {
        (_, "") => format!("`{handler}` never gives the object's ID"),
        (Handler::Update, _) => format!("after `update`, no object has the record's ID, {name}"),
        _ => format!("`{handler}` returned {name}, and no object has that ID"),
    };
    let help = match handler {
        Handler::Update => "if the update changes the ID, return the new one",
        _ => "return the object's own ID, as `read` takes it",
    };
    Problem::of(handler, summary, help).ending_the_check()
}

pub(super) fn read_drops_finished_state() -> Problem {
    Problem::of(
        Handler::Read,
        "`read` drops what `finish` added to the state, so the first refresh loses it",
        "take `cx`, and carry those fields forward from `cx.last_state()`",
    )
}

pub(super) fn finish_writes() -> Problem {
    Problem::of(
        Handler::Finish,
        "`finish` changes the object, and an import runs it too",
        "move the write to `configure`, which runs only in a create",
    )
}

pub(super) fn read_many_differs(name: &str) -> Problem {
    Problem::of(
        Handler::ReadMany,
        format!("`read_many` and `read` disagree about {name}"),
        "pair each item with its own ID, and give it the status and state that `read` would; leave out any that you can't",
    )
}

// Life cycles that fail, or never end

pub(super) fn not_repeatable(handler: Handler) -> Problem {
    let help = match handler {
        Handler::Create => {
            "a resend must return the first object; if the API can't, replace `idempotent_create` with `id` or `find`"
        }
        Handler::Update => {
            "send the wanted values, and never a difference; return \"busy\" as `Error::transient`"
        }
        Handler::Delete => {
            "return `Ok` for \"already being deleted\", and `Error::not_found` for an object that is gone"
        }
        Handler::Finish => {
            "it must only read; get what the API shows only once in `create`, with `Accepted::with_state`"
        }
        _ => "return `Ok` if the API says that it is already done",
    };
    Problem::of(handler, format!("`{handler}` can't be repeated"), help)
}

pub(super) fn refuses_no_change() -> Problem {
    Problem::of(
        Handler::Update,
        "`update` fails for an object that already matches the spec",
        "return `Ok` if the API says that there is nothing to change",
    )
}

pub(super) fn never_ready(awaits_configure: bool) -> Problem {
    let help = match awaits_configure {
        true => {
            "match the state as the API spells it; `configure` runs only after `Ready`, so return that once \
             the object can take a write, and have `settled` ask for the rest"
        }
        false => {
            "match the state as the API spells it; if the work really takes this long, raise the timeout"
        }
    };
    Problem::of(Handler::Read, "`read` never returns `Ready`", help)
}

pub(super) fn never_settles(state_changed: Option<bool>) -> Problem {
    let (handler, summary, help) = match state_changed {
        Some(true) => (
            Handler::Settled,
            "`settled` never holds, although the update has changed the object",
            "compare values in the API's own units and spelling, and only those that `update` sends",
        ),
        Some(false) => (
            Handler::Update,
            "`update` is accepted, but the object never changes",
            "send every field that `settled` compares, under the name that the API knows",
        ),
        None => (
            Handler::Update,
            "`update` is accepted, but `settled` never holds",
            "send every field that `settled` compares, and compare them in the API's own units and spelling",
        ),
    };
    Problem::of(handler, summary, help)
}

pub(super) fn operation_never_ends() -> Problem {
    Problem::of(
        Handler::Operation,
        "`operation` never returns `Done`",
        "match the status as the API spells it; if the work really takes this long, raise the timeout",
    )
}

pub(super) fn old_operation_misread() -> Problem {
    Problem::of(
        Handler::Operation,
        "`operation` fails for an operation that the API has forgotten",
        "return `Error::not_found` for it, so that the runner reads the object instead",
    )
}

pub(super) fn absence_misread() -> Problem {
    Problem::of(
        Handler::Read,
        "`read` never says that a missing object is gone",
        "return `Gone` for a tombstone, and `Gone` or `Error::not_found` for the API's own not-found",
    )
}

pub(super) fn delete_has_no_effect() -> Problem {
    Problem::of(
        Handler::Delete,
        "`delete` is accepted, but the object never goes",
        "return the API's refusal as an error; if a deleted object stays readable, return `Done(())`",
    )
}

pub(super) fn cannot_delete(name: &str) -> Problem {
    Problem::of(
        Handler::Delete,
        format!("the check could not delete {name} after a case"),
        "end the specs with one that allows a delete, or give `.clean_up(async |id| …)`",
    )
}

pub(super) fn collides(has_lock: bool) -> Problem {
    let (summary, help) = match has_lock {
        true => (
            "two operations fail when they run at once, in spite of `lock`",
            "return the key of the parent that they share, and not of the object",
        ),
        false => (
            "two operations fail when they run at once, and there is no `lock`",
            "add `fn lock(spec: &Spec) -> String` with their parent's key, or return \"busy\" as `Error::transient`",
        ),
    };
    Problem::of(Handler::Lock, summary, help)
}

pub(super) fn renews_nothing() -> Problem {
    Problem::of(
        Handler::Reauthenticate,
        "`reauthenticate` succeeded, but the next call is still refused",
        "store the new credentials where the other handlers take theirs from",
    )
}

pub(super) fn expiry_misread(handler: Handler) -> Problem {
    Problem::of(
        handler,
        format!(
            "`{handler}` doesn't report expired credentials, so `reauthenticate` is never called"
        ),
        "return `Error::unauthenticated` for them",
    )
}

pub(super) fn breaks_object(handler: Handler) -> Problem {
    Problem::of(
        handler,
        format!("`{handler}` is accepted, and then the work fails"),
        "check the request and the spec against the reason above",
    )
}

pub(super) fn fails(handler: Handler) -> Problem {
    Problem::of(
        handler,
        format!("`{handler}` fails"),
        "check the request and the spec against the error above; if it passes with time, return `Error::transient`",
    )
}

pub(super) fn keeps_failing(handler: Handler) -> Problem {
    Problem::of(
        handler,
        format!("`{handler}` calls an error transient that never passes"),
        "give that error another class, or bound it with `.retry_for(window)`",
    )
}

pub(super) fn hangs(handler: Handler) -> Problem {
    Problem::of(
        handler,
        format!("`{handler}` doesn't return"),
        "make the call once, with no wait; if it calls a real server, don't pause tokio's clock, which \
         skips ahead during real I/O",
    )
}

pub(super) fn panicked(handler: Handler, message: &str) -> Problem {
    let help = match handler {
        Handler::Read => {
            "expect any state, and expect `cx.last_state()` to be `None` after an import or a lost reply"
        }
        Handler::Settled | Handler::Uid | Handler::Id | Handler::UniqueName | Handler::Lock => {
            "give an answer for every input"
        }
        _ => "return an error in its place, and expect the call to be repeated",
    };
    Problem::of(handler, format!("`{handler}` panicked: {message}"), help)
}

// The check's own set-up

pub(super) fn no_specs() -> Problem {
    Problem::of_set_up("the check has no specs", "add `.specs([small, large])`")
}

pub(super) fn no_census() -> Problem {
    Problem::of_set_up(
        "the check has no census",
        "add `.census(async || …)`, which lists the IDs of all that exists",
    )
}

pub(super) fn no_room() -> Problem {
    Problem::of_set_up(
        "the limit on objects allows no life cycle",
        "allow at least 1",
    )
}

pub(super) fn cannot_clean_up() -> Problem {
    Problem::of_set_up(
        "with `retain` there is no `delete`, so the check can't clean up",
        "add `.clean_up(async |id| …)`, which deletes an object",
    )
}

pub(super) fn name_taken(spec: &str) -> Problem {
    Problem::of_set_up(
        format!("{spec} conflicts with an object that exists"),
        "give each spec a name that nothing else has; the check has left that object alone; if the API \
         reserves the names of deleted objects, add `.vary(|spec, number| …)`",
    )
}

pub(super) fn no_such_case(name: &str, known: &[String]) -> Problem {
    // As many parts as the name has, but not those that differ in an earlier part.
    let parts = name.trim_end_matches('/').split('/').count();
    let siblings = |depth: usize| {
        let parent: Vec<_> = name.split('/').take(depth - 1).collect();
        let names = known
            .iter()
            .map(|it| it.split('/').take(depth).collect::<Vec<_>>());
        let names = names
            .filter(|it| it.starts_with(&parent))
            .map(|it| it.join("/"));
        Some(Vec::from_iter(names.collect::<BTreeSet<_>>())).filter(|names| !names.is_empty())
    };
    let siblings = (1..=parts).rev().find_map(siblings).unwrap_or_default();
    Problem::of_set_up(
        format!("there is no case {name:?}"),
        format!("choose among {}", siblings.join(", ")),
    )
}

pub(super) fn hook_panicked(hook: &str, message: &str) -> Problem {
    Problem::of_set_up(
        format!("the function given to `{hook}` panicked: {message}"),
        "it is called often, so have it retry a passing error",
    )
}

pub(super) fn record_unreadable(error: &serde_json::Error) -> Problem {
    Problem::of_set_up(
        format!("a stored record can't be read back: {error}"),
        "the ID and the state must deserialize from what they serialize to",
    )
}
