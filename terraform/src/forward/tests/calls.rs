//! Where each call goes, and what it looks like there.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tonic::{Code, Status};

use super::fake::{Fake, diagnostics, named, packed, reply, unpacked};
use crate::forward::channel::{self, Channel};
use crate::forward::fields::Fields;
use crate::forward::go::log_what_is_printed;
use crate::forward::methods::Protocol::{Five, Six};

#[tokio::test]
async fn only_a_type_of_the_ported_kind_and_name_is_ours() {
    // Field 5 of a plan's reply is `legacy_type_system`, and no protocol has a field 99.
    let answer = Fields::default().with_flag(5, true).with(99, "new");
    let fake = Fake::always(Six, answer.clone()).await;
    let moved = |from, to| Fields::default().with(2, from).with(5, to);
    for (name, call, is_forwarded) in [
        (
            "PlanResourceChange",
            named("acme_disk").with(99, "new"),
            true,
        ),
        ("ValidateResourceConfig", named("acme_user"), false),
        ("ReadDataSource", named("acme_user"), true),
        ("OpenEphemeralResource", named("acme_user"), true),
        ("CallFunction", named("quote"), true),
        ("MoveResourceState", moved("acme_user", "acme_disk"), true),
        ("MoveResourceState", moved("acme_disk", "acme_user"), false),
        ("PlanAction", named("acme_user"), true),
    ] {
        let got = fake.front.call(name, call.clone()).await;
        let expected = (format!("/tfplugin6.Provider/{name}"), vec![call.encode()]);
        assert_eq!(
            fake.take_calls(),
            Vec::from_iter(is_forwarded.then_some(expected))
        );
        assert_eq!(got == answer, is_forwarded, "{name}");
    }
}

#[tokio::test]
async fn protocol_5_is_called_by_its_own_names() {
    let fake = Fake::always(Five, Fields::default()).await;
    for (six, five) in [
        ("GetProviderSchema", "GetSchema"),
        ("ValidateProviderConfig", "PrepareProviderConfig"),
        ("ValidateResourceConfig", "ValidateResourceTypeConfig"),
        ("ValidateDataResourceConfig", "ValidateDataSourceConfig"),
        ("ConfigureProvider", "Configure"),
        ("ReadResource", "ReadResource"),
        ("StopProvider", "Stop"),
    ] {
        fake.front.call(six, Fields::default()).await;
        assert_eq!(
            fake.take_calls()[0].0,
            format!("/tfplugin5.Provider/{five}")
        );
    }
}

#[tokio::test]
async fn gos_own_refusal_passes_through() {
    let fake = Fake::new(Five, |_| Err(Status::unimplemented("too old"))).await;
    for name in ["MoveResourceState", "InvokeAction"] {
        let status = (fake.front.try_call(name, named("acme_disk")).await).unwrap_err();
        assert_eq!(
            (status.code(), status.message()),
            (Code::Unimplemented, "too old")
        );
    }
    for name in ["GetFunctions", "GetResourceIdentitySchemas"] {
        assert_eq!(
            fake.front.call(name, Fields::default()).await,
            Fields::default()
        );
    }
}

#[tokio::test]
async fn a_stream_passes_each_message_as_it_comes_in_both_directions() {
    let fake = Fake::new(Six, |_| {
        let events = [named("begun"), named("half way")].map(|event| Ok(event.encode()));
        Ok(stream::iter(events).chain(stream::pending()).boxed())
    })
    .await;
    let chunks = vec![named("a"), named("b")];
    for name in ["InvokeAction", "WriteStateBytes"] {
        let mut events = fake.front.stream(name, chunks.clone()).await;
        for expected in ["begun", "half way"] {
            assert_eq!(
                events.message().await.unwrap(),
                Some(named(expected).encode())
            );
        }
        assert_eq!(
            fake.take_calls()[0].1,
            [named("a").encode(), named("b").encode()]
        );
    }
}

#[tokio::test]
async fn a_message_over_grpcs_usual_limit_passes() {
    let large = named("acme_disk").with(2, vec![7; 5 << 20]);
    let fake = Fake::always(Five, large.clone()).await;
    assert!(fake.front.call("ReadResource", large.clone()).await == large);
}

