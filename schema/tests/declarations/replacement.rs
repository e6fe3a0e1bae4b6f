use std::collections::BTreeMap;

use crudline_schema::Schema;
use crudline_schema::host::agreement::Write;
use crudline_schema::host::change::{Replaces, forces_replacement, replace_if};
use crudline_schema::host::{Field, Type, layout};

use crate::value;

#[derive(Schema)]
struct Machine {
    #[schema(replace_if = |old, new| new < old, default = 10)]
    size: u32,
    #[schema(replace_if = loses_any)]
    labels: Vec<String>,
    #[schema(replace_if = |old: &Option<String>, new: &Option<String>| old.is_some() != new.is_some())]
    key: Option<String>,
    disks: Vec<Disk>,
    mounts: BTreeMap<String, Disk>,
}

#[derive(Schema)]
struct Disk {
    name: String,
    #[schema(replace_if = |old, new| new < old)]
    size: u32,
}

fn loses_any(old: &[String], new: &[String]) -> bool {
    old.iter().any(|label| !new.contains(label))
}

fn field(name: &str) -> Field {
    let fields = layout::merge(Machine::fields(), Machine::fields()).unwrap();
    fields.into_iter().find(|field| field.name == name).unwrap()
}

fn change(name: &str, before: &str, after: &str) -> Replaces {
    let (field, before, after) = (field(name), value(before), value(after));
    let answer = replace_if(&field, &before, &after, false);
    assert_eq!(
        forces_replacement(&field, &before, &after, false),
        answer != Replaces::No
    );
    answer
}

#[test]
fn the_function_decides_from_the_old_and_the_new_value() {
    assert_eq!(change("size", "20", "30"), Replaces::No);
    assert_eq!(change("size", "20", "null"), Replaces::Yes);
    assert_eq!(change("labels", r#"["a"]"#, r#"["b", "a"]"#), Replaces::No);
    assert_eq!(change("labels", r#"["a"]"#, "[]"), Replaces::Yes);
    assert_eq!(change("key", r#""a""#, r#""b""#), Replaces::No);
    assert_eq!(change("key", "null", r#""b""#), Replaces::Yes);
}

#[test]
fn a_nested_function_is_asked_about_the_same_element() {
    let [a, b, smaller_b] = [("a", 1), ("b", 5), ("b", 4)]
        .map(|(name, size)| format!(r#"{{"name": "{name}", "size": {size}}}"#));
    assert_eq!(
        change("disks", &format!("[{b}]"), &format!("[{a}, {b}]")),
        Replaces::No
    );
    assert_eq!(
        change("disks", &format!("[{a}, {b}]"), &format!("[{smaller_b}]")),
        Replaces::Yes
    );
    assert_eq!(
        change(
            "mounts",
            &format!(r#"{{"x": {b}}}"#),
            &format!(r#"{{"y": {a}}}"#)
        ),
        Replaces::No
    );
    assert_eq!(
        change(
            "mounts",
            &format!(r#"{{"x": {b}}}"#),
            &format!(r#"{{"x": {a}}}"#)
        ),
        Replaces::Yes
    );
}

#[test]
fn only_an_unknown_that_the_function_would_be_given_leaves_it_open() {
    let before = r#"[{"name": "a", "size": 5}]"#;
    assert_eq!(change("size", "20", r#""?""#), Replaces::Perhaps);
    assert_eq!(change("disks", before, r#""?""#), Replaces::Perhaps);
    assert_eq!(
        change("disks", before, r#"[{"name": "?", "size": 6}]"#),
        Replaces::No
    );
    assert_eq!(
        change(
            "disks",
            before,
            r#"[{"name": "a", "size": 5}, {"name": "b", "size": "?"}]"#
        ),
        Replaces::No
    );
}

#[test]
fn a_value_that_an_import_could_not_read_is_not_asked_about() {
    let mut key = field("key");
    key.reported = false;
    assert!(!forces_replacement(
        &key,
        &value("null"),
        &value(r#""b""#),
        true
    ));
}

#[test]
fn what_the_api_is_to_choose_leaves_nothing_open() {
    #[derive(Schema)]
    struct Spec {
        #[schema(replace_if = |old: &Vec<Disk>, new: &Vec<Disk>| new.len() < old.len())]
        disks: Vec<Disk>,
    }
    #[derive(Schema)]
    struct State {
        disks: Vec<Attached>,
    }
    #[derive(Schema)]
    struct Attached {
        serial: u32,
    }

    let disks = &layout::merge(Spec::fields(), State::fields()).unwrap()[0];
    let old = r#"{"name": "a", "size": 1, "serial": 7}"#;
    let new = r#"{"name": "b", "size": 1, "serial": "?"}"#;
    let (before, after) = (
        value(&format!("[{old}]")),
        value(&format!("[{old}, {new}]")),
    );
    assert_eq!(replace_if(disks, &before, &after, false), Replaces::No);
}

#[test]
fn an_element_that_moved_or_took_anothers_place_is_no_edit() {
    let disks = |disks: [(&str, u32); 2]| {
        let disks = disks.map(|(name, size)| format!(r#"{{"name": "{name}", "size": {size}}}"#));
        format!("[{}]", disks.join(","))
    };
    let from_a_and_b = |after| change("disks", &disks([("a", 100), ("b", 10)]), &disks(after));
    assert_eq!(from_a_and_b([("b", 10), ("a", 100)]), Replaces::No);
    assert_eq!(from_a_and_b([("b", 20), ("a", 200)]), Replaces::No);
    assert_eq!(from_a_and_b([("b", 10), ("c", 50)]), Replaces::No);
    assert_eq!(from_a_and_b([("b", 20), ("a", 50)]), Replaces::Yes);
}

#[test]
fn removing_an_argument_that_the_api_would_choose_is_no_update_that_nobody_asked_about() {
    #[derive(Schema)]
    struct Spec {
        #[schema(computed, replace_if = |_, new| new.is_none())]
        key: Option<String>,
    }
    let ty = Type::object(Spec::fields());
    let written = value(r#"{"key": "k"}"#);
    let memory = Write::create(&ty, &written).succeeded(&written);
    assert!(!memory.is_cleared(&ty.fields()[0], &value("null")));
}
