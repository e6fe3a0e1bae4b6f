//! Each mistake gives one finding, against the handler that holds it.

use std::time::Duration;

use crudline::{Handler, Resource};
use crudline_test::{Check, Report};

use crate::cloud::{Cloud, Traits, spec};
use crate::resources::unusual::Bulky;
use crate::resources::{clusters, databases, disks, keys, roles, small_and_large};
use crate::snapshot;

/// Also checks that the case that the finding names shows the same on its own, and that nothing is
/// left which the report doesn't mention.
async fn assert_caught<R: Resource>(
    name: &str,
    handler: Handler,
    traits: Traits,
    check: impl Fn(&Cloud) -> Check<'_, R>,
) {
    let run = async |only: Option<&str>| -> Report {
        let cloud = Cloud::new(traits);
        let check = only.into_iter().fold(check(&cloud), Check::only);
        let report = check.run().await.unwrap_err();
        let mut mentioned = [report.left_behind(), report.unexplained()].concat();
        let mut left = cloud.ids().await;
        mentioned.sort();
        left.sort();
        assert_eq!(left, mentioned, "{report:?}");
        report
    };
    let report = run(None).await;
    snapshot::assert_matches(name, &snapshot::text_of(&report));
    let [finding] = report.findings() else {
        panic!("one mistake should give one finding: {report:?}");
    };
    assert_eq!(finding.handler(), Some(handler), "{report:?}");
    let alone = run(finding.case()).await;
    assert_eq!(snapshot::text_of(&alone), snapshot::text_of(&report));
}

macro_rules! mistakes {
    ($($name:ident: $handler:ident, $traits:expr, |$api:ident| $check:expr;)*) => {$(
        #[tokio::test(start_paused = true)]
        async fn $name() {
            assert_caught(stringify!($name), Handler::$handler, $traits, |$api| $check).await;
        }
    )*};
}

fn cluster() -> Traits {
    Traits::new("cluster")
}

fn database() -> Traits {
    Traits::new("db")
}

fn disk() -> Traits {
    Traits::new("disk")
}

fn role() -> Traits {
    Traits::new(None)
}

fn vault() -> Traits {
    Traits::new("vault")
}

const fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}

use clusters::Mistake::*;
use databases::Mistake::*;
use disks::Mistake::*;
use keys::Mistake::*;
use roles::Mistake::*;

