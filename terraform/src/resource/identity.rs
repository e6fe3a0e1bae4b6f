//! Describes configurations and stored objects in the journal's terms.

use super::notes::{Notes, id_of};
use super::{ResourceType, plan};
use crate::journal::{Create, Fingerprint, Holding, Planned};
use crate::timeouts;
use crate::value::Value;

impl ResourceType {
    pub(super) fn create_of(&self, config: &Value) -> Create {
        // With its defaults, since those are sent too.
        let config = plan::for_create(&self.ty, &without_timeouts(config));
        Create {
            resource: self.name.clone(),
            config: Fingerprint::of(&config),
            traceable: self.traceable,
        }
    }

    pub fn holding(&self, stored: &Value) -> Option<Holding> {
        let progress = Notes::of(stored).ok().and_then(|notes| notes.progress);
        Some(Holding {
            resource: self.name.clone(),
            id: id_of(stored)?,
            key: progress
                .filter(|progress| progress.created_at().is_some())
                .map(|progress| progress.key()),
        })
    }

    pub fn intention(&self, prior: &Value, config: &Value) -> Planned {
        let known = without_timeouts(config).is_known();
        match id_of(prior) {
            _ if config.is_null() => Planned::Other,
            None if known => Planned::Create(self.create_of(config)),
            None => Planned::SomeCreate {
                resource: self.name.clone(),
            },
            Some(id) if known => Planned::Keep {
                id,
                create: self.create_of(config),
            },
            Some(_) => Planned::Other,
        }
    }
}

fn without_timeouts(config: &Value) -> Value {
    let mut config = config.clone();
    config.set(timeouts::BLOCK, Value::Null);
    config
}
