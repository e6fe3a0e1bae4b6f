//! What the operator keeps in a custom resource. Every later release must read what one has written.

use std::collections::BTreeSet;

use crudline::{Condition, Record, host};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::catalog::Name;
use crate::masking::masked;
use crate::problem::{Problem, Reason};
use crate::values::fixed::FixedArguments;

/// Format 2 adds optional fields to an entry, so format 1 opens as it is. It also keeps the record
/// of an object that is gone, which a reader of format 1 would make again.
pub(crate) const FORMAT: u32 = 2;
/// All of an object's annotations share this much.
pub(crate) const ANNOTATION_LIMIT: usize = 256 * 1024;

const LARGEST_BACKUP: usize = 32 * 1024;

/// A record whose state has no secrets in it.
pub(crate) type PublicRecord = Record<String, Json>;

/// `status.crudline`. Once it is there, it is the authority, with or without an entry.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Stored {
    pub format: u32,
    /// That of the last leader to write here.
    pub epoch: u64,
    /// Raised by every write. One that changed nothing would leave the `resourceVersion` as it is,
    /// and an earlier write that timed out could then land after it.
    pub sequence: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<Entry>,
    /// What a later release has added, which must outlive a condition that this one writes.
    #[serde(flatten)]
    pub unknown: Map<String, Json>,
}

/// A record, and what the operator must know to use it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Entry {
    /// A [`PublicRecord`] as text, which no patch, pruning or tool takes nulls out of.
    pub record: String,
    pub schema_version: u32,
    /// The Secret that has the state's sensitive fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// Where format 1 kept the record's place. [`open`](Self::open) puts it in the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// The object was imported only to be observed, and has never been managed from here.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub observed: bool,
    /// What the object was made with, of the arguments that no update can change.
    #[serde(skip_serializing_if = "FixedArguments::is_empty")]
    pub fixed: FixedArguments,
    /// The keys of the output Secret whose values the API has issued, so that their loss shows.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub issued: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<SpecDigest>,
    /// What writes have shown about how the API shows the arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agreement: Option<String>,
}

/// `forProvider` as it was at one generation. An earlier release's CRD drops the newer names from
/// every resource that is written under it, and the generation doesn't show that.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SpecDigest {
    pub generation: i64,
    pub digest: String,
}

/// An annotation on the custom resource, for a restore that drops the status, and on its output
/// Secret, to say whose values those are.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Backup {
    format: u32,
    kind: String,
    namespace: String,
    name: String,
    entry: Entry,
}

impl Stored {
    pub fn entry(&self) -> Result<Option<&Entry>, Problem> {
        check_format(self.format).map(|()| self.entry.as_ref())
    }
}

impl Entry {
    pub fn open(&self) -> Result<PublicRecord, Problem> {
        let placed = |record: PublicRecord| match &self.account {
            Some(account) => {
                let mut json = serde_json::to_value(record)?;
                json["progress"]["place"] = account.as_str().into();
                serde_json::from_value(json)
            }
            None => Ok(record),
        };
        (serde_json::from_str(&self.record).and_then(placed)).map_err(|error| {
            Reason::UnreadableRecord.because(format!("The stored record can't be read: {error}."))
        })
    }

    /// A large one is left out. A restored object then learns from its next write, as an import does.
    fn agreement_for_backup(&self) -> Option<&String> {
        (self.agreement.as_ref()).filter(|text| text.len() <= LARGEST_BACKUP / 4)
    }

    /// Whether writes have shown something about the arguments that this backup lacks. The end of a
    /// write doesn't count: after a restore the write is resumed, and its end is seen again.
    pub fn has_learnt_since(&self, backup: &Self) -> bool {
        let lessons = |entry: &Self| {
            let mut agreement: Json = serde_json::from_str(entry.agreement_for_backup()?).ok()?;
            let arguments = agreement.get_mut("arguments")?.as_object_mut()?;
            for argument in arguments.values_mut().filter_map(Json::as_object_mut) {
                argument.remove("unfinished");
            }
            Some(agreement)
        };
        lessons(self) != lessons(backup)
    }

