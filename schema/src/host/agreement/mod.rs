//! Whether an object shows what was written to it. Every host decides that here.
//!
//! | The API shows | It agrees |
//! | --- | --- |
//! | an equal value, by its type or by `same`; null for `""`, `0`, `false` or an empty collection | always |
//! | a known spelling, such as another letter case | once a write has shown that *habit* |
//! | an *addition*: a key, member or block that we never wrote, or a value for what was left unset | if it appeared with a write |
//!
//! A host stores one [`Memory`] beside each object. It follows each create or update with a
//! [`Write`], which gives it the next `Memory`, and passes every later read to [`Memory::read`].
//! For a host that calls `converge`, a [`Convergence`] does both.

mod compared;
mod convergence;
mod difference;
mod digest;
mod fixed;
mod habit;
mod lessons;
mod library;
mod memory;
mod partners;
mod sameness;
mod shown;
#[cfg(test)]
mod tests;
mod walk;
mod write;

pub use compared::Compared;
pub use convergence::Convergence;
pub use difference::{Difference, Mismatch};
pub use fixed::Held;
pub use memory::Memory;
pub use sameness::{has_same_stable_value, has_stored_arguments};
pub use shown::is_settled;
pub use write::Write;

use self::fixed::needs_new_object;
use super::{Field, Role, Type};

/// The fields of `ty` that a user can write.
fn arguments(ty: &Type) -> impl Iterator<Item = &Field> {
    (ty.fields().iter()).filter(|field| field.role != Role::Computed)
}
