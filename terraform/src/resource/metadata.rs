//! What crudline itself remembers about an object, as JSON in one computed attribute.
//!
//! Private state would be tidier, but the delete half of a replacement isn't given it.

use crudline::host::Parts;
use crudline::host::ProgressExt;
use crudline::{Op, Progress, RequestKey};
use serde::{Deserialize, Serialize};
use unicode_normalization::is_nfc;

use super::inherited::Inherited;
use super::outcome::{Erased, Observed};
use super::{ID, ResourceType};
use crate::diagnostic::Diagnostic;
use crate::value::Value;

pub(crate) const ATTRIBUTE: &str = "crudline_progress";
pub(super) const DESCRIPTION: &str =
    "The provider's own record of unfinished work. Don't refer to it: its form may change.";

const VERSION: u32 = 3;
/// The CLIs spread a string that starts with `{` over many lines of a plan. With this before it,
/// it is still JSON, so a release that knows only version 1 can say why it refuses it.
const LEAD: char = ' ';

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Metadata {
    /// Absent if another provider wrote the state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(with = "super::packed_progress")]
    pub progress: Option<Progress>,
    /// The ID as the API spells it, if Terraform's normalization of text changes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exact_id: Option<String>,
    /// The state's own `id` field, if it isn't the object's ID, as with `42` and `zone/42`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state_id: Option<String>,
    /// The ID that an unanswered create or rename may have given the object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tentative_id: Option<String>,
    /// No apply has followed the import, so arguments that the API omits are not known.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
    /// The object failed before its create had finished or, with `replace_failed`, at any time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// The arguments that are still as a Go provider stored them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inherited: Option<Inherited>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// An unfinished update finishes its create by itself. A delete that failed doesn't, and the user
/// may keep the object after all.
pub(super) fn is_still_creating(progress: &Progress) -> bool {
    progress.is_creating() && progress.unfinished() != Some(Op::Update)
}

/// A stored object's ID, as its API knows it.
pub(super) fn id_of(object: &Value) -> Option<String> {
    let stored = object.get(ID).as_str()?;
    let exact = Metadata::of(object)
        .ok()
        .and_then(|metadata| metadata.exact_id);
    Some(exact.unwrap_or_else(|| stored.to_owned()))
}

/// A stored object's record. Its state has all of the object's attributes.
pub(super) fn record_of(object: &Value) -> Result<Erased, Diagnostic> {
    let metadata = Metadata::of(object)?;
    let mut state = object.clone();
    if let Some(id) = metadata.state_id {
        state.set(ID, id.into());
    }
    let parts = Parts {
        key: RequestKey::random(),
        // Only a create that is under way may lack an ID. Any other gets one that is refused.
        id: id_of(object).or_else(|| metadata.progress.is_none().then(String::new)),
        tentative_id: metadata.tentative_id,
        state: Some(state),
        // It is in private state, which only an update needs.
        state_before: None,
        progress: metadata.progress,
    };
    Ok(parts.into_record())
}

/// Checks a stored object's metadata, and rewrites that of version 1, which had the same fields.
pub(super) fn migrate(object: &mut Value) -> Result<(), Diagnostic> {
    let metadata = Metadata::of(object)?;
    if object
        .get(ATTRIBUTE)
        .as_str()
        .is_some_and(|text| text.starts_with('{'))
    {
        object.set(ATTRIBUTE, metadata.to_value());
    }
    Ok(())
}

/// The mocks and overrides of `terraform test` fill computed strings with a short random word.
/// Metadata that was cut short or mangled doesn't look like that, and is still refused.
fn is_placeholder(text: &str) -> bool {
    (1..=32).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

impl ResourceType {
    /// For a refresh or a plan. Core does neither for a test double, so the placeholder may have
    /// overwritten real metadata.
    pub fn placeholder_warning(&self, stored: &Value) -> Option<Diagnostic> {
        let text = stored.get(ATTRIBUTE).as_str();
        let text = text.filter(|text| is_placeholder(text))?;
        let (name, id) = (&self.name, id_of(stored).unwrap_or_default());
        Some(Diagnostic::warning(
            format!("The stored {ATTRIBUTE} of {name} {id:?} is not the provider's"),
            format!(
                "It is {text:?}, like what a test's mock or override fills in, so the object is \
                 taken to have no unfinished work. Outside a test, restore the state from a \
                 backup, or remove this object from it and import it again."
            ),
        ))
    }
}

impl Metadata {
    /// For an object that is entering state.
    pub fn new(object: &Observed) -> Self {
        Self {
            progress: Some(object.progress.clone()),
            exact_id: (!is_nfc(&object.id)).then(|| object.id.clone()),
            state_id: object.state_id.clone(),
            tentative_id: object.tentative_id.clone(),
            ..Self::default()
        }
    }

    /// For an object that the API is still making, and has given no ID.
    pub fn without_id(record: &Erased) -> Self {
        Self {
            progress: Some(record.progress().clone()),
            tentative_id: record.tentative_id().cloned(),
            ..Self::default()
        }
    }

    pub fn of(object: &Value) -> Result<Self, Diagnostic> {
        let text = object.get(ATTRIBUTE).as_str();
        let Some(text) = text.filter(|text| !is_placeholder(text)) else {
            return Ok(Self::default());
        };
        let unreadable = |error| {
            Diagnostic::error(
                format!("The stored {ATTRIBUTE} can't be read"),
                format!(
                    "{error}\n\nRestore the state from a backup, or remove this object from it and import it again."
                ),
            )
        };
        let Versioned {
            version,
            content: (),
        } = serde_json::from_str(text).map_err(unreadable)?;
        if version > VERSION {
            return Err(Diagnostic::error(
                "The state was written by a newer release of this provider",
                format!(
                    "Its {ATTRIBUTE} has format {version}, and this release reads up to {VERSION}. Upgrade the provider."
                ),
            ));
        }
        serde_json::from_str(text).map_err(unreadable)
    }

    pub fn to_value(&self) -> Value {
        let text = serde_json::to_string(&Versioned {
            version: VERSION,
            content: self,
        });
        // Terraform would normalize this text too, so it is kept to ASCII.
        let text = text.expect("metadata has only text keys");
        let escaped = text.encode_utf16().map(|unit| match u8::try_from(unit) {
            Ok(byte @ ..0x80) => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        });
        Value::String(format!("{LEAD}{}", String::from_iter(escaped)))
    }

    /// Whether the object was made elsewhere. Its unfinished create is then only a `finish` that
    /// the import couldn't run yet.
    pub fn is_adopted(&self) -> bool {
        self.progress.as_ref().is_none_or(Progress::is_adopted)
    }

    /// Whether its `replace` arguments may have spellings that nobody configured, as after an
    /// import. For an object that a Go provider stored, `restate` has decided that already.
    pub fn may_have_other_spellings(&self) -> bool {
        self.is_adopted() && self.inherited.is_none()
    }

    /// Whether an apply has a create to carry on with, or to replace if it has failed. An imported
    /// object that has failed is left alone until it recovers.
    pub fn is_creating(&self) -> bool {
        let unfinished = self.progress.as_ref().is_some_and(is_still_creating);
        unfinished && !(self.failed && self.is_adopted())
    }

    pub fn unfinished(&self) -> Option<Op> {
        self.progress.as_ref()?.unfinished()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Metadata, Diagnostic> {
        Metadata::of(&Value::Map([(ATTRIBUTE.to_owned(), text.into())].into()))
    }

    #[test]
    fn a_test_doubles_random_word_is_no_metadata() {
        for word in ["x7k2m9qa", "Q3zT", "12345678", "null"] {
            assert!(read(word).unwrap().progress.is_none());
        }
    }

    #[test]
    fn version_1_is_rewritten_and_loses_nothing() {
        let v1 = r#"{"version":1,"exact_id":"e\u0301","imported":true,"failed":true}"#;
        let mut object = Value::Map([(ATTRIBUTE.to_owned(), v1.into())].into());
        migrate(&mut object).unwrap();
        let v3 = r#" {"version":3,"exact_id":"e\u0301","imported":true,"failed":true}"#;
        assert_eq!(object.get(ATTRIBUTE).as_str(), Some(v3));
    }

    #[test]
    fn version_3_opens_as_the_same_progress_with_its_names_would() {
        let packed = r#" {"version":3,"progress":[3,"1774366e-418f-407e-8b24-371877077eff","9c01f2aa",true,1700000000000,1700000000001,null,{"change":"update_begun","uid":"7"}]}"#;
        let named = r#"{"version":3,"key":"1774366e-418f-407e-8b24-371877077eff","place":"9c01f2aa","sighted":true,
            "created_unix_ms":1700000000000,"appeared_unix_ms":1700000000001,"change":"update_begun","uid":"7"}"#;
        let metadata = read(packed).unwrap();
        assert_eq!(
            metadata.progress,
            Some(serde_json::from_str(named).unwrap())
        );
        assert_eq!(metadata.to_value().as_str(), Some(packed));
        assert!(read(&packed.replace("null,", "")).is_err());
    }

    #[test]
    fn damaged_or_newer_metadata_is_refused() {
        let metadata = Metadata {
            exact_id: Some("e\u{301}".to_owned()),
            ..Metadata::default()
        }
        .to_value();
        let text = metadata.as_str().unwrap().trim_start();
        assert!(read(text).is_ok());
        for length in 0..text.len() {
            assert!(read(&text[..length]).is_err(), "the first {length} bytes");
            assert!(read(&text[length + 1..]).is_err(), "after {length} bytes");
        }
        let newer = read(r#"{"version":99}"#).unwrap_err();
        assert!(newer.summary.contains("newer release"));
    }
}
