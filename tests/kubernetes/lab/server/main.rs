//! Tests against a real kube-apiserver. `scripts/test-external` runs them.

mod buckets;
mod folders;
mod lab;
mod releases;
mod roles;
mod volumes;

use serde_json::{Value, json};

use self::lab::{BUCKETS, Lab, SECRETS, condition, until};

/// `key-of-logs`, as a Secret holds it.
const KEY_OF_LOGS: &str = "a2V5LW9mLWxvZ3M=";

const FIXTURES: [&str; 2] = [
    include_str!("../../../../kubernetes/fixtures/format-1.json"),
    include_str!("../../../../kubernetes/fixtures/format-2.json"),
];

/// A server is slow to start, so the checks share one.
#[tokio::test]
#[ignore = "needs kube-apiserver and etcd"]
async fn an_embedded_operator_serves_a_rich_schema() {
    let _ = tracing_subscriber::fmt().with_test_writer().try_init();
    let mut lab = Lab::start().await;
    the_api_server_refuses_bad_values(&lab).await;
    the_api_server_refuses_what_would_replace_the_object(&lab).await;
    lab.while_running(async {
        a_one_time_secret_outlives_reads_an_update_and_a_move(&lab).await;
        a_number_that_the_api_server_rounds_causes_no_idle_write(&lab).await;
        an_edit_that_replace_if_forbids_is_reported_and_not_sent(&lab).await;
        drift_that_replace_if_forbids_undoing_is_reported_until_it_ends(&lab).await;
        an_orphan_that_is_imported_again_has_its_secret(&lab).await;
        what_only_the_operator_can_check_is_a_condition(&lab).await;
        warnings_are_events_without_secrets(&lab).await;
        a_secret_that_is_lost_with_its_reply_fails_the_create(&lab).await;
        an_edit_during_a_doubt_that_replace_if_forbids_is_not_sent(&lab).await;
        a_new_value_in_the_secret_of_a_fixed_argument_is_reported(&lab).await;
        a_leftover_import_id_never_adopts_a_stranger(&lab).await;
    })
    .await;
    the_account_that_format_1_stored_still_stops_an_object(&mut lab).await;
    for fixture in FIXTURES {
        for keeps_status in [true, false] {
            a_stored_format_opens_and_nothing_is_sent_again(&lab, fixture, keeps_status).await;
        }
    }
    releases::an_upgrade_and_a_rollback_send_nothing_that_was_not_asked_for(&lab).await;
}

