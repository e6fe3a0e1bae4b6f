//! The handlers that a resource can have.

use std::time::Duration;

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
    CurrentId,
    UniqueName,
    Lock,
    Import,
    ReadMany,
    Reauthenticate,
    Open,
    Renew,
    Close,
    Lifetime,
    /// The `find` of an ephemeral resource, which returns the object and not its ID.
    FindOpened,
}

/// What the runtime passes for a parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Id,
    Ids,
    Spec,
    /// The spec, which a host may not have when it searches or deletes.
    GivenSpec,
    /// The state, or what `open` returned, borrowed.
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
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Read => "read",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Settled => "settled",
            Self::Operation => "operation",
            Self::Find | Self::FindOpened => "find",
            Self::Configure => "configure",
            Self::Finish => "finish",
            Self::Id => "id",
            Self::Uid => "uid",
            Self::CurrentId => "current_id",
            Self::UniqueName => "unique_name",
            Self::Lock => "lock",
            Self::Import => "import",
            Self::ReadMany => "read_many",
            Self::Reauthenticate => "reauthenticate",
            Self::Open => "open",
            Self::Renew => "renew",
            Self::Close => "close",
            Self::Lifetime => "lifetime",
        }
    }

    /// The timeout where none is declared. `None` for a handler that has no timeout of its own.
    pub fn default_timeout(self) -> Option<Duration> {
        let minutes = match self {
            Self::Create | Self::Update | Self::Delete => 20,
            Self::Read | Self::Open | Self::Renew => 5,
            // No interrupt ends a close, so this is how long one may keep a user waiting.
            Self::Close => 1,
            _ => return None,
        };
        Some(Duration::from_secs(minutes * 60))
    }

    /// The method of `Capabilities` that says that a resource has it, unless that is taken for granted.
    pub fn capability(self) -> Option<&'static str> {
        match self {
            Self::Create | Self::Read | Self::Delete | Self::Settled => None,
            Self::Open | Self::Close | Self::Lifetime => None,
            Self::Renew => Some("update"),
            _ => Some(self.name()),
        }
    }

    /// Whether it only computes a value: it makes no call, and can't fail.
    pub fn is_plain(self) -> bool {
        matches!(
            self,
            Self::Settled
                | Self::Id
                | Self::Uid
                | Self::CurrentId
                | Self::UniqueName
                | Self::Lock
                | Self::Lifetime
        )
    }

    /// Whether it changes a managed object.
    pub fn writes(self) -> bool {
        matches!(
            self,
            Self::Create | Self::Update | Self::Configure | Self::Delete
        )
    }

    /// Whether it is called for one operation, whose `Cx` it may take.
    pub fn has_cx(self) -> bool {
        !self.is_plain() && !matches!(self, Self::ReadMany | Self::Reauthenticate)
    }

    /// The parameters after `roles`. It may stop early among these, and still take `cx` last.
    pub fn optional_roles(self) -> &'static [Role] {
        match self {
            Self::Find | Self::Delete => &[Role::GivenSpec],
            Self::Open | Self::FindOpened => &[Role::Spec],
            Self::Renew | Self::Close => &[Role::Seen, Role::Spec],
            Self::Lifetime => &[Role::Seen],
            _ => &[],
        }
    }

    /// Whether an author might give a helper this name, unaware of the handler.
    pub fn may_be_helper(self) -> bool {
        self.default_timeout().is_none() && self != Self::Settled
    }

    /// The parameters between `&self` and any optional ones.
    pub fn roles(self) -> &'static [Role] {
        match self {
            Self::Create | Self::Id | Self::UniqueName | Self::Lock => &[Role::Spec],
            Self::Read | Self::Delete => &[Role::Id],
            Self::Update => &[Role::Id, Role::Spec],
            Self::Settled => &[Role::Spec, Role::Seen],
            Self::Operation => &[Role::Operation],
            Self::Find | Self::FindOpened => &[Role::Key],
            Self::Finish => &[Role::Id, Role::State],
            Self::Configure => &[Role::Id, Role::Spec, Role::State],
            Self::Uid | Self::CurrentId => &[Role::Seen],
            Self::Import => &[Role::Text],
            Self::ReadMany => &[Role::Ids],
            Self::Reauthenticate | Self::Open | Self::Renew | Self::Close | Self::Lifetime => &[],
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
            Self::CurrentId => "fn current_id(state: &State) -> Id",
            Self::UniqueName => "fn unique_name(spec: &Spec) -> impl Display",
            Self::Lock => "fn lock(spec: &Spec) -> impl Display",
            Self::Import => "fn import(text: &str) -> Result<Id, Error>",
            Self::ReadMany => {
                "async fn read_many(&self, ids: &[Id]) -> Result<Vec<(Id, Status<State>)>, Error>"
            }
            Self::Reauthenticate => "async fn reauthenticate(&self) -> Result<(), Error>",
            Self::Open => "async fn open(&self, spec: &Spec) -> Result<Opened, Error>",
            Self::Renew => "async fn renew(&self, opened: &Opened) -> Result<(), Error>",
            Self::Close => "async fn close(&self, opened: &Opened) -> Result<(), Error>",
            Self::Lifetime => "fn lifetime(opened: &Opened) -> Duration",
            Self::FindOpened => {
                "async fn find(&self, key: &RequestKey) -> Result<Option<Opened>, Error>"
            }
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
            Self::Open => &["create", "read"],
            Self::Renew => &["update", "refresh", "extend"],
            Self::Close => &["delete", "revoke", "release"],
            Self::Lifetime => &["ttl", "renew_at", "renew_after"],
            _ => &[],
        };
        is_typo(name, self.name()) || synonyms.contains(&name)
    }
}
