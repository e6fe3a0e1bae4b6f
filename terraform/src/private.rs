//! What the macros expand to. None of this is public API.

pub use crudline;
pub use crudline_schema::__private::*;

pub use crate::function::{Returned, Signature, argument};
