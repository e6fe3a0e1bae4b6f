//! A handler's error says which call it is about, and a blocking call is never overtaken.

use std::sync::{Arc, Mutex, mpsc};

use crudline::{Cx, Done, EventKind, Handler, resource};

use crate::support::*;

/// Its create first checks the project, and its read also fetches the configuration. Both are the
/// scripted API's `config` call.
struct Clusters(Arc<Api>);

#[resource(timeouts(default = "20m"))]
impl Clusters {
    async fn create(&self, _: &u32, cx: &Cx<Thing>) -> Result<Accepted<String, Thing>, Error> {
        cx.lookup(self.0.answer(Handler::Finish, &self.0.config, cx))
            .await?;
        self.0.answer(Create, &self.0.create, cx).await
    }

    async fn read(&self, _: &str, cx: &Cx<Thing>) -> Result<Status<Thing>, Error> {
        let status = self.0.answer(Read, &self.0.read, cx).await?;
        if status != Status::Gone {
            cx.lookup(self.0.answer(Handler::Finish, &self.0.config, cx))
                .await?;
        }
        Ok(status)
    }

    async fn delete(&self, _: &str, cx: &Cx<Thing>) -> Result<(), Error> {
        self.0.answer(Delete, &self.0.delete, cx).await.map(drop)
    }
}

fn clusters() -> (Arc<Api>, Runner<Clusters>) {
    let api = Api::new();
    (api.clone(), Runner::new(Clusters(api)))
}

fn config() -> Answer<String> {
    ok("kubeconfig".to_owned())
}