mistakes! {
    a_new_key_for_each_attempt: Create, cluster(), |api| clusters::check(api, Some(NewKeyForEachAttempt));
    the_name_as_the_key: Create, Traits { keeps_keys: Duration::from_secs(50), ..cluster() },
        |api| clusters::check(api, Some(NameAsKey));
    a_key_that_the_api_forgets: Create, Traits { keeps_keys: minutes(10), ..cluster() },
        |api| clusters::check(api, None);
    the_operation_as_the_id: Create, cluster(), |api| clusters::check(api, Some(OperationAsId));
    a_client_that_retries_the_create: Create, disk(), |api| disks::check(api, Some(ClientRetriesCreate));
    a_create_that_ignores_a_field: Create, disk(), |api| disks::check(api, Some(CreateIgnoresName));
    a_create_that_panics_on_its_reply: Create, disk(), |api| disks::check(api, Some(CreatePanics));
    a_create_that_reuses_a_namesake: Create, vault(), |api| keys::check(api, Some(CreateReusesNamesake));
    a_create_that_waits: Create, database(), |api| databases::check(api, Some(CreateWaits));
    a_lookups_error_passed_on_as_the_creates: Create, database(),
        |api| databases::check(api, Some(LookupErrorIsReclassified));
    a_taken_name_called_fatal: Create, role(), |api| roles::check(api, Some(TakenNameIsFatal));

    a_find_by_name: Find, disk(), |api| disks::check(api, Some(FindByName));
    a_find_by_another_label: Find, disk(), |api| disks::check(api, Some(FindByAnotherLabel));
    a_find_of_running_objects_only: Find, Traits { work: minutes(2), ..disk() },
        |api| disks::check(api, Some(FindOnlyRunning));
    a_find_that_reads_one_page: Find, disk(), |api| disks::check(api, Some(FindReadsOnePage));
    an_id_that_the_api_spells_otherwise: Id, role(), |api| roles::check(api, Some(IdKeepsCapitals));
    the_name_as_the_uid: Uid, role(), |api| roles::check(api, Some(NameAsUid)).skip("update-2");
    the_version_as_the_uid: Uid, role(), |api| roles::check(api, Some(VersionAsUid));
    an_import_that_returns_the_name: Import, disk(), |api| disks::check(api, Some(ImportReturnsName));

    reads_that_lag_past_consistency: Read, Traits { read_lag: minutes(1), ..disk() },
        |api| disks::check(api, None);
    creating_read_as_ready: Read, disk(),
        |api| disks::check(api, Some(CreatingIsReady)).inspect(async |id, spec| api.matches(id, spec));
    deleting_read_as_gone: Read, disk(), |api| disks::check(api, Some(DeletingIsGone));
    running_read_as_pending: Read, disk(), |api| disks::check(api, Some(RunningIsPending));
    a_tombstone_read_as_pending: Read, disk(), |api| disks::check(api, Some(TombstoneIsPending));
    not_found_called_transient: Read, role(), |api| roles::check(api, Some(NotFoundIsTransient));
    a_read_that_drops_what_finish_added: Read, cluster(), |api| clusters::check(api, Some(ReadDropsCertificate));
    a_read_that_needs_a_last_state: Read, cluster(), |api| clusters::check(api, Some(ReadNeedsLastState));
    a_read_that_drops_the_creates_secret: Read, database(), |api| databases::check(api, Some(ReadDropsPassword));
    state_that_lives_only_in_the_resource: Read, database(), |api| databases::check(api, Some(ReadNeedsOwnFields));
    a_missing_part_read_as_gone: Read, database(), |api| databases::check(api, Some(MissingPartIsGone));
    a_lookup_that_blocks_a_delete: Read, role(), |api| roles::check(api, Some(LookupOfAPartThatGoesFirst));
    failed_read_as_gone: Read, database(), |api| databases::check(api, Some(FailedIsGone));
    failed_read_as_pending: Read, database(), |api| databases::check(api, Some(FailedIsPending));
    failed_read_as_ready: Read, database(), |api| databases::check(api, Some(FailedIsReady));
    read_many_pairing_by_place: ReadMany, disk(), |api| disks::check(api, Some(ReadManyPairsByPlace));
    read_many_always_ready: ReadMany, disk(), |api| disks::check(api, Some(ReadManyIsAlwaysReady));

    an_operation_that_is_never_done: Operation, cluster(), |api| clusters::check(api, Some(OperationNeverDone));
    a_forgotten_operation_called_fatal: Operation, cluster(),
        |api| clusters::check(api, Some(ForgottenOperationIsFatal));
    a_configure_that_fails_if_repeated: Configure, cluster(),
        |api| clusters::check(api, Some(ConfigureFailsIfRepeated));
    a_finish_that_writes: Finish, Traits { work: Duration::ZERO, ..cluster() },
        |api| clusters::check(api, Some(FinishWrites));

    an_update_by_the_difference: Update, disk(), |api| disks::check(api, Some(UpdateByDifference));
    an_update_that_omits_a_field: Update, disk(), |api| disks::check(api, Some(UpdateOmitsSize));
    an_update_that_fails_with_no_change: Update, disk(), |api| disks::check(api, Some(NoChangeIsFatal));
    an_update_done_too_soon: Update, vault(), |api| keys::check(api, Some(UpdateIsDoneTooSoon));
    a_done_state_that_no_read_shows: Update, database(), |api| databases::check(api, Some(DoneWithOldSize));
    a_done_state_that_contradicts_the_spec: Update, database(),
        |api| databases::check(api, Some(DoneWithOldSize)).compare(|spec, seen| spec.size == seen.size);
    a_last_step_that_is_not_asked_for: Update, database(),
        |api| databases::inspected(api, Some(LastStepIsNotAskedFor));
    settled_ignoring_a_field: Settled, disk(), |api| disks::check(api, Some(SettledIgnoresSize));
    settled_always_true_of_a_state_without_partial_eq: Settled, disk(),
        |api| Check::new(Bulky { api: api.clone(), is_always_settled: true })
            .specs(small_and_large())
            .census(async || api.ids().await);
    settled_in_other_units: Settled, disk(), |api| disks::check(api, Some(SettledInOtherUnits));
    settled_by_what_was_asked_for: Settled, disk(),
        |api| disks::check(api, Some(SettledByRequest)).inspect(async |id, spec| api.matches(id, spec));

    a_delete_that_fails_if_repeated: Delete, cluster(), |api| clusters::check(api, Some(DeleteFailsIfRepeated));
    a_delete_by_name: Delete, disk(), |api| disks::check(api, Some(DeleteByName));
    a_delete_that_hides_its_refusal: Delete, role(), |api| roles::check(api, Some(DeleteHidesRefusal));
    a_delete_done_too_soon: Delete, vault(), |api| keys::check(api, Some(DeleteIsDoneTooSoon));

    a_lock_on_the_objects_own_name: Lock, Traits { has_busy_zones: true, ..disk() },
        |api| disks::check(api, Some(LockOnOwnName)).strangers([spec("logs", 10)]);
    a_renewal_that_is_not_kept: Reauthenticate, cluster(),
        |api| clusters::check(api, Some(RenewalIsNotKept))
            .expire_credentials(async || api.expire_token())
            .clean_up(async |id| api.remove(id));
}
