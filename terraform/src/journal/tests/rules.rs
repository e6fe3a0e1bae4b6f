//! When a create picks up, starts afresh or stops.

use std::collections::BTreeSet;
use std::{fs, thread};

use super::cloud::{Api, Kill};
use super::process::{Created, Site, age, log_of, text_of};
use crate::journal::system;

const COPY: &str = "is a copy";

fn ids(created: &[Created]) -> BTreeSet<&str> {
    created.iter().filter_map(Created::id).collect()
}

#[test]
fn a_killed_create_is_picked_up_with_a_warning_and_leaves_nothing() {
    for api in [Api::Searchable, Api::Idempotent] {
        for kill in [Kill::InFlight(1), Kill::Polling(1)] {
            let site = Site::new(api);
            site.killed(kill, 1);
            let created = site.create();
            created.is("d-1").says("Picked up acme_disk \"d-1\"");
            assert_eq!(site.cloud().objects.len(), 1);
            site.ends_with([&created]);
        }
    }
}

#[test]
fn a_create_that_never_arrived_or_whose_object_is_gone_is_made_afresh() {
    for api in [Api::Searchable, Api::Idempotent] {
        for kill in [Kill::Sending(1), Kill::InFlight(1), Kill::Polling(1)] {
            let site = Site::new(api);
            site.killed(kill, 1);
            site.cloud().objects.clear();
            let created = site.create();
            assert!(created.id().is_some());
            assert_eq!(site.cloud().objects.len(), 1);
            site.ends_with([&created]);
        }
    }
}

#[test]
fn everything_must_match() {
    let site = Site::new(Api::Searchable);
    site.killed(Kill::Polling(1), 1);
    site.with(|site| site.workspace = "staging")
        .create()
        .is("d-2");
    site.with(|site| site.place = "us").create().is("d-3");
    site.run(Kill::Never, async |process| process.create(2).await)
        .unwrap()
        .is("d-4");
    site.create().is("d-1");
}

#[test]
fn a_stranger_with_the_same_id_and_arguments_is_told_apart_by_the_key() {
    let site = Site::new(Api::Searchable);
    site.killed(Kill::Polling(1), 1);
    site.cloud().put("d-1", 1, None, "ours");
    site.ends_with([site.create().is("d-3").says("was not made by it")]);
}

#[test]
fn without_find_a_stranger_with_other_arguments_stops_the_create() {
    for kill in [Kill::InFlight(1), Kill::Polling(1)] {
        let site = Site::new(Api::Idempotent);
        site.killed(kill, 1);
        site.cloud().put("d-1", 7, None, "ours");
        site.create().stopped("someone else's");
        let word = site.create().stopped("someone else's");
        site.dismissing(&word).create().is("d-3");
    }
}

#[test]
fn an_id_alone_is_no_proof() {
    let site = Site::new(Api::Mute);
    site.killed(Kill::Polling(1), 1);
    let word = site.create().stopped("Nothing but its ID");
    site.recovering(&word).create().is("d-1");
}

#[test]
fn of_a_folder_and_its_copy_only_the_original_picks_up() {
    for api in [Api::Searchable, Api::Idempotent] {
        for kill in [Kill::InFlight(1), Kill::Polling(1)] {
            let site = Site::new(api);
            site.killed(kill, 1);
            let copy = site.copy();
            // A plan writes to the copy, which must not make it an original.
            assert!(copy.plan(&[]).contains("unfinished"));
            copy.create().stopped(COPY);
            assert_eq!(site.cloud().sent, 1);
            site.create().is("d-1");
        }
    }
}

#[test]
fn a_journal_restored_in_place_never_gives_an_object_twice() {
    let site = Site::new(Api::Searchable);
    site.killed(Kill::Polling(2), 2);
    let cache = site.copy();
    let first = site.create();
    // The other entry has kept the log, so this changes neither its name nor its inode.
    site.restore(&cache);
    for created in site.create_many(2) {
        created.stopped(COPY);
    }
    let word = site.create().stopped(COPY);
    site.plan(std::slice::from_ref(&first.state));
    let second = site.recovering(&word).create();
    assert_eq!(ids(&[first, second]), ["d-1", "d-2"].into());
}

