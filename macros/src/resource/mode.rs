//! What sets the two attributes apart.

use super::kind::Kind;

/// Terraform's names for the two sorts of resource.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// `#[resource]`
    #[default]
    Managed,
    /// `#[ephemeral]`
    Ephemeral,
}

impl Mode {
    pub fn attribute(self) -> &'static str {
        match self {
            Self::Managed => "resource",
            Self::Ephemeral => "ephemeral",
        }
    }

    /// The trait that the attribute implements.
    pub fn trait_name(self) -> &'static str {
        match self {
            Self::Managed => "Resource",
            Self::Ephemeral => "Ephemeral",
        }
    }

    /// The trait's name for what is known about an object.
    pub fn state(self) -> &'static str {
        match self {
            Self::Managed => "State",
            Self::Ephemeral => "Opened",
        }
    }

    /// The handler that makes the object.
    pub fn create(self) -> Kind {
        match self {
            Self::Managed => Kind::Create,
            Self::Ephemeral => Kind::Open,
        }
    }

    /// The handler that searches by the request key.
    pub fn find(self) -> Kind {
        match self {
            Self::Managed => Kind::Find,
            Self::Ephemeral => Kind::FindOpened,
        }
    }

    /// The handlers that have a timeout.
    pub fn timed(self) -> &'static [Kind] {
        match self {
            Self::Managed => &[Kind::Create, Kind::Read, Kind::Update, Kind::Delete],
            Self::Ephemeral => &[Kind::Open, Kind::Renew, Kind::Close],
        }
    }

    fn untimed(self) -> &'static [Kind] {
        match self {
            Self::Managed => &[
                Kind::Settled,
                Kind::Operation,
                Kind::Find,
                Kind::Configure,
                Kind::Finish,
                Kind::Id,
                Kind::Uid,
                Kind::CurrentId,
                Kind::UniqueName,
                Kind::Lock,
                Kind::Import,
                Kind::ReadMany,
                Kind::Reauthenticate,
            ],
            Self::Ephemeral => &[Kind::Lifetime, Kind::FindOpened, Kind::Reauthenticate],
        }
    }

    pub fn handler(self, name: &str) -> Option<Kind> {
        let mut all = self.timed().iter().chain(self.untimed());
        all.find(|kind| kind.name() == name).copied()
    }
}
