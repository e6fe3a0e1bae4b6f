//! Errors and warnings for the user, and the attribute that each is about.

use std::fmt;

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

impl From<Diagnostic> for messages::Diagnostic {
    fn from(diagnostic: Diagnostic) -> Self {
        Self {
            severity: diagnostic.severity.into(),
            summary: secrets::masked(&diagnostic.summary),
            detail: secrets::masked(&diagnostic.detail),
            path: (!diagnostic.path.0.is_empty()).then(|| diagnostic.path.into()),
        }
    }
}

/// The way from the top of a block to a value in it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Path(Vec<Step>);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Step {
    Name(&'static str),
    Key(String),
    Index(usize),
    /// Some element of a set.
    Member,
}

impl Path {
    pub fn root() -> Self {
        Self(Vec::new())
    }

    pub fn name(name: &'static str) -> Self {
        Self(vec![Step::Name(name)])
    }

    pub fn join(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn under(mut self, step: Step) -> Self {
        self.0.insert(0, step);
        self
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("the whole object");
        }
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(position, step)| match step {
                Step::Name(name) if position == 0 => f.write_str(name),
                Step::Name(name) => write!(f, ".{name}"),
                Step::Key(key) => write!(f, "[{key:?}]"),
                Step::Index(index) => write!(f, "[{index}]"),
                Step::Member => f.write_str("[*]"),
            })
    }
}

impl From<Path> for messages::Path {
    fn from(path: Path) -> Self {
        let selectors = path.0.into_iter().map_while(|step| match step {
            Step::Name(name) => Some(Selector::Name(name.to_owned())),
            Step::Key(key) => Some(Selector::Key(key)),
            Step::Index(index) => index.try_into().ok().map(Selector::Index),
            // The protocol can't point into a set.
            Step::Member => None,
        });
        Self {
            steps: selectors
                .map(|step| messages::Step {
                    selector: Some(step),
                })
                .collect(),
        }
    }
}
