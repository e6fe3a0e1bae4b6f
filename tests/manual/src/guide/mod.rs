//! Whole programs, of which the manual shows a part.

#![expect(dead_code, reason = "they are only compiled")]

mod after_create;
mod at_once;
mod data_source;
mod find;
mod idempotent;
mod jobs;
mod lookups;
mod names;
mod port;
mod porting;
mod provider;
mod rate_limit;
mod reauthenticate;
mod secrets;
mod steps;
mod unique_name;
mod updates;
