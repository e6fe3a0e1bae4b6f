//! Compile times, in CPU seconds, of generated crates.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{compare, percentile};
use crate::process::{cpu_seconds, run, scratch, workspace};

const HANDLERS: &str = "
    async fn create(&self, spec: &Spec) -> Result<String, Error> { self.api.post(&spec.name).await }
    async fn read(&self, id: &str) -> Result<Status<State>, Error> { Ok(Status::Ready(self.api.get(id).await?)) }
    async fn update(&self, id: &str, spec: &Spec) -> Result<(), Error> { self.api.patch(id, spec.size).await }
    async fn delete(&self, id: &str) -> Result<(), Error> { self.api.delete(id).await }
    fn settled(spec: &Spec, seen: &State) -> bool { spec.size == seen.size }
";

const PRELUDE: &str = "
#![allow(dead_code)]
use crudline::{Error, Status};
pub struct Spec { name: String, size: u32 }
#[derive(Clone)]
pub struct State { size: u32 }
pub struct Api;
impl Api {
    async fn post(&self, name: &str) -> Result<String, Error> { Ok(name.into()) }
    async fn get(&self, _: &str) -> Result<State, Error> { Ok(State { size: 1 }) }
    async fn patch(&self, _: &str, _: u32) -> Result<(), Error> { Ok(()) }
    async fn delete(&self, _: &str) -> Result<(), Error> { Ok(()) }
}
#[async_trait::async_trait]
pub trait Crud {
    async fn create(&self, spec: &Spec) -> Result<String, Error>;
    async fn read(&self, id: &str) -> Result<Status<State>, Error>;
    async fn update(&self, id: &str, spec: &Spec) -> Result<(), Error>;
    async fn delete(&self, id: &str) -> Result<(), Error>;
    fn settled(spec: &Spec, seen: &State) -> bool;
}
";

const SETTINGS: &str =
    r#"#[crudline::resource(timeouts(create = "20m", update = "20m", delete = "10m"))]"#;

const EMPTY_MACRO_CRATE: &str = r#"
[package]
name = "build-peer-macros"
edition = "2024"
[lib]
proc-macro = true
[dependencies]
darling = "0.24"
"#;

pub fn report_check() -> Result<()> {
    let package = package(
        "check",
        &format!("{}async-trait = \"0.1\"", crudline_dependency()),
    )?;
    run(&mut cargo(&package, "check"))?;
    for (count, runs) in [(300, 5), (3000, 3)] {
        let time = |on_struct: &str, impl_header: &str| {
            let resources = (0..count).map(|n| {
                format!("{on_struct}\npub struct R{n} {{ api: Api }}\n{impl_header} R{n} {{{HANDLERS}}}\n")
            });
            fs::write(
                package.join("src/lib.rs"),
                PRELUDE.to_owned() + &resources.collect::<String>(),
            )?;
            cpu_seconds(cargo(&package, "check").env("CARGO_INCREMENTAL", "0"))
        };
        let [on_struct, on_impl, peer] = medians(
            runs,
            [
                &|| time(SETTINGS, "#[crudline::resource] impl"),
                &|| time("", &format!("{SETTINGS} impl")),
                &|| time("", "#[async_trait::async_trait] impl Crud for"),
            ],
        )?;
        compare(
            &format!("{count} resources, settings on the struct"),
            on_struct,
            peer,
            1.5,
        );
        compare(
            &format!("{count} resources, settings on the impl"),
            on_impl,
            peer,
            1.5,
        );
    }
    Ok(())
}

pub fn report_cold_build() -> Result<()> {
    let ours = package("build-crudline", &crudline_dependency())?;
    let peer = package(
        "build-peer",
        r#"
build-peer-macros = { path = "macros" }
thiserror = "2"
tokio = { version = "1", features = ["macros", "rt", "sync", "time"] }
tracing = { version = "0.1", default-features = false, features = ["std"] }"#,
    )?;
    // Cargo builds a macro's dependencies under another profile, without debug information. As a
    // plain dependency, darling would cost the peer more than it costs crudline, and syn twice.
    let macros = peer.join("macros");
    fs::create_dir_all(macros.join("src"))?;
    fs::write(macros.join("src/lib.rs"), "")?;
    fs::write(macros.join("Cargo.toml"), EMPTY_MACRO_CRATE)?;
    let time = |package: &Path| {
        run(&mut cargo(package, "fetch"))?;
        run(&mut cargo(package, "clean"))?;
        cpu_seconds(&mut cargo(package, "build"))
    };
    let [ours, peer] = medians(5, [&|| time(&ours), &|| time(&peer)])?;
    compare("cold debug build", ours, peer, 1.25);
    Ok(())
}

/// Takes turns, so that a change in the machine's load falls on all alike.
fn medians<const N: usize>(runs: usize, trials: [&dyn Fn() -> Result<f64>; N]) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..runs {
        for (trial, times) in trials.iter().zip(&mut times) {
            times.push(trial()?);
        }
    }
    Ok(times.map(|mut times| percentile(&mut times, 50)))
}

fn crudline_dependency() -> String {
    format!(
        "crudline = {{ path = {:?} }}\n",
        workspace().join("runtime")
    )
}

/// An empty library outside the workspace, with the workspace's versions.
pub(super) fn package(name: &str, dependencies: &str) -> Result<PathBuf> {
    let folder = scratch(name)?;
    let manifest = format!(
        "[workspace]\n[package]\nname = \"{name}\"\nedition = \"2024\"\n[dependencies]\n{dependencies}\n"
    );
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::copy(workspace().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    fs::create_dir(folder.join("src"))?;
    fs::write(folder.join("src/lib.rs"), "")?;
    Ok(folder)
}

pub(super) fn cargo(package: &Path, subcommand: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command
        .arg(subcommand)
        .current_dir(package)
        .env("CARGO_TARGET_DIR", package.join("target"));
    command
}
