//! The resource against a real Kubernetes API server.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crudline::{Condition, FailureKind, Op, Record, Runner, SendOnce};
use crudline_test::Check;
use http::{Method, Request, Response};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams};
use kube::client::Body;
use kube::{Api, Client, ResourceExt};
use kube_harness::Server;
use kubernetes_example::{Definition, DefinitionSpec, Definitions};
use serde_json::json;
use tokio_util::sync::CancellationToken;

/// One test, since a server is costly. Its parts use separate API groups and run at once.
#[tokio::test]
#[ignore = "needs kube-apiserver and etcd on PATH"]
async fn definitions_on_a_real_server() {
    let server = Server::start().await;
    tokio::join!(
        a_new_definition_is_pending_until_established(&server),
        a_second_of_the_same_kind_fails_and_is_kept(&server),
        the_same_name_is_a_conflict(&server),
        deletion_waits_for_a_finalizer(&server),
        a_lost_reply_is_found_by_label(&server),
        an_update_replaces_the_spec(&server),
        an_update_waits_for_its_names_to_be_accepted(&server),
        a_namesake_made_at_the_last_moment_is_left_alone(&server, Method::DELETE),
        a_namesake_made_at_the_last_moment_is_left_alone(&server, Method::PUT),
        an_untrusted_certificate_is_not_retried(&server),
    );
    definitions_recover_from_a_lost_reply_to_each_write(&server).await;
}

fn runner(server: &Server) -> Runner<Definitions> {
    runner_with(server.config.clone())
}

fn runner_with(config: kube::Config) -> Runner<Definitions> {
    Runner::new(Definitions::new(SendOnce::kube(config, Api::all).unwrap()))
}

/// A runner whose requests go through `proxy`.
fn runner_behind<F>(
    server: &Server,
    proxy: impl Fn(Client, Request<Body>) -> F + Send + 'static,
) -> Runner<Definitions>
where
    F: Future<Output = Result<Response<Body>, tower::BoxError>> + Send + 'static,
{
    let api = SendOnce::kube(server.config.clone(), |client| {
        let service = tower::service_fn(move |request| proxy(client.clone(), request));
        Api::all(Client::new(service, "default"))
    });
    Runner::new(Definitions::new(api.unwrap()))
}

fn spec(plural: &str, group: &str) -> DefinitionSpec {
    let schema = json!({ "openAPIV3Schema": { "type": "object" } });
    let spec = json!({
        "group": group,
        "scope": "Cluster",
        "names": { "plural": plural, "singular": format!("one-of-{plural}"), "kind": "Widget" },
        "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
    });
    serde_json::from_value(spec).unwrap()
}

async fn exists(server: &Server, name: &str) -> bool {
    let api = Api::<Definition>::all(server.client());
    api.get_opt(name).await.unwrap().is_some()
}

fn widgets(server: &Server, group: &str) -> Api<DynamicObject> {
    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", "Widget"));
    Api::all_with(server.client(), &kind)
}

async fn a_new_definition_is_pending_until_established(server: &Server) {
    let spec = spec("widgets", "pending.example.com");
    let cancel = CancellationToken::new();
    let impatient = runner(server)
        .with_cancellation(cancel.clone())
        .with_observer(move |event| {
            if matches!(event.kind, crudline::EventKind::Status(Condition::Pending)) {
                cancel.cancel();
            }
        });
    let failure = impatient.create(&spec).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Cancelled);

    let mut record = failure.record().unwrap().clone();
    runner(server).resume(&mut record, &spec).await.unwrap();
    let conditions = record
        .state()
        .unwrap()
        .status
        .clone()
        .unwrap()
        .conditions
        .unwrap();
    assert!(
        conditions
            .iter()
            .any(|c| c.type_ == "Established" && c.status == "True")
    );
}

