//! Every decision of the life cycle, as one [`Machine`] that is told the time and each reply, and
//! answers with the next [`Step`]. Nothing here is async or reads a clock.
//!
//! The project's architecture page has the machine's stages and what leads from each to the next.

mod answer;
mod budget;
mod change;
mod course;
mod create;
mod ending;
mod machine;
mod operation;
mod read;
mod saving;
mod step;

pub(crate) use course::Course;
pub(crate) use machine::Machine;
pub(crate) use step::*;
