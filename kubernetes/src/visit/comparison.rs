//! Keeps what the shared comparison has learnt about an object in its status.

use std::sync::Arc;

use crudline_schema::host::agreement::{Convergence, Memory};
use serde::{Deserialize, Serialize};

use crate::catalog::Kind;
use crate::driver::FullRecord;
use crate::problem::{Problem, Reason};
use crate::values::argument_name;
use crate::values::arguments::{self, Arguments};

/// An entry's `agreement`, which is stored as text so that no tool rounds its digests.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Remembered {
    arguments: Memory,
    revision: String,
    /// That of the same spec.
    revision_without_defaults: String,
}

/// For one visit that manages an object.
#[derive(Clone)]
pub(super) struct Comparison {
    pub convergence: Arc<Convergence>,
    pub revision: String,
    revision_without_defaults: String,
}

impl Comparison {
    /// Whatever can't be read of `stored` is forgotten, and learnt again from the next write.
    pub fn new(
        kind: &Kind,
        arguments: &Arguments,
        stored: Option<&str>,
        record: Option<&FullRecord>,
    ) -> Self {
        let stored = stored.and_then(|text| serde_json::from_str(text).ok());
        let stored: Remembered = stored.unwrap_or_default();
        // When a release adds an argument, the API server gives every resource its default. That is
        // no edit, so only an object that shows another value is updated.
        let is_unedited = stored.revision_without_defaults == arguments.revision_without_defaults
            && record.and_then(|record| record.progress().revision()) == Some(&stored.revision);
        let revision = match is_unedited {
            true => stored.revision,
            false => arguments.revision.clone(),
        };
        let (ty, configured) = (&kind.arguments, &arguments.value);
        let convergence = Convergence::new(
            ty,
            kind.capabilities,
            configured,
            &revision,
            stored.arguments,
        )
        .with_wording(arguments::word_difference);
        Self {
            convergence: Arc::new(convergence),
            revision,
            revision_without_defaults: arguments.revision_without_defaults.clone(),
        }
    }

    pub fn to_store(&self, record: &FullRecord) -> Option<String> {
        let remembered = Remembered {
            arguments: self.convergence.memory(record),
            revision: self.revision.clone(),
            revision_without_defaults: self.revision_without_defaults.clone(),
        };
        serde_json::to_string(&remembered).ok()
    }

    /// What to say of an object that differs where no update can mend it, and nobody has edited.
    pub fn held(&self, kind: &Kind, record: &FullRecord) -> Option<Problem> {
        let held = self.convergence.held(record);
        let fields = kind.arguments.fields().iter();
        let fields = fields.filter(|field| held.contains(&field.name));
        let names = Vec::from_iter(fields.map(argument_name)).join(", ");
        (!names.is_empty()).then(|| {
            Reason::Diverged.because(format!(
                "The object has another {names}, and only a new one could have the spec's. It is \
                 kept, and updates send its own value. To replace it, delete this resource and apply it again."
            ))
        })
    }
}
