//! The kinds of mistake that a check could not have seen, each with the way to let it.

use std::fmt;

use crudline::Resource;

use super::session::Session;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum BlindSpot {
    OwnFields,
    FalseReady,
    FailedObjects,
    IncomparableStates,
    DroppedSecret,
    SlowCreate,
    /// `find` was tried among this many objects.
    LaterPages(usize),
}

impl<R: Resource> Session<'_, R> {
    pub(super) fn admit(&self, blind_spot: BlindSpot) {
        self.log().blind_spots.insert(blind_spot);
    }

    /// Those that follow from how the check was set up, and from how far it got.
    pub(super) fn admit_blind_spots(&self) {
        let (check, learnt) = (&self.check, &self.learnt);
        let crowd = learnt.largest_crowd.max(1);
        let has_seen_paging = check.page_size.is_some_and(|size| crowd > size);
        let gives_state = self.log().create_gives_state;
        let spots = [
            (
                BlindSpot::DroppedSecret,
                gives_state && !self.can_compare_replies(),
            ),
            (BlindSpot::SlowCreate, self.is_create_slow()),
            (BlindSpot::OwnFields, check.build.is_none()),
            (BlindSpot::FalseReady, check.inspect.is_none()),
            (BlindSpot::FailedObjects, !learnt.has_seen_failed_object),
            (BlindSpot::IncomparableStates, !learnt.can_compare_states),
            (
                BlindSpot::LaterPages(crowd),
                R::CAPABILITIES.has_find() && !has_seen_paging,
            ),
        ];
        for (spot, _) in spots.into_iter().filter(|(_, applies)| *applies) {
            self.admit(spot);
        }
    }
}

impl fmt::Display for BlindSpot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OwnFields => {
                "data that lives only in the resource's own fields, and that a crash would lose. Use \
                 `Check::from_fn(|| …)`."
            }
            Self::FalseReady => {
                "an object that is wrongly reported ready and as wanted. Add `.inspect(…)`."
            }
            Self::FailedObjects => {
                "a `read` that mistakes a failed object for another kind. Add `.failing_spec(…)`, with a \
                 spec that the API accepts and then fails."
            }
            Self::IncomparableStates => {
                "handlers that disagree about the state. Derive `PartialEq` for it."
            }
            Self::DroppedSecret => {
                "a `read` that drops part of the state that `create` returns. That takes a fake API on \
                 the paused clock, and a state that doesn't change by itself."
            }
            Self::SlowCreate => {
                "whether `create` waits for its object. It takes far longer than a read, which is right \
                 only if the API is that slow to give the ID."
            }
            Self::LaterPages(crowd) => {
                return write!(
                    f,
                    "a `find` that reads only the first page, if a page holds {crowd} or more. Give \
                     `.page_size(…)`, and `.vary(…)` if names are unique."
                );
            }
        })
    }
}
