use crudline::FailureKind;
use nimbus::{TokenSpec, Tokens};
use nimbus_sim::{Fault, Rejection, Route};

use crate::{forbidden, start};

fn spec() -> TokenSpec {
    TokenSpec {
        description: "ci".into(),
    }
}

#[tokio::test]
async fn the_secret_outlives_reads_and_stays_out_of_debug() {
    let (cloud, tokens) = start(Tokens::new).await;
    let mut record = tokens.create(&spec()).await.unwrap();
    tokens.read(&mut record).await.unwrap();
    let (state, secret) = (
        record.state().unwrap(),
        cloud.objects()[0].secret.clone().unwrap(),
    );
    assert_eq!(state.secret.as_ref(), Some(&secret));
    assert!(!format!("{state:?}").contains(&secret));
    tokens.delete(&mut record).await.unwrap();
    assert_eq!(cloud.objects(), []);
}

#[tokio::test]
async fn the_secret_survives_a_refused_read_back() {
    let (cloud, tokens) = start(Tokens::new).await;
    cloud.inject(forbidden().on(Route::GetToken));
    let failure = tokens.create(&spec()).await.unwrap_err();
    assert_eq!(
        failure.record().unwrap().state().unwrap().secret,
        cloud.objects()[0].secret
    );
}

#[tokio::test]
async fn a_create_in_doubt_is_sent_once() {
    let redirect = |status| Fault::RejectAfter(Rejection::gateway(status).location("/tokens"));
    for fault in [Fault::LoseReply, Fault::GarbleReply, redirect(303)] {
        let (cloud, tokens) = start(Tokens::new).await;
        // This leaves a pooled connection, on which HTTP clients are keenest to resend.
        let _ = tokens.create(&spec()).await.unwrap();
        cloud.inject(fault.clone().on(Route::CreateToken).once());
        let failure = tokens.create(&spec()).await.unwrap_err();
        assert_eq!(failure.kind(), FailureKind::OutcomeUnknown, "{fault:?}");
        assert_eq!(cloud.calls_to(Route::CreateToken).len(), 2, "{fault:?}");
    }
}

#[tokio::test]
async fn a_create_that_is_sent_elsewhere_is_refused_and_not_followed() {
    let (cloud, tokens) = start(Tokens::new).await;
    let redirect = Fault::Reject(Rejection::gateway(307).location("/tokens"));
    cloud.inject(redirect.on(Route::CreateToken).once());
    let failure = tokens.create(&spec()).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Refused);
    assert_eq!(cloud.calls_to(Route::CreateToken).len(), 1);
}

#[tokio::test]
async fn a_throttled_create_is_resent_when_the_server_says() {
    let (cloud, tokens) = start(Tokens::new).await;
    cloud.inject(
        Fault::Reject(Rejection::gateway(429).retry_after(1))
            .on(Route::CreateToken)
            .once(),
    );
    let _ = tokens.create(&spec()).await.unwrap();
    let sent = cloud.calls_to(Route::CreateToken);
    assert!((sent[1].at - sent[0].at).as_secs() >= 1);
    assert_eq!(cloud.objects().len(), 1);
}
