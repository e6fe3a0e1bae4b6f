//! Go's duration syntax, which is what Terraform users type.
//!
//! `crudline` and its macros share this parser, so the attribute and run time agree. Depend on
//! `crudline`, which re-exports it.

use std::fmt;
use std::time::Duration;

const SECOND: u64 = 1_000_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;

/// Go holds a duration as signed nanoseconds.
const MAX_NANOS: u64 = i64::MAX.unsigned_abs();

/// Longer input is refused unread.
const MAX_INPUT_BYTES: usize = 256;

/// Parses a timeout in Go's duration syntax, such as `"90s"` or `"1h30m"`.
///
/// The units are `ns`, `us` (or `µs`), `ms`, `s`, `m` and `h`. Results are those of Go's
/// `time.ParseDuration`.
///
/// # Errors
///
/// Refuses what Go refuses, sums that Go lets wrap around, anything not positive, and input of
/// more than 256 bytes. The error says what to type instead.
pub fn parse_timeout(input: &str) -> Result<Duration, DurationError> {
    if input.len() > MAX_INPUT_BYTES {
        return Err(DurationError {
            input: input.chars().take(16).chain(['…']).collect(),
            problem: Problem::TooManyBytes,
        });
    }
    positive_nanos(input)
        .map(Duration::from_nanos)
        .map_err(|problem| DurationError {
            input: input.to_owned(),
            problem,
        })
}

/// Why [`parse_timeout`] refused its input. `Display` names the cause and what to type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DurationError {
    input: String,
    problem: Problem,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Problem {
    MissingNumber,
    MissingUnit,
    UnknownUnit(String),
    Overflow,
    NotPositive,
    TooManyBytes,
}

impl std::error::Error for DurationError {}

impl fmt::Display for DurationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invalid duration {:?}: ", self.input)?;
        match &self.problem {
            Problem::Overflow => return f.write_str(r#"too long; write at most "2562047h""#),
            Problem::TooManyBytes => write!(f, "more than {MAX_INPUT_BYTES} bytes")?,
            Problem::NotPositive => f.write_str("it must be greater than zero")?,
            _ if self.input.contains(char::is_whitespace) => f.write_str("it contains a space")?,
            Problem::MissingNumber => f.write_str("a number is missing")?,
            Problem::MissingUnit => f.write_str("a unit is missing")?,
            Problem::UnknownUnit(unit) => write!(f, "unknown unit {unit:?}")?,
        }
        let meanings: Vec<String> = ["s", "m"]
            .iter()
            .filter_map(|missing_unit| respell(&self.input, missing_unit))
            .collect();
        match meanings.as_slice() {
            [seconds, minutes] if seconds != minutes => {
                write!(f, "; write {seconds:?} or {minutes:?}")
            }
            [meaning, ..] => write!(f, "; write {meaning:?}"),
            [] => f.write_str(r#"; write something like "30s", "20m" or "1h30m""#),
        }
    }
}

fn positive_nanos(input: &str) -> Result<u64, Problem> {
    let magnitude = input.strip_prefix(['+', '-']).unwrap_or(input);
    if magnitude == "0" {
        return Err(Problem::NotPositive);
    }
    if magnitude.is_empty() {
        return Err(Problem::MissingNumber);
    }
    let mut total: u64 = 0;
    for term in terms(magnitude) {
        total = total.saturating_add(term.nanos()?);
    }
    match total {
        0 => Err(Problem::NotPositive),
        _ if input.starts_with('-') => Err(Problem::NotPositive),
        1..=MAX_NANOS => Ok(total),
        _ => Err(Problem::Overflow),
    }
}

/// One number with its unit: `1.5` and `h` in `1.5h30m`.
struct Term<'a> {
    number: &'a str,
    unit: &'a str,
}

fn terms(mut rest: &str) -> impl Iterator<Item = Term<'_>> {
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    std::iter::from_fn(move || {
        let (number, tail) = rest.split_at(rest.find(|c| !numeric(c)).unwrap_or(rest.len()));
        let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
        let more = !rest.is_empty();
        rest = tail;
        more.then_some(Term { number, unit })
    })
}

impl Term<'_> {
    /// Saturates, leaving overflow for the sum to detect.
    fn nanos(&self) -> Result<u64, Problem> {
        let (whole, fraction) = self.number.split_once('.').unwrap_or((self.number, ""));
        if whole.is_empty() && fraction.is_empty() {
            return Err(Problem::MissingNumber);
        }
        if self.unit.is_empty() || fraction.contains('.') {
            return Err(Problem::MissingUnit);
        }
        let unit = match self.unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            other => return Err(Problem::UnknownUnit(other.to_owned())),
        };
        let whole = whole.bytes().fold(0, append_digit);
        Ok(whole
            .saturating_mul(unit)
            .saturating_add(fraction_of(unit, fraction)))
    }
}

fn append_digit(number: u64, digit: u8) -> u64 {
    number
        .saturating_mul(10)
        .saturating_add(u64::from(digit - b'0'))
}

/// Go keeps the digits that fit in 63 bits and scales them in floating point. Exact arithmetic
/// would differ from it in the last nanosecond.
fn fraction_of(unit: u64, digits: &str) -> u64 {
    let (mut numerator, mut denominator) = (0, 1.0);
    for digit in digits.bytes() {
        let longer = append_digit(numerator, digit);
        if longer > MAX_NANOS + 1 {
            break;
        }
        numerator = longer;
        denominator *= 10.0;
    }
    (numerator as f64 * (unit as f64 / denominator)) as u64
}

/// The valid spelling of what the author most likely meant, if there is one.
fn respell(input: &str, missing_unit: &str) -> Option<String> {
    let lowercase = input.to_lowercase();
    let mut respelt = String::new();
    for Term { number, unit } in terms(lowercase.trim()) {
        let in_hours = |hours: f64| Some(format!("{}h", number.parse::<f64>().ok()? * hours));
        respelt += &match unit.trim() {
            "" if !unit.is_empty() => return None,
            "" if respelt.is_empty() => format!("{number}{missing_unit}"),
            "" if respelt.ends_with('h') => format!("{number}m"),
            "" if respelt.ends_with('m') => format!("{number}s"),
            "msec" | "msecs" | "millisecond" | "milliseconds" => format!("{number}ms"),
            "sec" | "secs" | "second" | "seconds" => format!("{number}s"),
            "min" | "mins" | "minute" | "minutes" => format!("{number}m"),
            "hr" | "hrs" | "hour" | "hours" => format!("{number}h"),
            "d" | "day" | "days" => in_hours(24.0)?,
            "w" | "week" | "weeks" => in_hours(7.0 * 24.0)?,
            "y" | "year" | "years" => in_hours(365.0 * 24.0)?,
            unit => format!("{number}{unit}"),
        };
    }
    positive_nanos(&respelt).is_ok().then_some(respelt)
}
