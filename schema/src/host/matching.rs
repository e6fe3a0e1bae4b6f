//! Pairs the members of two collections by their traits, without trying each against all.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

/// Hashes of what can be said about one member, sorted and without repeats.
pub(super) type Traits = Vec<u64>;

/// A trait that more members share says too little about which is which to be worth counting.
const COMMON: usize = 32;

/// Which of their members each of ours is paired with. No method leaves a paired member unpaired.
pub(super) struct Matching {
    partner_of_ours: Vec<Option<usize>>,
    partner_of_theirs: Vec<Option<usize>>,
}

impl Matching {
    pub fn new(ours: usize, theirs: usize) -> Self {
        Self {
            partner_of_ours: vec![None; ours],
            partner_of_theirs: vec![None; theirs],
        }
    }

    /// Whether one side has no member left.
    pub fn is_complete(&self) -> bool {
        !self.partner_of_ours.contains(&None) || !self.partner_of_theirs.contains(&None)
    }

    pub fn into_partners(self) -> Vec<Option<usize>> {
        self.partner_of_ours
    }

    /// Pairs members that have the same key and that fit, in order.
    pub fn join_equal(
        &mut self,
        ours: &[u64],
        theirs: &[u64],
        fits: impl Fn(usize, usize) -> bool,
    ) {
        let mut waiting: HashMap<u64, VecDeque<usize>> = HashMap::new();
        for their in unpaired(&self.partner_of_theirs) {
            waiting.entry(theirs[their]).or_default().push_back(their);
        }
        for our in unpaired(&self.partner_of_ours) {
            if let Some(queue) = waiting.get_mut(&ours[our])
                && let Some(&their) = queue.front()
                && fits(our, their)
            {
                queue.pop_front();
                self.join(our, their);
            }
        }
    }

    /// Pairs as many members as can be, even if that gives some another partner. One of ours takes
    /// only a partner that has every trait that it `needs`, and that fits.
    pub fn maximize(
        &mut self,
        needs: &[Traits],
        has: &[Traits],
        fits: impl Fn(usize, usize) -> bool,
    ) {
        let holders = holders(has, 0..has.len());
        let everyone: Vec<usize> = (0..has.len()).collect();
        // A partner is among those with the rarest of the traits needed.
        let pool = |our: usize| {
            let pools = needs[our].iter().map(|&needed| Pool {
                shared: Some(needed),
                members: holders.get(&needed).map_or(&[], Vec::as_slice),
            });
            pools.min_by_key(|pool| pool.members.len()).unwrap_or(Pool {
                shared: None,
                members: &everyone,
            })
        };
        let accepts = |our: usize, their: usize| {
            let held = |needed| has[their].binary_search(needed).is_ok();
            needs[our].iter().all(held) && fits(our, their)
        };

        // With the choosiest first, hardly any pair has to be undone later.
        let mut single = unpaired(&self.partner_of_ours);
        single.sort_by_cached_key(|&our| pool(our).members.len());
        let mut taken = Marks::new(self.partner_of_theirs.iter().map(Option::is_some).collect());
        for our in single {
            let found = taken.unmarked(pool(our)).find(|&their| accepts(our, their));
            if let Some(their) = found {
                taken.marked[their] = true;
                self.join(our, their);
            }
        }

        let mut grew = true;
        while grew && !self.is_complete() {
            let mut visited = Marks::new(vec![false; has.len()]);
            grew = false;
            for our in unpaired(&self.partner_of_ours) {
                grew |= self.make_room(our, &mut visited, pool, accepts);
            }
        }
    }

    /// Looks for a chain of members that can each take another partner, so that `single` gets one.
    fn make_room<'a>(
        &mut self,
        single: usize,
        visited: &mut Marks,
        pool: impl Fn(usize) -> Pool<'a>,
        accepts: impl Fn(usize, usize) -> bool,
    ) -> bool {
        let mut wanted_by = HashMap::new();
        let mut seekers = VecDeque::from([single]);
        while let Some(our) = seekers.pop_front() {
            let options = visited.unmarked(pool(our));
            let options: Vec<_> = options.filter(|&their| accepts(our, their)).collect();
            for their in options {
                visited.marked[their] = true;
                wanted_by.insert(their, our);
                if let Some(rival) = self.partner_of_theirs[their] {
                    seekers.push_back(rival);
                    continue;
                }
                let mut freed = Some(their);
                while let Some(their) = freed {
                    let our = wanted_by[&their];
                    freed = self.partner_of_ours[our];
                    self.join(our, their);
                }
                return true;
            }
        }
        false
    }

    /// Pairs the members left that have the most in common, counting rare traits for more.
    pub fn join_closest(
        &mut self,
        ours: &[Traits],
        theirs: &[Traits],
        allowed: impl Fn(usize, usize) -> bool,
    ) {
        let holders = holders(theirs, unpaired(&self.partner_of_theirs));
        let mut ranking = Vec::new();
        for our in unpaired(&self.partner_of_ours) {
            let mut scores: HashMap<usize, usize> = HashMap::new();
            let sharers = ours[our].iter().filter_map(|shared| holders.get(shared));
            for sharers in sharers.filter(|sharers| sharers.len() <= COMMON) {
                for &their in sharers {
                    *scores.entry(their).or_default() += COMMON / sharers.len();
                }
            }
            ranking.extend(
                scores
                    .into_iter()
                    .map(|(their, score)| (Reverse(score), our, their)),
            );
        }
        ranking.sort_unstable();
        for (_, our, their) in ranking {
            let free =
                self.partner_of_ours[our].is_none() && self.partner_of_theirs[their].is_none();
            if free && allowed(our, their) {
                self.join(our, their);
            }
        }
    }

    /// If both sides have as many members left, pairs them in order.
    pub fn join_rest(&mut self) {
        if self.partner_of_ours.len() == self.partner_of_theirs.len() {
            let theirs = unpaired(&self.partner_of_theirs);
            for (our, their) in unpaired(&self.partner_of_ours).into_iter().zip(theirs) {
                self.join(our, their);
            }
        }
    }

    fn join(&mut self, our: usize, their: usize) {
        self.partner_of_ours[our] = Some(their);
        self.partner_of_theirs[their] = Some(our);
    }
}

