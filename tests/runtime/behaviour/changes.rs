//! When an update or delete counts as done, and when as failed.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_delete_fails_on_the_reading_that_shows_its_object_failed() {
    let (api, runner) = plain();
    api.read.answers([ready(1), failed("still attached")]);
    let mut record = old_record();
    let failure = runner.delete(&mut record).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::ObjectFailed);
    assert_says(&failure, &["still attached"]);
    assert_holds(&record, Some(Thing::at(1)));
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn a_delete_outwaits_the_failure_that_its_object_had_before() {
    let (api, runner) = plain();
    api.read
        .answers([until("45s", failed("no capacity"), gone())]);
    runner.delete(&mut old_record()).await.unwrap();

    for between in [Some(pending(1)), None] {
        let old = [failed("no capacity"), failed("no capacity")].into_iter();
        api.read
            .answers(old.chain(between).chain([failed("still attached")]));
        let failure = runner.delete(&mut old_record()).await.unwrap_err();
        assert_says(&failure, &["the object has failed: still attached"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_resend_that_has_nothing_to_change_is_a_success() {
    for refusal in [forbidden, conflict] {
        let (api, runner) = plain();
        api.update.answers([lost_reply(), refusal()]);
        api.read.answers([ready(1), pending(2), ready(2)]);
        let mut record = old_record();
        runner.update(&mut record, &2).await.unwrap();
        assert_holds(&record, Some(Thing::at(2)));
        assert!(api.count(Update) > 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_resend_fails_unless_a_read_proves_the_change() {
    // In the first, the change never shows. In the second, the object matched all along.
    for spec in [2, 1] {
        let (api, runner) = plain();
        api.update.answers([lost_reply(), forbidden()]);
        let failure = runner.update(&mut old_record(), &spec).await.unwrap_err();
        assert_eq!(failure.kind(), FailureKind::Refused);
    }
}

#[tokio::test(start_paused = true)]
async fn a_half_done_update_that_is_refused_again_is_no_success() {
    let (api, runner) = plain();
    api.update.answers([forbidden()]);
    api.read.answers([ready(2)]);
    let mut record = old_record();
    runner.update(&mut record, &2).await.unwrap_err();
    let failure = runner.resume(&mut record, &2).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Refused);
}

#[tokio::test(start_paused = true)]
async fn an_update_that_reads_cannot_show_is_watched_in_case_it_starts_late() {
    let (api, runner) = plain();
    api.read
        .answers([until("2s", ready(1), until("62s", pending(1), ready(1)))]);
    runner.update(&mut old_record(), &1).await.unwrap();
    api.assert_time_within("62s", "69s");

    let (api, runner) = plain();
    runner.update(&mut old_record(), &1).await.unwrap();
    api.assert_time("30s");

    let (api, runner) = plain();
    let runner = runner.with_timeout(Op::Update, span("10s"));
    runner.update(&mut old_record(), &1).await.unwrap();
    api.assert_time("9s");
}

#[tokio::test(start_paused = true)]
async fn an_update_that_reads_cannot_show_waits_for_its_operation_to_appear() {
    use crudline::OperationStatus::{Done, Running};

    let (api, runner) = plain();
    api.update.answers([ok(Some(Operation::new("op-2")))]);
    let work = until("62s", ok(Running), ok(Done));
    api.operation.answers([until("2s", not_found(), work)]);
    runner.update(&mut old_record(), &1).await.unwrap();
    api.assert_time_within("62s", "69s");

    let (api, runner) = plain();
    api.update.answers([ok(Some(Operation::new("op-2")))]);
    api.operation.answers([not_found()]);
    runner.update(&mut old_record(), &1).await.unwrap();
    api.assert_time("30s");
}

#[tokio::test(start_paused = true)]
async fn an_update_that_says_when_it_is_done_is_not_watched() {
    let (api, runner) = plain();
    api.update.answers([ok(Some(Operation::new("op-2")))]);
    runner.update(&mut old_record(), &1).await.unwrap();
    Runner::new(Quota(api.clone()))
        .update(&mut old_record(), &1)
        .await
        .unwrap();
    api.assert_no_time_passed();
}

/// It takes a new version that no read shows, so `update` saves it and `read` carries it on.
struct Unshown(std::sync::Arc<Api>);

#[crudline::resource(timeouts(update = "10m"), retain)]
impl Unshown {
    async fn create(&self, _: &u32) -> Result<String, Error> {
        Ok(ID.to_owned())
    }

    async fn read(&self, _: &str, cx: &crudline::Cx<Thing>) -> Result<Status<Thing>, Error> {
        let status = self.0.answer(Read, &self.0.read, cx).await?;
        Ok(status.map(|_| cx.last_state().unwrap()))
    }

    async fn update(&self, _: &str, version: &u32, cx: &crudline::Cx<Thing>) -> Result<(), Error> {
        cx.save(Thing::at(*version));
        self.0.answer(Update, &self.0.update, cx).await.map(drop)
    }

    fn settled(version: &u32, seen: &Thing) -> bool {
        *version == seen.version
    }
}

#[tokio::test(start_paused = true)]
async fn a_state_that_the_handler_has_saved_does_not_prove_that_the_work_is_over() {
    let api = Api::new();
    api.read
        .answers([until("2s", ready(1), until("1m", pending(1), ready(1)))]);
    let runner = Runner::new(Unshown(api.clone()));
    runner.update(&mut old_record(), &2).await.unwrap();
    api.assert_time_within("1m", "1m10s");
}