#[tokio::test]
async fn a_death_is_explained_and_leaves_the_ported_types_working() {
    let fake = Fake::new(Six, |_| Ok(stream::pending().boxed())).await;
    let mut events = fake.front.stream("InvokeAction", vec![named("a")]).await;
    let applying = fake.front.call("ApplyResourceChange", named("acme_disk"));
    let dying = async {
        while fake
            .take_calls()
            .iter()
            .all(|call| !call.0.contains("Apply"))
        {
            tokio::task::yield_now().await;
        }
        fake.die().await;
    };
    let (applied, ()) = tokio::join!(applying, dying);

    let error = diagnostics(&applied, 3);
    assert!(
        error.contains("stopped answering") && error.contains("SIGKILL"),
        "{error}"
    );
    assert_eq!(
        applied.without(3),
        Fields::default(),
        "state would replace Terraform's"
    );
    let status = events.message().await.unwrap_err();
    assert!(status.code() == Code::Internal && status.message().contains("SIGKILL"));

    let later = fake.front.call("ReadResource", named("acme_disk")).await;
    assert_eq!(diagnostics(&later, 2), error);
    let ours = named("acme_user").with(2, packed(json!({ "name": "ann" })));
    assert_eq!(
        fake.front.call("ValidateResourceConfig", ours).await,
        Fields::default()
    );
    assert_eq!(
        fake.front.call("StopProvider", Fields::default()).await,
        Fields::default()
    );
}

#[tokio::test]
async fn a_destroy_is_planned_by_go_only_if_it_has_asked_to() {
    for asks in [Some(true), Some(false), None] {
        let fake = Fake::new(Five, move |path| {
            match (path.ends_with("GetMetadata"), asks) {
                (false, _) => reply(&named("from Go")),
                (true, None) => Err(Status::unimplemented(path)),
                (true, Some(asks)) => {
                    reply(&Fields::default().with(1, Fields::default().with_flag(1, asks).encode()))
                }
            }
        })
        .await;
        let destroy = named("acme_disk")
            .with(3, packed(json!(null)))
            .with(5, "private");
        let expected = match asks {
            Some(true) => named("from Go"),
            _ => Fields::default()
                .with(1, packed(json!(null)))
                .with(3, "private"),
        };
        assert_eq!(
            fake.front.call("PlanResourceChange", destroy).await,
            expected
        );
    }
}

#[tokio::test]
async fn both_halves_are_configured_and_go_never_sees_our_timeouts() {
    let warning = Fields::default()
        .with_flag(1, true)
        .with(2, "from Go")
        .encode();
    let fake = Fake::always(Five, Fields::default().with(1, warning)).await;
    let block = json!({ "region": "mars", "token": "t", "timeouts": { "read": "1m" } });
    let call = named("1.15.5").with(2, packed(block));
    let said = diagnostics(&fake.front.call("ConfigureProvider", call).await, 1);
    assert!(
        said.contains("from Go") && said.contains("doesn't know mars"),
        "{said}"
    );

    let heard = Fields::parse(fake.take_calls()[0].1[0].clone()).unwrap();
    assert_eq!(heard.text(1), "1.15.5");
    assert_eq!(
        unpacked(&heard, 2),
        json!({ "region": "mars", "token": "t" })
    );
}

#[tokio::test]
async fn gos_objects_of_a_ported_type_get_our_attributes() {
    let object = || packed(json!({ "id": "1", "name": "ann" }));
    let fitted = |message: &Fields, field| {
        let object = unpacked(message, field);
        assert_eq!(object["name"], "ann");
        object.get("timeouts").is_some()
    };

    let imported = |type_name| named(type_name).with(2, object()).encode();
    let both = (Fields::default().with(1, imported("acme_team"))).with(1, imported("acme_user"));
    let fake = Fake::always(Five, both).await;
    let reply = fake
        .front
        .call("ImportResourceState", named("acme_team"))
        .await;
    let objects = reply
        .all(1)
        .map(|object| fitted(&Fields::parse(object).unwrap(), 2));
    assert_eq!(Vec::from_iter(objects), [false, true]);

    let fake = Fake::always(Five, Fields::default().with(3, object())).await;
    for (type_name, is_ported) in [("acme_team", false), ("acme_user", true)] {
        let events = fake
            .front
            .stream("ListResource", vec![named(type_name)])
            .await;
        let events: Vec<_> = events.try_collect().await.unwrap();
        assert_eq!(
            fitted(&Fields::parse(events[0].clone()).unwrap(), 3),
            is_ported
        );
    }
}

#[tokio::test]
async fn what_go_prints_is_read_and_logged() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(log.reopen().unwrap());
    let _logging = tracing::subscriber::set_default(subscriber.finish());
    let go = Channel::new(|request| {
        assert_eq!(request.uri().path(), "/plugin.GRPCStdio/StreamStdio");
        let chunk = Fields::default().with_flag(1, true).with(2, "hello\n");
        let response = channel::serve(request, |_| async move { reply(&chunk) });
        async { Ok(response.await) }
    });
    log_what_is_printed(go).await.unwrap();
    let logged = std::fs::read_to_string(log.path()).unwrap();
    assert!(
        logged.contains("the Go provider printed: hello"),
        "{logged}"
    );
}
