//! The stored formats, and files that are damaged or not ours.

use std::fs;

use super::cloud::{Api, Kill};
use super::process::{RESOURCE, Site, log_of, text_of};
use crate::journal::{Create, Earlier, Fingerprint, Holding, Offer};
use crate::value::json;

const KEY: &str = "5b0c7a52-3f6e-4d1a-9c48-27e0b6a1d9f3";
const WORD: &str = "e97f2c14";

fn site_with(name: &str, text: &str) -> Site {
    let site = Site::new(Api::Searchable);
    fs::create_dir(site.folder()).unwrap();
    fs::write(site.folder().join(name), text).unwrap();
    site
}

/// The entry that the fixtures' create is offered.
fn offered(site: &Site) -> Option<Earlier> {
    let config = br#"{"name": "a", "size": 1.5, "tags": [true, null], "added_later": null}"#;
    let create = Create {
        resource: RESOURCE.to_owned(),
        config: Fingerprint::of(&json::decode(config).unwrap()),
    };
    let offer = site.run(Kill::Never, async |process| {
        process.journal.ask(move |view| view.offer(&create)).await
    });
    match offer?.unwrap() {
        Offer::Of(earlier) => Some(*earlier),
        Offer::Soon | Offer::Nothing => None,
    }
}

#[test]
fn all_formats_open_whole_and_still_match() {
    let fixtures = [
        (format!("{KEY}.json"), include_str!("entry-v1.json")),
        (format!("{WORD}.jsonl"), include_str!("log-v2.jsonl")),
        (format!("{WORD}.jsonl"), include_str!("log-v3.jsonl")),
    ];
    for (name, text) in fixtures {
        let site = site_with(&name, text);
        // The second process reads what the first has migrated.
        for _ in 0..2 {
            let earlier = offered(&site).unwrap();
            let trace = earlier.trace();
            assert_eq!(
                (trace.key.to_string().as_str(), trace.id.as_deref()),
                (KEY, Some("d-1"))
            );
            assert_eq!(
                trace
                    .progress
                    .as_ref()
                    .unwrap()
                    .operation()
                    .unwrap()
                    .as_str(),
                "op-1"
            );
            assert_eq!(Vec::from_iter(&trace.secrets), ["password"]);
            assert_eq!((earlier.word.as_str(), earlier.is_copy), (WORD, true));
        }
    }
}

#[test]
fn a_version_2_log_says_so_where_version_3_continues_it() {
    let old = include_str!("log-v2.jsonl");
    let site = site_with(&format!("{WORD}.jsonl"), old);
    site.cloud().put("d-9", 1, None, "ours");
    site.import("d-9");
    let text = fs::read_to_string(log_of(&site)).unwrap();
    assert!(text.starts_with(&format!("{old}{{\"version\":3}}\n")));
    assert!(offered(&site).is_some());
}

#[test]
fn a_version_3_rename_opens_whole() {
    let site = site_with(&format!("{WORD}.jsonl"), include_str!("log-v3.jsonl"));
    let stored = Holding {
        resource: RESOURCE.to_owned(),
        id: Some("a".to_owned()),
        key: None,
        uid: Some("7".to_owned()),
    };
    let renames = site.run(Kill::Never, async |process| {
        process
            .journal
            .ask(move |view| view.renames_of(&stored))
            .await
    });
    let renames = renames.unwrap().unwrap();
    assert_eq!(renames[0].trace().tentative_id.as_deref(), Some("b"));
}

#[test]
fn a_version_1_entry_stops_the_create_and_can_be_recovered() {
    for has_id in [true, false] {
        // The fixture, for a create that this cloud has seen.
        let killed = Site::new(Api::Searchable);
        killed.killed(Kill::InFlight(1), 1);
        let log = fs::read_to_string(log_of(&killed)).unwrap();
        let new: serde_json::Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
        let key = new["entry"]["trace"]["key"].as_str().unwrap();
        let mut old: serde_json::Value =
            serde_json::from_str(&include_str!("entry-v1.json").replace(KEY, key)).unwrap();
        for field in ["salt", "endpoint", "config"] {
            old[field] = new["entry"][field].clone();
        }
        old["object"]["secrets"] = serde_json::json!([]);
        old["object"]["progress"]["operation"].take();
        if !has_id {
            old["object"].take();
        }
        let site = killed.elsewhere();
        fs::create_dir(site.folder()).unwrap();
        fs::write(site.folder().join(format!("{key}.json")), old.to_string()).unwrap();

        assert_eq!(site.create().stopped("older release"), WORD);
        site.ends_with([site.recovering(WORD).create().is("d-1")]);
    }
}

