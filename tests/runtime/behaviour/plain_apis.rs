//! An API that answers at once costs no needless call and no wait.

use std::sync::Arc;

use crudline::{Cx, Done, Settings, resource};

use crate::support::*;

/// Declares a resource whose writes are over when they are answered.
macro_rules! synchronous {
    ($make:ident: $name:ident($($settings:tt)*) { $($handlers:tt)* }) => {
        struct $name(Arc<Api>);

        fn $make() -> (Arc<Api>, Runner<$name>) {
            let api = Api::new();
            (api.clone(), Runner::new($name(api)))
        }

        #[resource(timeouts(default = "20m"), $($settings)*)]
        impl $name {
            async fn create(&self, _: &u32, cx: &Cx<Thing>) -> Result<Done<(String, Thing)>, Error> {
                drop(self.0.answer(Create, &self.0.create, cx).await?);
                Ok(Done((ID.to_owned(), Thing::at(1))))
            }

            async fn read(&self, _: &str, cx: &Cx<Thing>) -> Result<Status<Thing>, Error> {
                self.0.answer(Read, &self.0.read, cx).await
            }

            async fn update(&self, _: &str, version: &u32, cx: &Cx<Thing>) -> Result<Done<Thing>, Error> {
                self.0.answer(Update, &self.0.update, cx).await?;
                Ok(Done(Thing::at(*version)))
            }

            async fn delete(&self, _: &str, cx: &Cx<Thing>) -> Result<Done, Error> {
                self.0.answer(Delete, &self.0.delete, cx).await.map(|_| Done(()))
            }

            fn settled(version: &u32, seen: &Thing) -> bool {
                *version == seen.version
            }

            $($handlers)*
        }
    };
}

synchronous!(lagging: Lagging() {});

synchronous!(prompt: Prompt(consistency = "0s") {});

synchronous!(named: Named(consistency = "0s") {
    fn id(_: &u32) -> String {
        ID.to_owned()
    }

    fn uid(_: &Thing) -> u32 {
        7
    }
});

fn without_lag<R: Resource>(runner: Runner<R>) -> Runner<R> {
    runner.with_settings(|settings| settings.with_consistency(std::time::Duration::ZERO))
}

async fn live<R>(runner: &Runner<R>)
where
    R: Resource<Id = String, Spec = u32, State = Thing>,
{
    let mut record = runner.create(&1).await.unwrap();
    assert_eq!(record.condition(), Some(&Condition::Ready));
    assert_holds(&record, Some(Thing::at(1)));
    runner.update(&mut record, &2).await.unwrap();
    runner.delete(&mut record).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_write_that_is_done_is_one_call() {
    let (api, runner) = lagging();
    live(&runner).await;
    assert_eq!(api.calls(), [Create, Update, Delete]);
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn without_lag_a_name_or_a_uid_costs_one_read() {
    let (api, runner) = named();
    api.read.answers([gone(), ready(1)]);
    live(&runner).await;
    assert_eq!(api.calls(), [Read, Create, Read, Update, Read, Delete]);
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn with_default_settings_a_free_name_is_confirmed_at_once() {
    let (api, runner) = named();
    api.read.answers([gone()]);
    let runner = runner.with_settings(|_| Settings::new());
    drop(runner.create(&1).await.unwrap());
    assert_eq!(api.calls(), [Read, Read, Create]);
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn the_absence_of_a_deleted_object_is_confirmed_at_once_and_only_on_an_api_that_lags() {
    for (has_lag, reads) in [(true, 2), (false, 1)] {
        let (api, runner) = plain();
        let runner = if has_lag { runner } else { without_lag(runner) };
        api.read.answers([ready(1), gone()]);
        let mut record = runner.create(&1).await.unwrap();
        runner.delete(&mut record).await.unwrap();
        assert_eq!(api.count(Read), 1 + reads);
        api.assert_no_time_passed();
    }
}

#[tokio::test(start_paused = true)]
async fn without_lag_one_stray_404_still_drops_no_record() {
    let (api, runner) = prompt();
    api.read.answers([gone(), ready(1)]);
    let condition = runner.read(&mut old_record()).await.unwrap();
    assert_eq!((condition, api.count(Read)), (Condition::Ready, 2));
}

#[tokio::test(start_paused = true)]
async fn without_lag_a_change_that_no_read_shows_is_not_waited_for() {
    let (api, runner) = plain();
    without_lag(runner)
        .update(&mut old_record(), &1)
        .await
        .unwrap();
    assert_eq!(api.calls(), [Update, Read]);
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn a_create_that_is_done_but_does_not_match_gets_an_update() {
    let (api, runner) = prompt();
    assert_holds(&runner.create(&2).await.unwrap(), Some(Thing::at(2)));
    assert_eq!(api.calls(), [Create, Update]);

    // That update could miss an object that no read has shown.
    let (api, runner) = lagging();
    api.read.answers([until("3s", gone(), ready(1))]);
    assert_holds(&runner.create(&2).await.unwrap(), Some(Thing::at(2)));
    assert_eq!(api.stages(), [Create, Read, Update]);
}

#[tokio::test(start_paused = true)]
async fn a_refresh_straight_after_a_create_that_is_done_outwaits_the_lag() {
    let (api, runner) = lagging();
    api.read.answers([until("20s", gone(), ready(1))]);
    let mut record = runner.create(&1).await.unwrap();
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Ready);
    api.assert_time_within("20s", "30s");
}

#[tokio::test(start_paused = true)]
async fn without_lag_a_create_whose_reply_is_lost_still_gets_time_to_land() {
    let (api, runner) = findable();
    api.create.answers([lost_reply()]);
    api.find.answers([until("10s", found(&[]), found(&[ID]))]);
    drop(without_lag(runner).create(&1).await.unwrap());
    assert_eq!(api.count(Create), 1);
    api.assert_time_within("10s", "15s");
}
