//! Guarantee 8: a failure explains itself, and leaks nothing.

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
         4 attempts; last status: pending; last error: `read`: 502 Bad Gateway). The object \
         exists, so keep its record. Raise the `create` timeout if it is too short, then resume \
         or delete it.",
    );
    assert_eq!(
        (failure.resource(), failure.op(), failure.phase()),
        ("Plain", Op::Create, Phase::Reading)
    );
    assert_eq!((failure.id(), failure.attempts()), (Some(ID), 4));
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
