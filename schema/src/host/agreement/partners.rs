//! Tells which of the elements that an API shows stands for which of those written.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::habit::{JOINTS, single_precision};
use crate::host::{Type, spelling};
use crate::value::Value;

/// Text is looked for among this many of the last parts of a longer one, and as many of the first.
const PARTS: usize = 8;

/// At most this many blocks are tried against every other, which keeps the cost linear.
const RETRIED: usize = 8;

/// How far one element is from another.
#[derive(Clone, Copy, Default)]
pub(super) struct Distance {
    pub unexplained: usize,
    pub additions: usize,
    pub spellings: usize,
}

impl Distance {
    fn total(self) -> usize {
        4 * self.unexplained + 2 * self.additions + self.spellings
    }
}

/// Swaps the partners of blocks wherever that brings them closer. Pairing by what blocks have in
/// common can't tell that a bare block fits anything, once additions are allowed for.
pub(super) fn improve(
    partners: &mut [Option<usize>],
    seen: usize,
    distance: impl Fn(usize, Option<usize>) -> Distance,
) {
    let mut known = BTreeMap::new();
    let mut distance = |ours, theirs| {
        *known
            .entry((ours, theirs))
            .or_insert_with(|| distance(ours, theirs))
    };
    let inexact = (0..partners.len()).filter(|&ours| distance(ours, partners[ours]).total() > 0);
    let inexact = Vec::from_iter(inexact);
    let mut retried = inexact.clone();
    if retried.len() > RETRIED {
        retried.retain(|&ours| distance(ours, partners[ours]).unexplained > 0);
        retried.truncate(RETRIED);
    }
    let taken = BTreeSet::from_iter(partners.iter().flatten().copied());
    let mut free = Vec::from_iter((0..seen).filter(|theirs| !taken.contains(theirs)));
    let mut total = |ours, theirs| distance(ours, theirs).total();
    // A second round follows up the swaps of the first.
    for &one in retried.iter().chain(&retried) {
        for &other in &inexact {
            let (a, b) = (partners[one], partners[other]);
            if total(one, b) + total(other, a) < total(one, a) + total(other, b) {
                partners.swap(one, other);
            }
        }
        for theirs in &mut free {
            if let Some(partner) = &mut partners[one]
                && total(one, Some(*theirs)) < total(one, Some(*partner))
            {
                std::mem::swap(partner, theirs);
            }
        }
    }
}

/// For each of `wanted`, its place in `seen`. With `merge`, as in a set, two spellings of one
/// value may have the same place.
pub(super) fn of_scalars(
    ty: &Type,
    wanted: &[Value],
    seen: &[Value],
    merge: bool,
) -> Vec<Option<usize>> {
    let mut pairs = Pairs {
        partners: vec![None; wanted.len()],
        taken: vec![false; seen.len()],
    };
    let usual = |value: &Value| spelling::usual(ty, value);
    pairs.join(wanted, seen, usual, |value| vec![usual(value)]);
    for of_text in [spelling::gist_with_case, spelling::gist] {
        let key = |value: &Value| gist(ty, value, of_text);
        pairs.join(wanted, seen, key, |value| vec![key(value)]);
        pairs.join(wanted, seen, key, |value| {
            let parts = parts(value.as_str().unwrap_or_default());
            parts.map(|part| of_text(part).into()).collect()
        });
    }

    if merge && pairs.partners.contains(&None) {
        let by_gist: BTreeMap<_, _> = (wanted.iter().zip(&pairs.partners))
            .filter_map(|(wanted, partner)| Some((gist(ty, wanted, spelling::gist), (*partner)?)))
            .collect();
        for (wanted, partner) in wanted.iter().zip(&mut pairs.partners) {
            *partner = partner.or_else(|| by_gist.get(&gist(ty, wanted, spelling::gist)).copied());
        }
    }
    pairs.partners
}

struct Pairs {
    partners: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl Pairs {
    /// Gives each free one of `seen` to a free one of `wanted` whose key it has.
    fn join(
        &mut self,
        wanted: &[Value],
        seen: &[Value],
        key: impl Fn(&Value) -> Value,
        keys: impl Fn(&Value) -> Vec<Value>,
    ) {
        let mut waiting: BTreeMap<Value, VecDeque<usize>> = BTreeMap::new();
        for (index, value) in wanted.iter().enumerate() {
            if self.partners[index].is_none() {
                waiting.entry(key(value)).or_default().push_back(index);
            }
        }
        for (place, value) in seen.iter().enumerate() {
            if !self.taken[place]
                && !waiting.is_empty()
                && let Some(index) =
                    (keys(value).iter()).find_map(|key| waiting.get_mut(key)?.pop_front())
            {
                (self.partners[index], self.taken[place]) = (Some(place), true);
            }
        }
    }
}

fn gist(ty: &Type, value: &Value, of_text: fn(&str) -> String) -> Value {
    match (spelling::usual(ty, value), single_precision(ty, value)) {
        (Value::String(text), _) => of_text(&text).into(),
        (_, Some(float)) => float.to_string().into(),
        (value, None) => value,
    }
}

/// What `text` may be an extension of, the likeliest first: its tails, then what is before them.
fn parts(text: &str) -> impl Iterator<Item = &str> {
    let joints = || text.match_indices(JOINTS).map(|(at, _)| at);
    let mut cuts = Vec::from_iter(joints().take(PARTS).chain(joints().rev().take(PARTS)));
    cuts.sort_unstable();
    cuts.dedup();
    let starts = cuts.iter().flat_map(|&cut| [cut, cut + 1]);
    let starts = Vec::from_iter([0].into_iter().chain(starts));
    let ends = [text.len()].into_iter().chain(cuts.into_iter().rev());
    ends.flat_map(move |end| {
        let starts = starts.clone().into_iter().filter(move |&start| start < end);
        starts.map(move |start| &text[start..end])
    })
}
