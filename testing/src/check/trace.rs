//! The calls of one case, as a finding shows them.

use std::fmt;

use crudline::{Class, Error, Handler};

use super::fault::Fault;

/// The error for a call that the check won't let through.
#[derive(Debug, thiserror::Error)]
#[error("the check held this call back")]
pub(super) struct HeldBack;

/// What a handler answered. It holds no spec or state, which may be secret.
#[derive(Clone, PartialEq)]
pub(super) enum Reply {
    /// A fault kept the call from the handler.
    NotSent,
    /// The check kept the call from the handler, since it would do harm.
    HeldBack,
    /// The handler has not returned.
    None,
    Ready,
    /// Ready, but `settled` says no.
    Unsettled,
    Pending,
    Failed(String),
    Gone,
    Running,
    Done,
    Other(String),
    Error(Class, String),
    Panic,
}

impl Reply {
    pub(super) fn error(error: &Error) -> Self {
        if error.downcast_ref::<HeldBack>().is_some() {
            return Self::HeldBack;
        }
        // HTTP clients keep the real cause several levels down.
        let mut text = error.to_string();
        let first = std::error::Error::source(error);
        for source in std::iter::successors(first, |error| error.source()) {
            if !text.contains(&source.to_string()) {
                text = format!("{text}: {source}");
            }
        }
        Self::Error(error.class(), text)
    }

    pub(super) fn is_error(&self) -> bool {
        matches!(self, Self::Error(..))
    }

    /// Whether the API has carried the call out.
    pub(super) fn is_success(&self) -> bool {
        !matches!(
            self,
            Self::NotSent | Self::HeldBack | Self::None | Self::Error(..) | Self::Panic
        )
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSent => Ok(()),
            Self::HeldBack => f.write_str("   <-- the check holds it back"),
            Self::None => f.write_str(" -> no answer"),
            Self::Ready => f.write_str(" -> Ready"),
            Self::Unsettled => f.write_str(" -> Ready, but not settled"),
            Self::Pending => f.write_str(" -> Pending"),
            Self::Failed(reason) => write!(f, " -> Failed({reason:?})"),
            Self::Gone => f.write_str(" -> Gone"),
            Self::Running => f.write_str(" -> Running"),
            Self::Done => f.write_str(" -> Done"),
            Self::Other(text) => write!(f, " -> {text}"),
            Self::Error(class, text) => write!(f, " -> Err({class:?}: {text:?})"),
            Self::Panic => f.write_str(" -> panic"),
        }
    }
}

#[derive(Clone)]
pub(super) struct Call {
    pub(super) handler: Handler,
    pub(super) arguments: String,
    pub(super) reply: Reply,
    pub(super) fault: Option<Fault>,
    /// The number of the lookup that the fault has struck, if it has struck one.
    pub(super) lookup: Option<usize>,
}

enum Line {
    Call(Call),
    Remark(String),
}

#[derive(Default)]
pub(super) struct Trace(Vec<Line>);

/// A place in a trace.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark(usize);

impl Trace {
    /// The place of the next line.
    pub(super) fn mark(&self) -> Mark {
        Mark(self.0.len())
    }

    pub(super) fn call(&mut self, call: Call) -> Mark {
        let mark = self.mark();
        self.0.push(Line::Call(call));
        mark
    }

    pub(super) fn answer(&mut self, call: Mark, reply: Reply) {
        if let Some(Line::Call(call)) = self.0.get_mut(call.0) {
            call.reply = reply;
        }
    }

    pub(super) fn strike_lookup(&mut self, call: Mark, number: usize, fault: Fault) {
        if let Some(Line::Call(call)) = self.0.get_mut(call.0) {
            (call.fault, call.lookup) = (Some(fault), Some(number));
        }
    }

    /// The fault that has struck one of this call's lookups.
    pub(super) fn fault_at_lookup(&self, call: Mark) -> Option<Fault> {
        match self.0.get(call.0)? {
            Line::Call(call) => call.lookup.and(call.fault),
            Line::Remark(_) => None,
        }
    }

    pub(super) fn remark(&mut self, remark: impl Into<String>) {
        self.0.push(Line::Remark(remark.into()));
    }

    /// Drops the lines that have turned out not to matter.
    pub(super) fn rewind(&mut self, to: Mark) {
        self.0.truncate(to.0);
    }

    /// The calls from that place on which reached their handler.
    pub(super) fn calls_since(&self, mark: Mark) -> Vec<Call> {
        let calls = self.0.iter().skip(mark.0).filter_map(|line| match line {
            Line::Call(call) if call.reply != Reply::NotSent => Some(call.clone()),
            _ => None,
        });
        calls.collect()
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let lines = self.0.iter().map(|line| match line {
            Line::Remark(remark) => format!("// {remark}"),
            Line::Call(call) => {
                let text = format!("{}({}){}", call.handler, call.arguments, call.reply);
                match (call.fault.map(Fault::remark), call.lookup) {
                    (Some(fault), Some(number)) => {
                        format!("{text}   <-- at lookup {number}, {fault}")
                    }
                    (Some(fault), None) => format!("{text}   <-- {fault}"),
                    (None, _) => text,
                }
            }
        });
        without_middle(without_repeats(&lines.collect::<Vec<_>>()))
    }
}

/// Shows a poll, or a few calls that go round in a circle, only once.
fn without_repeats(mut lines: &[String]) -> Vec<String> {
    const LONGEST_CIRCLE: usize = 3;

    let mut shown = Vec::new();
    while let Some(first) = lines.first() {
        let rounds = |length: usize| {
            let chunks = lines.chunks(length);
            chunks
                .take_while(|chunk| Some(*chunk) == lines.get(..length))
                .count()
        };
        let circle = (1..=LONGEST_CIRCLE).find(|length| rounds(*length) > 1);
        let taken = circle.map_or(1, |length| length * rounds(length));
        match circle {
            None => shown.push(first.clone()),
            Some(1) if taken == 2 => shown.push(format!("{first} (twice)")),
            Some(1) => shown.push(format!("{first} (repeatedly)")),
            Some(length) => {
                shown.extend_from_slice(&lines[..length]);
                shown.push(format!("// those {length} lines repeat"));
            }
        }
        lines = &lines[taken..];
    }
    shown
}

/// An error that differs each time, say by a request ID, would otherwise fill pages.
fn without_middle(mut lines: Vec<String>) -> Vec<String> {
    const AT_EACH_END: usize = 10;

    if lines.len() > 2 * AT_EACH_END + 1 {
        let middle = AT_EACH_END..lines.len() - AT_EACH_END;
        let remark = format!("// {} more lines", middle.len());
        lines.splice(middle, [remark]);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(letters: &str) -> Vec<String> {
        letters.chars().map(String::from).collect()
    }

    #[test]
    fn polls_and_circles_are_shown_once() {
        let expected = [
            "a",
            "b (repeatedly)",
            "c",
            "d",
            "// those 2 lines repeat",
            "e (twice)",
        ];
        assert_eq!(without_repeats(&lines("abbbcdcdcdee")), expected);
    }

    #[test]
    fn a_long_trace_keeps_both_ends() {
        let shown = without_middle(lines("abcdefghijklmnopqrstuvwxyz"));
        assert_eq!(shown.concat(), "abcdefghij// 6 more linesqrstuvwxyz");
    }
}
