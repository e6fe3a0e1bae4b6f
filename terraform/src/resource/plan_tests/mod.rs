//! Plans, applies and refreshes, with stand-ins for Terraform on one side and an API on the other.

mod cases;
mod changes;
pub(crate) mod cloud;
pub(crate) mod core;
mod held;
mod identities;
mod operator;
mod places;
mod property;
mod random;
mod shown;
mod unfinished;
mod visits;
