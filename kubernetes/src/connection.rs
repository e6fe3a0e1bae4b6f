//! A client of the provider's API, with a runner for each kind.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use crudline::{BoxError, Traffic};
use crudline_schema::Value;
use crudline_schema::host::json;
use futures_util::future::BoxFuture;
use tokio::sync::Semaphore;

use crate::catalog::Name;
use crate::driver::Driver;
use crate::place;
use crate::util::{digest, locked};

/// If the process is killed, each untraceable create in flight may leave an object that nothing can
/// find. So only this many run at once.
const UNTRACEABLE_CREATES: usize = 2;

/// Connects with the settings of the named ProviderConfig.
pub(crate) type Connect =
    Box<dyn Fn(Name, Value) -> BoxFuture<'static, Result<Connection, BoxError>> + Send + Sync>;

pub(crate) struct Connection {
    /// Tells this connection from the others of the process.
    pub serial: u64,
    /// One for each kind, in the catalog's order.
    pub drivers: Vec<Box<dyn Driver>>,
    /// The fingerprint of its account, if the author names one.
    pub account: Option<String>,
    /// The places for creates in flight, for each kind in that order.
    pub untraceable_creates: Vec<Arc<Semaphore>>,
    /// Keeps the account's throttle for the next connection to find.
    _traffic: Arc<Traffic>,
}

impl Connection {
    pub fn new(
        drivers: Vec<Box<dyn Driver>>,
        account: Option<&str>,
        traffic: Arc<Traffic>,
    ) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self {
            serial: COUNT.fetch_add(1, Ordering::Relaxed),
            untraceable_creates: drivers
                .iter()
                .map(|_| Arc::new(Semaphore::new(UNTRACEABLE_CREATES)))
                .collect(),
            drivers,
            account: account.map(place::of_account),
            _traffic: traffic,
        }
    }
}

/// One throttle for each account, however many ProviderConfigs lead to it.
#[derive(Default)]
pub(crate) struct Throttles(Mutex<HashMap<String, Throttle>>);

struct Throttle {
    /// The config whose client declared its limits.
    first_user: Name,
    traffic: Weak<Traffic>,
}

impl Throttles {
    /// Where the author names no account, configs with the same settings are known to have the same.
    /// `own` is used if the account has no throttle yet, or has this config's from before an edit,
    /// which may have been of the rate.
    pub fn share(
        &self,
        config: &Name,
        account: Option<&str>,
        settings: &Value,
        own: Traffic,
    ) -> Arc<Traffic> {
        let key = digest(
            &account.map_or_else(|| json::to_json(settings).to_string(), str::to_owned),
            32,
        );
        let mut throttles = locked(&self.0);
        throttles.retain(|_, throttle| throttle.traffic.strong_count() > 0);
        let shared = throttles
            .get(&key)
            .filter(|throttle| throttle.first_user != *config);
        shared
            .and_then(|throttle| throttle.traffic.upgrade())
            .unwrap_or_else(|| {
                let own = Arc::new(own);
                throttles.insert(
                    key,
                    Throttle {
                        first_user: config.clone(),
                        traffic: Arc::downgrade(&own),
                    },
                );
                own
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::name;

    #[test]
    fn configs_share_a_throttle_by_their_account_or_else_by_their_settings() {
        let throttles = Throttles::default();
        let share = |config, account, token: &str| {
            throttles.share(&name(config), account, &token.into(), Traffic::new())
        };
        let (east, plain) = (share("a", Some("east"), "one"), share("b", None, "one"));
        assert!(Arc::ptr_eq(&east, &share("c", Some("east"), "two")));
        assert!(!Arc::ptr_eq(&east, &share("d", Some("west"), "one")));
        assert!(Arc::ptr_eq(&plain, &share("e", None, "one")));
        assert!(!Arc::ptr_eq(&plain, &share("f", None, "two")));
        assert!(!Arc::ptr_eq(&east, &share("a", Some("east"), "edited")));
    }
}
