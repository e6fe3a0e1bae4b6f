//! Says how an object differs from its arguments, without any value.

use std::fmt;

use super::habit::Habit;
use crate::host::Path;
use crate::value::Value;

/// An argument that the object doesn't show as it was written.
///
/// It holds no value and no key, since a provider can't see that a variable is sensitive.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    pub(super) argument: &'static str,
    /// The argument, or the field within it.
    pub path: Path,
    /// What the API shows there.
    pub mismatch: Mismatch,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` {}", self.path, self.mismatch)
    }
}

/// A kind of difference. `Display` writes the rest of a sentence that starts with an argument.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mismatch(pub(super) Kind);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Other,
    Missing,
    CutShort,
    Larger,
    Smaller,
    Spelling(Habit),
    /// It was left unset, and has a value.
    Filled,
    /// A list or set has an element that wasn't written.
    Extra,
    /// A map has a key that wasn't.
    ExtraKey,
    /// A collection lacks an element that was.
    Lacking,
}

impl Kind {
    /// For two scalars that no habit explains.
    pub(super) fn between(wanted: &Value, seen: &Value) -> Self {
        match (wanted, seen) {
            _ if seen.is_null() || seen.as_str() == Some("") => Self::Missing,
            (Value::String(wanted), Value::String(seen)) if wanted.starts_with(seen) => {
                Self::CutShort
            }
            (Value::Number(wanted), Value::Number(seen)) => {
                match seen.cmp_numeric(wanted).is_gt() {
                    true => Self::Larger,
                    false => Self::Smaller,
                }
            }
            _ => Self::Other,
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Kind::Other => "has another value",
            Kind::Missing => "has no value",
            Kind::CutShort => "is cut short",
            Kind::Larger => "is larger than configured",
            Kind::Smaller => "is smaller than configured",
            Kind::Filled => "has a value, though none is configured",
            Kind::Extra | Kind::ExtraKey => "has an element that is not configured",
            Kind::Lacking => "lacks an element that is configured",
            Kind::Spelling(habit) => match habit {
                Habit::LowerCase | Habit::UpperCase | Habit::OtherCase => "has another letter case",
                Habit::Trimmed => "has no space at its ends",
                Habit::Ending => "differs by a final `.` or `/`",
                Habit::JsonLayout => "has another JSON layout",
                Habit::SinglePrecision => "is rounded to fewer digits",
                Habit::Sorted | Habit::OtherOrder => "is in another order",
                Habit::Prefix(_) => "has more text before it",
                Habit::Suffix(_) | Habit::MinorVersion => "has more text after it",
            },
        })
    }
}
