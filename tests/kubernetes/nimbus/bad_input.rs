//! Manifests with mistakes, and with text that must stay text.

use nimbus_sim::{Change, Fault, Kind, Rejection, Route, Simulator};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn each_mistake_is_reported_on_its_own_item_until_it_is_mended() {
    let world = World::new().await;
    world.create(provider_config("broken", "not a URL")).await;
    let using = |config| volume(config).with("providerConfigRef.name", config);
    let manifests = [
        volume("hasty").with("timeouts.create", "soon"),
        cluster("no-secret").with("forProvider.passwordSecretRef.name", "later"),
        cluster("no-key").with("forProvider.passwordSecretRef.key", "typo"),
        using("absent"),
        using("broken"),
        volume("fine"),
    ];
    let items = world.create_all(manifests).await;
    let [hasty, no_secret, no_key, absent, broken, fine] = &items;
    let _operator = world.start(&[]).await;

    world.object_of(fine).await;
    let mistakes = [
        (hasty, "InvalidSpec", "soon"),
        (no_secret, "SecretMissing", "later"),
        (no_key, "SecretMissing", "typo"),
        (absent, "ProviderConfigMissing", "absent"),
        (broken, "ProviderConfigInvalid", "http or https URL"),
    ];
    for (item, reason, cause) in mistakes {
        item.reports(reason).await.says(cause);
        assert_eq!(item.event(reason).await["type"], "Warning");
    }
    assert_eq!(world.cloud_writes(), 1);

    let endpoint = world.cloud.endpoint();
    hasty.set("timeouts.create", "1h").await;
    world.create(secret("later", PASSWORD)).await;
    no_key
        .set("forProvider.passwordSecretRef.key", "value")
        .await;
    world.create(provider_config("absent", &endpoint)).await;
    (world
        .item("ProviderConfig", "broken")
        .set("endpoint", endpoint))
    .await;
    for item in &items {
        world.object_of(item).await;
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_item_with_a_mistake_can_be_deleted() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let unserved = volume("data").with("providerConfigRef.name", "absent");
    let manifests = [unserved, cluster("web"), volume("hasty")];
    let [unserved, web, hasty] = world.create_all(manifests).await;
    unserved.reports("ProviderConfigMissing").await;

    // These two have objects, which must still be deleted.
    web.ready().await;
    world.item("Secret", "db").delete().await;
    web.reports("SecretMissing").await;
    hasty.ready().await;
    hasty.set("timeouts.create", "soon").await;
    hasty.reports("InvalidSpec").await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_cloud_that_hangs_holds_up_no_other() {
    let world = World::new().await;
    let stuck = Simulator::for_test().await;
    stuck.inject(Fault::HangAfter.everywhere());
    (world.create(provider_config("stuck", &stuck.endpoint()))).await;
    let _operator = world.start(&[]).await;
    for n in 0..20 {
        let manifest = [volume, token][n % 2](&format!("stuck-{n}"));
        (world.create(manifest.with("providerConfigRef.name", "stuck"))).await;
    }
    for route in [Route::CreateVolume, Route::CreateToken] {
        wait_until("a call to hang", || !stuck.calls_to(route).is_empty()).await;
    }

    for item in world.create_all([volume("data"), token("ci")]).await {
        world.object_of(&item).await;
    }
    stuck.heal();
    world.finish().await;
    assert_eq!(stuck.objects(), []);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn the_api_server_refuses_a_spec_of_the_wrong_shape() {
    let world = World::new().await;
    let mistakes = [
        ("forProvider.size", json!("large"), "size"),
        ("forProvider.name", json!(null), "name"),
        ("forProvider", json!(null), "forProvider"),
        ("deletionPolicy", json!("Keep"), "Orphan"),
    ];
    for (field, value, hint) in mistakes {
        let refused = world.try_create(volume("data").with(field, value)).await;
        let refusal = refused.err().expect(field);
        assert_eq!(refusal.status, 422);
        assert!(refusal.text.contains(hint), "{refusal:?}");
    }

    // A secret can't be written into a manifest, nor fetched from another namespace.
    for field in ["password", "passwordSecretRef.namespace"] {
        let manifest = cluster("web").with(&format!("forProvider.{field}"), "other");
        let file = manifest.0.to_string();
        let error = world.kubectl(&["apply", "-f", "-"], &file).await;
        assert!(error.unwrap_err().contains("unknown field"));
    }
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn the_api_server_refuses_an_edit_that_would_replace_the_object() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let edits = [
        (cluster("web"), "forProvider.name"),
        (volume("data"), "forProvider.name"),
        (token("ci"), "forProvider.description"),
        (volume("moved"), "providerConfigRef.name"),
    ];
    for (manifest, field) in edits {
        let item = world.create(manifest).await;
        item.ready().await;
        let refusal = item.try_set(field, "another").await.unwrap_err();
        assert_eq!(refusal.status, 422, "{refusal:?}");
    }
    assert_eq!(world.cloud_writes(), 4);
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn odd_text_reaches_the_cloud_unchanged() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let text = "\"a\\b\" {c} $(d) %2F ../e?f=#g\n---\nnull: é ☃";
    let password = "p\"a\\s{s}\nw%6Frd é";
    world.create(secret("odd", password)).await;
    let manifest = (cluster("web").with("forProvider.name", text))
        .with("forProvider.group", "null")
        .with("forProvider.size", i64::MAX)
        .with("forProvider.passwordSecretRef.name", "odd");
    let web = world.create(manifest).await;

    let object = world.object_of(&web).await;
    assert_eq!((object.name.as_str(), object.size), (text, i64::MAX));
    assert_eq!(object.group.as_deref(), Some("null"));
    assert_eq!(object.password.as_deref(), Some(password));
    assert_eq!(web.get().await.at_provider("name"), text);
    world.finish().await;
    world.assert_never_shown("w%6Frd");
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_name_or_an_id_with_slashes_never_becomes_a_path() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    let id = world.cloud.add(Kind::Token, "theirs", 0);
    let path = format!("../tokens/{id}");
    let import = volume("import").with("importId", path.as_str());
    world.create(import).await.reports("Gone").await;
    for call in world.cloud.calls() {
        assert_eq!(
            (call.route, call.id),
            (Route::GetVolume, Some(path.clone()))
        );
    }

    let references = [
        (
            cluster("in"),
            "forProvider.passwordSecretRef.name",
            "../secrets/db",
        ),
        (token("out"), "writeSecretTo.name", "../secrets/new"),
        (
            volume("via"),
            "providerConfigRef.name",
            "../providerconfigs/default",
        ),
    ];
    for (manifest, field, name) in references {
        let refused = world.try_create(manifest.with(field, name)).await;
        assert_eq!(refused.err().expect(field).status, 422);
    }
    let strays = operator.proxy().sent(|sent| sent.path.contains(".."));
    assert!(strays.is_empty(), "{strays:#?}");
    world.finish_leaving(&[&id]).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn the_longest_name_that_kubernetes_allows_works() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let name = "n".repeat(253);
    let manifests = [volume("data").named(&name), token("ci").named(&name)];
    let [data, ci] = world.create_all(manifests).await;

    data.ready().await;
    data.resize(5).await;
    data.event("Updated").await;
    // `token-<name>` is too long for a Secret.
    ci.reports("InvalidSpec").await.says("writeSecretTo");
    ci.set("writeSecretTo.name", "token-ci").await;
    world.assert_has_secret(&ci).await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_name_that_the_cloud_refuses_can_be_corrected() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let refusal = Rejection::api(400, "invalid", "bad name");
    world
        .cloud
        .inject(Fault::Reject(refusal).on(Route::CreateVolume));
    let data = world.create(volume("data")).await;
    data.reports("Refused").await.says("bad name");

    // For a moment at each new try, there may be an object.
    let edit = async || {
        data.try_set("forProvider.name", "better")
            .await
            .map_err(|refusal| refusal.text)
    };
    wait_for("the edit to be allowed", edit).await;
    world.cloud.heal();
    assert_eq!(world.object_of(&data).await.name, "better");
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_state_or_annotations_that_fill_the_item_cost_no_id() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    // The API server stores six bytes for each of these.
    let markup = "<&>".repeat(50 * 1024);
    let id = world.cloud.add(Kind::Cluster, "web", 3);
    world
        .cloud
        .change(&id, Change::Regroup(Some(markup)))
        .unwrap();
    let observer = cluster("web")
        .with("importId", id.as_str())
        .with("managementPolicy", "Observe");
    let web = world.create(observer).await;
    let seen = web.ready().await;
    assert_eq!(
        (seen.id(), seen.at_provider("name")),
        (id.as_str(), &json!(null))
    );
    web.event("StateTooLarge").await;
    web.set("managementPolicy", "Manage").await;
    assert_eq!(world.object_of(&web).await.group, None);

    let notes = |size: usize| json!({ "notes": "n".repeat(size) });
    let mut full = volume("data");
    full.0["metadata"]["annotations"] = notes(256 * 1024 - 100);
    let data = world.create(full).await;
    data.reports("MetadataRefused").await.says("annotations");
    assert_eq!(world.creates(Kind::Volume), 0);
    data.patch(json!({ "metadata": { "annotations": notes(200 * 1024) } }))
        .await;
    world.object_of(&data).await;

    // Once there is an object, the lack of its backup holds up no delete.
    let mut crowded = notes(256 * 1024 - 100);
    crowded["nimbus.example.com/backup"] = json!(null);
    data.patch(json!({ "metadata": { "annotations": crowded } }))
        .await;
    data.reports("MetadataRefused").await;
    world.finish().await;
}
