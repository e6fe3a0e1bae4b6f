//! A provider that has ported one function, and forwards the rest to whichever provider a test names.

use std::env;
use std::process::ExitCode;

use crudline_terraform::{Provider, function};

/// Says which half has answered.
#[function]
fn half() -> String {
    "ported".to_owned()
}

fn main() -> ExitCode {
    let name = env::var("FRONT_NAME").unwrap_or_default();
    let packaged = format!("go/terraform-provider-{name}");
    Provider::new(&name, async |()| Ok(()))
        .function::<half>()
        .forward(env::var("FRONT_PROGRAM").unwrap_or(packaged))
        .serve()
}
