//! Updates that change an ID, and whose results never reach state.

use std::fs;

use super::cloud::{Api, Kill};
use super::process::{Site, age, log_of, text_of};

const AFTER_THE_REPLY: [Kill; 2] = [Kill::AtTheEnd, Kill::AfterShutdown];

#[test]
fn an_ordinary_rename_is_silent_and_its_entry_ends_with_the_next_plan() {
    for api in [Api::Named, Api::NamedOnly, Api::Slugged] {
        let site = Site::new(api);
        let renamed = site.rename(Kill::Never, &site.given("a"), "b").unwrap();
        assert_eq!(renamed.is("b").said, "");
        site.ends_with([&renamed]);
    }
}

#[test]
fn an_update_that_keeps_the_id_leaves_no_entry() {
    for api in [Api::Named, Api::Slugged] {
        let site = Site::new(api);
        let stored = site.given("a");
        let updated = site.run(Kill::Never, async |it| it.resize(&stored, 3).await);
        assert_eq!(updated.unwrap().is("a").said, "");
        assert_eq!(site.cloud().objects["a"].size, 3);
        assert_eq!(text_of(&site.folder()), "");
    }
}

#[test]
fn a_killed_rename_is_followed_by_every_plan_until_state_has_it() {
    let chosen = [Api::Named, Api::NamedOnly].map(|api| (api, Kill::InFlight(1)));
    let answered = [Api::Named, Api::NamedOnly, Api::Slugged]
        .map(|api| AFTER_THE_REPLY.map(|kill| (api, kill)));
    for (api, kill) in chosen.into_iter().chain(answered.concat()) {
        let site = Site::new(api);
        let stored = site.given("a");
        site.rename(kill, &stored, "b");
        let followed = site.refresh(&stored);
        followed.is("b").says("Followed");
        // An apply shows the provider what its plan has refreshed, and may be killed too.
        site.plan(std::slice::from_ref(&followed.state));
        site.refresh(&stored).is("b");
        age(&site, 25);
        site.ends_with([&followed]);
    }
}

#[test]
fn a_rename_that_never_arrived_is_forgotten() {
    for api in [Api::Named, Api::NamedOnly, Api::Slugged] {
        let site = Site::new(api);
        let stored = site.given("a");
        assert!(site.rename(Kill::Sending(1), &stored, "b").is_none());
        age(&site, 25);
        assert_eq!(site.refresh(&stored).is("a").said, "");
        assert_eq!(text_of(&site.folder()), "");
    }
}

#[test]
fn a_rename_that_lands_after_a_refresh_has_missed_it_is_still_known() {
    for (api, said) in [(Api::Named, "Followed"), (Api::Slugged, "may have renamed")] {
        let site = Site::new(api);
        let stored = site.given("a");
        assert!(site.rename(Kill::Sending(1), &stored, "b").is_none());
        age(&site, 1);
        site.refresh(&stored).is("a");
        site.cloud().move_object("a", "b");
        site.refresh(&stored).says(said);
    }
}

#[test]
fn a_followed_rename_is_forgotten_only_once_the_object_is_back() {
    for (kill, id) in [(Kill::Sending(1), "b"), (Kill::Never, "a")] {
        let site = Site::new(Api::Named);
        let stored = site.given("a");
        site.rename(Kill::AfterShutdown, &stored, "b");
        site.rename(kill, &site.refresh(&stored).state, "a");
        site.refresh(&stored).is(id);
        assert_eq!(text_of(&site.folder()).is_empty(), kill == Kill::Never);
    }
}

#[test]
fn a_killed_attempt_ends_with_the_rename_that_succeeds() {
    for api in [Api::Named, Api::Slugged] {
        let site = Site::new(api);
        let stored = site.given("a");
        assert!(site.rename(Kill::Sending(1), &stored, "b").is_none());
        site.ends_with([site.rename(Kill::Never, &stored, "c").unwrap().is("c")]);
    }
}

#[test]
fn a_destroy_without_a_refresh_deletes_the_renamed_object() {
    let site = Site::new(Api::Named);
    let stored = site.given("a");
    assert!(site.rename(Kill::InFlight(1), &stored, "b").is_none());
    site.run(Kill::Never, async |process| process.destroy(&stored).await);
    assert!(site.cloud().objects.is_empty());
}

#[test]
fn a_stranger_under_the_new_id_is_not_followed() {
    let site = Site::new(Api::Named);
    let stored = site.given("a");
    site.rename(Kill::AtTheEnd, &stored, "b");
    site.cloud().put("b", 1, None, "ours");
    assert!(site.refresh(&stored).state.is_null());
}

#[test]
fn an_unknown_new_id_stops_the_refresh_and_both_ways_on_work() {
    for was_deleted in [false, true] {
        let site = Site::new(Api::Slugged);
        let stored = site.given("a");
        assert!(site.rename(Kill::InFlight(1), &stored, "b").is_none());
        let stopped = site.refresh(&stored);
        stopped.is("a").says("may have renamed");
        if was_deleted {
            site.cloud().objects.clear();
            let site = site.dismissing(&stopped.word().unwrap());
            assert!(site.refresh(&stored).state.is_null());
        } else {
            assert_eq!(site.refresh(&site.import("b")).is("b").said, "");
        }
    }
}

#[test]
fn without_a_uid_a_retaken_old_id_stops_the_refresh_and_both_ways_on_work() {
    let site = Site::new(Api::NamedOnly);
    let stored = site.given("a");
    site.rename(Kill::AfterShutdown, &stored, "b");
    site.cloud().put("a", 1, None, "ours");
    let word = site.refresh(&stored).says("Both IDs exist").word().unwrap();
    site.recovering(&word).refresh(&stored).is("b");
    assert_eq!(site.dismissing(&word).refresh(&stored).is("a").said, "");
}

#[test]
fn a_damaged_journal_keeps_a_missing_object_in_state_until_it_is_repaired() {
    let site = Site::new(Api::Named);
    let (stored, other) = (site.given("a"), site.given("other"));
    site.rename(Kill::AtTheEnd, &stored, "b");
    let (log, text) = (log_of(&site), fs::read_to_string(log_of(&site)).unwrap());
    fs::write(&log, "{\n").unwrap();
    assert_eq!(site.refresh(&other).is("other").said, "");
    site.refresh(&stored).is("a").says("damaged");
    fs::write(&log, text).unwrap();
    site.refresh(&stored).is("b");
}

#[test]
fn a_delete_that_is_repeated_after_a_kill_spares_the_object_that_was_renamed_to_its_id() {
    let site = Site::new(Api::NamedOnly);
    let (renamed, deleted) = (site.given("a"), site.given("b"));
    std::thread::sleep(std::time::Duration::from_millis(5));
    site.cloud().objects.remove("b");
    assert!(site.rename(Kill::InFlight(1), &renamed, "b").is_none());
    site.refresh(&renamed).is("b").says("Followed");

    let destroyed = site.run(Kill::Never, async |it| it.destroy(&deleted).await);
    destroyed.unwrap().says("was not deleted");
    assert!(site.cloud().objects.contains_key("b"));
}
