//! Describes configurations and stored objects in the journal's terms.

use crudline::Progress;

use super::metadata::{Metadata, id_of};
use super::{ResourceType, plan};
use crate::journal::{Create, Fingerprint, Holding};
use crate::timeouts;
use crate::value::Value;

impl ResourceType {
    pub(super) fn create_of(&self, config: &Value) -> Create {
        let mut config = config.clone();
        config.set(timeouts::BLOCK, Value::Null);
        // With its defaults, since those are sent too.
        let config = plan::for_create(&self.ty, &config);
        Create {
            resource: self.name.clone(),
            config: Fingerprint::of(&config),
        }
    }

    pub fn holding(&self, stored: &Value) -> Holding {
        let progress = Metadata::of(stored)
            .ok()
            .and_then(|metadata| metadata.progress);
        let created = progress.as_ref().filter(|it| it.created_at().is_some());
        Holding {
            resource: self.name.clone(),
            id: id_of(stored),
            key: created.map(Progress::key),
            uid: progress.as_ref().and_then(Progress::uid).map(str::to_owned),
        }
    }
}