#[test]
fn every_version_1_entry_of_a_run_is_migrated_whatever_its_stage() {
    let site = site_with(&format!("{WORD}-80ab-4c63-b5e1-3d6a94f0c27b.owner"), "");
    let stages = [
        r#""open""#,
        r#"{"returned": 1}"#,
        r#""unwritten""#,
        r#""secret_lost""#,
    ];
    for (index, stage) in stages.into_iter().enumerate() {
        let key = KEY.replacen('5', &index.to_string(), 1);
        let text = include_str!("entry-v1.json")
            .replace(KEY, &key)
            .replace(r#""open""#, stage);
        fs::write(
            site.folder().join(key + ".json"),
            text.replace("d-1\"", &format!("d-{index}\"")),
        )
        .unwrap();
    }
    // From another endpoint, a plan can neither look the objects up nor judge what core was given.
    let said = site.with(|site| site.place = "us").plan(&[]);
    let named = [0, 1, 2, 3].map(|index| said.contains(&format!("\"d-{index}\"")));
    assert_eq!(named, [true, false, true, true], "{said}");
    assert!(text_of(&site.folder()).contains(r#""stage":"answered""#));
    assert_eq!(site.files().len(), 2);
}

#[test]
fn a_line_that_a_crash_cut_short_hides_no_other() {
    let site = Site::new(Api::Searchable);
    site.killed(Kill::Polling(1), 1);
    let log = log_of(&site);
    let text = fs::read_to_string(&log).unwrap();
    fs::write(
        &log,
        text.replace('\n', "\r\n\n")
            .trim_end()
            .trim_end_matches('}'),
    )
    .unwrap();
    // The first create learns the ID again, and writes that where the torn line was.
    for _ in 0..2 {
        site.create().stopped("\"d-1\"");
    }
}

#[test]
fn a_journal_that_can_not_be_read_fails_the_create_and_names_the_file() {
    let log = format!("{WORD}.jsonl");
    let cases = [
        (log.clone(), "{\"version\":2}\n{\"ent\n", "damaged"),
        (log.clone(), "{\"version\":4}\n", "newer release"),
        (format!("{KEY}.json"), "{\"version\": 1,", "EOF"),
    ];
    for (name, text, cause) in cases {
        let site = site_with(&name, text);
        site.create().says(&name).says(cause);
        assert_eq!(
            (site.cloud().sent, text_of(&site.folder()).as_str()),
            (0, text)
        );
    }

    let site = site_with(&log, "");
    let file = fs::File::create(site.folder().join(&log)).unwrap();
    file.set_len(1 << 32).unwrap();
    site.create().says("256 MiB");
    site.dismissing(WORD).create().is("d-1");
}

#[test]
fn files_that_are_not_ours_are_left_alone() {
    for name in ["notes.json", "notes.jsonl", "notes.owner"] {
        let site = site_with(name, "mine");
        assert_eq!(site.plan(&[site.create().is("d-1").state.clone()]), "");
        assert_eq!(text_of(&site.folder()), "mine");
    }
}

#[test]
fn two_runs_store_equal_arguments_differently() {
    let [first, second] = [(); 2].map(|()| {
        let site = Site::new(Api::Secretive);
        site.killed(Kill::Polling(1), 1);
        let text = fs::read_to_string(log_of(&site)).unwrap();
        assert!(!text.contains("shown-once"));
        serde_json::from_str::<serde_json::Value>(text.lines().last().unwrap()).unwrap()
    });
    for field in ["config", "endpoint"] {
        assert_ne!(first["entry"][field], second["entry"][field]);
    }
}
