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
    Configure,
    Finish,
    Id,
    Uid,
    Lock,
    Import,
    ReadMany,
    Reauthenticate,
}

/// What the runtime passes for a parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Id,
    Ids,
    Spec,
    /// The spec, which a host may not have when it searches or deletes.
    GivenSpec,
    /// The state, borrowed.
    Seen,
    /// The state, owned.
    State,
    /// What a user typed to import an object.
    Text,
    Operation,
    Key,
    Cx,
}

impl Kind {
    /// The handlers that have a timeout.
    pub const TIMED: [Self; 4] = [Self::Create, Self::Read, Self::Update, Self::Delete];
    const OTHERS: [Self; 11] = [
        Self::Settled,
        Self::Operation,
        Self::Find,
        Self::Configure,
        Self::Finish,
        Self::Id,
        Self::Uid,
        Self::Lock,
        Self::Import,
        Self::ReadMany,
        Self::Reauthenticate,
    ];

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
            Self::Configure => "configure",
            Self::Finish => "finish",
            Self::Id => "id",
            Self::Uid => "uid",
            Self::Lock => "lock",
            Self::Import => "import",
            Self::ReadMany => "read_many",
            Self::Reauthenticate => "reauthenticate",
        }
    }

    /// Whether every resource has it, as far as `Capabilities` is concerned.
    pub fn is_implied(self) -> bool {
        matches!(
            self,
            Self::Create | Self::Read | Self::Delete | Self::Settled
        )
    }

    /// Whether it only computes a value: it makes no call, and can't fail.
    pub fn is_plain(self) -> bool {
        matches!(self, Self::Settled | Self::Id | Self::Uid | Self::Lock)
    }

    /// Whether it is called for one operation, whose `Cx` it may take.
    pub fn has_cx(self) -> bool {
        !self.is_plain() && !matches!(self, Self::ReadMany | Self::Reauthenticate)
    }

    /// Whether it may take the spec after its other parameters.
    pub fn may_take_spec(self) -> bool {
        matches!(self, Self::Find | Self::Delete)
    }

    /// Whether an author might give a helper this name, unaware of the handler.
    pub fn may_be_helper(self) -> bool {
        !Self::TIMED.contains(&self) && self != Self::Settled
    }

    /// The parameters between `&self` and any optional ones.
    pub fn roles(self) -> &'static [Role] {
        match self {
            Self::Create | Self::Id | Self::Lock => &[Role::Spec],
            Self::Read | Self::Delete => &[Role::Id],
            Self::Update => &[Role::Id, Role::Spec],
            Self::Settled => &[Role::Spec, Role::Seen],
            Self::Operation => &[Role::Operation],
            Self::Find => &[Role::Key],
            Self::Finish => &[Role::Id, Role::State],
            Self::Configure => &[Role::Id, Role::Spec, Role::State],
            Self::Uid => &[Role::Seen],
            Self::Import => &[Role::Text],
            Self::ReadMany => &[Role::Ids],
            Self::Reauthenticate => &[],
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
            Self::Configure => {
                "async fn configure(&self, id: &Id, spec: &Spec, state: &State) -> Result<(), Error>"
            }
            Self::Id => "fn id(spec: &Spec) -> Id",
            Self::Uid => "fn uid(state: &State) -> impl Display",
            Self::Lock => "fn lock(spec: &Spec) -> impl Display",
            Self::Import => "fn import(text: &str) -> Result<Id, Error>",
            Self::ReadMany => {
                "async fn read_many(&self, ids: &[Id]) -> Result<Vec<(Id, Status<State>)>, Error>"
            }
            Self::Reauthenticate => "async fn reauthenticate(&self) -> Result<(), Error>",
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
            Self::ReadMany => &["read_all", "read_batch", "get_many", "batch_read", "list"],
            _ => &[],
        };
        is_typo(name, self.name()) || synonyms.contains(&name)
    }
}
