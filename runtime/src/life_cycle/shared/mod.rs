//! The parts of the life cycle that several operations have.

mod identity;
mod name;
mod operation;
mod ready;
mod step;

pub(super) use self::step::{Step, Then};
