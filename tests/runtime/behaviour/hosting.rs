//! What the runtime tells a host, so that it need not guess.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use crudline::host::{Need, converge_with_veto};
use crudline::{BoxError, Store};

use crate::support::*;

/// Keeps only the writes that must land.
#[derive(Default)]
struct Thrifty {
    kept: Mutex<Vec<Record>>,
    skipped: Mutex<usize>,
}

impl Store<String, Thing> for Thrifty {
    async fn save(&self, record: &Record) -> Result<(), BoxError> {
        self.kept.lock().unwrap().push(record.clone());
        Ok(())
    }

    async fn write(&self, record: &Record, need: Need) -> Result<(), BoxError> {
        match need {
            Need::MustLand => return self.save(record).await,
            Need::CanWait => *self.skipped.lock().unwrap() += 1,
        }
        Ok(())
    }

    async fn remove(&self, _: &Record) -> Result<(), BoxError> {
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_and_an_id_must_land_and_what_polls_show_can_wait() {
    let (api, runner) = plain();
    let store = Arc::new(Thrifty::default());
    api.create.answers([accepted_with_secret()]);
    api.read.answers([pending(0), pending(1), ready(1)]);
    let runner = runner.with_store(store.clone());
    drop(runner.create(&1).await.unwrap());
    let kept = store.kept.lock().unwrap();
    let [key, id] = &kept[..] else {
        panic!("{kept:?}");
    };
    assert!(key.progress().is_in_doubt());
    assert!(id.id().is_some() && id.state().unwrap().secret.is_some());
    assert!(*store.skipped.lock().unwrap() > 0);
}

#[tokio::test(start_paused = true)]
async fn what_a_handler_saves_must_land() {
    let (api, runner) = plain();
    let store = Arc::new(Thrifty::default());
    api.update.answers([busy().saving(Thing::at(7)), ok(None)]);
    api.read.answers([ready(2)]);
    let runner = runner.with_store(store.clone());
    runner.update(&mut old_record(), &2).await.unwrap();
    let kept = store.kept.lock().unwrap();
    assert!(kept.iter().any(|it| it.state() == Some(&Thing::at(7))));
}

#[tokio::test(start_paused = true)]
async fn a_failure_says_whether_it_timed_out_whatever_its_kind() {
    for (reply, timed_out) in [(never(), true), (lost_reply(), false)] {
        let (api, runner) = plain();
        api.create.answers([reply]);
        let (_, failure) = kept(runner.create(&1).await);
        assert_eq!(failure.kind(), FailureKind::OutcomeUnknown);
        assert_eq!(failure.timed_out(), timed_out);
    }
    let (api, runner) = plain();
    api.create.answers([throttled_for("1h")]);
    let failure = nothing_made(runner.create(&1).await);
    assert_eq!(failure.kind(), FailureKind::TimedOut);
    assert!(!failure.timed_out());
}

#[tokio::test(start_paused = true)]
async fn a_veto_sees_a_fresh_state_and_stops_a_new_or_unfinished_update() {
    let (api, runner) = plain();
    let mut unfinished = old_record();
    api.update.answers([forbidden()]);
    api.read.answers([ready(1)]);
    runner.update(&mut unfinished, &2).await.unwrap_err();
    api.read.answers([ready(5)]);
    for record in [old_record(), unfinished] {
        let veto = |op, record: Option<&Record>| {
            ControlFlow::Break((op, record.unwrap().state().unwrap().version))
        };
        let outcome = converge_with_veto(&runner, present(&2, "b"), &mut Some(record), veto).await;
        assert_eq!(outcome.unwrap(), ControlFlow::Break((Op::Update, 5)));
    }
    assert_eq!(api.count(Update), 1);
}

#[tokio::test(start_paused = true)]
async fn a_veto_stops_the_create_that_would_follow_a_lost_object() {
    let (api, runner) = plain();
    api.read.answers([gone()]);
    let mut record = Some(old_record());
    let veto = |op, _: Option<&Record>| ControlFlow::Break(op);
    let outcome = converge_with_veto(&runner, present(&1, "a"), &mut record, veto).await;
    assert_eq!(outcome.unwrap(), ControlFlow::Break(Op::Create));
    assert_eq!((record, api.count(Create)), (None, 0));
}
