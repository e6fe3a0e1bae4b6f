use super::*;
use crate::journal::entry::{Stage, UnixMillis, Unreadable};
use crate::journal::folder::{MAX_ENTRY_BYTES, entry_path};
use crate::journal::leftover::shell_word;
use crate::value::json;

const FIXTURE: &str = include_str!("entry-v1.json");
const FIXTURE_KEY: &str = "5b0c7a52-3f6e-4d1a-9c48-27e0b6a1d9f3";

fn decode(text: &[u8]) -> Result<Entry, Unreadable> {
    Entry::decode(FIXTURE_KEY.parse().unwrap(), text)
}

#[test]
fn a_version_1_entry_opens_and_still_matches() {
    let entry = decode(FIXTURE.as_bytes()).unwrap();
    let config = br#"{"name": "a", "size": 1.5, "tags": [true, null], "added_later": null}"#;
    let create = Create {
        config: Fingerprint::of(&json::decode(config).unwrap()),
        ..create()
    };
    assert!(Disk::new().process().scope.matches(&entry, &create));
    assert_eq!(entry.stage, Stage::Open);
    let object = entry.object.unwrap();
    assert_eq!(object.id, "d-1");
    assert_eq!(object.progress.operation().unwrap().as_str(), "op-1");
    assert_eq!(Vec::from_iter(object.secrets), ["password"]);
}

#[test]
fn no_tear_or_changed_byte_gives_another_object() {
    let whole = FIXTURE.trim_end().as_bytes();
    for position in 0..whole.len() {
        assert_eq!(decode(&whole[..position]), Err(Unreadable::Damaged));
        let mut changed = whole.to_vec();
        changed[position] ^= 1;
        if let Ok(entry) = decode(&changed) {
            assert!(entry.may_be("d-1"), "byte {position}");
        }
    }
}

#[test]
fn a_newer_entry_and_a_strangers_file_are_left_alone() {
    let disk = Disk::new();
    let key = disk.killed(Some("d-1"), |entry| entry.version += 1);
    fs::write(disk.0.path().join("notes.json"), "mine").unwrap();
    let before = fs::read(entry_path(disk.0.path(), key)).unwrap();
    let mut book = disk.process();
    book.held(&holding("d-1", Some(key)));
    assert_eq!(claim(&mut book, &create()), None);
    assert_eq!(fs::read(entry_path(disk.0.path(), key)).unwrap(), before);
    assert_eq!(disk.files(), 3);
}

#[test]
fn files_that_are_no_entries_hide_no_entry() {
    let disk = Disk::new();
    let path = || entry_path(disk.0.path(), RequestKey::random());
    fs::create_dir(path()).unwrap();
    fs::File::create(path()).unwrap().set_len(1 << 32).unwrap();
    let key = disk.killed(None, |_| {});
    assert_eq!(disk.process().select(|_, _| true), [key]);
}

#[test]
fn spent_files_are_swept_and_an_old_leftover_is_not() {
    let disk = Disk::new();
    disk.killed(Some("d-1"), |entry| {
        entry.stage = Stage::Returned(UnixMillis(0))
    });
    let damaged = fs::File::create(entry_path(disk.0.path(), RequestKey::random())).unwrap();
    damaged.set_modified(std::time::UNIX_EPOCH).unwrap();
    fs::write(disk.0.path().join(format!("{FIXTURE_KEY}.draft")), "{").unwrap();
    disk.process();
    assert_eq!(disk.files(), 0);

    let key = disk.killed(Some("d-2"), |entry| entry.began = UnixMillis(0));
    assert_eq!(disk.process().select(|_, _| true), [key]);
}

#[test]
fn an_entry_that_can_not_record_an_import_is_removed() {
    let disk = Disk::new();
    disk.killed(None, |_| {});
    disk.process()
        .imported(RESOURCE, &"x".repeat(MAX_ENTRY_BYTES as usize));
    disk.process();
    assert_eq!(disk.files(), 0);
}

#[test]
fn equal_configurations_are_stored_differently() {
    let disk = Disk::new();
    let [a, b] = [(); 2].map(|()| {
        let key = disk.killed(None, |_| {});
        disk.process()
            .edit(key, Otherwise::Leave, |_, _| {})
            .unwrap()
    });
    assert!(a.config != b.config && a.endpoint != b.endpoint);
}

#[test]
fn an_id_in_a_command_stays_text() {
    assert_eq!(shell_word("eu/d-1").unwrap(), "eu/d-1");
    assert_eq!(shell_word("it's $HOME").unwrap(), r"'it'\''s $HOME'");
    assert_eq!(shell_word("two\nlines"), None);
}