#[tokio::test(start_paused = true)]
async fn a_lookup_before_a_create_is_retried_and_puts_nothing_in_doubt() {
    for fault in [lost_reply(), conflict(), never()] {
        let (api, runner) = clusters();
        api.config.answers([fault, config()]);
        drop(runner.create(&1).await.unwrap());
        assert_eq!(api.calls()[..3], [Finish, Finish, Create]);
        assert_eq!(api.count(Create), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_that_ends_in_its_lookup_has_made_nothing() {
    let unclassified = fail(|| Error::unclassified("who knows"));
    for (fault, kind) in [
        (not_found(), FailureKind::Refused),
        (unclassified, FailureKind::Refused),
        (never(), FailureKind::Cancelled),
    ] {
        let (api, runner) = clusters();
        api.config.answers([fault]);
        let failure = nothing_made(
            runner
                .with_cancellation(cancel_after("10s"))
                .create(&1)
                .await,
        );
        assert_eq!(
            (failure.kind(), api.count(Finish), api.count(Create)),
            (kind, 1, 0)
        );
        assert_says(&failure, &["Nothing was created"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_object_whose_lookup_fails_stays_in_its_record_and_can_be_deleted() {
    for fault in [not_found(), lost_reply(), forbidden()] {
        let (api, runner) = clusters();
        let warnings = Arc::new(Mutex::new(Vec::new()));
        let heard = warnings.clone();
        let runner = runner.with_observer(move |event| {
            if let EventKind::Warning(text) = event.kind {
                heard.lock().unwrap().push(text.to_owned());
            }
        });
        api.read
            .answers([until("5m", failed("no capacity"), gone())]);
        api.config.answers([fault]);
        let mut record = old_record();
        assert_ne!(runner.read(&mut record).await.unwrap(), Condition::Gone);
        assert_holds(&record, Some(Thing::at(1)));
        assert_says(
            &warnings.lock().unwrap()[0],
            &["could not be refreshed", "a lookup in `read`"],
        );
        assert!(api.now() <= span("31s"));

        runner.delete(&mut record).await.unwrap();
        assert_eq!(api.count(Delete), 1);
        api.assert_time_within("5m", "5m30s");
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_waits_for_a_part_that_is_missing_so_far() {
    let (api, runner) = clusters();
    api.config
        .answers([config(), until("2m", not_found(), config())]);
    drop(runner.create(&1).await.unwrap());
    api.assert_time_within("2m", "2m15s");
}

#[tokio::test(start_paused = true)]
async fn converge_reports_a_lookup_that_fails_and_makes_no_second_object() {
    let (api, runner) = clusters();
    api.config.answers([not_found()]);
    let mut record = Some(old_record());
    let failure = runner
        .converge(present(&1, "a"), &mut record)
        .await
        .unwrap_err();
    assert_eq!(
        (failure.kind(), api.count(Create)),
        (FailureKind::Refused, 0)
    );
    assert_holds(&record.unwrap(), Some(Thing::at(1)));
}

/// A client that blocks. Its first write hangs until the test lets it go.
struct Blocking {
    release: Mutex<Option<mpsc::Receiver<()>>>,
    landed: Arc<Mutex<Vec<u32>>>,
}

#[resource(timeouts(update = "2m"), retain)]
impl Blocking {
    async fn create(&self, _: &u32) -> Result<String, Error> {
        Ok(ID.to_owned())
    }

    async fn read(&self, _: &str) -> Result<Status<Thing>, Error> {
        Ok(Status::Ready(Thing::at(1)))
    }

    async fn update(&self, _: &str, version: &u32, cx: &Cx<Thing>) -> Result<Done<Thing>, Error> {
        let (release, landed, version) = (
            self.release.lock().unwrap().take(),
            self.landed.clone(),
            *version,
        );
        cx.blocking(move || {
            release.iter().for_each(|release| release.recv().unwrap());
            landed.lock().unwrap().push(version);
            Ok::<_, Error>(Done(Thing::at(version)))
        })
        .await
    }
}

#[tokio::test(start_paused = true)]
async fn no_write_is_sent_while_a_blocking_one_that_was_cut_off_runs_on() {
    let ((release, released), landed) = (mpsc::channel(), Arc::new(Mutex::new(Vec::new())));
    let runner = Runner::new(Blocking {
        release: Mutex::new(Some(released)),
        landed: landed.clone(),
    });
    // A blocked thread stops the paused clock from advancing by itself.
    let pass_time = async |seconds| {
        for _ in 0..seconds {
            tokio::time::advance(span("1s")).await;
        }
    };
    let mut record = old_record();
    let (first, ()) = tokio::join!(runner.update(&mut record, &2), pass_time(125));
    assert_eq!(first.unwrap_err().kind(), FailureKind::TimedOut);
    let (second, ()) = tokio::join!(runner.update(&mut record, &3), async {
        pass_time(60).await;
        assert!(landed.lock().unwrap().is_empty());
        release.send(()).unwrap();
    });
    second.unwrap();
    assert_eq!(*landed.lock().unwrap(), [2, 3]);
}

/// Its configuration is missing until it has been updated.
struct Repairable(Arc<Api>);

#[resource(timeouts(default = "20m"), retain)]
impl Repairable {
    async fn create(&self, _: &u32) -> Result<String, Error> {
        Ok(ID.to_owned())
    }

    async fn read(&self, _: &str, cx: &Cx<Thing>) -> Result<Status<Thing>, Error> {
        cx.lookup(self.0.answer(Finish, &self.0.config, cx)).await?;
        self.0.answer(Read, &self.0.read, cx).await
    }

    async fn update(&self, _: &str, version: &u32, cx: &Cx<Thing>) -> Result<Done<Thing>, Error> {
        self.0.answer(Update, &self.0.update, cx).await?;
        Ok(Done(Thing::at(*version)))
    }
}

#[tokio::test(start_paused = true)]
async fn a_lookup_that_fails_does_not_hold_up_the_edit_that_may_mend_it() {
    let api = Api::new();
    api.config.answers([not_found()]);
    let mut record = Some(old_record());
    Runner::new(Repairable(api.clone()))
        .converge(present(&2, "b"), &mut record)
        .await
        .unwrap();
    assert_eq!(api.calls(), [Finish, Update]);
}
