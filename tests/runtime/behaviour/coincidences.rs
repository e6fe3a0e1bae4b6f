//! What is right when two troubles meet, such as a lost reply and an edit.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crudline::{Capabilities, Cx, Deleted, Handler, Updated};
use tokio::time::sleep;

use crate::support::*;

/// Things that have the name in their spec, with a uid if `UID`, and share one lock.
#[derive(Clone, Default)]
struct Named<const UID: bool>(Arc<Mutex<Server>>);

#[derive(Default)]
struct Server {
    /// A thing's version stands for its uid. Zero never becomes ready.
    things: BTreeMap<String, u32>,
    /// What becomes of each rename from now on.
    renames: Renames,
    /// What reads show, if they lag.
    shown: Option<BTreeMap<String, u32>>,
    calls: Vec<Handler>,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Renames {
    #[default]
    Answered,
    AppliedButUnanswered,
    Unanswered,
}

impl<const UID: bool> Named<UID> {
    fn with(things: &[(&str, u32)]) -> (Self, Runner<Self>) {
        let api = Self::default();
        for &(name, version) in things {
            api.server().things.insert(name.into(), version);
        }
        (api.clone(), Runner::new(api))
    }

    fn server(&self) -> std::sync::MutexGuard<'_, Server> {
        self.0.lock().unwrap()
    }
}

impl<const UID: bool> Resource for Named<UID> {
    type Id = String;
    type Spec = str;
    type State = Thing;

    const NAME: &'static str = "Named";
    const CAPABILITIES: Capabilities = {
        let common = Capabilities::new()
            .update()
            .id()
            .lock()
            .import()
            .configure()
            .finish();
        if UID { common.uid() } else { common }
    };

    async fn create(&self, name: &str, _: &Cx<Thing>) -> Result<Accepted<String, Thing>, Error> {
        self.server().things.insert(name.into(), 0);
        Ok(Accepted::new(name.into()))
    }

    async fn read(&self, name: &String, _: &Cx<Thing>) -> Result<Status<Thing>, Error> {
        let server = self.server();
        Ok(
            match server.shown.as_ref().unwrap_or(&server.things).get(name) {
                Some(0) => Status::Pending(Thing::at(0)),
                Some(&version) => Status::Ready(Thing::at(version)),
                None => Status::Gone,
            },
        )
    }

    async fn update(
        &self,
        old: &String,
        new: &str,
        _: &Cx<Thing>,
    ) -> Result<Updated<String, Thing>, Error> {
        let renames = {
            let mut server = self.server();
            server.calls.push(Update);
            if !server.things.contains_key(old) {
                return Err(Error::not_found("404 Not Found"));
            }
            if server.things.contains_key(new) && new != old {
                return Err(Error::conflict("409 Conflict"));
            }
            if server.renames != Renames::Unanswered {
                let version = server.things.remove(old).unwrap();
                server.things.insert(new.into(), version);
            }
            server.renames
        };
        if renames != Renames::Answered {
            std::future::pending::<()>().await;
        }
        Ok(Updated::Renamed(Accepted::new(new.into())))
    }

    async fn delete(
        &self,
        name: &String,
        _: Option<&str>,
        _: &Cx<Thing>,
    ) -> Result<Deleted, Error> {
        self.server().things.remove(name);
        Ok(Deleted::Accepted(None))
    }

    async fn configure(
        &self,
        _: &String,
        _: &str,
        _: Thing,
        _: &Cx<Thing>,
    ) -> Result<Option<Operation>, Error> {
        self.server().calls.push(Handler::Configure);
        Ok(None)
    }

    async fn finish(&self, _: &String, state: Thing, _: &Cx<Thing>) -> Result<Thing, Error> {
        self.server().calls.push(Finish);
        Ok(state)
    }

    async fn import(&self, text: &str, _: &Cx<Thing>) -> Result<String, Error> {
        Ok(text.into())
    }

    fn settled(&self, _: &str, _: &Thing) -> bool {
        true
    }

