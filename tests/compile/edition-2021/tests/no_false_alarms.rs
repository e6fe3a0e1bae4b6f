//! The passing cases again, in edition 2021.

extern crate renamed as crudline;

#[path = "../../tests/pass/mod.rs"]
mod pass;