async fn a_second_of_the_same_kind_fails_and_is_kept(server: &Server) {
    let definitions = runner(server);
    let _ = definitions
        .create(&spec("widgets", "kind.example.com"))
        .await
        .unwrap();
    let failure = definitions
        .create(&spec("gadgets", "kind.example.com"))
        .await
        .unwrap_err();
    assert_eq!(failure.kind(), FailureKind::ObjectFailed);
    assert!(
        failure.to_string().contains("NamesAccepted=False"),
        "{failure}"
    );
    assert!(exists(server, "gadgets.kind.example.com").await);

    definitions
        .delete(&mut failure.record().unwrap().clone())
        .await
        .unwrap();
    assert!(!exists(server, "gadgets.kind.example.com").await);
    assert!(exists(server, "widgets.kind.example.com").await);
}

async fn the_same_name_is_a_conflict(server: &Server) {
    let spec = spec("widgets", "name.example.com");
    let _ = runner(server).create(&spec).await.unwrap();
    let failure = runner(server).create(&spec).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Conflict);
    assert!(failure.record().is_none());
}

async fn deletion_waits_for_a_finalizer(server: &Server) {
    let group = "finalizer.example.com";
    let mut record = runner(server)
        .create(&spec("widgets", group))
        .await
        .unwrap();
    let widget = json!({
        "apiVersion": format!("{group}/v1"),
        "kind": "Widget",
        "metadata": { "name": "held", "finalizers": ["example.com/hold"] },
    });
    let widgets = widgets(server, group);
    widgets
        .create(
            &PostParams::default(),
            &serde_json::from_value(widget).unwrap(),
        )
        .await
        .unwrap();

    let brief = runner(server).with_timeout(Op::Delete, Duration::from_secs(5));
    assert_eq!(
        brief.delete(&mut record).await.unwrap_err().kind(),
        FailureKind::TimedOut
    );
    assert!(exists(server, record.id().unwrap()).await);
    assert_eq!(
        runner(server).read(&mut record).await.unwrap(),
        Condition::Pending
    );

    let release = Patch::Merge(json!({ "metadata": { "finalizers": null } }));
    widgets
        .patch("held", &PatchParams::default(), &release)
        .await
        .unwrap();
    runner(server).delete(&mut record).await.unwrap();
    assert!(!exists(server, "widgets.finalizer.example.com").await);
}

async fn a_lost_reply_is_found_by_label(server: &Server) {
    let posts = Arc::new(AtomicUsize::new(0));
    let counter = posts.clone();
    let definitions = runner_behind(server, move |client, request| {
        let counter = counter.clone();
        async move {
            let is_post = request.method() == Method::POST;
            let response = client.send(request).await?;
            if is_post {
                counter.fetch_add(1, Ordering::Relaxed);
                return Err("connection reset".into());
            }
            Ok(response)
        }
    });
    let record = definitions
        .create(&spec("widgets", "lost.example.com"))
        .await
        .unwrap();
    assert_eq!(record.id().unwrap(), "widgets.lost.example.com");
    assert_eq!(posts.load(Ordering::Relaxed), 1);

    // The key alone is enough to clean up, as after a crash.
    runner(server)
        .delete(&mut Record::in_doubt(record.key()))
        .await
        .unwrap();
    assert!(!exists(server, "widgets.lost.example.com").await);
}

async fn an_update_replaces_the_spec(server: &Server) {
    let mut spec = spec("widgets", "update.example.com");
    let mut record = runner(server).create(&spec).await.unwrap();
    spec.versions[0].deprecated = Some(true);
    // The server leaves these out of its replies.
    spec.preserve_unknown_fields = Some(false);
    spec.names.categories = Some(Vec::new());
    runner(server).update(&mut record, &spec).await.unwrap();

    spec.scope = "Namespaced".to_owned();
    let failure = runner(server).update(&mut record, &spec).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Refused);
    let seen = &record.state().unwrap().spec;
    assert_eq!(
        (seen.versions[0].deprecated, &*seen.scope),
        (Some(true), "Cluster")
    );
}

