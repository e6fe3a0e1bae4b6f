use std::time::Duration;

use super::{Class, Classify};

/// Everything that an error tells the runtime: a field for each method of [`Classify`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Meaning {
    pub(crate) class: Class,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) retry_window: Option<Duration>,
    pub(crate) throttled: bool,
    pub(crate) may_be_misconfigured: bool,
}

impl Meaning {
    pub(crate) const THROTTLED: Self = Self {
        throttled: true,
        ..Self::plain(Class::Transient)
    };

    /// Nothing was sent or nothing was done, because the way to the API is missing or barred.
    pub(crate) const NO_ROUTE: Self = Self::plain(Class::Transient).maybe_misconfigured();

    /// Refused because of the object's state. A lock or a stale version passes soon, but the same
    /// answer is also given for a condition that will never hold.
    #[cfg(feature = "http")]
    pub(crate) const WRONG_STATE: Self = Self {
        retry_window: Some(Duration::from_secs(30)),
        ..Self::plain(Class::Fatal)
    };

    pub(crate) const fn plain(class: Class) -> Self {
        Self {
            class,
            retry_after: None,
            retry_window: None,
            throttled: false,
            may_be_misconfigured: false,
        }
    }

    pub(crate) fn of(error: &impl Classify) -> Self {
        Self {
            class: error.class(),
            retry_after: error.retry_after(),
            retry_window: error.retry_window(),
            throttled: error.is_throttled(),
            may_be_misconfigured: error.may_be_misconfigured(),
        }
    }

    pub(crate) const fn maybe_misconfigured(mut self) -> Self {
        self.may_be_misconfigured = true;
        self
    }

    /// Adds the wait that the server asked for, unless one is known already.
    #[cfg(feature = "http")]
    pub(crate) fn or_retry_after(mut self, wait: Option<Duration>) -> Self {
        self.retry_after = self.retry_after.or(wait);
        self
    }
}

impl From<Class> for Meaning {
    fn from(class: Class) -> Self {
        Self::plain(class)
    }
}

/// Writes the methods of [`Classify`] from one function that gives an error's [`Meaning`].
#[cfg(feature = "_hyper")]
macro_rules! classify_by {
    ($meaning:path) => {
        fn class(&self) -> $crate::Class {
            $meaning(self).class
        }

        fn retry_after(&self) -> Option<std::time::Duration> {
            $meaning(self).retry_after
        }

        fn retry_window(&self) -> Option<std::time::Duration> {
            $meaning(self).retry_window
        }

        fn is_throttled(&self) -> bool {
            $meaning(self).throttled
        }

        fn may_be_misconfigured(&self) -> bool {
            $meaning(self).may_be_misconfigured
        }
    };
}
#[cfg(feature = "_hyper")]
pub(super) use classify_by;
