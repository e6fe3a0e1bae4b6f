//! A create whose reply comes late or never is not sent blindly again, and the user is told.

use std::time::Duration;

use nimbus_sim::{Change, Fault, Route};

use crate::harness::config::*;
use crate::harness::{each_cli, forbidden};

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_reply_just_after_the_deadline_is_not_lost() {
    each_cli(|tf| {
        tf.cloud
            .inject(Fault::DelayReply(Duration::from_secs(2)).on(Route::CreateToken));
        tf.write(&token(&timeout("create", "1s")));
        tf.apply().failed().reports("timed out").reports("token-1");
        assert!(tf.state()[TOKEN]["secret"].is_string());
        tf.write(&token(""));
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_create_that_never_answers_has_an_unknown_outcome() {
    each_cli(|tf| {
        tf.cloud.inject(Fault::HangBefore.on(Route::CreateToken));
        tf.write(&token(&timeout("create", "1s")));
        tf.apply().failed().reports("outcome unknown");
        assert!(tf.state().is_empty());
        assert_eq!(tf.count(Route::CreateToken), 1);
        tf.write(&token(""));
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_tokens_lost_reply_has_an_unknown_outcome_and_is_not_resent() {
    each_cli(|tf| {
        tf.cloud.inject(Fault::LoseReply.on(Route::CreateToken));
        tf.write(&token(""));
        tf.apply().failed().reports("outcome unknown");
        assert!(tf.state().is_empty());
        assert_eq!(tf.count(Route::CreateToken), 1);

        // The API can't say whose token that is, so removing it falls to the user.
        tf.cloud.change("token-1", Change::Delete).unwrap();
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_refused_resend_has_an_unknown_outcome_with_the_request_key() {
    each_cli(|tf| {
        tf.cloud
            .inject(Fault::LoseReply.on(Route::CreateCluster).once());
        tf.cloud.inject(forbidden().on(Route::CreateCluster));
        tf.write(&cluster(3, ""));
        let outcome = tf.apply();
        let key = tf.cloud.calls()[0].idempotency_key.clone().unwrap();
        outcome
            .failed()
            .reports("outcome unknown")
            .reports(&key)
            .reports("import");
        assert!(tf.state().is_empty());

        tf.run(&["import", CLUSTER, "cluster-1"]).succeeded();
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_lost_reply_and_a_refused_search_leave_the_outcome_unknown() {
    each_cli(|tf| {
        tf.cloud.inject(Fault::LoseReply.on(Route::CreateVolume));
        tf.cloud.inject(forbidden().on(Route::ListVolumes));
        tf.write(&volume(1, ""));
        tf.apply()
            .failed()
            .reports("outcome unknown")
            .reports("denied by policy");
        assert_eq!(tf.count(Route::CreateVolume), 1);

        tf.run(&["import", VOLUME, "volume-1"]).succeeded();
        tf.converge();
    });
}