async fn an_update_waits_for_its_names_to_be_accepted(server: &Server) {
    let definitions = runner(server);
    let mut holder = spec("widgets", "names.example.com");
    holder.names.short_names = Some(vec!["taken".to_owned()]);
    let _ = definitions.create(&holder).await.unwrap();
    let mut spec = spec("gadgets", "names.example.com");
    spec.names.kind = "Gadget".to_owned();
    let mut record = definitions.create(&spec).await.unwrap();

    spec.names.short_names = Some(vec!["taken".to_owned()]);
    let failure = definitions.update(&mut record, &spec).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::ObjectFailed);
    assert!(failure.to_string().contains("already in use"), "{failure}");

    // It is still served, so a host must not take it for broken and replace it.
    assert_eq!(
        definitions.read(&mut record).await.unwrap(),
        Condition::Ready
    );

    spec.names.short_names = Some(vec!["free".to_owned()]);
    definitions.update(&mut record, &spec).await.unwrap();
    let status = record.state().unwrap().status.clone().unwrap();
    assert_eq!(
        status.accepted_names.unwrap().short_names,
        spec.names.short_names
    );
}

/// The definition is replaced after crudline has checked its uid, just before `write` arrives.
async fn a_namesake_made_at_the_last_moment_is_left_alone(server: &Server, write: Method) {
    let mut spec = spec(
        "widgets",
        &format!("{}.example.com", write.as_str().to_lowercase()),
    );
    let mut ours = runner(server).create(&spec).await.unwrap();

    let theirs = Arc::new(OnceLock::new());
    let swap = (
        runner(server),
        ours.clone(),
        spec.clone(),
        theirs.clone(),
        write.clone(),
    );
    let raced = runner_behind(server, move |client, request| {
        let (stranger, mut ours, spec, theirs, write) = swap.clone();
        async move {
            if request.method() == write && theirs.get().is_none() {
                stranger.delete(&mut ours).await.unwrap();
                theirs.set(stranger.create(&spec).await.unwrap()).unwrap();
            }
            Ok(client.send(request).await?)
        }
    });
    if write == Method::DELETE {
        raced.delete(&mut ours).await.unwrap();
    } else {
        spec.versions[0].deprecated = Some(true);
        raced.update(&mut ours, &spec).await.unwrap_err();
    }

    let theirs = theirs.get().unwrap().state().unwrap();
    let api = Api::<Definition>::all(server.client());
    let now = api.get(&theirs.name_any()).await.unwrap();
    assert_eq!((now.uid(), &now.spec), (theirs.uid(), &theirs.spec));
    assert_eq!(now.metadata.deletion_timestamp, None);
}

async fn an_untrusted_certificate_is_not_retried(server: &Server) {
    let other = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let mut config = server.config.clone();
    config.root_cert = Some(vec![other.cert.der().to_vec()]);
    let failure = runner_with(config)
        .create(&spec("widgets", "tls.example.com"))
        .await
        .unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Refused);
    assert!(failure.to_string().contains("certificate"), "{failure}");
}

/// What the other parts have left on the server must stay.
async fn definitions_recover_from_a_lost_reply_to_each_write(server: &Server) {
    let api = Api::<Definition>::all(server.client());
    let census = async || -> Vec<String> {
        let all = api.list_metadata(&Default::default()).await.unwrap();
        all.iter().map(ResourceExt::name_any).collect()
    };
    let plain = spec("widgets", "check.example.com");
    let mut shortened = plain.clone();
    shortened.names.short_names = Some(vec!["wd".into()]);

    let before = census().await;
    let definitions = Definitions::new(SendOnce::kube(server.config.clone(), Api::all).unwrap());
    let report = Check::new(definitions)
        .specs([plain, shortened])
        .strangers([spec("widgets", "stranger.example.com")])
        .census(census)
        .store_as_json()
        // The server takes 5s to delete a definition. Without these lines, every case is run.
        .only("create/create/reply-lost")
        .only("update/update/reply-lost")
        .only("delete/delete/reply-lost")
        .settings(|settings| {
            // The server's reads are current.
            settings
                .with_consistency(Duration::from_millis(100))
                .with_poll_max(Duration::from_millis(20))
                .with_backoff_max(Duration::from_millis(20))
        })
        .run()
        .await
        .unwrap();
    assert_eq!(report.cases().len(), 5, "{report}");
    assert_eq!(report.notes(), [""; 0]);
    assert_eq!(census().await, before);
}
