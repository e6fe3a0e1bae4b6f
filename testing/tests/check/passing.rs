//! A resource that is right has no finding, however slow its API is or its reads lag.

use std::time::Duration;

use crudline::Resource;
use crudline_test::{Check, Report};

use crate::cloud::{Cloud, PROTECTED, Spec, Traits, spec};
use crate::resources::unusual::{Bulky, Logins, Revisions, Settings, Tokens};
use crate::resources::{clusters, databases, disks, keys, roles, small_and_large};
use crate::snapshot;

/// Runs the check on a quick, a slow and two lagging APIs. Returns the report on the first.
async fn assert_passes<R: Resource>(
    usual: Traits,
    check: impl Fn(&Cloud) -> Check<'_, R>,
) -> Report {
    let mut reports = Vec::new();
    for [work, read_lag, search_lag] in [[8, 0, 0], [0, 0, 0], [200, 2, 0], [3, 25, 25]] {
        let cloud = Cloud::new(Traits {
            work: Duration::from_secs(work),
            read_lag: Duration::from_secs(read_lag),
            search_lag: Duration::from_secs(search_lag),
            ..usual
        });
        let outcome = check(&cloud).run().await;
        let report = outcome.unwrap_or_else(|report| panic!("work of {work}s: {report:?}"));
        assert_eq!(cloud.ids().await, [""; 0], "work of {work}s");
        reports.push(report);
    }
    reports.swap_remove(0)
}

#[track_caller]
fn assert_ran(report: &Report, cases: &[&str]) {
    for case in cases {
        let cases = report.cases();
        assert!(cases.iter().any(|it| it == case), "no {case} in {cases:#?}");
    }
}

#[track_caller]
fn assert_notes(report: &Report, parts: &[&str]) {
    let notes = report.notes();
    let are_there = notes
        .iter()
        .zip(parts)
        .all(|(note, part)| note.contains(part));
    assert!(are_there && notes.len() == parts.len(), "{report:?}");
}

#[tokio::test(start_paused = true)]
async fn a_resource_with_keys_and_operations() {
    let report = assert_passes(Traits::new("cluster"), |api| {
        clusters::check(api, None)
            .inspect(async |id, spec| api.matches(id, spec))
            .expire_credentials(async || api.expire_token())
    })
    .await;
    assert_notes(&report, &[]);
    let cases = [
        "create/create/outage",
        "create/configure/reply-lost",
        "create/operation-2/crash-then-delete",
        "create/finish/hang-before",
        "renew/reauthenticate/cancel",
        "import/finish/crash-after",
        "delete/delete/unauthenticated",
        "claims/idempotent_create",
        "claims/finish",
    ];
    assert_ran(&report, &cases);
}

#[tokio::test(start_paused = true)]
async fn a_resource_with_a_search_a_batch_and_a_lock() {
    let traits = Traits {
        has_busy_zones: true,
        ..Traits::new("disk")
    };
    let report = assert_passes(traits, |api| {
        disks::check(api, None).inspect(async |id, spec| api.matches(id, spec))
    })
    .await;
    assert_notes(&report, &[]);
    let cases = [
        "strangers",
        "recover/find/reply-lost",
        "refresh/read_many/throttle",
        "import/import/request-lost",
        "claims/find",
        "claims/read_many",
        "claims/lock",
    ];
    assert_ran(&report, &cases);
}

#[tokio::test(start_paused = true)]
async fn a_create_that_leaves_a_field_to_update() {
    let api = Cloud::new(Traits::new("disk"));
    let check = disks::check(&api, Some(disks::Mistake::CreateIgnoresSize));
    let report = check.only("claims/spec-2").run().await.unwrap();
    assert_notes(&report, &["doesn't apply all of spec 2"]);
}

#[tokio::test(start_paused = true)]
async fn each_lookup_and_each_step_is_struck() {
    let report = assert_passes(Traits::new("db"), |api| databases::inspected(api, None)).await;
    assert_notes(&report, &["a create whose reply is lost"]);
    assert_eq!(report.blind_spots(), [""; 0]);
    let cases = [
        "restart",
        "create/create/lookup/request-lost",
        "create/create/lookup/hang-before",
        "create/create/lookup/throttle",
        "refresh/read/lookup/not-found",
        "update/update/crash-after",
        "update/update-2/reply-lost",
        "update/update-3/cancel",
        "claims/failure",
        "claims/secret",
        "claims/done",
    ];
    assert_ran(&report, &cases);
}