async fn the_api_server_refuses_bad_values(lab: &Lab) {
    for (arguments, cause) in [
        (json!({ "name": "Logs", "tier": "hot" }), "should match"),
        (
            json!({ "name": "logs", "tier": "warm" }),
            "Unsupported value",
        ),
        (
            json!({ "name": "logs", "tier": "hot", "quotaGb": 0 }),
            "greater than or equal to 1",
        ),
        (
            json!({ "name": "logs", "tier": "hot", "zones": ["a", "a"] }),
            "Duplicate value",
        ),
        (json!({ "name": "logs" }), "at least one of tier, rules"),
        (
            json!({ "name": "logs", "rules": [], "expiryDays": 0.5 }),
            "can't both be set",
        ),
        (Value::Null, "forProvider is required"),
    ] {
        let error = lab.apply("bad", arguments).await.unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

async fn the_api_server_refuses_what_would_replace_the_object(lab: &Lab) {
    let arguments = json!({
        "name": "fixed",
        "tier": "hot",
        "zones": ["a", "b"],
        "replicas": [{ "region": "eu", "tags": {} }],
        "encryption": { "cipher": "aes", "passphraseSecretRef": { "name": "one", "key": "value" } },
    });
    lab.apply("fixed", arguments).await.unwrap();
    // As the operator marks a resource that may have an object.
    let status = json!({ "status": { "requestKey": "0b9f6c1e" } });
    lab.send("PATCH", &format!("{BUCKETS}/fixed/status"), status)
        .await
        .unwrap();
    for change in [
        json!({ "name": "other" }),
        json!({ "namespace": "added" }),
        json!({ "zones": null }),
        json!({ "replicas": [{ "region": "us", "tags": {} }] }),
        json!({ "encryption": { "cipher": "des" } }),
        json!({ "encryption": null }),
    ] {
        let error = lab
            .edit("fixed", json!({ "forProvider": change }))
            .await
            .unwrap_err();
        assert!(error.contains("can't be changed"), "{error}");
    }
    for change in [
        json!({ "zones": ["b", "a"] }),
        json!({ "encryption": { "passphraseSecretRef": { "name": "two" } } }),
    ] {
        lab.edit("fixed", json!({ "forProvider": change }))
            .await
            .unwrap();
    }
    lab.delete("fixed").await;
}

async fn a_one_time_secret_outlives_reads_an_update_and_a_move(lab: &Lab) {
    lab.apply("logs", json!({ "name": "logs", "tier": "cold" }))
        .await
        .unwrap();
    let bucket = lab.synced("logs", "Synced").await;
    assert_eq!(
        bucket["status"]["atProvider"]["access"],
        json!({ "keyId": "id-of-logs" })
    );
    assert_eq!(bucket["spec"]["forProvider"]["quotaGb"], 10);
    assert!(!bucket.to_string().contains("key-of-logs"));

    lab.edit(
        "logs",
        json!({ "forProvider": { "quotaGb": 20 }, "writeSecretTo": { "name": "moved" } }),
    )
    .await
    .unwrap();
    lab.synced("logs", "Synced").await;
    assert_eq!(
        lab.writes(),
        ["create logs", "configure logs", "update logs"]
    );
    assert_eq!(
        lab.get(SECRETS, "moved").await.unwrap()["data"],
        json!({ "access.secretKey": KEY_OF_LOGS })
    );
    until(async || {
        lab.get(SECRETS, "bucket-logs")
            .await
            .is_none()
            .then_some(())
    })
    .await;
}

async fn an_edit_that_replace_if_forbids_is_reported_and_not_sent(lab: &Lab) {
    lab.edit("logs", json!({ "forProvider": { "quotaGb": 5 } }))
        .await
        .unwrap();
    lab.synced("logs", "Immutable").await;
    lab.edit("logs", json!({ "forProvider": { "quotaGb": 20 } }))
        .await
        .unwrap();
    lab.synced("logs", "Synced").await;
    assert_eq!(lab.writes(), [""; 0]);
}

async fn an_orphan_that_is_imported_again_has_its_secret(lab: &Lab) {
    lab.edit("logs", json!({ "deletionPolicy": "Orphan" }))
        .await
        .unwrap();
    lab.delete("logs").await;
    lab.apply(
        "logs",
        json!({ "name": "logs", "tier": "cold", "quotaGb": 20 }),
    )
    .await
    .unwrap();
    lab.synced("logs", "Conflict").await;
    // A new object would overwrite the only copy of the orphan's secret.
    lab.edit("logs", json!({ "writeSecretTo": { "name": "moved" } }))
        .await
        .unwrap();
    lab.synced("logs", "OutputSecretRefused").await;
    lab.edit(
        "logs",
        json!({ "importId": " logs\n", "writeSecretTo": { "name": "moved" } }),
    )
    .await
    .unwrap();
    lab.synced("logs", "Synced").await;
    assert_eq!(
        lab.get(SECRETS, "moved").await.unwrap()["data"],
        json!({ "access.secretKey": KEY_OF_LOGS })
    );

    lab.delete("logs").await;
    assert_eq!(lab.writes(), ["update logs", "delete logs"]);
    assert_eq!(lab.get(SECRETS, "moved").await, None);
}

async fn what_only_the_operator_can_check_is_a_condition(lab: &Lab) {
    lab.apply(
        "ruled",
        json!({ "name": "ruled", "rules": [{ "prefix": "a" }, {}] }),
    )
    .await
    .unwrap();
    let status = lab.synced("ruled", "InvalidSpec").await["status"].to_string();
    assert!(
        status.contains("spec.forProvider.rules[1].prefix"),
        "{status}"
    );
    assert_eq!(lab.writes(), [""; 0]);
    lab.delete("ruled").await;
}

async fn warnings_are_events_without_secrets(lab: &Lab) {
    let secret = json!({ "metadata": { "name": "phrase" }, "stringData": { "value": "hunter2" } });
    lab.send("POST", SECRETS, secret).await.unwrap();
    let encryption =
        json!({ "cipher": "aes", "passphraseSecretRef": { "name": "phrase", "key": "value" } });
    lab.apply(
        "weak",
        json!({ "name": "weak", "tier": "hot", "expiryDays": 1, "encryption": encryption }),
    )
    .await
    .unwrap();
    assert_eq!(
        lab.event("Warning").await,
        "(sensitive value) is a weak passphrase."
    );
    assert_eq!(
        lab.event("Deprecated").await,
        "spec.forProvider.expiryDays is deprecated: Use rules."
    );
    lab.synced("weak", "Synced").await;
    lab.delete("weak").await;
    assert_eq!(
        lab.writes(),
        ["create weak", "configure weak", "delete weak"]
    );
}

/// Puts a fixture's object in the cloud, and its resource and Secret in the cluster.
async fn install(lab: &Lab, fixture: &Value, keeps_status: bool) {
    lab.cloud().quotas.insert("logs".into(), 10);
    lab.send("POST", SECRETS, fixture["secret"].clone())
        .await
        .unwrap();
    lab.send("POST", BUCKETS, fixture["bucket"].clone())
        .await
        .unwrap();
    if keeps_status {
        let mut status = fixture["bucket"]["status"].clone();
        status["conditions"] = json!([]);
        lab.send(
            "PATCH",
            &format!("{BUCKETS}/logs/status"),
            json!({ "status": status }),
        )
        .await
        .unwrap();
    }
}

async fn a_stored_format_opens_and_nothing_is_sent_again(
    lab: &Lab,
    fixture: &str,
    keeps_status: bool,
) {
    let fixture: Value = serde_json::from_str(fixture).unwrap();
    install(lab, &fixture, keeps_status).await;
    lab.while_running(async {
        let bucket = lab.synced("logs", "Synced").await;
        assert_eq!(
            bucket["status"]["requestKey"],
            fixture["bucket"]["status"]["requestKey"]
        );
        assert_eq!(
            lab.get(SECRETS, "bucket-logs").await.unwrap()["data"],
            fixture["secret"]["data"]
        );
        lab.delete("logs").await;
    })
    .await;
    assert_eq!(lab.writes(), ["delete logs"]);
}

async fn a_number_that_the_api_server_rounds_causes_no_idle_write(lab: &Lab) {
    let reads = || lab.cloud().reads;
    let resyncs = async |count| {
        let before = reads();
        until(async || (reads() > before + count).then_some(())).await;
        lab.get(BUCKETS, "logs").await.unwrap()
    };
    // The runtime notes when reads can no longer show the object as it was before its update.
    let before = resyncs(2).await;
    assert!(before["status"]["atProvider"]["bytesFree"].is_f64());
    assert_eq!(resyncs(2).await, before);
}

async fn a_secret_that_is_lost_with_its_reply_fails_the_create(lab: &Lab) {
    let arguments = |name| json!({ "name": name, "tier": "hot" });
    lab.cloud().loses_replies = true;
    for name in ["remade", "kept"] {
        lab.apply(name, arguments(name)).await.unwrap();
        let bucket = lab.synced(name, "SecretLost").await;
        assert_eq!(bucket["status"]["id"], name);
        assert_eq!(condition(&bucket, "Ready")["reason"], "Failed");
    }
    assert!(lab.event("SecretLost").await.contains("reply was lost"));
    lab.cloud().loses_replies = false;
    lab.writes();

    // Each way on, as the condition gives it.
    lab.delete("remade").await;
    lab.apply("remade", arguments("remade")).await.unwrap();
    lab.synced("remade", "Synced").await;
    let secret = lab.get(SECRETS, "bucket-remade").await.unwrap();
    assert!(secret["data"]["access.secretKey"].is_string());
    lab.delete("remade").await;
    assert_eq!(
        lab.writes(),
        [
            "delete remade",
            "create remade",
            "configure remade",
            "delete remade"
        ]
    );

    lab.synced("kept", "SecretLost").await;
    let orphan = json!({ "deletionPolicy": "Orphan" });
    lab.edit("kept", orphan).await.unwrap();
    lab.delete("kept").await;
    let import = json!({ "importId": "kept", "forProvider": arguments("kept") });
    lab.apply_spec("kept", import).await.unwrap();
    lab.synced("kept", "Synced").await;
    lab.delete("kept").await;
    assert_eq!(lab.writes(), ["update kept", "delete kept"]);
}

async fn the_account_that_format_1_stored_still_stops_an_object(lab: &mut Lab) {
    let mut fixture: Value = serde_json::from_str(FIXTURES[0]).unwrap();
    // What that release stored for the account "east".
    fixture["bucket"]["status"]["crudline"]["entry"]["account"] = "6bdb262b0201799aefb0ae41".into();
    install(lab, &fixture, true).await;
    let reads = lab.cloud().reads;

    lab.account = "west";
    lab.while_running(lab.synced("logs", "Elsewhere")).await;
    assert_eq!(lab.cloud().reads, reads);
    lab.account = "east";
    lab.while_running(async {
        lab.synced("logs", "Synced").await;
        lab.delete("logs").await;
    })
    .await;
    assert_eq!(lab.writes(), ["delete logs"]);
}

async fn drift_that_replace_if_forbids_undoing_is_reported_until_it_ends(lab: &Lab) {
    for (quota, reason) in [(100, "Diverged"), (20, "Synced")] {
        lab.cloud().quotas.insert("logs".into(), quota);
        assert_eq!(
            lab.synced("logs", reason).await["status"]["atProvider"]["quotaGb"],
            quota
        );
    }
    assert_eq!(lab.writes(), [""; 0]);
}

async fn an_edit_during_a_doubt_that_replace_if_forbids_is_not_sent(lab: &Lab) {
    lab.cloud().loses_replies = true;
    lab.cloud().hides_buckets = true;
    lab.apply(
        "doubt",
        json!({ "name": "doubt", "tier": "hot", "quotaGb": 20 }),
    )
    .await
    .unwrap();
    let bucket = lab.synced("doubt", "OutcomeUnknown").await;
    assert!(bucket["status"]["id"].is_null());
    lab.edit("doubt", json!({ "forProvider": { "quotaGb": 5 } }))
        .await
        .unwrap();
    lab.synced("doubt", "OutcomeUnknown").await;

    lab.cloud().loses_replies = false;
    lab.cloud().hides_buckets = false;
    assert_eq!(
        lab.synced("doubt", "Immutable").await["status"]["id"],
        "doubt"
    );
    assert_eq!(lab.writes(), ["create doubt"]);
    lab.delete("doubt").await;
    assert_eq!(lab.writes(), ["delete doubt"]);
}

async fn a_new_value_in_the_secret_of_a_fixed_argument_is_reported(lab: &Lab) {
    let secret =
        |value| json!({ "metadata": { "name": "seed" }, "stringData": { "value": value } });
    lab.send("POST", SECRETS, secret("one")).await.unwrap();
    let reference = json!({ "name": "seed", "key": "value" });
    lab.apply(
        "seeded",
        json!({ "name": "seeded", "tier": "hot", "seedSecretRef": reference }),
    )
    .await
    .unwrap();
    lab.synced("seeded", "Synced").await;
    for (value, reason) in [("two", "Immutable"), ("one", "Synced")] {
        lab.send("PATCH", &format!("{SECRETS}/seed"), secret(value))
            .await
            .unwrap();
        lab.synced("seeded", reason).await;
    }
    lab.delete("seeded").await;
    assert_eq!(
        lab.writes(),
        ["create seeded", "configure seeded", "delete seeded"]
    );
}

async fn a_leftover_import_id_never_adopts_a_stranger(lab: &Lab) {
    let says = async |name, text| {
        until(async || {
            lab.synced(name, "Gone").await["status"]
                .to_string()
                .contains(text)
                .then_some(())
        })
        .await;
    };
    for name in ["theirs", "ours", "remade"] {
        lab.cloud().quotas.insert(name.into(), 10);
        let arguments = json!({ "name": name, "tier": "hot" });
        let spec = json!({ "importId": name, "whenGone": "Recreate", "forProvider": arguments });
        lab.apply_spec(name, spec).await.unwrap();
        lab.synced(name, "Synced").await;
        lab.writes();
        lab.cloud().quotas.remove(name);
        says(name, "no longer exists").await;
        lab.cloud().quotas.insert(name.into(), 1);
        says(name, "someone else's").await;
        assert_eq!(lab.writes(), [""; 0]);
    }
    lab.delete("theirs").await;
    assert_eq!(lab.cloud().quotas["theirs"], 1);

    // A person can say that it is the same.
    for policy in ["Observe", "Manage"] {
        lab.edit("ours", json!({ "managementPolicy": policy }))
            .await
            .unwrap();
        lab.synced("ours", "Synced").await;
    }
    lab.delete("ours").await;
    assert_eq!(lab.writes(), ["update ours", "delete ours"]);

    lab.cloud().quotas.remove("remade");
    says(
        "remade",
        "remove spec.importId and set spec.whenGone to Recreate",
    )
    .await;
    lab.edit("remade", json!({ "importId": null }))
        .await
        .unwrap();
    lab.synced("remade", "Synced").await;
    assert_eq!(lab.writes(), ["create remade", "configure remade"]);
}
