//! The parts of the life cycle that several operations have.

mod identity;
mod name;
mod operation;
mod ready;

pub(super) use self::ready::{Settling, Wait};
