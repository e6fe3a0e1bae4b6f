//! The kinds of API that a seed chooses from, and the values that they exchange.

use crudline::Capabilities;
use serde::{Deserialize, Serialize};

use crate::dice::Dice;

const COMMON: Capabilities = Capabilities::new()
    .update()
    .operation()
    .finish()
    .import()
    .lock()
    .reauthenticate();

/// Each compiles the runtime's driver again, so whatever can vary at run time is in [`Api`].
pub const KINDS: [Capabilities; 8] = [
    COMMON,
    COMMON.idempotent_create().configure(),
    COMMON.find().configure().read_many(),
    COMMON.idempotent_create().find(),
    COMMON.find().uid(),
    COMMON.id(),
    COMMON.id().uid().configure(),
    COMMON.id().uid().find().idempotent_create().read_many(),
];

pub type Id = u32;
pub type Record = crudline::Record<Id, State>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spec {
    /// The ID, where the client chooses it.
    pub name: Id,
    pub size: u32,
    /// No read shows it.
    pub password: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The object's place in the cloud's list.
    pub uid: usize,
    pub id: Id,
    pub size: u32,
    /// How often a handler has called `cx.save`. Only the record remembers it.
    pub saves: u32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operations {
    None,
    WithId,
    /// A create or rename gives only an operation, which gives the ID.
    WithoutId,
}

#[derive(Debug, Clone, Copy)]
pub struct Api {
    pub capabilities: Capabilities,
    pub operations: Operations,
    pub replies_with_state: bool,
    pub create_is_done_at_once: bool,
    pub update_is_done_at_once: bool,
    /// The object then goes on reading as pending for a long time.
    pub delete_is_done_at_once: bool,
    pub update_saves: bool,
    /// An update changes only one of the size's two bits at a time.
    pub takes_steps: bool,
    /// A new object has size 0, and only an update gives it another.
    pub create_ignores_size: bool,
    /// A create or read first looks something else up.
    pub has_lookups: bool,
    /// It takes the uid as a precondition of an update or delete.
    pub checks_uid: bool,
    /// All objects have one parent, which takes one change at a time.
    pub has_lock: bool,
    pub tokens_expire: bool,
    /// Whether processing time and read lag together stay within `consistency`.
    pub keeps_within_consistency: bool,
}

impl Api {
    pub fn draw(capabilities: Capabilities, dice: &mut Dice) -> Self {
        Self {
            capabilities,
            operations: dice.pick(&[Operations::None, Operations::WithId, Operations::WithoutId]),
            replies_with_state: dice.chance(0.4),
            create_is_done_at_once: dice.chance(0.15),
            update_is_done_at_once: dice.chance(0.2),
            delete_is_done_at_once: dice.chance(0.2) && !capabilities.has_id(),
            // `read_many` has no `cx`, through which to carry the count forward.
            update_saves: dice.chance(0.3) && !capabilities.has_read_many(),
            takes_steps: dice.chance(0.3),
            create_ignores_size: dice.chance(0.2) && !capabilities.has_configure(),
            has_lookups: dice.chance(0.2),
            checks_uid: dice.chance(0.5) && capabilities.has_uid(),
            has_lock: dice.chance(0.3),
            tokens_expire: dice.chance(0.3),
            keeps_within_consistency: dice.chance(0.9),
        }
    }

    /// Whether the runtime can see what a create with no reply has made.
    pub fn can_be_searched(&self) -> bool {
        self.capabilities.has_find() || self.capabilities.has_id()
    }
}
