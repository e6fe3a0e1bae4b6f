//! The comparisons, mostly with a schema of our own making in place of Go's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crudline::{Error, Status, resource};
use serde_json::{Value as Json, json};

use super::behaviour::Behaviour;
use super::findings::Findings;
use super::outline::Outline;
use super::{Porting, PortingReport, objects, schemas};
use crate::planner::Change;
use crate::resource::plan_tests::cloud::Objects;
use crate::{Identity, Provider, Schema, Value};

fn provider<Spec, State>() -> Provider<()>
where
    Spec: Schema + Send + Sync + 'static,
    State: Schema + Clone + Send + Sync + 'static,
{
    Provider::new("t", async |()| Ok(()))
        .resource("it", |()| Objects::<Spec, State>::new(|it| it).0)
}

fn check(
    go: Provider<()>,
    port: Provider<()>,
    behaviour: &Behaviour,
    stored: &[Json],
) -> PortingReport {
    let (go, port, mut findings) = (go.into_service(), port.into_service(), Findings::default());
    schemas::compare(&port, &go.schema(), &go.identity_schemas(), &mut findings).unwrap();
    let resource = &port.catalog().resources["t_it"];
    let outline = Outline::of(&go.schema().resources["t_it"]);
    behaviour.compare(resource, &outline, &mut findings);

    let instances = stored.iter().enumerate();
    let instances = instances.map(|(key, it)| json!({ "index_key": key, "attributes": it }));
    let file = json!({ "version": 4, "resources": [{
        "module": "module.m", "mode": "managed", "type": "t_it", "name": "a",
        "instances": Vec::from_iter(instances),
    }]});
    let stored = objects::parse(file.to_string().as_bytes()).unwrap();
    let planned = (stored.iter()).map(|it| it.plan(resource, &outline, behaviour, &mut findings));
    let planned = planned.collect();
    findings.into_report(planned, &[])
}

/// Each difference, as its subject and the start of its fix. A note's subject starts with `?`.
#[track_caller]
fn assert_finds(report: &PortingReport, expected: &[(&str, &str)]) {
    assert_eq!(report.differences.len(), expected.len(), "{report}");
    for (found, (subject, fix)) in report.differences.iter().zip(expected) {
        let mark = if found.breaks { "" } else { "?" };
        assert_eq!(format!("{mark}{}", found.subject), *subject, "{report}");
        assert!(found.fix.starts_with(fix), "{subject}: {}", found.fix);
    }
}

#[derive(Clone, Schema)]
struct Disk {
    size: u32,
}

#[derive(Clone, Schema)]
struct GoSpec {
    #[terraform(block, as_list)]
    boot: Option<Disk>,
    #[terraform(block)]
    extra: Vec<Disk>,
    note: Option<String>,
    #[terraform(sensitive)]
    password: Option<String>,
    size: Option<u32>,
    tags: Option<BTreeSet<String>>,
    #[terraform(computed)]
    zone: Option<String>,
}

#[derive(Clone, Schema)]
struct GoState {
    arn: String,
}

#[test]
fn a_faithful_port_passes() {
    let both = || provider::<GoSpec, GoState>().identity("it", "{arn}");
    let stored = json!({ "id": "a", "boot": [{ "size": 1 }], "note": "", "size": 0, "zone": "eu" });
    let report = check(both(), both(), &Behaviour::default(), &[stored]);
    assert_finds(&report, &[]);
    assert_eq!(report.objects[0].address, "module.m.t_it.a[0]");
    assert_eq!(report.objects[0].change, Some(Change::Nothing));
    assert!(report.to_string().contains("compared: t_it\n"), "{report}");
    report.assert_passed();
}

#[test]
fn a_type_that_go_lacks_breaks() {
    let go = provider::<Disk, Disk>();
    let port = provider::<Disk, Disk>().resource("its", |()| Objects::<Disk, Disk>::new(|it| it).0);
    let report = check(go, port, &Behaviour::default(), &[]);
    assert_finds(&report, &[("t_its", "Check its name")]);
    assert_eq!(report.compared, ["t_it"]);
}

#[test]
fn a_config_is_compared_with_gos_provider_block() {
    #[derive(Schema)]
    struct Block {
        host: Option<String>,
        port: Option<u16>,
        scopes: Option<BTreeSet<String>>,
        #[terraform(sensitive)]
        token: Option<String>,
        unused: Option<String>,
        user: Option<String>,
    }
    #[derive(Schema)]
    struct Config {
        hostt: Option<String>,
        port: Option<String>,
        scopes: Option<Vec<String>>,
        token: Option<String>,
        user: String,
    }

    let disks = |()| Objects::<Disk, Disk>::new(|it| it).0;
    let go = Provider::new("t", async |_: Block| Ok(())).resource("it", disks);
    let port = Provider::new("t", async |_: Config| Ok(())).resource("it", disks);
    assert_finds(
        &check(go, port.forward("go"), &Behaviour::default(), &[]),
        &[
            ("provider.hostt", "Give the field the Go provider's name"),
            ("provider.token", "Mark it"),
            ("?provider.port", "Give it the same type"),
            ("?provider.user", "Make it an Option"),
        ],
    );
}

