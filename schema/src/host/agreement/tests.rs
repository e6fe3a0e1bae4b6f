use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::{Memory, Write};
use crate::host::{Type, json, layout};
use crate::{Schema, Value};

#[derive(Schema)]
struct Site {
    text: Option<String>,
    ratio: Option<f64>,
    count: Option<u64>,
    names: Option<Vec<String>>,
    members: Option<BTreeSet<String>>,
    labels: Option<BTreeMap<String, String>>,
    #[schema(replace)]
    zones: Option<Vec<String>>,
    #[schema(sensitive, replace)]
    secret: Option<String>,
}

fn ty() -> Type {
    Type::object(layout::merge(Site::fields(), Site::fields()).unwrap())
}

fn site(arguments: Json) -> Value {
    ty().conform(json::from_json(&arguments).unwrap()).unwrap()
}

/// What a create of `written` that reads back as `shown` is still waiting for.
fn lacking(written: Json, shown: Json) -> Vec<String> {
    let differences = Write::create(&ty(), &site(written)).differences(&site(shown));
    differences.iter().map(ToString::to_string).collect()
}

fn created(written: &Value, shown: &Value) -> Memory {
    let write = Write::create(&ty(), written);
    assert_eq!(write.differences(shown), []);
    write.succeeded(shown)
}

#[test]
fn a_known_spelling_agrees_only_once_a_write_has_shown_it() {
    for (name, written, shown) in [
        ("text", json!("Web"), json!("web")),
        ("text", json!("Web"), json!("WEB")),
        ("text", json!("wEb"), json!("Web")),
        ("text", json!(" web\n"), json!("web")),
        ("text", json!("a.example"), json!("a.example.")),
        ("text", json!("https://a/"), json!("https://a")),
        (
            "text",
            json!("{\"b\": 1, \"a\": 2}"),
            json!("{\"a\":2,\"b\":1}"),
        ),
        ("text", json!("eu"), json!("zones/eu")),
        ("text", json!("16"), json!("16.3")),
        ("text", json!("Nginx "), json!("docker.io/nginx:latest")),
        ("ratio", json!(0.1), json!(f64::from(0.1_f32))),
        ("names", json!(["b", "a", "b"]), json!(["a", "b", "b"])),
        ("names", json!(["B", "a"]), json!(["p/a", "p/b"])),
        (
            "members",
            json!(["a", "a.b"]),
            json!(["p/a", "p/a.b", "p/default-a"]),
        ),
        ("members", json!(["A", "a"]), json!(["a"])),
        (
            "labels",
            json!({ "Team": "a" }),
            json!({ "team": "a", "owner": "api" }),
        ),
        ("text", json!(null), json!("filled in")),
    ] {
        let (written, shown) = (site(json!({ name: written })), site(json!({ name: shown })));
        assert_ne!(Memory::default().differences(&ty(), &written, &shown), []);
        let mut memory = created(&written, &shown);
        for _ in 0..2 {
            assert_eq!(memory.read(&ty(), &written, &shown), written, "{shown:?}");
        }
    }
}

#[test]
fn anything_else_is_named_by_its_kind_and_never_by_its_value() {
    for (name, written, shown, kind) in [
        ("text", json!("reject"), json!("allow"), "has another value"),
        ("text", json!("eu"), json!("eu-west"), "has another value"),
        ("text", json!("1"), json!("16"), "has another value"),
        (
            "text",
            json!("a long text"),
            json!("a long"),
            "is cut short",
        ),
        ("text", json!("16.3"), json!("16"), "is cut short"),
        ("text", json!("p"), json!(""), "has no value"),
        (
            "count",
            json!(50000),
            json!(57344),
            "is larger than configured",
        ),
        (
            "count",
            json!(16777217),
            json!(16777216),
            "is smaller than configured",
        ),
        (
            "names",
            json!(["a"]),
            json!(["a", "b"]),
            "has an element that is not configured",
        ),
        (
            "members",
            json!(["a", "a.b"]),
            json!(["a.b"]),
            "lacks an element that is configured",
        ),
        (
            "labels",
            json!({ "k": "v" }),
            json!({}),
            "lacks an element that is configured",
        ),
    ] {
        let said = lacking(json!({ name: written }), json!({ name: shown }));
        assert_eq!(said, [format!("`{name}` {kind}")]);
    }
    let [written, shown] = ["a", "b"].map(|value| json!({ "labels": { "key": value } }));
    assert_eq!(lacking(written, shown), ["`labels[*]` has another value"]);
}

