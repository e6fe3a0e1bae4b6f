//! Many objects under one provider block share its batches and its throttle.

use nimbus_sim::{Change, Refusal, Route};

use crate::harness::config::*;
use crate::harness::each_cli;

const AT_ONCE: &str = "-parallelism=50";

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_refresh_of_many_volumes_is_batched_and_shows_drift() {
    each_cli(|tf| {
        tf.write(&volume(3, "count = 50"));
        tf.run(&["apply", "-auto-approve", AT_ONCE]).succeeded();
        tf.cloud.change("volume-7", Change::Resize(9)).unwrap();
        tf.cloud.change("volume-8", Change::Delete).unwrap();

        let earlier = tf.cloud.calls().len();
        (tf.run(&["plan", "-detailed-exitcode", AT_ONCE]))
            .found_changes()
            .says("size = 9 -> 3")
            .says("1 to add, 1 to change, 0 to destroy");
        // How many share a call depends on how fast the CLI asks.
        let calls = tf.cloud.calls().split_off(earlier);
        assert!(calls.len() < 50, "{calls:?}");
        let mut batches = tf.cloud.calls_to(Route::GetVolumes).into_iter();
        assert!(batches.all(|call| call.ids.len() >= 2));
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn tokens_keep_to_the_rate_limit_that_volumes_found() {
    each_cli(|tf| {
        tf.cloud.limit_rate(5);
        let tokens = token("count = 20\ndepends_on = [nimbus_volume.it]");
        tf.write(&(volume(3, "count = 20") + &tokens));
        tf.run(&["apply", "-auto-approve", AT_ONCE]).succeeded();

        let refused = |route| {
            let refusals = tf.cloud.calls_to(route).into_iter().map(|c| c.refusal);
            refusals
                .filter(|r| *r == Some(Refusal::RateLimited))
                .count()
        };
        assert!(refused(Route::CreateVolume) > 0);
        // Sent at once, 15 would have been.
        let tokens = refused(Route::CreateToken);
        assert!(tokens < 10, "{tokens} were refused");
        tf.cloud.limit_rate(0);
        tf.assert_settled();
    });
}