#[test]
fn options_that_change_what_an_edit_does_are_listed_with_fixes_that_work() {
    #[derive(Clone, Schema)]
    struct Go {
        admin: Option<bool>,
        audit: Option<bool>,
        #[terraform(write_only)]
        key: Option<String>,
        login: Option<bool>,
        note: Option<String>,
        owner: Option<String>,
        seed: Option<String>,
        shared: Option<bool>,
    }
    #[derive(Clone, Schema)]
    struct Port {
        #[terraform(default = true)]
        admin: bool,
        #[terraform(default = true)]
        audit: bool,
        #[terraform(write_only(required))]
        key: Option<String>,
        #[terraform(never_sent)]
        login: Option<bool>,
        #[terraform(create_only)]
        note: Option<String>,
        #[terraform(computed)]
        owner: Option<String>,
        #[terraform(create_only)]
        seed: Option<String>,
        #[terraform(computed)]
        shared: Option<bool>,
    }

    let left_out = [
        ("admin", Value::Null),
        ("audit", Value::Bool(false)),
        ("owner", Value::Null),
        ("shared", Value::Bool(false)),
    ];
    let behaviour = Behaviour {
        left_out: left_out
            .map(|(name, it)| (format!("t_it.{name}"), it))
            .into(),
        replacing: ["t_it.seed".to_owned()].into(),
        ..Behaviour::default()
    };
    assert_finds(
        &check(
            provider::<Go, Go>(),
            provider::<Port, Port>(),
            &behaviour,
            &[],
        ),
        &[
            ("t_it.admin", "Make it an Option, and remove `default`"),
            ("t_it.audit", "Write `default = false`"),
            ("t_it.key", "Remove `required`"),
            ("t_it.note", "Remove `create_only`"),
            ("t_it.seed", "Use `create_only` with `replace`"),
            ("t_it.shared", "Write `default = false`, without `computed`"),
            ("?t_it.login", "Remove `never_sent`"),
            ("?t_it.owner", "Remove `computed`"),
        ],
    );
}

#[test]
fn a_missing_update_handler_is_reported_once() {
    #[derive(Clone, Schema)]
    struct Queue {
        delay: u32,
        size: u32,
    }
    struct Queues;
    #[resource(timeouts(default = "1m"), retain)]
    impl Queues {
        async fn create(&self, _: &Queue) -> Result<String, Error> {
            Ok("new".to_owned())
        }
        async fn read(&self, _: &str) -> Result<Status<Queue>, Error> {
            Ok(Status::Gone)
        }
    }

    let port = || Provider::new("t", async |()| Ok(())).resource("it", |()| Queues);
    let report = check(port(), port(), &Behaviour::default(), &[]);
    assert_finds(&report, &[("t_it.update", "Add an `update` handler")]);
    assert!(report.differences[0].problem.ends_with("delay, size."));
}

#[derive(Clone, Schema)]
struct Pet<Keeper> {
    #[terraform(replace)]
    keepers: Option<BTreeMap<String, Keeper>>,
    #[terraform(replace, default = 2)]
    length: i64,
    #[terraform(replace)]
    prefix: Option<String>,
    #[terraform(replace, default = "-")]
    separator: String,
}

#[test]
fn a_stored_null_element_needs_an_option() {
    type Lenient = Pet<Option<String>>;
    let stored = [json!({ "id": "a", "keepers": { "a": null }, "length": 2, "separator": "-" })];
    let replacing = ["keepers", "length", "prefix", "separator"].map(|it| format!("t_it.{it}"));
    for left_out in [None, Some(("t_it.keepers".to_owned(), Value::Null))] {
        let behaviour = Behaviour {
            left_out: BTreeMap::from_iter(left_out),
            replacing: replacing.clone().into(),
            ..Behaviour::default()
        };
        let go = provider::<Lenient, Lenient>;
        let report = check(
            go(),
            provider::<Pet<String>, Pet<String>>(),
            &behaviour,
            &stored,
        );
        assert_finds(&report, &[("t_it.keepers", "Make each element an Option")]);
        assert_eq!(report.objects[0].change, None);

        let report = check(go(), go(), &behaviour, &stored);
        assert_finds(&report, &[]);
        assert_eq!(report.objects[0].change, Some(Change::Nothing));
    }
}

