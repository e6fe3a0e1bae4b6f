//! When a create picks up, starts afresh or stops.

use std::collections::BTreeSet;
use std::{fs, thread};

use super::cloud::{Api, Kill};
use super::process::{Created, Site, age, log_of};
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
            site.create().is("d-1").says("Picked up acme_disk \"d-1\"");
            assert_eq!(site.cloud().objects.len(), 1);
            assert_eq!(site.files(), [] as [std::path::PathBuf; 0]);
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
            assert!(site.create().id().is_some());
            assert_eq!(site.cloud().objects.len(), 1);
            assert!(site.files().is_empty());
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
    site.create().is("d-3").says("was not made by it");
    assert!(site.files().is_empty());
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
    let site = Site::new(Api::Searchable);
    site.killed(Kill::AtTheEnd, 10);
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
    assert!(site.files().is_empty());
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
            site.create().is("d-2");
            assert!(site.files().is_empty());
        }
    }
}

#[test]
fn what_can_not_be_traced_or_has_lost_its_secret_is_warned_of_and_made_again() {
    let cases = [
        (Api::Untraceable, Kill::InFlight(1), "no way to tell"),
        (Api::Secretive, Kill::Polling(1), "shows only once"),
        (Api::Secretive, Kill::AtTheEnd, "shows only once"),
    ];
    for (api, kill, reason) in cases {
        let site = Site::new(api);
        site.killed(kill, 1);
        site.create().is("d-2").says(reason).says("(\"data\")");
        assert_eq!(site.create().is("d-3").said, "");
        assert!(site.plan(&[]).contains("no apply will pick up"));
    }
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
        rival.create(1).await.is("d-2");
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
