//! The parts of the life cycle that several operations have.

mod holder;
mod identity;
mod name;
mod operation;
mod place;
mod ready;
mod step;

pub(super) use self::step::{AfterStep, Step};