#[test]
fn a_moved_folder_is_still_the_original() {
    let site = Site::new(Api::Searchable);
    site.killed(Kill::Polling(1), 1);
    let moved = site.elsewhere();
    fs::rename(site.folder(), moved.folder()).unwrap();
    moved.create().is("d-1");
}

#[test]
fn results_that_core_never_wrote_stop_the_apply_until_they_are_recovered() {
    [Kill::AtTheEnd, Kill::AfterShutdown]
        .into_iter()
        .for_each(recover_ten);
}

fn recover_ten(kill: Kill) {
    let site = Site::new(Api::Searchable);
    site.killed(kill, 10);
    let stopped = site.create_many(10);
    let words = BTreeSet::from_iter(
        stopped
            .iter()
            .map(|created| created.stopped("was given its ID")),
    );
    for number in 1..=10 {
        assert!(
            stopped
                .iter()
                .any(|created| created.said.contains(&format!("\"d-{number}\"")))
        );
    }
    assert_eq!(words.len(), 1);
    site.recovering("00000000")
        .create()
        .stopped("was given its ID");

    let recovered = site.recovering(words.first().unwrap()).create_many(10);
    assert_eq!((ids(&recovered).len(), site.cloud().sent), (10, 10));
    site.ends_with(&recovered);
}

#[test]
fn an_old_entry_stops_the_create() {
    let site = Site::new(Api::Searchable);
    site.killed(Kill::Polling(1), 1);
    age(&site, 25);
    let log = log_of(&site);
    fs::write(
        log.with_extension("seal"),
        system::stamp(&log.metadata().unwrap()),
    )
    .unwrap();
    let word = site.create().stopped("not within the last 24 hours");
    site.recovering(&word).create().is("d-1");
}

#[test]
fn an_imported_object_is_never_picked_up() {
    for api in [Api::Searchable, Api::Idempotent] {
        for kill in [Kill::InFlight(1), Kill::Polling(1)] {
            let site = Site::new(api);
            site.killed(kill, 1);
            let imported = site.import("d-1");
            // The import may only have been planned.
            site.create().stopped("was given its ID");
            site.plan(&[imported]);
            site.create().is("d-2");

            let site = Site::new(api);
            site.killed(kill, 1);
            site.plan(&[site.elsewhere().import("d-1")]);
            site.ends_with([site.create().is("d-2")]);
        }
    }
}

#[test]
fn what_can_not_be_traced_is_warned_of_and_made_again() {
    let site = Site::new(Api::Untraceable);
    site.killed(Kill::InFlight(1), 1);
    let created = site.create();
    created.is("d-2").says("no way to tell");
    assert!(
        site.plan(&[created.state])
            .contains("no apply will pick up")
    );
    assert_eq!(site.create().is("d-3").said, "");
}

#[test]
fn an_object_whose_secret_was_lost_enters_state_with_an_error() {
    for kill in [Kill::Polling(1), Kill::AtTheEnd, Kill::AfterShutdown] {
        let site = Site::new(Api::Secretive);
        site.killed(kill, 1);
        let word = site.create().stopped("Nothing but its ID");
        let tainted = site.recovering(&word).create();
        tainted.is("d-1").says("without its secret").says("tainted");
        site.ends_with([&tainted]);
        let replacement = site.create();
        assert!(replacement.is("d-2").state.get("secret").as_str().is_some());
    }
}

#[test]
fn a_null_secret_is_accepted_only_if_the_create_is_known_to_have_had_none() {
    for (kill, fails) in [(Kill::Polling(1), true), (Kill::AfterShutdown, false)] {
        let site = Site::new(Api::Mute);
        site.killed(kill, 1);
        let word = site.create().stopped("Nothing but its ID");
        let created = site.recovering(&word).create();
        assert_eq!(created.is("d-1").said.contains("without its secret"), fails);
    }
}

#[test]
fn a_name_that_the_api_lower_cases_is_picked_up_and_never_stored_or_shown() {
    let site = Site::new(Api::Searchable);
    let create = |kill| site.run(kill, async |process| process.create_named("DATA", 1).await);
    assert!(create(Kill::InFlight(1)).is_none());
    let (said, stored) = (site.plan(&[]), text_of(&site.folder()));
    let created = create(Kill::Never).unwrap();
    created.is("d-1").says("Picked up");
    assert!(
        !(said + &stored + &created.said)
            .to_lowercase()
            .contains("data")
    );
}

