//! Credentials that expire.

use std::sync::Arc;

use crudline::resource;

use super::cloud::*;

struct Expiring(Arc<Cloud>);

#[resource(timeouts(create = "1h"), retain)]
impl Expiring {
    async fn create(&self, id: &u32) -> Result<u32, Error> {
        self.0.write(Create, *id).await
    }

    async fn read(&self, id: &u32) -> Result<Status<u32>, Error> {
        self.0.read(*id).await
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        self.0.call(Reauthenticate, &[]).await
    }
}

fn expiring(cloud: &Arc<Cloud>) -> Runner<Expiring> {
    Runner::new(Expiring(Arc::clone(cloud)))
}

fn rejected() -> Fate {
    Fate::Fails(Error::unauthenticated("401: the token has expired"))
}

/// Rejects calls until a renewal has worked. `renewal` is told how many came before.
fn expired(renewal: fn(usize) -> Fate) -> Arc<Cloud> {
    Cloud::new("1s", move |call, earlier| {
        let mut renewals = earlier.iter().filter(|call| call.handler == Reauthenticate);
        match call.handler {
            Reauthenticate => renewal(renewals.count()),
            _ if renewals.any(|renewal| renewal.served) => Fate::Served,
            _ => rejected(),
        }
    })
}

#[tokio::test(start_paused = true)]
async fn one_renewal_serves_all_who_wait_and_no_create_is_put_in_doubt() {
    let cloud = expired(|_| Fate::Takes(span("3s")));
    // These creates can be neither repeated nor found, so any doubt would fail them.
    create_all(&expiring(&cloud), 0..50).await;
    assert_eq!(
        (cloud.calls_to(Reauthenticate).len(), cloud.refused()),
        (1, 50)
    );
    assert_eq!(cloud.calls_to(Create).len(), 100);
}

