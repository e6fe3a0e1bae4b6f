//! The file store that docs/running.md offers for copying.

#![cfg(target_os = "linux")]

include!("../../data/file_store.rs");

#[test]
fn it_is_the_one_in_the_manual() {
    let manual = include_str!("../../../docs/running.md");
    assert!(manual.contains(include_str!("../../data/file_store.rs")));
}

#[tokio::test]
async fn a_full_disk_is_reported_and_leaves_the_last_record() {
    let name = format!("{}.json", crudline::RequestKey::random());
    let store = File(PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name));
    let record = Record::new(7).with_state(1);
    store.save(&record).await.unwrap();

    let draft = store.0.with_extension("tmp");
    fs::symlink("/dev/full", &draft).await.unwrap();
    let error = store.save(&record.clone().with_state(2)).await.unwrap_err();
    fs::remove_file(draft).await.unwrap();
    let error = error.downcast::<std::io::Error>().unwrap();
    assert_eq!(error.kind(), ErrorKind::StorageFull);

    let stored = fs::read(&store.0).await.unwrap();
    assert_eq!(record, serde_json::from_slice(&stored).unwrap());
    store.remove(&record).await.unwrap();
}
