//! Describes configurations and stored objects in the journal's terms.

use super::notes::{Notes, id_of};
use super::{ResourceType, plan};
use crate::journal::{Create, Fingerprint, Holding};
use crate::value::Value;
use crate::{secrets, timeouts};

/// The arguments by which a user would know an object, best first. `bucket_name` counts as `name`.
const NAMES: [&str; 3] = ["name", "title", "description"];
const MAX_NAME_CHARS: usize = 100;

impl ResourceType {
    pub(super) fn create_of(&self, config: &Value) -> Create {
        let mut config = config.clone();
        config.set(timeouts::BLOCK, Value::Null);
        // With its defaults, since those are sent too.
        let config = plan::for_create(&self.ty, &config);
        Create {
            resource: self.name.clone(),
            config: Fingerprint::of(&config),
            name: self.name_in(&config),
        }
    }

    fn name_in(&self, config: &Value) -> Option<String> {
        let public = self.arguments().filter(|field| !field.sensitive);
        let names = public.filter_map(|field| {
            let last_word = field.name.rsplit('_').next();
            let rank = NAMES.iter().position(|name| Some(*name) == last_word)?;
            Some((rank, field.name.len(), config.get(field.name).as_str()?))
        });
        // It may quote a secret from elsewhere in the configuration.
        let name = secrets::masked(names.min()?.2);
        Some(name.chars().take(MAX_NAME_CHARS).collect())
    }

    pub fn holding(&self, stored: &Value) -> Option<Holding> {
        let progress = Notes::of(stored).ok().and_then(|notes| notes.progress);
        let created = progress.filter(|progress| progress.created_at().is_some());
        let key = created.map(|progress| progress.key());
        Some(((self.name.clone(), id_of(stored)?), key))
    }
}