#[test]
fn an_object_that_took_over_an_id_in_state_is_not_taken_to_be_in_state() {
    let site = Site::new(Api::Named);
    site.cloud().put("a", 1, None, "ours");
    for old in [site.import("a"), site.given("b")] {
        let name = old.get("id").as_str().unwrap();
        site.run(Kill::AfterShutdown, async |process| {
            process.destroy(&old).await;
            process.create_named(name, 1).await.is(name);
        });
        assert!(site.refresh(&old).state.is_null());
        let create = |site: &Site| {
            let created = site.run(Kill::Never, async |it| it.create_named(name, 1).await);
            created.unwrap()
        };
        let word = create(&site).stopped("was given its ID");
        site.ends_with([create(&site.recovering(&word)).is(name)]);
    }
}

#[test]
fn an_object_that_has_moved_with_its_parent_is_found_by_its_key() {
    for has_planned in [false, true] {
        let site = Site::new(Api::Searchable);
        site.killed(Kill::Polling(1), 1);
        site.cloud().move_object("d-1", "new/d-1");
        assert!(!has_planned || site.plan(&[]).contains("new/d-1"));
        site.create().is("new/d-1").says("Picked up");
    }
}

#[test]
fn what_another_alias_creates_meanwhile_stops_nothing() {
    let site = Site::new(Api::Searchable);
    site.run(Kill::Never, async |first| {
        first.create(1).await.is("d-1");
        let second = site.start(Kill::Never);
        second.plan(&[]).await;
        first.journal.close(true).await;
        assert_eq!(second.create(1).await.is("d-2").said, "");
    });
}

#[test]
fn racing_processes_pick_each_object_up_once() {
    let site = Site::new(Api::Searchable);
    site.killed(Kill::InFlight(12), 12);
    let created: Vec<_> = thread::scope(|scope| {
        let races = [(); 4].map(|()| scope.spawn(|| site.create_many(3)));
        races
            .into_iter()
            .flat_map(|race| race.join().unwrap())
            .collect()
    });
    assert_eq!((ids(&created).len(), site.cloud().sent), (12, 12));
}

#[test]
fn a_live_owner_keeps_its_entry_and_a_leaving_one_is_waited_for() {
    let site = Site::new(Api::Searchable);
    let waiting = site.run(Kill::AtTheEnd, async |owner| {
        owner.create(1).await.is("d-1");
        let rival = site.start(Kill::Never);
        assert_eq!(rival.plan(&[]).await, "");
        let created = rival.create(1).await;
        rival.plan(&[created.is("d-2").state.clone()]).await;
        rival.journal.close(true).await;

        owner.journal.announce_exit();
        owner.journal.close(false).await;
        let site = site.clone();
        let waiting = thread::spawn(move || site.create());
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        assert!(!waiting.is_finished());
        waiting
    });
    waiting.unwrap().join().unwrap().stopped("\"d-1\"");
}

#[test]
fn an_older_object_in_state_does_not_delete_the_newer_one_that_has_its_id() {
    for is_older_seen_first in [true, false] {
        let site = Site::new(Api::Idempotent);
        site.cloud().reuses_ids = true;
        let older = site.create();
        site.ends_with([&older]);
        // To the API, the replacement of a grant is the grant that it has already.
        site.cloud().objects.clear();
        let newer = site.create();
        assert_eq!(newer.id(), older.id());

        let mut state = [newer.state.clone(), older.state.clone()];
        if is_older_seen_first {
            state.reverse();
        }
        for _ in 0..2 {
            assert_eq!(site.plan(&state), "");
        }
        let destroy = async |it: &super::process::Process| it.destroy(&older.state).await;
        let destroyed = site.run(Kill::Never, destroy).unwrap();
        destroyed.says("was not deleted");
        assert!(destroyed.state.is_null());
        assert_eq!(site.cloud().objects.len(), 1);
        site.ends_with([&newer]);
    }
}
