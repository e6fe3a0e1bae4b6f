//! What a report says that is no finding: what the API can't recover from, and what wasn't checked.

use std::fmt;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Note {
    LostCreate,
    LongOutage,
    LostRename,
    LostSecret,
    Namesakes,
    EarlyDeleteRefused,
    /// `settled` can't tell the spec with this index from the one before.
    SpecsLookAlike(usize),
    OnlyByUpdate(usize),
    /// `create` leaves part of the spec with this index to `update`.
    CompletedByUpdate(usize),
    OneSpec,
    NoStrangers,
    ImportUnchecked,
    CannotRenew,
    DoneUnchecked,
    SharedServer,
    /// This many cases were left out.
    NoRoom(usize),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LostCreate => {
                "can't recover from a create whose reply is lost, or a crash during one. It fails as \
                 outcome unknown, and a person must look for the object. If the API allows it, add \
                 `idempotent_create`, `find` or `id`."
            }
            Self::LongOutage => {
                "can't recover from a create whose ID is still unknown when the API forgets its key or \
                 operation. It fails as outcome unknown. If the API allows it, add `find` or `id`."
            }
            Self::LostRename => {
                "can't recover from an update that changes the ID, if its reply is lost. The object is \
                 then taken for gone. If the spec decides the ID, add `id`."
            }
            Self::LostSecret => {
                "can't recover a secret that only a create's lost reply had. The create fails and keeps \
                 its record, and the object must be replaced."
            }
            Self::Namesakes => {
                "can't tell its object from a later one with the same ID, and would change or delete \
                 that. If the API gives each a number or a time of its own, return it from `uid`."
            }
            Self::EarlyDeleteRefused => {
                "can't always delete an object whose create was interrupted. The API refuses, and the \
                 record is kept."
            }
            Self::SpecsLookAlike(index) => {
                return write!(
                    f,
                    "`settled` can't tell specs {index} and {} apart. That is right if they differ only \
                     in what no read shows, such as a password.",
                    index + 1
                );
            }
            Self::OnlyByUpdate(index) => {
                return write!(
                    f,
                    "`create` refuses spec {}, so it was reached only by an update.",
                    index + 1
                );
            }
            Self::CompletedByUpdate(index) => {
                return write!(
                    f,
                    "`create` doesn't apply all of spec {}, so `update` follows it. If the API's create \
                     takes the rest, send it there.",
                    index + 1
                );
            }
            Self::OneSpec => "faults in an update were not checked. Give a second spec.",
            Self::NoStrangers => {
                "no other object existed meanwhile. If two can't have one spec, give some with \
                 `.strangers([…])`."
            }
            Self::ImportUnchecked => {
                "`import` was not checked, since it doesn't take an ID. Give what a user would type, \
                 with `.import_text(|id| …)`."
            }
            Self::CannotRenew => {
                "can't recover from expired credentials here: `reauthenticate` fails, as it may with a \
                 fixed token."
            }
            Self::DoneUnchecked => {
                "deletes were not confirmed: `delete` returns `Done`, and the census goes on listing \
                 the object. Leave deleted objects out of it."
            }
            Self::SharedServer => {
                "someone else made objects meanwhile, so a leak that no reply names would have been \
                 missed."
            }
            Self::NoRoom(cases) => {
                return write!(f, "the limit on objects left out {cases} of the cases.");
            }
        })
    }
}
