//! The specs that a case uses, each known by its index: the host's own, then the strangers', then
//! the one that is meant to fail, and then any that were made for a crowd.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use crudline::Resource;

use super::BoxedSpec;
use super::hook::catch;
use super::problem;
use super::session::{Session, Stop};

/// The copies that `vary` has made.
pub(super) struct Varied<'a, Spec: ?Sized> {
    by_index: BTreeMap<usize, BoxedSpec<'a, Spec>>,
    last_number: usize,
}

impl<Spec: ?Sized> Default for Varied<'_, Spec> {
    fn default() -> Self {
        Self {
            by_index: BTreeMap::new(),
            last_number: 0,
        }
    }
}

impl<'a, R: Resource> Session<'a, R> {
    pub(super) fn spec(&self, index: usize) -> &R::Spec {
        let varied = self.varied.by_index.get(&index);
        Borrow::<R::Spec>::borrow(&**varied.unwrap_or_else(|| self.given_spec(index)))
    }

    /// A crowd's specs are made from the first.
    fn given_spec(&self, index: usize) -> &BoxedSpec<'a, R::Spec> {
        let check = &self.check;
        let mut all = check
            .specs
            .iter()
            .chain(&check.strangers)
            .chain(&check.failing_spec);
        all.nth(index).unwrap_or(&check.specs[0])
    }

    pub(super) fn failing_spec(&self) -> usize {
        self.check.specs.len() + self.check.strangers.len()
    }

    pub(super) fn spec_name(&self, index: usize) -> String {
        match index.checked_sub(self.check.specs.len()) {
            None => format!("spec {}", index + 1),
            Some(_) if index == self.failing_spec() => "the failing spec".to_owned(),
            Some(_) if index > self.failing_spec() => "a copy of spec 1".to_owned(),
            Some(index) => format!("stranger's spec {}", index + 1),
        }
    }

    /// Gives new names to all specs but those of the strangers that exist.
    pub(super) fn vary_specs(&mut self) -> Result<(), Stop> {
        let is_free = |index: &usize| self.strangers.iter().all(|it| it.spec != *index);
        let given = self.failing_spec() + usize::from(self.check.failing_spec.is_some());
        self.vary((0..given).filter(is_free).collect())
    }

    /// The spec for this member of a crowd, if one can exist beside the others.
    pub(super) fn spec_in_crowd(&mut self, member: usize) -> Result<Option<usize>, Stop> {
        if self.check.vary.is_none() {
            return Ok(self.learnt.allows_twins.then_some(0));
        }
        let index = self.failing_spec() + 1 + member;
        self.vary(vec![index]).map(|()| Some(index))
    }

    fn vary(&mut self, indexes: Vec<usize>) -> Result<(), Stop> {
        let Some(vary) = &self.check.vary else {
            return Ok(());
        };
        self.varied.last_number += 1;
        for index in indexes {
            let given = Borrow::<R::Spec>::borrow(&**self.given_spec(index));
            let spec = catch(|| vary(given, self.varied.last_number))
                .map_err(|panic| problem::hook_panicked("vary", &panic))?;
            self.varied.by_index.insert(index, spec);
        }
        Ok(())
    }
}