#[tokio::test(start_paused = true)]
async fn an_api_that_reserves_deleted_names_passes_with_a_name_for_each_case() {
    let traits = Traits {
        reserves_names: true,
        ..Traits::new("disk")
    };
    let api = Cloud::new(traits);
    let report = disks::check(&api, None).run().await.unwrap_err();
    assert!(report.to_string().contains(".vary("), "{report}");

    let api = Cloud::new(traits);
    let check = disks::check(&api, None)
        .strangers([spec("logs", 10)])
        .vary(|spec, number| Spec {
            name: format!("{}-{number}", spec.name).leak(),
            ..spec.clone()
        });
    let name_of = |id: &String| {
        api.items()
            .into_iter()
            .find(|it| it.id == *id)
            .unwrap()
            .name
    };
    let report = check.import_text(name_of).run().await.unwrap();
    assert_notes(&report, &[]);
    assert_ran(&report, &["claims/uid", "claims/lock", "claims/paging"]);
    assert_eq!(api.ids().await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_report_says_which_mistakes_it_could_not_have_seen() {
    let api = Cloud::new(Traits::new("disk"));
    let check = disks::check(&api, None).only("claims/paging");
    let report = check.max_at_once(3).run().await.unwrap();
    snapshot::assert_matches("blind_spots", &snapshot::text_of(&report));

    let slow = Cloud::new(Traits {
        work: Duration::from_secs(1),
        ..Traits::new("db")
    });
    let check = databases::inspected(&slow, Some(databases::Mistake::CreateWaits));
    let report = check.only("claims").run().await.unwrap();
    assert!(
        matches!(report.blind_spots(), [it] if it.contains("whether `create` waits")),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_resource_that_goes_by_name() {
    let report = assert_passes(Traits::new(None), |api| roles::check(api, None)).await;
    assert_notes(&report, &[]);
    assert_ran(
        &report,
        &["update-2/update/reply-lost", "claims/id", "claims/uid"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_resource_whose_id_comes_late() {
    let report = assert_passes(Traits::new("vault"), |api| keys::check(api, None)).await;
    assert_notes(
        &report,
        &[
            "a create whose reply is lost",
            "forgets its key or operation",
        ],
    );
}

#[tokio::test(start_paused = true)]
async fn an_api_whose_names_are_unique_has_no_twins() {
    let traits = Traits {
        has_unique_names: true,
        ..Traits::new("cluster")
    };
    let report = assert_passes(traits, |api| clusters::check(api, None)).await;
    assert_notes(&report, &["no other object existed"]);
}

#[tokio::test(start_paused = true)]
async fn a_resource_with_neither_keys_nor_a_search_passes_and_says_what_it_cannot_recover_from() {
    let report = assert_passes(Traits::new("token"), |api| {
        Check::new(Tokens(api.clone()))
            .specs(small_and_large())
            .census(async || api.ids().await)
    })
    .await;
    let text = snapshot::text_of(&report);
    let (first_line, notes) = text.split_once('\n').unwrap();
    let (cases, objects) = (report.cases().len(), report.objects());
    assert_eq!(
        first_line,
        format!("`Tokens` passed {cases} cases, with {objects} objects")
    );
    snapshot::assert_matches("neither_keys_nor_a_search", notes);
}

#[tokio::test(start_paused = true)]
async fn a_keyless_create_of_a_retained_object() {
    let report = assert_passes(Traits::new(None), |api| {
        Check::new(Settings(api.clone()))
            .specs([spec("quota", 10)])
            .strangers([spec("region", 10)])
            .census(async || api.ids().await)
            .clean_up(async |id| api.remove(id))
    })
    .await;
    assert_notes(&report, &[]);
}

#[tokio::test(start_paused = true)]
async fn an_update_that_gives_an_id_of_the_apis_choosing() {
    let report = assert_passes(Traits::new("revision"), |api| {
        Check::new(Revisions(api.clone()))
            .specs(small_and_large())
            .census(async || api.ids().await)
    })
    .await;
    assert_notes(
        &report,
        &[
            "a create whose reply is lost",
            "an update that changes the ID",
        ],
    );
}

#[tokio::test(start_paused = true)]
async fn an_object_that_is_protected_for_part_of_its_life() {
    let report = assert_passes(Traits::new("disk"), |api| {
        let resource = disks::Disks {
            api: api.clone(),
            mistake: None,
        };
        Check::new(resource)
            .specs([spec("web", PROTECTED), spec("web", 10)])
            .page_size(3)
            .census(async || api.ids().await)
    })
    .await;
    assert_notes(
        &report,
        &["can't always delete", "`import` was not checked"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_change_that_no_read_shows_and_a_delete_that_leaves_the_object_readable() {
    let api = Cloud::new(Traits::new("login"));
    let specs = ["old", "new"].map(|password| Spec {
        password,
        ..spec("web", 10)
    });
    let check = Check::new(Logins(api.clone())).specs(specs);
    let report = check.census(async || api.ids().await).run().await.unwrap();
    let notes = [
        "a create whose reply is lost",
        "can't tell specs 1 and 2 apart",
        "deletes were not confirmed",
    ];
    assert_notes(&report, &notes);
}

#[tokio::test(start_paused = true)]
async fn large_futures_and_states_fit_a_test_threads_stack() {
    let api = Cloud::new(Traits::new("disk"));
    let bulky = Bulky {
        api: api.clone(),
        is_always_settled: false,
    };
    let check = Check::new(bulky).specs(small_and_large());
    let report = check.census(async || api.ids().await).run().await.unwrap();
    assert_ran(&report, &["update/read-2/crash-after", "claims/delete"]);
}

#[tokio::test]
async fn the_real_clock_needs_no_hang_to_reach_its_limit() {
    let millis = Duration::from_millis;
    let api = Cloud::new(Traits {
        latency: Duration::ZERO,
        work: millis(5),
        ..Traits::new("disk")
    });
    let check = disks::check(&api, None)
        .only("create/create")
        .settings(|settings| {
            let quick = settings
                .with_poll_max(millis(5))
                .with_backoff_max(millis(5));
            // No test could wait for this limit.
            quick
                .with_consistency(millis(20))
                .with_attempt(Duration::from_secs(3600))
        });
    let report = check.run().await.unwrap();
    assert_ran(
        &report,
        &["create/create/hang-before", "create/create/hang-after"],
    );
    assert_eq!(api.ids().await, [""; 0]);
}