    fn id(&self, name: &str) -> Option<String> {
        Some(name.into())
    }

    fn uid(&self, state: &Thing) -> Option<String> {
        UID.then(|| state.version.to_string())
    }

    fn lock(&self, _: &str) -> Option<String> {
        Some("parent".into())
    }

    fn states_equal(one: &Thing, other: &Thing) -> Option<bool> {
        Some(one == other)
    }
}

fn named(name: &str) -> Wanted<'_, str> {
    Wanted::Present {
        spec: name,
        revision: name,
    }
}

#[tokio::test(start_paused = true)]
async fn an_import_by_text_finishes_and_is_never_configured() {
    let (api, runner) = Named::<true>::with(&[("a", 1)]);
    let record = runner.import("a").await.unwrap();
    assert_eq!(
        (record.unfinished(), &api.server().calls),
        (None, &vec![Finish])
    );
}

#[tokio::test(start_paused = true)]
async fn a_rename_after_an_unanswered_one_keeps_the_object() {
    let (api, runner) = Named::<true>::with(&[("a", 1)]);
    let mut record = runner.adopt("a".into()).await.unwrap();
    api.server().renames = Renames::AppliedButUnanswered;
    kill_after("5s", runner.update(&mut record, "b")).await;
    kill_after("5s", runner.update(&mut record, "c")).await;
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Ready);
    assert_eq!(record.id().unwrap(), "c");
}

#[tokio::test(start_paused = true)]
async fn a_name_taken_during_an_unfinished_rename_is_reported() {
    let (api, runner) = Named::<true>::with(&[("a", 1)]);
    let mut record = runner.adopt("a".into()).await.unwrap();
    api.server().renames = Renames::Unanswered;
    kill_after("5s", runner.update(&mut record, "b")).await;
    api.server().things.insert("b".into(), 2);
    let failure = runner.resume(&mut record, "b").await.unwrap_err();
    assert_eq!(failure.taken_id(), Some("b"));
}

#[tokio::test(start_paused = true)]
async fn without_a_uid_a_rename_to_a_taken_name_is_not_sent() {
    let (api, runner) = Named::<false>::with(&[("a", 1), ("b", 2)]);
    let mut record = Record::new("a".into());
    let failure = runner.update(&mut record, "b").await.unwrap_err();
    assert_eq!(
        (failure.taken_id(), &api.server().calls),
        (Some("b"), &vec![])
    );
}

#[tokio::test(start_paused = true)]
async fn a_cancel_during_a_write_to_the_store_does_not_wait_for_the_lock() {
    let (_, runner) = Named::<true>::with(&[("a", 1)]);
    let stoppable = runner
        .clone()
        .with_store(Memory::slow("2s"))
        .with_cancellation(cancel_after("1s"));
    let deleting = async {
        let mut record = Record::new("a".into());
        tokio::time::timeout(span("10s"), stoppable.delete_with(&mut record, "a")).await
    };
    let (_, deleted) = tokio::join!(kill_after("1m", runner.create("slow")), deleting);
    assert_eq!(deleted.unwrap().unwrap_err().kind(), FailureKind::Cancelled);
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_the_lock_after_a_restart_does_not_extend_the_deadline() {
    let (_, runner) = Named::<true>::with(&[]);
    let runner = runner.with_timeout(Op::Create, span("10m"));
    let (began, mut slot) = (tokio::time::Instant::now(), None);
    kill_after("1m", runner.converge(named("a"), &mut slot)).await;
    let restarted = async {
        sleep(span("1s")).await;
        runner.converge(named("a"), &mut slot).await
    };
    let (_, outcome) = tokio::join!(kill_after("5m", runner.create("b")), restarted);
    assert_eq!(outcome.unwrap_err().kind(), FailureKind::TimedOut);
    assert_eq!(began.elapsed().as_secs_f64().round(), 600.0);
}

#[tokio::test(start_paused = true)]
async fn an_update_that_saves_a_state_still_notices_that_its_object_is_gone() {
    let (api, runner) = plain();
    api.update.answers([not_found().saving(Thing::at(2))]);
    api.read.answers([gone()]);
    let failure = runner.update(&mut old_record(), &2).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Gone);
}