fn unpaired(partners: &[Option<usize>]) -> Vec<usize> {
    let members = 0..partners.len();
    members
        .filter(|&member| partners[member].is_none())
        .collect()
}

/// For each trait, which of these `members` have it.
fn holders(
    traits: &[Traits],
    members: impl IntoIterator<Item = usize>,
) -> HashMap<u64, Vec<usize>> {
    let mut holders: HashMap<u64, Vec<usize>> = HashMap::new();
    for member in members {
        for &held in &traits[member] {
            holders.entry(held).or_default().push(member);
        }
    }
    holders
}

/// The members of theirs that share one trait, or all of them.
#[derive(Clone, Copy)]
struct Pool<'a> {
    shared: Option<u64>,
    members: &'a [usize],
}

/// The members of theirs that a search has no more use for.
struct Marks {
    marked: Vec<bool>,
    /// How many at the front of each pool are marked, so that look-alikes aren't passed over again
    /// by every search.
    passed: HashMap<Option<u64>, usize>,
}

impl Marks {
    fn new(marked: Vec<bool>) -> Self {
        Self {
            marked,
            passed: HashMap::new(),
        }
    }

    fn unmarked(&mut self, pool: Pool<'_>) -> impl Iterator<Item = usize> {
        let marked = &self.marked;
        let passed = self.passed.entry(pool.shared).or_default();
        let rest = &pool.members[*passed..];
        *passed += rest.iter().take_while(|&&member| marked[member]).count();
        let rest = pool.members[*passed..].iter().copied();
        rest.filter(move |&member| !marked[member])
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, TestRunner};

    use super::*;

    fn most_pairs(rows: &[Vec<bool>], taken: u32) -> usize {
        let Some((row, rest)) = rows.split_first() else {
            return 0;
        };
        let free = (0..row.len()).filter(|&their| row[their] && taken & (1 << their) == 0);
        free.map(|their| 1 + most_pairs(rest, taken | (1 << their)))
            .fold(most_pairs(rest, taken), usize::max)
    }

    #[test]
    fn as_many_are_paired_as_by_trying_every_way() {
        let graphs = vec(vec(prop::bool::weighted(0.3), 6), 6);
        let rng = TestRunner::deterministic().new_rng();
        let checked = TestRunner::new_with_rng(Config::default(), rng).run(&graphs, |fit| {
            let (mut matching, traits) = (Matching::new(6, 6), vec![Traits::new(); 6]);
            matching.maximize(&traits, &traits, |our, their| fit[our][their]);
            let mut partners = Vec::new();
            for (our, their) in matching.into_partners().into_iter().enumerate() {
                prop_assert!(
                    their.is_none_or(|their| fit[our][their] && !partners.contains(&their))
                );
                partners.extend(their);
            }
            prop_assert_eq!(partners.len(), most_pairs(&fit, 0));
            Ok(())
        });
        checked.unwrap();
    }

    #[test]
    fn choosy_members_among_easy_ones_are_each_tried_once() {
        let has: Vec<Traits> = (1..=1000).map(|own| vec![0, own]).collect();
        let needs: Vec<Traits> = (1..=1000)
            .map(|own| {
                if own > 500 {
                    vec![0, own - 500]
                } else {
                    vec![0]
                }
            })
            .collect();
        let (mut matching, tries) = (Matching::new(1000, 1000), Cell::new(0));
        matching.maximize(&needs, &has, |_, _| {
            tries.set(tries.get() + 1);
            true
        });
        assert!(matching.is_complete());
        assert_eq!(tries.get(), 1000);
    }
}