    pub fn backup(&self, kind: &str, name: &Name) -> String {
        self.backup_within(LARGEST_BACKUP, kind, name)
    }

    /// It leaves out a state that would take it past `room`.
    pub fn backup_within(&self, room: usize, kind: &str, name: &Name) -> String {
        let mut backup = Backup {
            format: FORMAT,
            kind: kind.to_owned(),
            namespace: name.namespace.clone(),
            name: name.name.clone(),
            entry: Self {
                agreement: self.agreement_for_backup().cloned(),
                ..self.clone()
            },
        };
        let whole = serde_json::to_string(&backup).unwrap_or_default();
        match self.open() {
            Ok(record) if stored_size(&whole) > room.min(LARGEST_BACKUP) => {
                backup.entry.record = text(&host::erase(&record, |_| None));
                serde_json::to_string(&backup).unwrap_or_default()
            }
            _ => whole,
        }
    }

    /// The entry in a backup, unless that was written for another resource. A manifest is often
    /// copied with its annotations, and deleting the copy must not delete the original's object.
    pub fn from_backup(text: &str, kind: &str, name: &Name) -> Result<Option<Self>, Problem> {
        let backup: Backup = serde_json::from_str(text).map_err(|error| {
            Reason::UnreadableRecord.because(format!(
                "The backup annotation can't be read: {error}. Restore it, or remove it to start afresh."
            ))
        })?;
        if (&*backup.kind, &backup.namespace, &backup.name) != (kind, &name.namespace, &name.name) {
            return Ok(None);
        }
        check_format(backup.format).map(|()| Some(backup.entry))
    }
}

/// The reason of a failed object is the API's own text, and may quote a secret.
pub(crate) fn text(record: &PublicRecord) -> String {
    // Nothing in a record has a key that isn't text, so this can't fail.
    let mut json = serde_json::to_value(record).unwrap_or_default();
    if let Some(Condition::Failed(reason)) = record.condition() {
        json["condition"] = serde_json::json!(Condition::Failed(masked(reason)));
    }
    json.to_string()
}

/// The size of JSON text as the API server stores it, which is with six bytes for each `<`.
pub(crate) fn stored_size(text: &str) -> usize {
    text.len()
        + 5 * text
            .matches(['<', '>', '&', '\u{2028}', '\u{2029}'])
            .count()
}