#[test]
fn a_habit_hides_no_other_value() {
    for (written, shown, later, agrees) in [
        ("16", "16.3", "16.4", true),
        ("16", "16.3", "17.1", false),
        ("v1.29", "v1.29.5-gke.100", "v1.29.6-gke.7", true),
        ("10.0.0", "10.0.0.1", "10.0.0.99", false),
        ("10.0", "10.0.0.1", "10.0.0.99", false),
        ("10", "10.1", "10.0.0.99", false),
        ("eu", "projects/7/eu", "projects/8/eu", false),
        ("nginx", "nginx:latest", "nginx:1", false),
        ("10.0.0.1", "10.0.0.1/32", "10.0.0.1/0", false),
        ("Web", "web", "WEB", false),
    ] {
        let [written, shown, later] = [written, shown, later].map(|it| site(json!({ "text": it })));
        let differences = created(&written, &shown).differences(&ty(), &written, &later);
        assert_eq!(differences.is_empty(), agrees, "{later:?}");
    }
}

#[test]
fn what_a_read_disproves_is_forgotten() {
    for (written, in_passing) in [
        (json!({ "text": "Web" }), json!({ "text": "web" })),
        (json!({ "text": null }), json!({ "text": "public" })),
        (
            json!({ "names": ["b", "a"] }),
            json!({ "names": ["a", "b"] }),
        ),
        (
            json!({ "members": ["a"] }),
            json!({ "members": ["a", "all"] }),
        ),
    ] {
        let (written, in_passing) = (site(written), site(in_passing));
        let mut memory = created(&written, &in_passing);
        memory.read(&ty(), &written, &written);
        assert_eq!(memory.read(&ty(), &written, &in_passing), in_passing);
    }
}

#[test]
fn what_is_remembered_stays_small() {
    let many = |prefix: &str| Vec::from_iter((0..3000).map(|n| format!("{prefix}{n}")));
    let written = site(json!({ "text": "A".repeat(1 << 18), "zones": many("z") }));
    let mut shown = written.clone();
    shown.set("text", "a".repeat(1 << 18).into());
    shown.set(
        "members",
        site(json!({ "members": many("api") }))
            .get("members")
            .clone(),
    );

    let mut memory = created(&written, &shown);
    assert_eq!(memory.read(&ty(), &written, &shown), written);
    assert!(serde_json::to_string(&memory).unwrap().len() < 600);

    let mut edited = shown.clone();
    edited.set(
        "members",
        site(json!({ "members": many("other") }))
            .get("members")
            .clone(),
    );
    edited.set(
        "zones",
        site(json!({ "zones": many("moved") })).get("zones").clone(),
    );
    let current = memory.read(&ty(), &written, &edited);
    assert_eq!(current.get("members"), edited.get("members"));
    assert_eq!(memory.hold(&ty(), &written, &current).names, ["zones"]);
}

#[test]
fn a_memory_without_secrets_is_the_same_whatever_they_are() {
    let remembered = |secret: &str| {
        let written = site(json!({ "secret": secret }));
        let shown = site(json!({ "secret": format!("{secret}:{secret}-salt") }));
        let write = Write::create(&ty(), &written);
        [write.unfinished(&shown), write.succeeded(&shown)].map(|it| it.for_anyone_to_read(&ty()))
    };
    assert_eq!(remembered("hunter2"), remembered("swordfish"));
}

#[test]
fn a_stored_memory_means_the_same_to_every_release() {
    // Never edit this: it is what `created` gave for these two values.
    let stored = r#"{"count":{},"labels":{"lessons":[{"addition":15478125667858917144}],"shown":2100887478162340943},"members":{},"names":{},"ratio":{},"secret":{"fixed":{"written":[0]}},"text":{"lessons":[{"habit":[0,"lower_case"]},{"habit":[0,{"prefix":6986926084088088014}]}],"shown":4943369242223189061},"zones":{"fixed":{"written":[11582886058036617813,16103253516334029177]}}}"#;
    let written = site(json!({ "text": "EU", "labels": {}, "zones": ["a"] }));
    let shown = site(json!({ "text": "zones/eu", "labels": { "owner": "api" }, "zones": ["a"] }));
    let mut memory: Memory = serde_json::from_str(stored).unwrap();
    assert_eq!(memory, created(&written, &shown));
    assert_eq!(memory.read(&ty(), &written, &shown), written);
}
