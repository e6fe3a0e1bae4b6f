//! How the compiler's memory grows with the width of a struct that derives `Schema`.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::compare;
use super::compile::package;
use crate::process::{run, workspace};

const OURS: &str = "crudline_terraform::Schema";
const PEER: &str = "serde::Serialize, serde::Deserialize";

pub fn report() -> Result<()> {
    let dependencies = format!(
        "crudline-terraform = {{ path = {:?} }}\nserde = {{ version = \"1\", features = [\"derive\"] }}",
        workspace().join("terraform")
    );
    let package = package("derive", &dependencies)?;

    let peak_mib = |derives: &str, attributes: usize| -> Result<f64> {
        let fields = (0..attributes).map(|n| format!("pub a{n}: Option<String>,\n"));
        let fields: String = fields.collect();
        let source = format!("#[derive({derives})]\npub struct Wide {{\n{fields}}}");
        fs::write(package.join("src/lib.rs"), source)?;
        // GNU time gives the peak of the largest process below it, which is the compiler.
        let output = run(Command::new("time")
            .args(["--format=%M", env!("CARGO"), "build", "--quiet"])
            .current_dir(&package)
            .env("CARGO_TARGET_DIR", package.join("target"))
            .env("CARGO_INCREMENTAL", "0"))?;
        let stderr = String::from_utf8(output.stderr)?;
        let kib: f64 = stderr.lines().last().context("no figure")?.parse()?;
        Ok(kib / 1024.0)
    };
    // The first build is also the dependencies'.
    peak_mib(OURS, 1)?;
    let (none, hundred, thousand) = (
        peak_mib(OURS, 0)?,
        peak_mib(OURS, 100)?,
        peak_mib(OURS, 1000)?,
    );
    ensure!(none < hundred, "the peak was not this struct's");
    compare(
        "MiB for 1,000 attributes",
        thousand,
        peak_mib(PEER, 1000)?,
        1.0,
    );
    compare(
        "MiB beyond an empty struct's, for 1,000 attributes and for 100",
        thousand - none,
        hundred - none,
        12.0,
    );
    Ok(())
}
