//! Where a runner's objects live.

use std::fmt;

/// Which account, region or server a runner reaches, as fingerprints that its host has made.
/// [`Runner::with_place`](crate::Runner::with_place) takes one.
///
/// A record remembers where its object was made. Anywhere else, the object would look deleted, and
/// its ID could be a stranger's. So there the operation fails as
/// [`Elsewhere`](crate::FailureKind::Elsewhere), and writes nothing.
///
/// A fingerprint is stored in every record, so make it a short hash.
///
/// ```
/// use crudline::host::Place;
///
/// // The user has confirmed that the objects from "9c01f2aa" are here now.
/// let place = Place::of_settings("51ab07e3").named("d4e8b6c0").moved_from("9c01f2aa");
/// assert_eq!(place.fingerprint(), "d4e8b6c0");
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Place {
    settings: Box<str>,
    named: Option<Box<str>>,
    aliases: Vec<Box<str>>,
    moved_from: Vec<Box<str>>,
}

impl Place {
    /// The place with this name, such as an account and a region. The name is stored as it is, so
    /// keep secrets out of it.
    pub fn at(name: impl fmt::Display) -> Self {
        Self::of_settings(&name).named(&name)
    }

    /// The place of a client with these settings, not counting its secrets.
    ///
    /// A change of settings may be harmless. So if a read proves that the object is the same one,
    /// its record moves to the new place.
    pub fn of_settings(fingerprint: impl fmt::Display) -> Self {
        Self {
            settings: fingerprint.to_string().into(),
            named: None,
            aliases: Vec::new(),
            moved_from: Vec::new(),
        }
    }

    /// Adds the place that the author has named, such as an account. Settings then no longer count.
    ///
    /// No read can move a record here from another named place: two servers may each have an object
    /// with the same ID and serial number.
    pub fn named(mut self, fingerprint: impl fmt::Display) -> Self {
        self.named = Some(fingerprint.to_string().into());
        self
    }

    /// Adds another fingerprint of this same place, such as an earlier release would have made.
    pub fn also_known_as(mut self, fingerprint: impl fmt::Display) -> Self {
        self.aliases.push(fingerprint.to_string().into());
        self
    }

    /// Notes a user's confirmation that objects made under this fingerprint now live here. A record
    /// moves if a read finds its object, with the same `uid` and arguments.
    pub fn moved_from(mut self, fingerprint: impl fmt::Display) -> Self {
        self.moved_from.push(fingerprint.to_string().into());
        self
    }

    /// What records get as their [place](crate::Progress::place).
    pub fn fingerprint(&self) -> &str {
        self.named.as_deref().unwrap_or(&self.settings)
    }

    pub(crate) fn is_named(&self) -> bool {
        self.named.is_some()
    }

    pub(crate) fn is_said_to_replace(&self, fingerprint: &str) -> bool {
        self.moved_from.iter().any(|from| **from == *fingerprint)
    }

    /// A record has the settings' fingerprint if it is from before the author named the place.
    pub(crate) fn includes(&self, fingerprint: &str) -> bool {
        let mut all = self
            .named
            .iter()
            .chain([&self.settings])
            .chain(&self.aliases);
        all.any(|own| **own == *fingerprint)
    }
}
