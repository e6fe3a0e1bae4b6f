//! What a host does next, and what happens to it between runs.

use crudline::Op;
use tokio::time::sleep;

use super::Host;
use crate::api::{Id, Record};
use crate::cloud::{Health, Object, Origin};
use crate::runners::Action;
use crate::world::{Weather, World};

impl Host<'_> {
    /// `converging` is how often it leaves the choice to `converge`.
    pub(super) async fn choose(&mut self, converging: f64) -> Action {
        if self.record.is_none() && self.world.lock().dice.chance(0.15) {
            return self.choose_to_adopt().await;
        }
        let mut world = self.world.lock();
        if self.in_doubt && self.record.is_some() && world.dice.chance(0.15) {
            return Action::Abandon;
        }
        let (converges, roll) = (world.dice.chance(converging), world.dice.below(10));
        let unfinished = self.record.as_ref().map(Record::unfinished);
        let (action, edits) = match (unfinished, roll) {
            (Some(_), 0 | 1) if converges => (Action::ConvergeToAbsent, false),
            _ if converges => (Action::ConvergeToPresent, roll < 6),
            (None, _) => (Action::Start(Op::Create), roll < 5),
            (Some(Some(op)), 0..5) if op != Op::Update || !self.edited_midway => {
                (Action::Resume(op), false)
            }
            (_, 0 | 1 | 5 | 6) => (Action::Start(Op::Read), false),
            (_, 2 | 3 | 7) => (Action::Start(Op::Update), true),
            _ => (Action::Start(Op::Delete), false),
        };
        if edits {
            self.edit(&mut world);
        }
        action
    }

    fn some_name(&self, world: &mut World) -> Id {
        100 * self.index as Id + world.dice.below(3)
    }

    /// There are few values, so an edit often undoes an earlier one.
    fn edit(&mut self, world: &mut World) {
        let before = self.spec;
        while self.spec == before {
            if world.dice.chance(0.6) {
                self.spec.size = world.dice.below(4);
            }
            if world.dice.chance(0.5) {
                self.spec.password = world.dice.below(4);
            }
            if world.dice.chance(0.4) && world.api.capabilities.has_id() {
                self.spec.name = self.some_name(world);
            }
        }
        let records = [&self.record, &world.shelves[self.index].record];
        self.edited_midway |= records
            .into_iter()
            .flatten()
            .any(|record| record.unfinished().is_some());
    }

    async fn choose_to_adopt(&mut self) -> Action {
        let (action, lag) = {
            let mut world = self.world.lock();
            let (now, id) = (world.now(), world.cloud.fresh_id());
            let health = if world.mishap(0.3) {
                Health::Pending
            } else {
                Health::Ready
            };
            let mut object = Object::new(
                Origin::Adopted { host: self.index },
                id,
                self.spec,
                health,
                now,
            );
            let ready_at = now + world.dice.between(1.0, 300.0);
            object
                .history
                .push((ready_at, Health::Ready, self.spec.size));
            world.cloud.keep_busy(ready_at);
            world.cloud.add(object);
            self.spec.name = id;
            (
                world.dice.pick(&[Action::Adopt(id), Action::Import(id)]),
                world.longest_lag(),
            )
        };
        sleep(lag).await;
        action
    }

    pub(super) async fn let_others_act(&mut self) {
        let (stranger_comes, lag) = {
            let mut world = self.world.lock();
            if world.weather == Weather::OneHang {
                return;
            }
            if world.dice.chance(0.04) && world.shelves.len() == 1 {
                let step = world.dice.between(0.1, 5000.0);
                world.set_back += step;
                world.count("the wall clock steps back");
            }
            let capabilities = world.api.capabilities;
            let stranger_comes =
                world.dice.chance(0.1) && (capabilities.has_id() || capabilities.has_uid());
            if let Some(&id) = self.record.as_ref().and_then(Record::id)
                && world.dice.chance(if stranger_comes { 0.4 } else { 0.03 })
            {
                world.delete_from_outside(id);
            }
            (stranger_comes, world.longest_lag())
        };
        if stranger_comes {
            // Nothing could keep a write in flight, or a lagging read, from a brand-new namesake.
            sleep(lag * 2).await;
            self.let_a_stranger_in();
            sleep(lag).await;
        }
    }

    fn let_a_stranger_in(&self) {
        let mut world = self.world.lock();
        let held = self.record.as_ref().and_then(Record::id).copied();
        let name = self.some_name(&mut world);
        let id = world
            .dice
            .pick(&[held.unwrap_or(name), self.spec.name, name]);
        let records = [&self.record, &world.shelves[self.index].record];
        if records
            .into_iter()
            .flatten()
            .all(|record| world.could_tell_apart(record, id))
        {
            world.add_stranger(id);
        }
    }
}
