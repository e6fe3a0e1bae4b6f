//! Which custom resources manage which IDs, so that an import can't give an object two masters.

use std::collections::{HashMap, HashSet};

use crudline::Record;

use crate::catalog::Name;
use crate::place;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    id: String,
    account: Option<String>,
}

impl Identity {
    pub fn of<State>(record: &Record<String, State>) -> Option<Self> {
        let account = record
            .progress()
            .place()
            .filter(|it| place::is_of_account(it));
        Some(Self {
            id: record.id()?.clone(),
            account: account.map(str::to_owned),
        })
    }
}

/// The two are kept apart so that a stale watch can't take back what a visit has just stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum SeenBy {
    Watch,
    Visit,
}

#[derive(Default)]
pub(crate) struct Holders {
    by_id: HashMap<String, HashSet<(Name, SeenBy)>>,
    by_name: HashMap<(Name, SeenBy), Identity>,
}

impl Holders {
    pub fn set(&mut self, name: &Name, seen_by: SeenBy, identity: Option<Identity>) {
        let holder = (name.clone(), seen_by);
        if let Some(old) = self.by_name.remove(&holder)
            && let Some(holders) = self.by_id.get_mut(&old.id)
        {
            holders.remove(&holder);
            if holders.is_empty() {
                self.by_id.remove(&old.id);
            }
        }
        if let Some(identity) = identity {
            self.by_id
                .entry(identity.id.clone())
                .or_default()
                .insert(holder.clone());
            self.by_name.insert(holder, identity);
        }
    }

    /// Makes `name` the holder, or returns the one that there is.
    pub fn claim(&mut self, name: &Name, identity: Identity) -> Result<(), Name> {
        let is_rival = |holder: &&(Name, SeenBy)| {
            // An account that isn't known may be any.
            let accounts = self.by_name[*holder]
                .account
                .as_ref()
                .zip(identity.account.as_ref());
            holder.0 != *name && accounts.is_none_or(|(theirs, ours)| theirs == ours)
        };
        match self
            .by_id
            .get(&identity.id)
            .into_iter()
            .flatten()
            .filter(is_rival)
            .map(|(name, _)| name)
            .min()
        {
            Some(holder) => Err(holder.clone()),
            None => {
                self.set(name, SeenBy::Visit, Some(identity));
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::name;

    fn identity(account: Option<&str>) -> Identity {
        Identity {
            id: "c-1".into(),
            account: account.map(Into::into),
        }
    }

    #[test]
    fn a_claim_outlasts_a_stale_watch_and_ends_with_its_holder() {
        let mut holders = Holders::default();
        assert_eq!(holders.claim(&name("a"), identity(None)), Ok(()));
        holders.set(&name("a"), SeenBy::Watch, None);
        assert_eq!(holders.claim(&name("b"), identity(None)), Err(name("a")));
        holders.set(&name("a"), SeenBy::Visit, None);
        assert_eq!(holders.claim(&name("b"), identity(None)), Ok(()));
    }

    #[test]
    fn one_id_is_two_objects_only_in_accounts_known_to_differ() {
        let mut holders = Holders::default();
        holders.set(&name("a"), SeenBy::Watch, Some(identity(Some("east"))));
        assert!(holders.claim(&name("b"), identity(None)).is_err());
        assert!(holders.claim(&name("b"), identity(Some("east"))).is_err());
        assert!(holders.claim(&name("b"), identity(Some("west"))).is_ok());
    }
}