#[tokio::test(start_paused = true)]
async fn an_earlier_updates_effect_does_not_pass_for_a_refused_ones() {
    let (api, runner) = plain();
    let mut slot = Some(old_record());
    api.update.answers([never(), lost_reply(), forbidden()]);
    kill_after(
        "1s",
        runner.converge(present(&2, "old password"), &mut slot),
    )
    .await;
    api.read.answers([ready(2)]);
    let outcome = runner
        .converge(present(&2, "new password"), &mut slot)
        .await;
    assert_eq!(
        (outcome.unwrap_err().kind(), api.count(Update)),
        (FailureKind::Refused, 3)
    );
}

#[tokio::test(start_paused = true)]
async fn an_update_of_what_was_never_sent_is_no_unknown_outcome() {
    let (api, runner) = plain();
    let mut slot = None;
    api.create.answers([throttled_for("1h")]);
    runner
        .converge(present(&1, "a"), &mut slot)
        .await
        .unwrap_err();
    let failure = runner.update(slot.as_mut().unwrap(), &2).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Gone);
}

#[tokio::test(start_paused = true)]
async fn a_resend_that_gives_an_expired_operation_is_not_repeated() {
    let (api, runner) = idempotent();
    api.create
        .answers([ok(Accepted::without_id("op-1".into()))]);
    api.operation.answers([not_found()]);
    let (mut record, _) = kept(runner.create(&1).await);
    let failure = runner.resume(&mut record, &1).await.unwrap_err();
    assert_eq!(
        (failure.kind(), api.count(Create)),
        (FailureKind::OutcomeUnknown, 2)
    );
    assert_says(&failure, &["abandon"]);
}

#[tokio::test(start_paused = true)]
async fn an_operation_that_the_store_missed_is_stored_before_it_is_polled() {
    let (api, runner) = plain();
    let runner = runner.with_store(Memory::troubled(1..usize::MAX, Trouble::Fails));
    api.create
        .answers([ok(Accepted::without_id("op-1".into()))]);
    let (mut record, _) = kept(runner.create(&1).await);
    let failure = runner.resume(&mut record, &1).await.unwrap_err();
    assert_eq!(
        (failure.kind(), api.calls()),
        (FailureKind::Store, vec![Create])
    );
}

#[tokio::test(start_paused = true)]
async fn a_hurried_delete_does_not_write_off_an_object_that_is_being_made() {
    let (api, runner) = plain();
    let mut slot = None;
    api.create.answers([accepted_with_operation()]);
    api.operation.answers([not_found()]);
    api.read.answers([pending(1)]);
    kill_after("1s", runner.converge(present(&1, "a"), &mut slot)).await;
    api.operation.answers([until(
        "2s",
        ok(OperationStatus::Running),
        ok(OperationStatus::Done),
    )]);
    api.read.answers([gone()]);
    api.delete.answers([not_found()]);
    let hurried = runner.with_timeout(Op::Delete, span("10s"));
    let failure = hurried.converge(ABSENT, &mut slot).await.unwrap_err();
    assert_eq!(
        (failure.kind(), slot.is_some()),
        (FailureKind::TimedOut, true)
    );
}

