//! `#[schema(id = "…")]`.

use crudline_schema::host::{IdTemplate, layout};
use crudline_schema::{Attribute, Schema};
use proptest::prelude::*;

#[derive(Clone, Debug, PartialEq, Schema)]
#[schema(id = "repos/{owner}/{repo}:{number}/{rule}")]
struct Rule {
    #[schema(length = 2..)]
    owner: String,
    #[schema(in_place)]
    repo: String,
    #[schema(result)]
    number: i32,
    #[schema(rename = "pattern")]
    rule: String,
}

fn rule(owner: &str, repo: &str, number: i32, rule: &str) -> Rule {
    let [owner, repo, rule] = [owner, repo, rule].map(str::to_owned);
    Rule {
        owner,
        repo,
        number,
        rule,
    }
}

#[test]
fn only_what_would_be_misread_is_escaped() {
    let id = |rule: Rule| rule.id().to_string();
    assert_eq!(
        id(rule("é b", "a/b", -1, "rel/*")),
        "repos/é b/a/b:-1/rel/*"
    );
    assert_eq!(
        id(rule("a/b", "c:d", 1, "5% ")),
        "repos/a%2Fb/c%3Ad:1/5%25%20"
    );
}

#[test]
fn an_id_is_read_as_people_type_it() {
    let id: RuleId = " repos/a/b:07/50% off\n".parse().unwrap();
    // `a` breaks the rule for new objects, and can still be imported.
    assert_eq!(id, rule("a", "b", 7, "50% off").id());
}

#[test]
fn a_wrong_id_is_told_the_form_and_the_part() {
    let form = "write it as repos/{owner}/{repo}:{number}/{pattern}";
    for (text, detail) in [
        ("a/b:1/c", ""),
        ("repos/a/b", ""),
        ("repos//b:1/c", ". `owner` is invalid: It is empty."),
        ("repos/a/b:1/%ff", ". `pattern` is invalid: Write a %"),
        ("repos/a/b:x/c", ". `number` is invalid: It must be a whole"),
    ] {
        let error = text.parse::<RuleId>().unwrap_err().to_string();
        assert!(error.starts_with(&format!("{form}{detail}")), "{error}");
    }
}

#[test]
fn fill_sets_the_arguments_and_leaves_the_results() {
    let filled = rule("a", "b", 0, "c").id().fill(rule("", "", 7, ""));
    assert_eq!(filled, rule("a", "b", 7, "c"));
}

#[test]
fn a_part_is_fixed_unless_it_is_in_place() {
    let fields = layout::merge(Rule::fields(), Rule::fields()).unwrap();
    let options = Vec::from_iter(fields.iter().map(|it| (it.name, it.replace, it.stable)));
    let expected = [
        ("owner", true, false),
        ("repo", false, false),
        ("pattern", true, false),
        ("number", false, true),
    ];
    assert_eq!(options, expected);
}

#[test]
fn an_id_is_serialized_as_its_text() {
    let id = rule("a", "b", 1, "c").id();
    let json = serde_json::to_string(&id).unwrap();
    assert_eq!(json, r#""repos/a/b:1/c""#);
    assert_eq!(serde_json::from_str::<RuleId>(&json).unwrap(), id);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_parts_come_back(parts in prop::array::uniform3("[a2F5%/: \n\u{a0}é]{0,4}"), number: i32) {
        let written = rule(&parts[0], &parts[1], number, &parts[2]);
        let text = written.id().to_string();
        let read: RuleId = text.parse().unwrap();
        prop_assert_eq!(&rule(&read.owner, &read.repo, read.number, &read.rule), &written);
        let template = IdTemplate::of::<(), Rule>().unwrap();
        prop_assert_eq!(template.format(&written.to_value()), Some(text));
    }
}
