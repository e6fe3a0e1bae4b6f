//! What crudline makes of real clients' errors. What needs a whole AWS SDK, which is slow to build,
//! is tested in `examples/dynamodb`.

mod aws;
mod kube;
mod reqwest;
mod rest;
mod servers;
mod tonic;

use crudline::{Class, Classify};

/// An error's class, and whether it is marked as maybe misconfigured.
#[derive(Debug, PartialEq)]
enum Marked {
    Plain(Class),
    MaybeMisconfigured(Class),
}

fn marked(error: &impl Classify) -> Marked {
    match error.may_be_misconfigured() {
        true => Marked::MaybeMisconfigured(error.class()),
        false => Marked::Plain(error.class()),
    }
}