#[tokio::test(start_paused = true)]
async fn a_late_reply_that_confirms_the_found_id_is_not_stored_again() {
    let (api, runner) = findable();
    let store = Memory::new();
    api.create.answers([accepted().after("40s")]);
    api.find.answers([found(&[ID])]);
    let record = runner.with_store(store.clone()).create(&1).await.unwrap();
    assert_eq!(
        (record.unfinished(), api.count(Find), store.idle_writes()),
        (None, 1, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn an_expired_operation_whose_object_is_not_found_leaves_no_record() {
    let (api, runner) = idempotent_and_findable();
    api.create
        .answers([ok(Accepted::without_id("op-1".into()))]);
    api.operation.answers([not_found()]);
    let failure = nothing_made(runner.create(&1).await);
    assert_eq!((failure.kind(), api.count(Create)), (FailureKind::Gone, 1));

    api.find.answers([found(&[ID])]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
}

#[tokio::test(start_paused = true)]
async fn with_no_store_a_step_back_of_the_clock_does_not_lengthen_a_retry_after() {
    let (api, runner) = plain();
    let mut slot = Some(old_record());
    api.update.answers([throttled_for("15m"), ok(None)]);
    runner
        .converge(present(&1, "a"), &mut slot)
        .await
        .unwrap_err();
    let patient = runner
        .with_timeout(Op::Update, span("20m"))
        .with_wall_clock(|| std::time::SystemTime::now() - span("24h"));
    patient.converge(present(&1, "a"), &mut slot).await.unwrap();
    assert_eq!(api.calls_to(Update)[1].at.as_secs_f64().round(), 900.0);
}

#[tokio::test(start_paused = true)]
async fn a_create_behind_an_unsent_update_keeps_its_deadline_across_restarts() {
    let (api, runner) = plain();
    let mut slot = None;
    api.create
        .answers([ok(Accepted::without_id("op-1".into()))]);
    api.operation.answers([ok(OperationStatus::Running)]);
    kill_after("1s", runner.converge(present(&1, "a"), &mut slot)).await;
    kill_after("1s", runner.update(slot.as_mut().unwrap(), &2)).await;
    kill_after("15m", runner.converge(present(&2, "b"), &mut slot)).await;
    runner
        .converge(present(&2, "b"), &mut slot)
        .await
        .unwrap_err();
    api.assert_time_within("20m", "20m3s");
}

#[tokio::test(start_paused = true)]
async fn a_lagging_read_does_not_pass_for_a_rename_back() {
    let (api, runner) = Named::<true>::with(&[("a", 1)]);
    let mut record = runner.adopt("a".into()).await.unwrap();
    let before = api.server().things.clone();
    api.server().renames = Renames::AppliedButUnanswered;
    kill_after("5s", runner.update(&mut record, "b")).await;
    runner.read(&mut record).await.unwrap();
    api.server().renames = Renames::Unanswered;
    kill_after("5s", runner.update(&mut record, "a")).await;
    assert_eq!(record.tentative_id().unwrap(), "a");

    api.server().shown = Some(before);
    kill_after("10s", runner.read(&mut record)).await;
    api.server().shown = None;
    runner.read(&mut record).await.unwrap();
    assert_eq!(record.id().unwrap(), "b");
}

#[tokio::test(start_paused = true)]
async fn a_lagging_refresh_does_not_make_a_refused_update_look_done() {
    let (api, runner) = plain();
    let mut record = old_record();
    api.read.answers([ready(2), ready(1), ready(2)]);
    runner.update(&mut record, &2).await.unwrap();
    runner.read(&mut record).await.unwrap();
    assert_holds(&record, Some(Thing::at(1)));

    // This update changes only what reads can't show.
    sleep(span("1h")).await;
    api.update.answers([lost_reply(), forbidden()]);
    let failure = runner.update(&mut record, &2).await.unwrap_err();
    assert_eq!(
        (failure.kind(), api.count(Update)),
        (FailureKind::Refused, 3)
    );
}

#[tokio::test(start_paused = true)]
async fn a_failed_attempts_vanished_object_is_not_taken_for_the_next_ones() {
    let (api, runner) = findable();
    let mut slot = None;
    api.create
        .answers([ok(Accepted::without_id("op-1".into())), lost_reply()]);
    api.operation.answers([ok(OperationStatus::Running)]);
    kill_after("1s", runner.converge(present(&1, "a"), &mut slot)).await;
    api.operation
        .answers([ok(OperationStatus::Failed("no room".into()))]);
    runner.update(slot.as_mut().unwrap(), &1).await.unwrap_err();

    api.find
        .answers([until("20s", found(&["vanished"]), found(&[ID]))]);
    runner.converge(present(&1, "a"), &mut slot).await.unwrap();
    assert_holds(&slot.unwrap(), Some(Thing::at(1)));
    assert_eq!(api.count(Create), 2);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_expires_during_a_slow_write_to_the_store_is_not_sent_again() {
    let (api, runner) = idempotent();
    api.create.answers([lost_reply(), accepted().optional()]);
    // The resend is decided after two writes, and could go after a third.
    let runner = runner
        .with_store(Memory::slow("4s"))
        .with_settings(|settings| settings.with_key_lifetime(span("11s")));
    let (_, failure) = kept(runner.create(&1).await);
    assert_eq!(
        (failure.kind(), api.count(Create)),
        (FailureKind::OutcomeUnknown, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_small_step_back_of_the_clock_does_not_move_a_deadline_between_restarts() {
    let (api, runner) = plain();
    let mut slot = None;
    api.read.answers([pending(1)]);
    let (wall, began) = (std::time::SystemTime::now(), tokio::time::Instant::now());
    let mut deadlines = Vec::new();
    for behind in [0, 900, 900].map(std::time::Duration::from_millis) {
        let runner = runner
            .clone()
            .with_wall_clock(move || wall + began.elapsed() - behind);
        kill_after("100ms", runner.converge(present(&1, "a"), &mut slot)).await;
        deadlines.push(api.calls_to(Read).last().unwrap().deadline.as_millis() / 10);
    }
    assert_eq!(deadlines[1], deadlines[2]);
}

#[tokio::test(start_paused = true)]
async fn a_rename_whose_reply_is_lost_succeeds_although_reads_lag() {
    let (api, runner) = Named::<true>::with(&[("a", 1)]);
    let mut record = runner.adopt("a".into()).await.unwrap();
    let before = api.server().things.clone();
    api.server().shown = Some(before);
    api.server().renames = Renames::AppliedButUnanswered;
    let catch_up = async {
        // The first attempt is cut off at 30s.
        sleep(span("40s")).await;
        let mut server = api.server();
        (server.shown, server.renames) = (None, Renames::Answered);
        server.calls.iter().filter(|call| **call == Update).count()
    };
    let (outcome, sent_while_lagging) = tokio::join!(runner.update(&mut record, "b"), catch_up);
    outcome.unwrap();
    assert_eq!(record.id().unwrap(), "b");
    assert!(sent_while_lagging > 1);
}

#[tokio::test(start_paused = true)]
async fn an_unfinished_creates_effect_does_not_pass_for_a_refused_updates() {
    let (api, runner) = plain();
    let mut slot = None;
    api.update.answers([never(), lost_reply(), forbidden()]);
    // The create ignores the version, so a step follows it, which gets no reply.
    kill_after("1s", runner.converge(present(&2, "a"), &mut slot)).await;
    assert_eq!(api.count(Update), 1);

    // That step shows late, and has not made this update's change of password.
    api.read.answers([ready(1), ready(2)]);
    let failure = runner.update(slot.as_mut().unwrap(), &2).await.unwrap_err();
    assert_eq!(
        (failure.kind(), api.count(Update)),
        (FailureKind::Refused, 3)
    );
}

#[tokio::test(start_paused = true)]
async fn a_resumed_update_chooses_no_step_by_a_read_from_before_the_last_update() {
    let (api, runner) = plain();
    let mut slot = Some(old_record());
    api.read
        .answers([ready(1), ready(2), ready(2), forbidden()]);
    runner.converge(present(&2, "a"), &mut slot).await.unwrap();
    runner
        .converge(present(&3, "b"), &mut slot)
        .await
        .unwrap_err();
    assert_eq!(api.count(Update), 2);

    let stale = ready(1).optional();
    api.read.answers([until("20s", stale, ready(3))]);
    runner.converge(present(&3, "b"), &mut slot).await.unwrap();
    assert_eq!(api.count(Update), 2);
}
