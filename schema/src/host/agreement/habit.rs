//! The known spellings: the ways in which APIs commonly rewrite a value that they have taken.

use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use crate::host::Type;
use crate::host::spelling::{self, ENDINGS};
use crate::value::Value;

/// Where an API joins text of its own to ours, as in `zones/eu`, `16.3` or `nginx:latest`.
pub(super) const JOINTS: [char; 3] = ['/', '.', ':'];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Habit {
    LowerCase,
    UpperCase,
    OtherCase,
    Trimmed,
    /// A final `.` or `/`, added or taken away.
    Ending,
    JsonLayout,
    SinglePrecision,
    Sorted,
    OtherOrder,
    /// This text before ours. Another would be another zone or project.
    Prefix(Digest),
    /// This text after ours. Another would be another tag, domain or netmask.
    Suffix(Digest),
    /// More numbers after a version, as in `16.3` for `16`. The API may move them on.
    MinorVersion,
}

impl Habit {
    /// The fewest habits that would show the scalar `wanted` as `seen`, or none if no habits would.
    pub fn explaining(ty: &Type, wanted: &Value, seen: &Value) -> Vec<Self> {
        let (wanted, seen) = (spelling::usual(ty, wanted), spelling::usual(ty, seen));
        let habits = match (&wanted, &seen) {
            (Value::String(wanted), Value::String(seen)) if ty.free_text => of_text(wanted, seen),
            (Value::String(wanted), Value::Null) if ty.free_text => of_text(wanted, ""),
            (Value::Number(_), Value::Number(_)) => single_precision(ty, &wanted)
                .filter(|wanted| single_precision(ty, &seen) == Some(*wanted))
                .map(|_| vec![Self::SinglePrecision]),
            _ => None,
        };
        habits.unwrap_or_default()
    }

    /// For a list whose elements are all there, in the order `seen`.
    pub fn of_order(seen: &[Value]) -> Self {
        match is_sorted(seen) {
            true => Self::Sorted,
            false => Self::OtherOrder,
        }
    }

    /// The wider habit that this is a case of.
    pub fn widened(self) -> Self {
        match self {
            Self::LowerCase | Self::UpperCase => Self::OtherCase,
            Self::Sorted => Self::OtherOrder,
            habit => habit,
        }
    }

    /// Whether the two spellings can't mean different things, so that it doesn't matter whether a
    /// write that changes only the spelling has landed.
    pub fn keeps_meaning(self) -> bool {
        matches!(self, Self::JsonLayout | Self::SinglePrecision)
    }

    /// Whether the API's text is longer by a part that may name something else.
    pub fn extends(self) -> bool {
        matches!(self, Self::Prefix(_) | Self::Suffix(_) | Self::MinorVersion)
    }

    /// Whether an API that shows `written` as it is can't have this habit. Showing `web` as `web`
    /// says nothing against lower-casing.
    pub fn is_disproved_by(self, written: &Value) -> bool {
        match (self, written) {
            (Self::LowerCase, Value::String(text)) => *text != text.to_lowercase(),
            (Self::UpperCase, Value::String(text)) => *text != text.to_uppercase(),
            (Self::Trimmed, Value::String(text)) => text != text.trim(),
            (Self::Sorted, Value::List(values)) => !is_sorted(values),
            (Self::OtherOrder, Value::List(values)) => values.len() > 1,
            _ => !written.is_vacant(),
        }
    }

    /// The same, for a sensitive value, of which not even a digest is kept.
    pub fn without_text(self) -> Self {
        match self {
            Self::Prefix(_) => Self::Prefix(Digest::default()),
            Self::Suffix(_) => Self::Suffix(Digest::default()),
            habit => habit,
        }
    }
}

/// A fraction as an API would hold it in an `f32`.
pub(super) fn single_precision(ty: &Type, value: &Value) -> Option<f32> {
    match value {
        Value::Number(number) if ty.integer.is_none() => {
            (number.as_str().parse().ok()).filter(|float: &f32| float.is_normal())
        }
        _ => None,
    }
}

fn is_sorted(values: &[Value]) -> bool {
    values.is_sorted_by(|a, b| match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.cmp_numeric(b).is_le(),
        (Value::String(a), Value::String(b)) => a <= b,
        _ => a == b,
    })
}

fn of_text(wanted: &str, seen: &str) -> Option<Vec<Habit>> {
    if let Some(document) = spelling::document(wanted)
        && spelling::document(seen) == Some(document)
    {
        return Some(vec![Habit::JsonLayout]);
    }
    let trimmed = Some(wanted.trim()).filter(|trimmed| trimmed.len() < wanted.len());
    let starts = [(None, Some(wanted)), (Some(Habit::Trimmed), trimmed)];
    starts.into_iter().find_map(|(trim, wanted)| {
        let wanted = wanted?;
        let with = |case: Option<Habit>, wanted: &str, seen: &str| {
            let rest = at_the_ends(wanted, seen)?;
            Some(trim.into_iter().chain(case).chain(rest).collect())
        };
        with(None, wanted, seen)
            .or_else(|| with(Some(Habit::LowerCase), &wanted.to_lowercase(), seen))
            .or_else(|| with(Some(Habit::UpperCase), &wanted.to_uppercase(), seen))
            .or_else(|| {
                let (wanted, seen) = (wanted.to_lowercase(), seen.to_lowercase());
                with(Some(Habit::OtherCase), &wanted, &seen)
            })
    })
}

/// The habits that change only the ends of `wanted`, if they would make it `seen`.
fn at_the_ends(wanted: &str, seen: &str) -> Option<Vec<Habit>> {
    if wanted == seen {
        return Some(Vec::new());
    }
    // Any text would count as an extension of `""`, and `/` as `""` with an ending.
    if wanted.is_empty() || seen.is_empty() {
        return None;
    }
    if wanted.strip_suffix(ENDINGS) == Some(seen) || seen.strip_suffix(ENDINGS) == Some(wanted) {
        return Some(vec![Habit::Ending]);
    }
    // The end comes first, since a name may also occur in its own prefix, as in `zones/zones`.
    let at_the_end = seen.strip_suffix(wanted).map(str::len);
    let elsewhere = seen.match_indices(wanted).map(|(start, _)| start);
    at_the_end.into_iter().chain(elsewhere).find_map(|start| {
        let (before, after) = (&seen[..start], &seen[start + wanted.len()..]);
        let is_joined = (before.is_empty() || before.ends_with(JOINTS) || wanted.starts_with('/'))
            && (after.is_empty() || after.starts_with(JOINTS));
        is_joined.then(|| {
            let digest = |text| Digest::default().and(text);
            let prefix = (!before.is_empty()).then(|| Habit::Prefix(digest(before)));
            let suffix = match after {
                "" => None,
                "." | "/" => Some(Habit::Ending),
                _ if is_minor_version(wanted, after) => Some(Habit::MinorVersion),
                _ => Some(Habit::Suffix(digest(after))),
            };
            prefix.into_iter().chain(suffix).collect()
        })
    })
}

/// As with `.3` after `16`, or `.5-gke.100` after `1.29`. Three numbers are a whole version
/// already, or the start of an address.
fn is_minor_version(version: &str, rest: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let name = version.trim_end_matches(|c| is_digit(c) || c == '.');
    let numbers = version[name.len()..].trim_start_matches('.');
    version.ends_with(is_digit)
        && numbers.split('.').count() <= 2
        && format!("{numbers}{rest}").parse::<Ipv4Addr>().is_err()
        && (rest.strip_prefix('.')).is_some_and(|rest| rest.starts_with(is_digit))
        && !rest.contains(['/', ':'])
}
