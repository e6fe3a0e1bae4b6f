//! Errors and warnings for the user, and the attribute that each is about.

use crudline_schema::host::PathSegment;

pub(crate) use crudline_schema::host::Path;

use crate::plugin::messages::{self, Selector, Severity};
use crate::secrets;

/// Its text may hold secrets until it becomes a message, which masks them.
#[derive(Debug, Clone)]
pub(crate) struct Diagnostic {
    severity: Severity,
    pub summary: String,
    pub detail: String,
    path: Path,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            summary: summary.into(),
            detail: detail.into(),
            path: Path::root(),
        }
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(summary, detail)
        }
    }

    pub fn at(self, path: Path) -> Self {
        Self { path, ..self }
    }
}

/// Lets `?` pass one error on from a function that may find several.
impl From<Diagnostic> for Vec<Diagnostic> {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic]
    }
}

impl From<Diagnostic> for messages::Diagnostic {
    fn from(diagnostic: Diagnostic) -> Self {
        Self {
            severity: diagnostic.severity.into(),
            summary: secrets::masked(&diagnostic.summary),
            detail: secrets::masked(&diagnostic.detail),
            path: (!diagnostic.path.steps().is_empty()).then(|| diagnostic.path.into()),
        }
    }
}

impl From<Path> for messages::Path {
    fn from(path: Path) -> Self {
        let selectors = path.steps().iter().cloned().map_while(|step| match step {
            PathSegment::Name(name) => Some(Selector::Name(name.to_owned())),
            PathSegment::Key(key) => Some(Selector::Key(key)),
            PathSegment::Index(index) => index.try_into().ok().map(Selector::Index),
            // The protocol can't point into a set.
            PathSegment::Member => None,
        });
        Self {
            steps: selectors
                .map(|step| messages::PathStep {
                    selector: Some(step),
                })
                .collect(),
        }
    }
}