#[test]
fn a_collection_that_go_planned_only_as_unknown_is_left_to_judge() {
    let behaviour = Behaviour {
        replacing: ["length", "prefix", "separator"]
            .map(|it| format!("t_it.{it}"))
            .into(),
        refuses_values: true,
        ..Behaviour::default()
    };
    let both = provider::<Pet<String>, Pet<String>>;
    let report = check(both(), both(), &behaviour, &[]);
    assert_finds(&report, &[("?t_it.keepers", "Keep `replace` only if")]);
}

#[test]
fn each_break_in_a_schema_is_listed_with_its_fix() {
    #[derive(Schema)]
    #[terraform(version = 1, upgrade = nothing)]
    struct Spec {
        #[terraform(block)]
        boot: Option<Disk>,
        extra: Option<Vec<Disk>>,
        password: Option<String>,
        region: String,
        size: u32,
        tags: Option<Vec<String>>,
        zone: Option<String>,
    }
    #[derive(Clone, Schema)]
    struct State {
        url: String,
    }
    #[derive(Schema)]
    struct Meta {
        module: Option<String>,
    }
    fn nothing(_: u32, _: &mut crate::Attributes) -> Result<(), crate::BoxError> {
        Ok(())
    }

    let go = provider::<GoSpec, GoState>()
        .identity("it", Identity::new("{arn}").version(1))
        .provider_meta::<Meta>()
        .resource("other", |()| Objects::<Disk, Disk>::new(|it| it).0);
    let report = check(go, provider::<Spec, State>(), &Behaviour::default(), &[]);
    assert!(!report.passed());
    assert_finds(
        &report,
        &[
            ("provider_meta.module", "Add it, as a string"),
            ("t_it", "Give the spec `version = 0`"),
            ("t_it.arn", "Add it to the state"),
            ("t_it.boot", "Add `as_list`"),
            ("t_it.extra", "Add `block`"),
            ("t_it.identity", "Declare the same one"),
            ("t_it.note", "Add it, as a string"),
            ("t_it.password", "Add `sensitive`"),
            ("t_it.region", "Make it an Option"),
            ("t_it.size", "Make it an Option"),
            ("t_it.tags", "Give it the same type"),
            ("t_it.zone", "Add `computed`"),
            ("t_other", "Port it"),
            ("?t_it.url", "If `read` needs"),
        ],
    );
}

#[derive(Clone, Schema)]
struct Server {
    #[terraform(block, as_list)]
    boot: Option<Disk>,
    limit: Option<i32>,
    #[terraform(replace)]
    name: Option<String>,
    #[terraform(length = ..=40)]
    script: Option<String>,
    #[terraform(replace)]
    template: Option<String>,
}

#[test]
fn gos_defaults_show_what_each_object_would_plan() {
    let left_out = [
        ("boot", Value::Unknown),
        ("limit", (-1).into()),
        ("template", "base".into()),
    ];
    let behaviour = Behaviour {
        left_out: left_out
            .map(|(name, it)| (format!("t_it.{name}"), it))
            .into(),
        replacing: ["t_it.template", "t_it.script"].map(String::from).into(),
        ..Behaviour::default()
    };
    let stored = [
        json!({ "id": "a", "limit": 5, "template": "own", "script": "a".repeat(40) }),
        json!({ "id": "b", "limit": -1, "boot": [{ "size": 1 }] }),
        json!({ "id": "c", "script": "secret ".repeat(9) }),
        json!({ "id": "d", "limit": "many" }),
    ];
    let both = provider::<Server, Server>;
    let report = check(both(), both(), &behaviour, &stored);
    let changes = Vec::from_iter(report.objects.iter().map(|object| object.change.clone()));
    let update = Change::Update(vec!["boot", "limit"]);
    assert_eq!(changes, [Some(Change::Nothing), Some(update), None, None]);
    assert_finds(
        &report,
        &[
            ("t_it", "Give the spec Go's `version` and types"),
            ("t_it.boot", "Make it an Option, and add `computed`"),
            ("t_it.limit", "Write `default = -1`"),
            ("t_it.name", "Remove `replace`"),
            ("t_it.script", "Let its type and rules accept"),
            ("t_it.template", "Write `default = \"base\"`"),
            ("?t_it.script", "Add `replace`"),
            ("?t_it.script", "If so, add a `same`"),
        ],
    );
    assert!(!report.to_string().contains("secret"));
}

