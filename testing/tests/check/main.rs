//! The check, against resources that are right and resources with one mistake each.

mod cloud;
mod conduct;
mod mistakes;
mod passing;
mod resources;
mod schemas;
mod snapshot;
