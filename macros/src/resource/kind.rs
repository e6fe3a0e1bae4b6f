//! The handlers that a resource can have.

use super::report::is_typo;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Create,
    Read,
    Update,
    Delete,
    Settled,
    Operation,
    Find,
    Finish,
}

/// What the runtime passes for a parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Id,
    Spec,
    Seen,
    State,
    Operation,
    Key,
    Cx,
}

impl Kind {
    /// The handlers that have a timeout.
    pub const TIMED: [Self; 4] = [Self::Create, Self::Read, Self::Update, Self::Delete];
    const OTHERS: [Self; 4] = [Self::Settled, Self::Operation, Self::Find, Self::Finish];

    pub fn named(name: &str) -> Option<Self> {
        Self::TIMED
            .into_iter()
            .chain(Self::OTHERS)
            .find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Read => "read",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Settled => "settled",
            Self::Operation => "operation",
            Self::Find => "find",
            Self::Finish => "finish",
        }
    }

    /// The parameters between `&self` and the optional `cx`.
    pub fn roles(self) -> &'static [Role] {
        match self {
            Self::Create => &[Role::Spec],
            Self::Read | Self::Delete => &[Role::Id],
            Self::Update => &[Role::Id, Role::Spec],
            Self::Settled => &[Role::Spec, Role::Seen],
            Self::Operation => &[Role::Operation],
            Self::Find => &[Role::Key],
            Self::Finish => &[Role::Id, Role::State],
        }
    }

    /// The usual signature, for messages.
    pub fn example(self) -> &'static str {
        match self {
            Self::Create => "async fn create(&self, spec: &Spec) -> Result<Id, Error>",
            Self::Read => "async fn read(&self, id: &Id) -> Result<Status<State>, Error>",
            Self::Update => "async fn update(&self, id: &Id, spec: &Spec) -> Result<(), Error>",
            Self::Delete => "async fn delete(&self, id: &Id) -> Result<(), Error>",
            Self::Settled => "fn settled(spec: &Spec, seen: &State) -> bool",
            Self::Operation => {
                "async fn operation(&self, operation: &Operation) -> Result<OperationStatus, Error>"
            }
            Self::Find => "async fn find(&self, key: &RequestKey) -> Result<Vec<Id>, Error>",
            Self::Finish => "async fn finish(&self, id: &Id, state: State) -> Result<State, Error>",
        }
    }

    /// Whether someone who wrote `name` may have meant this handler.
    pub fn resembles(self, name: &str) -> bool {
        let synonyms: &[&str] = match self {
            Self::Create => &["add", "insert", "provision"],
            Self::Read => &["get", "fetch", "refresh", "describe"],
            Self::Update => &["modify", "patch", "edit"],
            Self::Delete => &["destroy", "remove", "del"],
            Self::Settled => &["is_settled", "converged"],
            Self::Operation => &["poll_operation", "poll"],
            Self::Find | Self::Finish => &[],
        };
        is_typo(name, self.name()) || synonyms.contains(&name)
    }
}