#[tokio::test(start_paused = true)]
async fn a_token_is_renewed_each_time_that_it_expires_in_a_long_create() {
    let cloud = Cloud::new("40m", |call, earlier| {
        let renewal = earlier.iter().rfind(|call| call.handler == Reauthenticate);
        let expiry = renewal.map(|call| call.at).unwrap_or_default() + span("15m");
        match call.handler != Reauthenticate && call.at >= expiry {
            true => rejected(),
            false => Fate::Served,
        }
    });
    create_all(&expiring(&cloud), 0..5).await;
    assert_eq!(cloud.calls_to(Reauthenticate).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_rejection_that_outlasts_one_renewal_is_fatal() {
    let cloud = Cloud::new("1s", |call, _| match call.handler {
        Reauthenticate => Fate::Served,
        _ => rejected(),
    });
    let failure = failed_create(expiring(&cloud), 1).await;
    assert_says(&failure, &["the token has expired", "Nothing was created"]);
    let handlers: Vec<_> = cloud.calls().iter().map(|call| call.handler).collect();
    assert_eq!(handlers, [Create, Reauthenticate, Create]);
}

#[tokio::test(start_paused = true)]
async fn without_the_handler_a_rejection_is_fatal_at_once() {
    let cloud = expired(|_| Fate::Served);
    failed_create(disks(&cloud), 1).await;
    assert_eq!(cloud.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_renewal_that_fails_for_a_while_is_tried_again() {
    let cloud = expired(|earlier| match earlier {
        0 | 1 => Fate::Fails(Error::transient("503")),
        _ => Fate::Served,
    });
    create_all(&expiring(&cloud), 0..5).await;
    assert_eq!(cloud.calls_to(Reauthenticate).len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_renewal_that_hangs_is_cut_off() {
    let cloud = expired(|earlier| Fate::Takes(span(if earlier == 0 { "2h" } else { "1s" })));
    create_all(&expiring(&cloud), 0..5).await;
    assert_eq!(cloud.calls_to(Reauthenticate).len(), 2);
    assert!(cloud.elapsed() < span("1m"));
}

#[tokio::test(start_paused = true)]
async fn a_failure_says_why_the_renewal_failed() {
    let cloud = expired(|_| Fate::Fails(Error::fatal("the key file is missing")));
    let failure = failed_create(expiring(&cloud), 1).await;
    assert_says(
        &failure,
        &[
            "the token has expired",
            "`reauthenticate`: the key file is missing",
        ],
    );
}

#[tokio::test(start_paused = true)]
async fn a_wrong_password_is_not_sent_once_for_each_operation() {
    let cloud = expired(|_| Fate::Fails(Error::fatal("wrong password")));
    let runner = expiring(&cloud);
    let creates = (0..100).map(|id| failed_create(runner.clone().with_seed(id.into()), id));
    for failure in tokio::task::JoinSet::from_iter(creates).join_all().await {
        assert_says(&failure, &["wrong password"]);
    }
    // The operations come back over 125ms, and a renewal takes 50ms.
    assert!(cloud.calls_to(Reauthenticate).len() <= 3);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_during_a_renewal_leaves_no_create_in_doubt() {
    let cloud = expired(|_| Fate::Takes(span("20s")));
    let failure = failed_create(expiring(&cloud).with_cancellation(cancel_after("5s")), 1).await;
    assert_eq!(
        (failure.kind(), cloud.elapsed()),
        (FailureKind::Cancelled, span("5s"))
    );
    assert_eq!(cloud.calls_to(Reauthenticate).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn types_that_share_traffic_but_not_a_token_are_each_renewed() {
    let traffic = crudline::Traffic::new();
    let clouds = [(); 2].map(|()| expired(|_| Fate::Takes(span("3s"))));
    let runner = |cloud, name| {
        expiring(cloud)
            .with_name(name)
            .with_traffic(traffic.clone())
    };
    let (disks, users) = (runner(&clouds[0], "disk"), runner(&clouds[1], "user"));
    tokio::join!(create_all(&disks, 0..5), create_all(&users, 0..5));
    for cloud in clouds {
        assert_eq!(cloud.calls_to(Reauthenticate).len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn types_that_share_a_token_share_its_renewal() {
    let (traffic, cloud) = (
        crudline::Traffic::new(),
        expired(|_| Fate::Takes(span("3s"))),
    );
    let runner = |name| {
        expiring(&cloud)
            .with_name(name)
            .with_traffic(traffic.clone())
    };
    let (disks, users) = (runner("disk"), runner("user"));
    tokio::join!(create_all(&disks, 0..5), create_all(&users, 5..10));
    assert_eq!(cloud.calls_to(Reauthenticate).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_token_that_expires_again_while_the_api_is_busy_is_renewed_again() {
    let cloud = Cloud::new("1s", |call, earlier| {
        let renewal = earlier.iter().rfind(|call| call.handler == Reauthenticate);
        let is_valid = renewal.is_some_and(|renewal| call.at < renewal.at + span("5m"));
        match call.handler {
            Reauthenticate => Fate::Served,
            _ if !is_valid => rejected(),
            _ if call.at < span("7m") => Fate::Fails(Error::transient("409: busy")),
            _ => Fate::Served,
        }
    });
    create_all(&expiring(&cloud), 0..1).await;
    assert_eq!(cloud.calls_to(Reauthenticate).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn runners_of_one_type_that_share_traffic_but_not_a_token_are_each_renewed() {
    let traffic = crudline::Traffic::new();
    let clouds = [(); 2].map(|()| expired(|_| Fate::Takes(span("3s"))));
    let runners = (clouds.each_ref()).map(|cloud| expiring(cloud).with_traffic(traffic.clone()));
    tokio::join!(create_all(&runners[0], 0..5), create_all(&runners[1], 0..5));
    for cloud in clouds {
        assert_eq!(cloud.calls_to(Reauthenticate).len(), 1);
    }
}
