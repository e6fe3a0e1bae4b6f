//! The journal without a CLI: real creates against a cloud in memory, in processes that tests kill.

mod accounts;
mod cloud;
mod disks;
mod files;
mod leftovers;
mod model;
mod names;
mod process;
mod prompt;
mod renames;
mod roles;
mod rules;
mod settings;
