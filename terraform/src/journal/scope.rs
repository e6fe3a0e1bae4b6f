//! Which entries are about the place where this process's objects live.

use super::entry::Entry;
use super::{Create, Fingerprint};

/// Where a configured provider makes its objects.
#[derive(Clone, Copy)]
pub(crate) struct Endpoint {
    pub place: Fingerprint,
    /// The whole `provider` block, unless the author has said what `place` is. Other credentials
    /// may be new ones for the same account, or those of another account.
    pub credentials: Option<Fingerprint>,
}

#[derive(Clone)]
pub(super) struct Scope {
    pub workspace: String,
    /// Absent while the provider's configuration is not known.
    pub endpoint: Option<Endpoint>,
    /// Core's process ID, which the aliases of a provider have in common.
    pub run: u32,
}

impl Scope {
    /// Credentials that another alias uses in this same run have not been rotated.
    pub fn has_endpoint_of(&self, entry: &Entry) -> bool {
        self.endpoint
            .is_some_and(|endpoint| endpoint.place.salted(&entry.salt) == entry.endpoint)
            && (self.has_credentials_of(entry) || entry.credentials_used_by != Some(self.run))
    }

    pub fn has_credentials_of(&self, entry: &Entry) -> bool {
        let credentials = self.endpoint.and_then(|endpoint| endpoint.credentials);
        credentials.map(|ours| ours.salted(&entry.salt)) == entry.credentials
    }

    pub fn has_arguments_of(&self, entry: &Entry, create: &Create) -> bool {
        entry.resource == create.resource
            && entry.workspace == self.workspace
            && entry.config == create.config.salted(&entry.salt)
    }

    pub fn matches(&self, entry: &Entry, create: &Create) -> bool {
        self.has_arguments_of(entry, create) && self.has_endpoint_of(entry)
    }
}