#[test]
fn what_cannot_be_read_or_run_is_an_error_that_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let (go, file) = (folder.path().join("absent"), folder.path().join("state"));
    let porting = || Porting::new(provider::<Disk, Disk>(), &go);
    assert!(
        porting()
            .check()
            .unwrap_err()
            .to_string()
            .contains("absent")
    );
    for (text, words) in [
        (
            r#"{"version": 3, "modules": []}"#,
            "not plain state in format 4",
        ),
        (
            r#"{"encrypted_data": "hunter2"}"#,
            "not plain state in format 4",
        ),
        ("{\n\"version\": \"hunter2\"}", "line 2 is not"),
    ] {
        std::fs::write(&file, text).unwrap();
        let error = porting().state(&file).check().unwrap_err().to_string();
        assert!(
            error.contains(words) && !error.contains("hunter2"),
            "{error}"
        );
    }
}

/// Some of `postgresql_database`, with a mistake of each kind that only Go's plans show.
#[derive(Clone, Schema)]
struct Database {
    #[terraform(replace)]
    name: String,
    #[terraform(computed)]
    encoding: Option<String>,
    connection_limit: Option<i32>,
    #[terraform(default = true)]
    allow_connections: bool,
}

#[test]
#[ignore = "needs the Go provider for PostgreSQL on PATH"]
fn a_real_go_provider_tells_its_defaults_and_replacements() {
    let go = on_path("terraform-provider-postgresql");

    let attributes = json!({
        "id": "app", "name": "app", "encoding": "UTF8", "connection_limit": -1, "allow_connections": true,
    });
    let state = json!({ "version": 4, "resources": [{
        "mode": "managed", "type": "postgresql_database", "name": "app",
        "instances": [{ "schema_version": 0, "attributes": attributes }],
    }]});
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, state.to_string()).unwrap();

    let port = Provider::new("postgresql", async |()| {
        Err::<(), _>("it was configured".into())
    })
    .resource("database", |()| {
        Objects::<Database, Database>::new(|it| it).0
    })
    .forward(&go);
    let porting = Porting::new(port, &go).state(&file);
    let report = porting
        .accept("postgresql_database.template")
        .check()
        .unwrap();
    println!("{report}");
    assert_eq!(
        report.objects[0].change,
        Some(Change::Update(vec!["connection_limit"]))
    );
    let found = |argument: &str| {
        let subject = format!("postgresql_database.{argument}");
        let difference = report.differences.iter().find(|it| it.subject == subject);
        difference.map(|it| (it.breaks, it.fix.split([',', '.']).next().unwrap()))
    };
    assert_eq!(
        found("connection_limit"),
        Some((true, "Write `default = -1`"))
    );
    assert_eq!(found("name"), Some((true, "Remove `replace`")));
    assert_eq!(found("encoding"), Some((false, "Add `replace`")));
    assert_eq!(found("owner"), Some((true, "Add it")));
    assert_eq!(found("template"), Some((false, "Add it")));
    assert_eq!(found("allow_connections"), None);
}

fn on_path(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let mut programs = std::env::split_paths(&path).map(|folder| folder.join(name));
    programs.find(|program| program.exists()).unwrap()
}

fn random<Spec: Schema + Clone + Send + Sync + 'static>(type_name: &str) -> Porting {
    let go = on_path("terraform-provider-random");
    let port = Provider::new("random", async |()| Ok(()))
        .resource(type_name, |()| Objects::<Spec, Spec>::new(|it| it).0)
        .forward(&go);
    Porting::new(port, &go)
}

#[test]
#[ignore = "needs the Go provider for random on PATH"]
fn a_real_go_provider_replaces_over_the_elements_of_a_map() {
    #[derive(Clone, Schema)]
    struct InPlace {
        keepers: Option<BTreeMap<String, String>>,
        #[terraform(replace, default = 2)]
        length: i64,
        #[terraform(replace)]
        prefix: Option<String>,
        #[terraform(replace, default = "-")]
        separator: String,
    }

    assert_finds(&random::<Pet<String>>("pet").check().unwrap(), &[]);
    let report = random::<InPlace>("pet").check().unwrap();
    assert_finds(&report, &[("?random_pet.keepers", "Add `replace`")]);
}

#[test]
#[ignore = "needs the Go provider for random on PATH"]
fn a_check_that_compares_nothing_fails() {
    let report = random::<Pet<String>>("pets").check().unwrap();
    assert_finds(&report, &[("random_pets", "Check its name")]);
    assert!(report.to_string().contains("compared: no type"));
    let new_type = random::<Pet<String>>("pets").accept("random_pets");
    assert!(new_type.check().unwrap().passed());

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, r#"{ "version": 4, "resources": [] }"#).unwrap();
    let report = random::<Pet<String>>("pet").state(&file).check().unwrap();
    assert_finds(
        &report,
        &[(file.path().to_str().unwrap(), "Give it a state")],
    );

    let go = on_path("terraform-provider-random");
    let port = Provider::new("random", async |()| Ok(())).forward(&go);
    let report = Porting::new(port, &go).check().unwrap();
    assert_finds(&report, &[("provider", "Give the check the provider")]);
}
