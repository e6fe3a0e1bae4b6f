//! What the check has found, and how it is printed.

use std::fmt;

use crate::planner::Change;
use crate::secrets;

/// The result of a [porting check](super::Porting). Print it to read it.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[must_use = "call `assert_passed`, or print it"]
pub struct PortingReport {
    /// What would break users, and then what only you can judge.
    pub differences: Vec<Difference>,
    /// The types that both providers have, such as `acme_disk` and `data.acme_disk`.
    pub compared: Vec<String>,
    /// Each object of a ported type in the state files.
    pub objects: Vec<StoredObject>,
}

/// One way in which the port is not like the Go provider.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The type or attribute, such as `acme_disk`, `acme_disk.size`, `data.acme_disk.size` or
    /// `provider.token`. For a state file, it is the path.
    pub subject: String,
    /// What differs, and what users would see.
    pub problem: String,
    /// What to change in the port.
    pub fix: String,
    /// Whether it fails the check. If not, it may be harmless, or has been accepted.
    pub breaks: bool,
}

/// What the first plan after the port would do to one object, if the API shows it as it is stored.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredObject {
    /// As in `module.db.acme_disk.data[0]`.
    pub address: String,
    /// `None` if the plan would fail. Otherwise nothing, an update or a replacement.
    pub change: Option<Change>,
}

impl PortingReport {
    /// Whether no difference would break users.
    pub fn passed(&self) -> bool {
        !self.differences.iter().any(|difference| difference.breaks)
    }

    /// Prints the report.
    ///
    /// # Panics
    ///
    /// If a difference would break users.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "the port would break its users\n\n{self}");
        println!("{self}");
    }
}

impl fmt::Display for PortingReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for difference in &self.differences {
            let Difference {
                subject,
                problem,
                fix,
                ..
            } = difference;
            let label = if difference.breaks { "breaks" } else { "note" };
            writeln!(f, "{label}: {subject}\n  {problem}\n  fix: {fix}\n")?;
        }
        for StoredObject { address, change } in &self.objects {
            match change {
                None => writeln!(f, "{address}: the plan fails"),
                Some(Change::Replace(names)) => {
                    writeln!(f, "{address}: replaced over {}", names.join(", "))
                }
                Some(Change::Update(names)) => {
                    writeln!(f, "{address}: updates {}", names.join(", "))
                }
                Some(_) => writeln!(f, "{address}: no changes"),
            }?;
        }
        match self.compared.is_empty() {
            true => writeln!(f, "compared: no type"),
            false => writeln!(f, "compared: {}", self.compared.join(", ")),
        }?;
        let breaking = self.differences.iter().filter(|it| it.breaks).count();
        let notes = self.differences.len() - breaking;
        write!(f, "{breaking} breaking, {notes} to judge")
    }
}

#[derive(Default)]
pub(super) struct Findings {
    differences: Vec<Difference>,
    compared: Vec<String>,
}

impl Findings {
    pub fn breaks(&mut self, subject: &str, problem: impl AsRef<str>, fix: impl AsRef<str>) {
        self.add(subject, problem.as_ref(), fix.as_ref(), true);
    }

    pub fn note(&mut self, subject: &str, problem: impl AsRef<str>, fix: impl AsRef<str>) {
        self.add(subject, problem.as_ref(), fix.as_ref(), false);
    }

    pub fn compared(&mut self, type_name: &str) {
        self.compared.push(type_name.to_owned());
    }

    /// Whether something in this attribute is known to break already.
    pub fn explains(&self, attribute: &str) -> bool {
        let is_in = |subject: &str| {
            let rest = subject.strip_prefix(attribute);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.differences
            .iter()
            .any(|it| it.breaks && is_in(&it.subject))
    }

    /// Many objects may show the same difference.
    fn add(&mut self, subject: &str, problem: &str, fix: &str, breaks: bool) {
        let difference = Difference {
            subject: subject.to_owned(),
            problem: secrets::masked(problem),
            fix: fix.to_owned(),
            breaks,
        };
        if !self.differences.contains(&difference) {
            self.differences.push(difference);
        }
    }

    pub fn into_report(mut self, objects: Vec<StoredObject>, accepted: &[String]) -> PortingReport {
        for difference in &mut self.differences {
            difference.breaks &= !accepted.contains(&difference.subject);
        }
        self.differences
            .sort_by_key(|it| (!it.breaks, it.subject.clone()));
        PortingReport {
            differences: self.differences,
            compared: self.compared,
            objects,
        }
    }
}
