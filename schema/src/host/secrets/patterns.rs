//! A set of texts to search for, at a cost that hardly grows with their number.
//!
//! Secrets arrive between one log line and the next, so an automaton such as Aho-Corasick's would
//! have to be built again for each. A sorted set takes one more at any time.

use std::collections::BTreeSet;
use std::iter;
use std::ops::Bound::{Included, Unbounded};

#[derive(Default)]
pub(super) struct Patterns {
    /// Bytes, since two texts may part in the middle of a character.
    sorted: BTreeSet<Vec<u8>>,
    shortest: Option<usize>,
}

impl Patterns {
    pub const fn new() -> Self {
        Self {
            sorted: BTreeSet::new(),
            shortest: None,
        }
    }

    /// None of them may be empty.
    pub fn extend(&mut self, patterns: impl Iterator<Item = String>) {
        for pattern in patterns {
            self.shortest = Some(pattern.len().min(self.shortest.unwrap_or(usize::MAX)));
            self.sorted.insert(pattern.into_bytes());
        }
    }

    /// The lengths of the patterns that `text` starts with, longest first.
    pub fn at_start_of(&self, text: &str) -> impl Iterator<Item = usize> {
        let mut text = text.as_bytes();
        iter::from_fn(move || {
            while text.len() >= self.shortest? {
                // A pattern that the text starts with sorts before the text, and whatever sorts
                // between the two starts with that pattern too.
                let mut before = self.sorted.range::<[u8], _>((Unbounded, Included(text)));
                let nearest = before.next_back()?;
                let shared = iter::zip(nearest, text).take_while(|(a, b)| a == b).count();
                if shared == nearest.len() {
                    text = &text[..shared.saturating_sub(1)];
                    return Some(shared);
                }
                text = &text[..shared];
            }
            None
        })
    }
}
