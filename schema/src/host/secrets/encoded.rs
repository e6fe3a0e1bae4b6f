//! Finds a secret inside longer base64, such as that of `user:secret` in a `Basic` header.
//!
//! Base64 writes three bytes as four digits, so a secret's digits depend on where in such a group
//! it starts. Its first and last digits may also hold bits of the bytes beside it.

use std::iter;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::Patterns;

/// The digits that `secret` alone decides, for each place in a group and in both alphabets.
pub(super) fn fragments(secret: &str) -> impl Iterator<Item = String> {
    (0..3).flat_map(move |bytes_before: usize| {
        let digits = STANDARD_NO_PAD.encode([&[0; 2][..bytes_before], secret.as_bytes()].concat());
        let (first_bit, end_bit) = (8 * bytes_before, 8 * (bytes_before + secret.len()));
        let standard = &digits[first_bit.div_ceil(6)..end_bit / 6];
        let url_safe = standard.replace('+', "-").replace('/', "_");
        [standard.to_owned(), url_safe]
    })
}

/// Each whole run of base64 that has a fragment in it, so that the shared digits are hidden too.
pub(super) fn runs_with(fragments: &Patterns, text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_digit = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '-' | '_');
    let mut end = 0;
    iter::from_fn(move || {
        loop {
            let start = end + text[end..].find(is_digit)?;
            let rest = text[start..].trim_start_matches(is_digit);
            let digits = &text[start..text.len() - rest.len()];
            end = text.len() - rest.trim_start_matches('=').len();
            if (0..digits.len()).any(|at| fragments.at_start_of(&digits[at..]).next().is_some()) {
                return Some(start..end);
            }
        }
    })
}
