//! Guarantee 9: a failure explains itself, and leaks nothing.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_failure_gives_every_fact_and_a_next_step() {
    let (api, runner) = plain();
    api.read.answers([
        pending(1),
        fail(|| Error::ambiguous("502 Bad Gateway")),
        never(),
    ]);
    let (_, failure) = kept(
        runner
            .with_timeout(Op::Create, span("20s"))
            .create(&1)
            .await,
    );
    assert_eq!(
        failure.to_string(),
        "create of Plain \"thing-1\" timed out while reading the object (limit 20s, elapsed 20s, \
         5 attempts; last status: pending; last error: `read`: 502 Bad Gateway). The object \
         exists, so keep its record. Raise the `create` timeout if it is too short, then resume \
         or delete it.",
    );
    assert_eq!(
        (failure.resource(), failure.op(), failure.phase()),
        ("Plain", Op::Create, Phase::Reading)
    );
    assert_eq!((failure.id(), failure.attempts()), (Some(ID), 5));
    assert_eq!(
        (failure.timeout(), failure.elapsed()),
        (span("20s"), span("20s"))
    );
    assert_eq!(failure.last_status(), Some(&Condition::Pending));
    assert_eq!(failure.last_error().unwrap().to_string(), "502 Bad Gateway");
}

#[tokio::test(start_paused = true)]
async fn nothing_prints_a_state() {
    let (api, runner) = plain();
    api.create.answers([accepted_with_secret()]);
    api.read.answers([failed("no capacity")]);
    let failure = runner.create(&1).await.unwrap_err();
    let record = failure.record().unwrap();
    assert_holds(record, Some(Thing::at(1).with_secret()));
    let accepted = Accepted::new(ID).with_state(Thing::at(1).with_secret());
    let printed = format!(
        "{failure} {failure:#?} {:?} {record:#?} {runner:?} {accepted:?}",
        failure.failure()
    );
    assert!(
        printed.contains(ID) && !printed.contains("hunter2"),
        "{printed}"
    );
}

#[tokio::test(start_paused = true)]
async fn the_real_cause_is_dug_out_of_an_errors_sources() {
    #[derive(Debug, thiserror::Error)]
    #[error("error sending request")]
    struct Outer(#[source] std::io::Error);

    let (api, runner) = plain();
    api.create.answers([fail(|| {
        Error::fatal(Outer(std::io::Error::other("bad certificate")))
    })]);
    let failure = nothing_made(runner.create(&1).await);
    assert_says(&failure, &["error sending request: bad certificate"]);
    assert!(
        failure
            .last_error()
            .unwrap()
            .downcast_ref::<std::io::Error>()
            .is_some()
    );
}

#[tokio::test(start_paused = true)]
async fn a_host_can_rename_the_resource() {
    let (api, runner) = plain();
    api.create.answers([forbidden()]);
    assert_says(
        &nothing_made(runner.with_name("acme_thing").create(&1).await),
        &["create of acme_thing failed"],
    );
}

#[tokio::test(start_paused = true)]
async fn advice_fits_what_happened() {
    let (api, runner) = findable();
    api.update
        .answers([ok(Some(Operation::new("op-2"))), not_found()]);
    api.operation.answers([ok(OperationStatus::Running)]);
    let slow = runner.update(&mut old_record(), &2).await.unwrap_err();
    assert_eq!(
        slow.advice().to_string(),
        "Keep the record. Raise the `update` timeout if it is too short, then try again."
    );

    api.read.answers([gone(), gone(), forbidden()]);
    let vanished = runner.update(&mut old_record(), &2).await.unwrap_err();
    assert_eq!(vanished.kind(), FailureKind::Gone);
    assert_says(&vanished, &["404", "create a new object"]);

    let refused = runner.adopt(ID.into()).await.unwrap_err();
    assert_eq!(
        refused.advice().to_string(),
        "Fix the cause, then try again."
    );

    api.create
        .answers([panics(), lost_reply(), conflict(), accepted().after("2s")]);
    api.find.answers([forbidden(), found(&[])]);
    assert_says(
        &kept(runner.create(&1).await).1,
        &["a bug in the handler", "`find`: 403"],
    );
    assert_says(
        &kept(runner.create(&1).await).1,
        &["outcome unknown", "409", "import it"],
    );

    let (_, cancelled) = kept(
        runner
            .with_cancellation(cancel_after("1s"))
            .create(&1)
            .await,
    );
    assert_eq!(cancelled.phase(), Phase::Sending);
}

#[tokio::test(start_paused = true)]
async fn a_delete_is_not_told_to_resume_the_create() {
    let in_doubt = || Record::in_doubt(crudline::RequestKey::random());
    let stop = CancellationToken::new();
    stop.cancel();
    let runner = findable().1.with_cancellation(stop);
    let failure = runner.delete(&mut in_doubt()).await.unwrap_err();
    assert_says(&failure.advice(), &["Keep the record and try again"]);

    // Here only a resend can give the ID.
    let failure = idempotent().1.delete(&mut in_doubt()).await.unwrap_err();
    assert_says(&failure.advice(), &["resume it", "then delete it"]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_settled_is_named_and_a_line_of_progress_is_shown() {
    struct Copies;

    #[crudline::resource(retain)]
    impl Copies {
        async fn create(&self, (): &()) -> Result<u8, Error> {
            Ok(7)
        }

        async fn read(&self, _: &u8, cx: &crudline::Cx<()>) -> Result<Status<()>, Error> {
            cx.progress("copying, 40%");
            Ok(if cx.op() == Op::Create {
                Status::Pending(())
            } else {
                Status::Ready(())
            })
        }

        async fn update(&self, _: &u8, (): &()) -> Result<(), Error> {
            Ok(())
        }

        fn settled((): &(), (): &()) -> bool {
            panic!("a bug")
        }
    }

    let lines = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let seen = lines.clone();
    let runner = Runner::new(Copies).with_observer(move |event| {
        if let crudline::EventKind::Progress(line) = event.kind {
            seen.lock().unwrap().push(line.to_owned());
        }
    });
    let (record, failure) = runner.create(&()).await.unwrap_err().into_parts();
    assert_says(&failure, &["last progress: copying, 40%"]);
    assert_eq!(*lines.lock().unwrap(), ["copying, 40%"]);

    let failure = runner.update(&mut record.unwrap(), &()).await.unwrap_err();
    assert_says(&failure, &["`settled` panicked: a bug"]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_create_is_not_blamed_on_the_search_that_follows_it() {
    let (api, runner) = findable();
    api.create
        .answers([fail(|| Error::unclassified("refused"))]);
    api.find.answers([found(&[])]);
    let failure = runner.create(&1).await.unwrap_err();
    assert!(api.count(Find) > 0);
    assert_eq!(failure.failure().phase(), Phase::Sending, "{failure}");
    assert!(!failure.to_string().contains("looking for"), "{failure}");
}
