use std::time::Duration;

use nimbus_sim::{Change, Fault, Kind, Phase, Rejection, Route, Simulator};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::{call, cloud, create_cluster, get, request};

const HOUR: Duration = Duration::from_secs(3600);

fn create_token(cloud: &Simulator) -> RequestBuilder {
    request(
        &cloud.endpoint(),
        "POST /tokens",
        json!({ "description": "ci" }),
    )
}

async fn skip(time: Duration) {
    tokio::time::pause();
    tokio::time::sleep(time).await;
    tokio::time::resume();
}

#[tokio::test]
async fn a_rule_hits_only_its_route_and_its_turns() {
    let cloud = cloud().await;
    let fault = Fault::Reject(Rejection::gateway(503));
    cloud.inject(fault.on(Route::ListVolumes).after(1).times(2));
    let mut statuses = Vec::new();
    for _ in 0..4 {
        assert_eq!(get(&cloud, "/tokens/none").await.0, 404);
        statuses.push(get(&cloud, "/volumes").await.0);
    }
    assert_eq!(statuses, [200, 503, 503, 200]);
    assert_eq!(cloud.calls_to(Route::ListVolumes).len(), 4);
}

#[tokio::test]
async fn a_failed_call_may_or_may_not_have_taken_effect() {
    for (fault, made) in [
        (Fault::LoseRequest, 0),
        (Fault::LoseReply, 1),
        (Fault::GarbleReply, 1),
        (Fault::Reject(Rejection::gateway(502)), 0),
        (Fault::RejectAfter(Rejection::gateway(502)), 1),
    ] {
        let cloud = cloud().await;
        cloud.inject(fault.clone().everywhere());
        let reply = async { create_token(&cloud).send().await?.json::<Value>().await };
        assert!(reply.await.is_err(), "{fault:?}");
        assert_eq!(cloud.objects().len(), made, "{fault:?}");
    }
}

#[tokio::test]
async fn a_slow_call_takes_effect_even_if_the_client_leaves() {
    for (fault, at_once, in_the_end) in [
        (Fault::HangBefore, 0, 0),
        (Fault::HangAfter, 1, 1),
        (Fault::Delay(HOUR), 0, 1),
        (Fault::DelayReply(HOUR), 1, 1),
        (Fault::LateCommit(HOUR), 0, 1),
    ] {
        let cloud = cloud().await;
        cloud.inject(fault.clone().everywhere());
        let client = tokio::spawn(create_token(&cloud).send());
        cloud.wait_for_calls(Route::CreateToken, 1).await;
        client.abort();
        assert_eq!(cloud.objects().len(), at_once, "{fault:?}");
        skip(2 * HOUR).await;
        assert_eq!(cloud.objects().len(), in_the_end, "{fault:?}");
    }
}

#[tokio::test]
async fn a_held_reply_comes_on_release() {
    let cloud = cloud().await;
    cloud.inject(Fault::HangAfter.everywhere());
    let client = tokio::spawn(create_token(&cloud).send());
    cloud.wait_for_calls(Route::CreateToken, 1).await;
    skip(HOUR).await;
    assert!(!client.is_finished());
    cloud.release();
    assert_eq!(client.await.unwrap().unwrap().status(), 201);
}

#[tokio::test]
async fn a_rejection_can_echo_the_request_and_ask_for_a_wait() {
    let cloud = cloud().await;
    let rejection = Rejection::api(429, "slow_down", "too fast")
        .retry_after(7)
        .echo();
    cloud.inject(Fault::Reject(rejection).everywhere());
    let response = create_token(&cloud)
        .bearer_auth("key")
        .send()
        .await
        .unwrap();
    assert_eq!(response.headers()["retry-after"], "7");
    let message = r#"too fast; the request was {"description":"ci"} from bearer key"#;
    let body: Value = response.json().await.unwrap();
    assert_eq!(body, json!({ "error": message, "code": "slow_down" }));
}

