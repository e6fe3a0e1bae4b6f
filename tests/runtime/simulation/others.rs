//! What other people do to the cloud: delete a host's object, and take or free a name.

use tokio::time::sleep;

use crate::api::{Id, Record, Spec};
use crate::cloud::{Health, Object, Origin};
use crate::server::Target;
use crate::world::{Shared, World};

impl World {
    pub fn delete_from_outside(&mut self, id: Id) {
        let now = self.now();
        if let Some(uid) = self.cloud.holder(id, now) {
            let object = &mut self.cloud.objects[uid];
            object.gone_at = object.gone_at.min(now);
            self.count("someone else deletes an object");
        }
    }

    /// Whether anything in this record tells its object from a stranger's with this ID.
    pub fn could_tell_apart(&self, record: &Record, id: Id) -> bool {
        let searches_by_key = record.id().is_none() && self.api.capabilities.has_find();
        let may_be_ours = record.id() == Some(&id) || record.tentative_id() == Some(&id);
        !may_be_ours || record.progress().uid().is_some() || searches_by_key
    }

    pub fn add_stranger(&mut self, id: Id) {
        let now = self.now();
        if self.cloud.holder(id, now).is_none() {
            let spec = Spec {
                name: id,
                size: self.dice.below(3),
                password: 0,
            };
            self.cloud
                .add(Object::new(Origin::Stranger, id, spec, Health::Ready, now));
            self.count("a stranger takes an ID");
        }
    }
}

impl Shared {
    /// A stranger may take an ID at the very instant when a delete frees it. Only a precondition
    /// keeps a repeated delete from such an object, so it is done only where the API has one.
    pub fn await_vacancy(&self, world: &mut World, target: Target) {
        let Some(uid) = target
            .uid
            .filter(|_| world.api.checks_uid && world.mishap(0.3))
        else {
            return;
        };
        let (object, shared) = (&world.cloud.objects[uid], self.clone());
        let (Some(host), false) = (object.host(), object.is_live()) else {
            return;
        };
        let wait = object.gone_at.saturating_sub(world.now());
        tokio::spawn(async move {
            sleep(wait).await;
            let mut world = shared.lock();
            let stored = world.shelves[host].record.as_ref();
            let knows_uid = stored.is_some_and(|record| record.progress().uid().is_some());
            let (object, now) = (&world.cloud.objects[uid], world.now());
            if object.gone_at == now && object.id() == target.id && (knows_uid || !world.has_store)
            {
                world.add_stranger(target.id);
                world.cloud.caught_up.insert(target.id, now);
            }
        });
    }
}
