//! What only a host needs: a program that serves other people's resources, as the Terraform and
//! Kubernetes crates do.

mod caller;
mod erase;
mod parts;
mod place;
mod records;
mod sources;
mod wrapper;

pub use self::caller::{Caller, Query, no_renewal};
pub use self::erase::{erase, restore};
pub use self::parts::Parts;
pub use self::place::Place;
pub use self::records::{ProgressExt, RecordExt};
pub use self::sources::with_sources;
pub use self::wrapper::{Wrapped, Wrapper};
pub use crate::cx::intercept_lookups;
pub use crate::resource::Schemas;
pub use crate::runner::converge_with_veto;
pub use crate::store::Need;
