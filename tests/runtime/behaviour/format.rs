//! Stored records open in every later release. Never edit a fixture: add one per version.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, from_str, from_value, json, to_value};

use crate::support::*;

const VERSION_1: &str = include_str!("../data/record-v1.json");
const VERSION_2: &str = include_str!("../data/record-v2.json");
const VERSION_3: &str = include_str!("../data/record-v3.json");

#[test]
fn version_1_opens_whole() {
    let record: Record = from_str(VERSION_1).unwrap();
    assert_holds(&record, Some(Thing::at(1).with_secret()));
    assert_eq!(
        record.key().to_string(),
        "0f8fad5b-d9cb-469f-a165-70867728950e"
    );
    assert_eq!(
        record.condition(),
        Some(&Condition::Failed("no capacity".into()))
    );
    assert_eq!(
        record.created_at(),
        Some(UNIX_EPOCH + Duration::from_secs(1_767_225_600))
    );
    assert_eq!(record.unfinished(), Some(Op::Delete));
    assert_eq!(record.operation(), Some(&Operation::new("op-2")));
    assert!(record.progress().is_creating());

    let (old, new) = (
        from_str::<Value>(VERSION_1).unwrap(),
        to_value(&record).unwrap(),
    );
    for (field, value) in old["progress"].as_object().unwrap() {
        assert!(
            field == "version"
                || new["progress"][field] == *value
                || (*value == false && new["progress"].get(field).is_none()),
            "{field}"
        );
    }
    assert_eq!(from_value::<Record>(new).unwrap(), record);
}

#[test]
fn a_newer_version_is_refused_by_name() {
    let newer = r#"{"version": 4, "id": {"a new": "shape"}}"#;
    assert_says(
        &from_str::<Record>(newer).unwrap_err(),
        &["version 4", "newer release"],
    );
}

#[test]
fn a_state_of_null_is_still_a_state() {
    let record = crudline::Record::new(7).with_state(());
    assert_eq!(
        from_value::<crudline::Record<u8, ()>>(to_value(&record).unwrap()).unwrap(),
        record
    );
}

#[tokio::test(start_paused = true)]
async fn a_creation_time_in_the_future_delays_belief_in_absence_only_by_consistency() {
    let mut stored: Value = from_str(VERSION_1).unwrap();
    for (field, value) in [
        ("appeared_unix_ms", json!(u64::MAX)),
        ("change", Value::Null),
        ("operation", Value::Null),
    ] {
        stored["progress"][field] = value;
    }
    let (api, runner) = plain();
    api.read.answers([gone()]);
    assert_eq!(
        runner.read(&mut from_value(stored).unwrap()).await.unwrap(),
        Condition::Gone
    );
    api.assert_time("30s");
}

#[test]
fn version_2_opens_whole() {
    let record: Record = from_str(VERSION_2).unwrap();
    assert_eq!(record.tentative_id().unwrap(), "thing-2");
    assert_eq!(
        (record.progress().revision(), record.progress().uid()),
        (Some("7"), Some("oid-16384"))
    );
    let (old, new): (Value, _) = (from_str(VERSION_2).unwrap(), to_value(&record).unwrap());
    for (field, value) in old["progress"].as_object().unwrap() {
        assert!(
            field == "version" || new["progress"][field] == *value,
            "{field}"
        );
    }
}

#[test]
fn version_3_opens_whole() {
    let record: Record = from_str(VERSION_3).unwrap();
    assert_eq!(record.state_before(), Some(&Thing::at(0)));
    assert_eq!(
        to_value(&record).unwrap(),
        from_str::<Value>(VERSION_3).unwrap()
    );
}

#[test]
fn a_version_1_create_with_no_id_is_in_doubt() {
    let mut stored: Value = from_str(VERSION_1).unwrap();
    stored["id"] = Value::Null;
    for field in ["created_unix_ms", "appeared_unix_ms", "change", "operation"] {
        stored["progress"][field] = Value::Null;
    }
    assert!(
        from_value::<Record>(stored)
            .unwrap()
            .progress()
            .is_in_doubt()
    );
}

#[test]
fn every_version_opens_from_a_format_without_field_names() {
    let key = "0f8fad5b-d9cb-469f-a165-70867728950e";
    let times = (Some(1_767_225_600_000_u64), Some(1_767_225_660_000_u64));
    let progress = (1_u32, key, times, true, false, None::<()>, None::<()>);
    let version_1 = (
        1_u32,
        Some(ID),
        Some((Thing::at(1),)),
        Some(Condition::Ready),
        progress,
    );
    let bytes = postcard::to_allocvec(&(version_1, "what follows")).unwrap();
    let (record, rest): (Record, &str) = postcard::from_bytes(&bytes).unwrap();
    assert_holds(&record, Some(Thing::at(1)));
    assert_eq!(
        (record.key().to_string().as_str(), rest),
        (key, "what follows")
    );

    // Version 2 added eleven fields to the progress, and one to the record.
    let unset = (None::<()>, false, false, [None::<()>; 7], false);
    let progress = (
        2_u32, key, times, true, false, None::<()>, None::<()>, unset,
    );
    let version_2 = (
        2_u32,
        Some(ID),
        None::<()>,
        None::<()>,
        progress,
        Some("thing-2"),
    );
    let bytes = postcard::to_allocvec(&(version_2, "what follows")).unwrap();
    let (record, rest): (Record, &str) = postcard::from_bytes(&bytes).unwrap();
    assert_eq!(
        (record.tentative_id().unwrap().as_str(), rest),
        ("thing-2", "what follows")
    );

    let record: Record = from_str(VERSION_3).unwrap();
    let bytes = postcard::to_allocvec(&record).unwrap();
    assert_eq!(postcard::from_bytes::<Record>(&bytes).unwrap(), record);
}
