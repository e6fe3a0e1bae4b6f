//! What a plan says.

use super::cloud::{Api, Kill};
use super::process::{Site, age};
use crate::service::leftovers::remind;

#[test]
fn an_orderly_runs_entries_are_silent_and_end_once_state_shows_them() {
    let site = Site::new(Api::Searchable);
    let created = site.create_many(3);
    assert_eq!(site.plan(&[]) + &site.plan(&[]) + &reminder(&site), "");
    site.create().stopped("run a plan of that whole state");
    site.ends_with(&created);
    assert_eq!(site.create().is("d-4").said, "");
}

#[test]
fn an_orderly_runs_entry_ends_in_silence_if_its_object_is_gone() {
    let site = Site::new(Api::Searchable);
    site.create();
    site.cloud().objects.clear();
    let created = site.create();
    assert_eq!(created.is("d-2").said, "");
    site.ends_with([&created]);
}

/// What validation says, which is all that a destroy of an empty state asks for.
fn reminder(site: &Site) -> String {
    let said = site.run(Kill::Never, async |process| remind(&process.journal).await);
    said.flatten().map(|said| said.detail).unwrap_or_default()
}

#[test]
fn validation_names_what_a_killed_run_left_in_this_workspace() {
    for kill in [Kill::Polling(1), Kill::AtTheEnd] {
        let site = Site::new(Api::Searchable);
        site.killed(kill, 1);
        assert!(reminder(&site).contains("acme_disk \"d-1\""));
        assert_eq!(reminder(&site.with(|site| site.workspace = "staging")), "");
    }
}

#[test]
fn sixty_recovered_instances_are_each_named_once_and_never_again() {
    let site = Site::new(Api::Searchable);
    site.killed(Kill::Polling(60), 60);
    assert!(site.plan(&[]).contains("and 40 more"));
    for created in site.create_many(60) {
        created.says(&format!("Picked up acme_disk {:?}", created.id().unwrap()));
        assert_eq!(created.said.matches("acme_disk").count(), 1);
    }
    assert_eq!((site.plan(&[]).as_str(), site.cloud().sent), ("", 60));
}

#[test]
fn a_result_that_core_was_given_is_reported_only_once_a_plan_has_missed_it() {
    let site = Site::new(Api::Searchable);
    let created = site.run(Kill::AtTheEnd, async |process| {
        [process.create(1).await, process.create(1).await]
    });
    let [written, _] = created.unwrap();
    // Core may show the state after its first plan call.
    let first = site.run(Kill::Never, async |process| {
        process.plan(&[]).await + &process.plan(&[written.state]).await
    });
    assert_eq!(first.unwrap(), "");
    let second = site.plan(&[]);
    assert!(
        second.contains("\"d-2\"") && !second.contains("\"d-1\""),
        "{second}"
    );
}

#[test]
fn a_key_is_named_by_its_object_or_else_by_itself() {
    let cases = [
        (Api::Searchable, "acme_disk \"d-1\""),
        (Api::Untraceable, "with request key"),
    ];
    for (api, subject) in cases {
        let site = Site::new(api);
        site.killed(Kill::InFlight(1), 1);
        let said = site.plan(&[]);
        assert!(said.contains(subject), "{said}");
    }
}

#[test]
fn a_deleted_objects_warning_ends_under_the_default_consistency() {
    for (kill, count) in [(Kill::InFlight(1), 1), (Kill::Polling(30), 30)] {
        let site = Site::new(Api::Defaults);
        site.killed(kill, count);
        site.cloud().objects.clear();
        age(&site, 1);
        assert_eq!(site.plan(&[]), "");
        assert!(site.files().is_empty());
    }
}

#[test]
fn dismissing_forgets_one_run_and_deletes_nothing() {
    let site = Site::new(Api::Untraceable);
    site.killed(Kill::Polling(1), 1);
    let said = site.plan(&[]);
    let word = said.split_once("CRUDLINE_DISMISS=").unwrap().1.trim();
    site.with(|site| site.workspace = "staging")
        .killed(Kill::Polling(1), 1);
    site.dismissing(word).plan(&[]);
    let said = site.plan(&[]);
    assert!(
        !said.contains("d-1") && said.contains("in the workspace \"staging\""),
        "{said}"
    );
    assert_eq!(site.cloud().objects.len(), 2);
}