#[tokio::test]
async fn lagging_reads_show_the_past() {
    let cloud = cloud().await;
    cloud.inject(Fault::Lag(HOUR).everywhere());
    let id = cloud.add(Kind::Volume, "data", 1);
    assert_eq!(get(&cloud, "/volumes/volume-1").await.0, 404);
    assert_eq!(get(&cloud, "/volumes").await.1, json!({ "items": [] }));
    skip(HOUR).await;
    cloud.change(&id, Change::Resize(2)).unwrap();
    assert_eq!(get(&cloud, "/volumes/volume-1").await.1["size"], 1);
    skip(HOUR).await;
    assert_eq!(get(&cloud, "/volumes/volume-1").await.1["size"], 2);
}

#[tokio::test]
async fn work_ends_as_its_fault_says() {
    let ended = |error: Option<&str>| Some(json!({ "done": true, "error": error }));
    let running = Some(json!({ "done": false, "error": null }));
    for (fault, phase, size, operation) in [
        (Fault::StayPending, Phase::Updating, 3, running.clone()),
        (
            Fault::FailObject("why".into()),
            Phase::Failed,
            3,
            ended(Some("why")),
        ),
        (
            Fault::FailOperation("why".into()),
            Phase::Ready,
            3,
            ended(Some("why")),
        ),
        (Fault::NeverLands, Phase::Ready, 3, ended(None)),
        (Fault::OperationNeverEnds, Phase::Ready, 4, running),
        (Fault::OperationExpires, Phase::Ready, 4, None),
    ] {
        let cloud = cloud().await;
        create_cluster(&cloud, "a").await;
        cloud.inject(fault.clone().on(Route::PatchCluster));
        call(&cloud, "PATCH /clusters/cluster-1", json!({ "size": 4 })).await;
        let cluster = cloud.object("cluster-1").unwrap();
        assert_eq!((cluster.phase, cluster.size), (phase, size), "{fault:?}");
        let (status, body) = get(&cloud, "/operations/op-2").await;
        assert_eq!((status == 200).then_some(body), operation, "{fault:?}");
    }
}

#[tokio::test]
async fn replies_can_gain_states_and_fields() {
    let cloud = cloud().await;
    for fault in [Fault::StayPending, Fault::UnknownStates, Fault::ExtraFields] {
        cloud.inject(fault.everywhere());
    }
    create_cluster(&cloud, "a").await;
    let (_, cluster) = get(&cloud, "/clusters/cluster-1").await;
    assert_eq!(cluster["state"], "REBALANCING");
    assert!(cluster["placement"].is_object());
}

#[tokio::test]
async fn a_rule_has_struck_only_if_it_could_change_a_call() {
    let on_create = |fault: Fault| fault.on(Route::CreateToken);
    let refusal = || Fault::Reject(Rejection::gateway(503));
    for (rules, unstruck) in [
        (vec![on_create(refusal())], 0),
        (vec![refusal().on(Route::GetToken)], 1),
        (vec![refusal().on(Route::GetToken).optional()], 0),
        (vec![on_create(refusal()).after(1)], 1),
        (vec![on_create(refusal()), on_create(Fault::LoseReply)], 1),
        (vec![on_create(Fault::ExtraFields), on_create(refusal())], 1),
        (vec![on_create(Fault::ExtraFields)], 0),
        (vec![Fault::Lag(HOUR).everywhere()], 1),
    ] {
        let cloud = Simulator::start().await.unwrap();
        rules.iter().for_each(|rule| cloud.inject(rule.clone()));
        create_token(&cloud).send().await.unwrap();
        assert_eq!(cloud.unstruck().len(), unstruck, "{rules:?}");
    }
}

#[tokio::test]
#[should_panic = "faults never struck: [Rule { fault: StayPending"]
async fn a_test_fails_if_its_fault_never_struck_though_it_was_healed() {
    let cloud = cloud().await;
    cloud.inject(Fault::StayPending.everywhere());
    get(&cloud, "/volumes").await;
    cloud.heal();
}
