//! The little of an object that says whether it needs a visit.

use crate::catalog::{Catalog, Kind};
use crate::object::{Intent, Object};

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Summary {
    intent: Intent,
    has_finalizer: bool,
    /// A hash of the backup annotation.
    backup: Option<u64>,
    sequence: u64,
    /// A hash of the labels, if an output Secret is to have them too.
    labels: Option<u64>,
}

impl Summary {
    pub fn of(object: &Object, catalog: &Catalog, kind: &Kind) -> Self {
        let metadata = &object.metadata;
        Self {
            intent: object.intent(catalog),
            has_finalizer: metadata.finalizers.contains(&catalog.finalizer()),
            backup: metadata
                .annotations
                .get(&catalog.backup_annotation())
                .map(crate::util::hash),
            sequence: object
                .status
                .crudline
                .as_ref()
                .map_or(0, |stored| stored.sequence),
            labels: kind
                .has_outputs()
                .then(|| crate::util::hash(&metadata.labels)),
        }
    }

    /// Whether a visit under way should look again. Its own writes never give such a change.
    pub fn interrupts(&self, earlier: &Self) -> bool {
        self.intent != earlier.intent
            || (earlier.has_finalizer && !self.has_finalizer)
            || (earlier.backup.is_some() && self.backup.is_none())
    }

    /// Whether the cache may be showing something that the last visit, which left `left`, did not see.
    pub fn is_news_after(&self, left: &Self) -> bool {
        let is_stale = self.intent == left.intent && (1..left.sequence).contains(&self.sequence);
        self != left && !is_stale
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(generation: i64, sequence: u64, is_protected: bool) -> Summary {
        Summary {
            intent: Intent {
                generation,
                ..Intent::default()
            },
            has_finalizer: is_protected,
            backup: is_protected.then_some(sequence),
            sequence,
            labels: None,
        }
    }

    #[test]
    fn own_writes_wake_nothing() {
        assert!(!summary(1, 1, true).interrupts(&summary(1, 0, false)));
        assert!(!summary(1, 2, true).is_news_after(&summary(1, 3, true)));
        assert!(!summary(1, 3, true).is_news_after(&summary(1, 3, true)));
    }

    #[test]
    fn an_edit_a_replace_and_another_writer_are_news() {
        let left = summary(1, 3, true);
        for seen in [summary(2, 3, true), summary(1, 3, false)] {
            assert!(seen.interrupts(&left) && seen.is_news_after(&left));
        }
        assert!(summary(1, 4, true).is_news_after(&left));
    }
}