fn check_format(format: u32) -> Result<(), Problem> {
    match format {
        1..=FORMAT => Ok(()),
        other => Err(Reason::UnreadableRecord.because(format!(
            "This resource is stored in format {other}, and this operator reads up to format {FORMAT}. \
             Run the release that wrote it, or a later one."
        ))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::Object;
    use crate::samples::{catalog, edited, entry, name, ready};

    /// A resource and its output Secret, as an operator left them in each format. Never edit one.
    const FIXTURES: [&str; FORMAT as usize] = [
        include_str!("../fixtures/format-1.json"),
        include_str!("../fixtures/format-2.json"),
    ];

    #[test]
    fn every_format_opens_from_the_status_the_annotation_and_the_secret() {
        for fixture in FIXTURES {
            assert_opens(&serde_json::from_str(fixture).unwrap());
        }
    }

    fn assert_opens(fixture: &Json) {
        let object: Object = serde_json::from_value(fixture["bucket"].clone()).unwrap();
        let stored = object.status.crudline.clone().unwrap();
        assert_eq!(json!(stored), fixture["bucket"]["status"]["crudline"]);

        let backups = ["bucket", "secret"].map(|part| {
            let text = fixture[part]["metadata"]["annotations"]["lab.example.com/backup"]
                .as_str()
                .unwrap();
            Entry::from_backup(text, "Bucket", &object.metadata.full_name())
                .unwrap()
                .unwrap()
        });
        for entry in backups.iter().chain(stored.entry().unwrap()) {
            let record = entry.open().unwrap();
            assert_eq!(
                (record.id(), Some(record.key().to_string())),
                (object.status.id.as_ref(), object.status.request_key.clone())
            );
            assert_eq!(record.state().unwrap()["quota_gb"], 10);
        }
    }

    #[test]
    fn the_account_of_format_1_becomes_the_records_place() {
        let mut fixture: Json = serde_json::from_str(FIXTURES[0]).unwrap();
        let mut entry = fixture["bucket"]["status"]["crudline"]["entry"].take();
        entry["account"] = "6bdb262b".into();
        let record = serde_json::from_value::<Entry>(entry)
            .unwrap()
            .open()
            .unwrap();
        assert_eq!(record.progress().place(), Some("6bdb262b"));
    }

    #[test]
    fn a_habit_is_worth_a_new_backup_and_the_end_of_a_write_is_not() {
        let with = |name: Json| Entry {
            agreement: Some(json!({ "arguments": { "name": name } }).to_string()),
            ..Entry::default()
        };
        let backup = with(json!({ "unfinished": { "configured": 7 } }));
        assert!(!with(json!({})).has_learnt_since(&backup));
        assert!(with(json!({ "shown": 8 })).has_learnt_since(&backup));
    }

    fn annotated(backup: &str, status: Json) -> Result<Option<Entry>, Problem> {
        let metadata = json!({ "namespace": "shop", "name": "web", "annotations": { "acme.example.com/backup": backup } });
        let object: Object =
            serde_json::from_value(json!({ "metadata": metadata, "status": status })).unwrap();
        object.entry(&catalog(), &catalog().kinds[0])
    }

    #[test]
    fn a_backup_is_believed_only_on_an_empty_status_and_where_it_was_written() {
        let entry = entry(&ready("c-1"));
        let own = entry.backup("Database", &name("web"));
        assert_eq!(annotated(&own, json!({})), Ok(Some(entry.clone())));
        assert_eq!(
            annotated(&own, json!({ "crudline": { "format": 1 } })),
            Ok(None)
        );

        let elsewhere = Name {
            namespace: "other".into(),
            ..name("web")
        };
        for copied in [
            entry.backup("Database", &name("db")),
            entry.backup("Database", &elsewhere),
            entry.backup("Note", &name("web")),
        ] {
            assert_eq!(annotated(&copied, json!({})), Ok(None));
        }
    }

    #[test]
    fn a_later_format_or_a_damaged_backup_stops_the_object_and_is_kept() {
        let later = json!({ "format": 3, "epoch": 1, "sequence": 9, "entries": [1] });
        assert!(
            annotated("", json!({ "crudline": later }))
                .unwrap_err()
                .message
                .contains("format 3")
        );
        assert_eq!(
            json!(serde_json::from_value::<Stored>(later.clone()).unwrap()),
            later
        );
        assert_eq!(
            annotated("{\"format\":1,", json!({})).unwrap_err().reason,
            Reason::UnreadableRecord
        );
    }

    #[test]
    fn a_large_state_is_left_out_of_the_backup() {
        let entry = entry(&ready("c-1").with_state(json!("x".repeat(100_000))));
        let backup = annotated(&entry.backup("Database", &name("web")), json!({}))
            .unwrap()
            .unwrap();
        assert_eq!(backup.open().unwrap(), ready("c-1"));
    }

    #[tokio::test]
    async fn the_reason_of_a_failed_object_is_masked() {
        let failed = edited(
            &ready("c-1"),
            "/condition",
            json!({ "failed": "hunter2 is too short" }),
        );
        let password =
            crudline_schema::Value::Map([("admin_password".into(), "hunter2".into())].into());
        let stored = crate::masking::scope(async {
            crate::masking::learn(&catalog().kinds[0].arguments, &password);
            text(&failed)
        });
        assert!(stored.await.contains("(sensitive value) is too short"));
    }
}
