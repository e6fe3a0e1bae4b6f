//! Sensitive values stay out of diagnostics and logs, even when the API echoes them.

use nimbus_sim::{Fault, Rejection, Route};

use crate::harness::config::*;
use crate::harness::{Outcome, Project, each_cli};

/// Every secret below holds this, whichever way it is escaped.
const MARK: &str = "xyzzy";

/// Secrets come from variables, since the CLI quotes lines of the configuration in its errors.
fn configure(tf: &mut Project, password: &str) {
    tf.env.insert("TF_LOG_PROVIDER", "trace".into());
    tf.env.insert("TF_VAR_password", password.into());
    tf.env.insert("TF_VAR_token", "token-xyzzy".into());
    tf.provider = "token = var.token".into();
    let variables = "variable \"password\" {}\nvariable \"token\" {}\n";
    tf.write(&(cluster(3, "password = var.password") + variables));
}

fn echo(status: u16) -> Fault {
    Fault::Reject(Rejection::api(status, "echo", "see for yourself").echo())
}

#[track_caller]
fn assert_masked(outcome: &Outcome) {
    outcome
        .says("see for yourself; the request was")
        .never_says(MARK);
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_echoed_create_is_masked_in_logs_and_in_the_error() {
    each_cli(|tf| {
        configure(tf, "plain-xyzzy");
        tf.cloud.inject(echo(429).on(Route::CreateCluster).once());
        tf.cloud.inject(echo(400).on(Route::CreateCluster));
        assert_masked(tf.apply().failed().reports("see for yourself"));
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_retried_error_is_logged_masked() {
    each_cli(|tf| {
        configure(tf, "plain-xyzzy");
        tf.cloud.inject(echo(429).on(Route::CreateCluster).once());
        assert_masked(tf.apply().succeeded());
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_password_that_json_escapes_is_masked() {
    each_cli(|tf| {
        configure(tf, "first-xyzzy");
        tf.apply().succeeded().never_says(MARK);
        configure(tf, "xyzzy \"quoted\" back\\slash\nnew line é xyzzy");
        tf.cloud.inject(echo(400).on(Route::SetClusterPassword));
        assert_masked(tf.apply().failed().reports("see for yourself"));
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn secrets_in_state_are_masked_in_a_failed_refresh() {
    each_cli(|tf| {
        tf.given(&token(""));
        let secret = tf.cloud.objects()[0].secret.clone().unwrap();
        let leak = Rejection::api(403, "revoked", &format!("{secret} was revoked"));
        tf.cloud.inject(Fault::Reject(leak).on(Route::GetToken));
        tf.env.insert("TF_LOG_PROVIDER", "trace".into());
        tf.plan()
            .failed()
            .reports("was revoked")
            .never_says(&secret);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_new_secret_is_masked_in_the_create_that_learnt_it() {
    each_cli(|tf| {
        // The simulator's secrets follow from its IDs.
        let secret = "nimbus-secret-00000001";
        let leak = Rejection::api(403, "revoked", &format!("{secret} was revoked"));
        tf.cloud.inject(Fault::Reject(leak).on(Route::GetToken));
        tf.env.insert("TF_LOG_PROVIDER", "trace".into());
        tf.write(&token(""));
        tf.apply()
            .failed()
            .reports("was revoked")
            .never_says(secret);
        assert_eq!(tf.state()[TOKEN]["secret"], secret);
    });
}
