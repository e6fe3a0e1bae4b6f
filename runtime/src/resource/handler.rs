//! The handlers' names.

use std::fmt;

/// One of a resource's handlers, as events and failures name it.
///
/// ```
/// assert_eq!(crudline::Handler::Find.to_string(), "find");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Handler {
    /// [`create`](crate::Resource::create).
    Create,
    /// [`read`](crate::Resource::read).
    Read,
    /// [`update`](crate::Resource::update).
    Update,
    /// [`delete`](crate::Resource::delete).
    Delete,
    /// [`operation`](crate::Resource::operation).
    Operation,
    /// [`find`](crate::Resource::find).
    Find,
    /// [`finish`](crate::Resource::finish).
    Finish,
    /// [`configure`](crate::Resource::configure).
    Configure,
    /// [`import`](crate::Resource::import).
    Import,
    /// [`read_many`](crate::Resource::read_many).
    ReadMany,
    /// [`reauthenticate`](crate::Resource::reauthenticate).
    Reauthenticate,
    /// [`settled`](crate::Resource::settled).
    Settled,
    /// [`id`](crate::Resource::id).
    Id,
    /// [`uid`](crate::Resource::uid).
    Uid,
    /// [`current_id`](crate::Resource::current_id).
    CurrentId,
    /// [`unique_name`](crate::Resource::unique_name).
    UniqueName,
    /// [`lock`](crate::Resource::lock).
    Lock,
}

impl Handler {
    /// Whether it changes anything at the API.
    pub(crate) fn writes(self) -> bool {
        matches!(
            self,
            Self::Create | Self::Update | Self::Delete | Self::Configure
        )
    }
}

impl fmt::Display for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Create => "create",
            Self::Read => "read",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Operation => "operation",
            Self::Find => "find",
            Self::Finish => "finish",
            Self::Configure => "configure",
            Self::Import => "import",
            Self::ReadMany => "read_many",
            Self::Reauthenticate => "reauthenticate",
            Self::Settled => "settled",
            Self::Id => "id",
            Self::Uid => "uid",
            Self::CurrentId => "current_id",
            Self::UniqueName => "unique_name",
            Self::Lock => "lock",
        })
    }
}
