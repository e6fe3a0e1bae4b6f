//! What a check returns, and how that prints.

use std::fmt;

use crudline::{Handler, RequestKey};

use super::problem::Problem;

/// The result of a [`Check`](crate::Check). Printing it shows everything, with `{}` or `{:?}`, so
/// `unwrap` and `?` do too. It holds no spec and no state.
#[derive(Clone)]
pub struct Report {
    resource: &'static str,
    pub(super) findings: Vec<Finding>,
    pub(super) notes: Vec<String>,
    pub(super) blind_spots: Vec<String>,
    pub(super) cases: Vec<String>,
    pub(super) objects: usize,
    pub(super) left_behind: Vec<String>,
    pub(super) unexplained: Vec<String>,
}

impl Report {
    pub(super) fn new(resource: &'static str) -> Self {
        Self {
            resource,
            findings: Vec::new(),
            notes: Vec::new(),
            blind_spots: Vec::new(),
            cases: Vec::new(),
            objects: 0,
            left_behind: Vec::new(),
            unexplained: Vec::new(),
        }
    }

    /// The mistakes, at most one for each handler.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// What the resource can't recover from, through no mistake of its own, and what was left out.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The kinds of mistake that this check could not have seen, each with the way to let it.
    pub fn blind_spots(&self) -> &[String] {
        &self.blind_spots
    }

    /// The names of the cases that ran, in order. One whose fault didn't fire is not among them.
    pub fn cases(&self) -> &[String] {
        &self.cases
    }

    /// How many objects the check has tried to make.
    pub fn objects(&self) -> usize {
        self.objects
    }

    /// The IDs of objects that the check made and could not delete.
    pub fn left_behind(&self) -> &[String] {
        &self.left_behind
    }

    /// The IDs of objects that appeared during a case with a finding. No reply shows that they are
    /// the check's, so it has left them alone.
    pub fn unexplained(&self) -> &[String] {
        &self.unexplained
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for finding in &self.findings {
            writeln!(f, "{finding}\n")?;
        }
        let lists = [
            ("the check could not delete", &self.left_behind),
            (
                "these appeared meanwhile, and were left alone:",
                &self.unexplained,
            ),
        ];
        for (text, ids) in lists.into_iter().filter(|(_, ids)| !ids.is_empty()) {
            paragraph(f, "warning: ", &format!("{text} {}", ids.join(", ")))?;
            writeln!(f)?;
        }
        let resource = self.resource;
        match self.findings.len() {
            0 => {
                let (cases, objects) = (self.cases.len(), self.objects);
                write!(f, "`{resource}` passed {}", count(cases, "case"))?;
                write!(f, ", with {}", count(objects, "object"))?;
                let notes = self.notes.iter().map(|text| ("note: ", text));
                let blind_spots = self.blind_spots.iter().map(|text| ("can't see: ", text));
                notes.chain(blind_spots).try_for_each(|(label, text)| {
                    writeln!(f)?;
                    paragraph(f, label, text)
                })
            }
            // The notes of a check that was cut short would only distract.
            findings => write!(
                f,
                "`{resource}` failed its check, with {}",
                count(findings, "finding")
            ),
        }
    }
}

/// The same as `Display`, on a line of its own, since `Debug` is what `unwrap` and a test's `?` print.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n\n{self}\n")
    }
}

impl std::error::Error for Report {}

/// One mistake, with the shortest sequence of calls that has shown it.
#[derive(Clone)]
pub struct Finding {
    pub(super) problem: Problem,
    case: Option<String>,
    calls: Vec<String>,
}

impl Finding {
    pub(super) fn new(
        mut problem: Problem,
        case: String,
        mut calls: Vec<String>,
        keys: &[RequestKey],
    ) -> Self {
        // Keys are random, so they are numbered in the order in which they show.
        let all = calls.concat() + &problem.summary;
        let mut keys: Vec<_> = (keys.iter().map(RequestKey::to_string))
            .filter_map(|key| Some((all.find(&key)?, key)))
            .collect();
        keys.sort();
        for text in calls.iter_mut().chain([&mut problem.summary]) {
            for (number, (_, key)) in (1..).zip(&keys) {
                *text = text.replace(key, &format!("key-{number}"));
            }
        }
        Self {
            problem,
            case: Some(case),
            calls,
        }
    }

    pub(super) fn of_set_up(problem: Problem) -> Self {
        Self {
            problem,
            case: None,
            calls: Vec::new(),
        }
    }

    /// The handler at fault, or `None` if the check was set up wrongly.
    pub fn handler(&self) -> Option<Handler> {
        self.problem.handler
    }

    /// What is wrong, in one line.
    pub fn summary(&self) -> &str {
        &self.problem.summary
    }

    /// The case that has shown it, for [`Check::only`](crate::Check::only).
    pub fn case(&self) -> Option<&str> {
        self.case.as_deref()
    }

    pub(super) fn length(&self) -> usize {
        self.calls.len()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "error: {}", self.problem.summary)?;
        if !self.calls.is_empty() {
            writeln!(f, "  |")?;
            for call in &self.calls {
                writeln!(f, "  | {call}")?;
            }
            writeln!(f, "  |")?;
        }
        paragraph(f, "  = help: ", &self.problem.help)?;
        match &self.case {
            Some(case) => write!(
                f,
                "\n  = note: to run this case alone, add `.only({case:?})`"
            ),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}\n")
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Wraps text under its label.
fn paragraph(f: &mut fmt::Formatter<'_>, label: &str, text: &str) -> fmt::Result {
    const WIDTH: usize = 100;

    f.write_str(label.trim_end())?;
    let mut column = label.len() - 1;
    for word in text.split(' ') {
        let width = 1 + word.chars().count();
        if column + width > WIDTH {
            column = label.len() - 1;
            write!(f, "\n{:column$}", "")?;
        }
        write!(f, " {word}")?;
        column += width;
    }
    Ok(())
}
