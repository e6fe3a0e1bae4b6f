//! From starting a provider to its schema reply, and its peak memory by then.
//!
//! curl stands in for Terraform, with a P-521 client certificate like Terraform's own.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::{compare, percentile};
use crate::process::{memory, run, scratch, workspace};

const RUNS: usize = 41;
const PEER_VERSION: &str = "0.14.0";
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

pub fn report() -> Result<()> {
    let folder = scratch("startup")?;
    let providers = [build_ours()?, install_peer(&folder)?];
    run(Command::new("openssl")
        .args("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:secp521r1".split(' '))
        .args("-subj /CN=localhost -keyout client.key -out client.pem".split(' '))
        .current_dir(&folder))?;
    // A gRPC frame with an empty message.
    fs::write(folder.join("request"), [0; 5])?;

    let (mut times, mut peaks) = ([vec![], vec![]], [vec![], vec![]]);
    for _ in 0..RUNS {
        for (index, provider) in providers.iter().enumerate() {
            let (time, peak) = fetch_schema(provider, &folder)?;
            times[index].push(time.as_secs_f64() * 1000.0);
            peaks[index].push(peak / f64::from(1 << 20));
        }
    }
    for (what, samples) in [("start to schema, ms", times), ("peak memory, MiB", peaks)] {
        let [ours, peer] = samples.map(|mut samples| percentile(&mut samples, 50));
        compare(what, ours, peer, 0.5);
    }
    Ok(())
}

fn build_ours() -> Result<PathBuf> {
    let (name, target) = ("terraform-provider-nimbus", workspace().join("target"));
    run(Command::new(env!("CARGO"))
        .args(["build", "--release", "-p", name, "--target-dir"])
        .arg(&target)
        .current_dir(workspace()))?;
    Ok(target.join("release").join(name))
}

fn install_peer(folder: &Path) -> Result<PathBuf> {
    run(Command::new("micromamba")
        .args("create --yes --override-channels --channel conda-forge".split(' '))
        .arg(format!("terraform-provider-time={PEER_VERSION}"))
        .arg("--prefix")
        .arg(folder.join("peer")))?;
    let platforms = folder
        .join("peer/plugins/registry.terraform.io/hashicorp/time")
        .join(PEER_VERSION);
    let platform = fs::read_dir(platforms)?
        .next()
        .context("the package has no build")??;
    Ok(platform
        .path()
        .join(format!("terraform-provider-time_v{PEER_VERSION}")))
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn fetch_schema(provider: &Path, folder: &Path) -> Result<(Duration, f64)> {
    let certificate = fs::read_to_string(folder.join("client.pem"))?;
    // curl starts first and waits for its settings, so that its own start-up is not counted.
    let mut curl = Command::new("curl")
        .args("--disable --silent --insecure --noproxy * --http2 --config -".split(' '))
        .args("--cert client.pem --key client.key --data-binary @request".split(' '))
        .args([
            "--header",
            "content-type: application/grpc",
            "--header",
            "te: trailers",
        ])
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run curl")?;
    std::thread::sleep(Duration::from_millis(100));

    let began = Instant::now();
    let mut plugin = Running(
        Command::new(provider)
            .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
            .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
            .env("PLUGIN_CLIENT_CERT", certificate)
            .env("PLUGIN_UNIX_SOCKET_DIR", ".")
            .current_dir(folder)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?,
    );
    let mut handshake = String::new();
    BufReader::new(plugin.0.stdout.as_mut().context("no stdout")?).read_line(&mut handshake)?;
    let (method, socket) = match handshake.split('|').collect::<Vec<_>>()[..] {
        [_, "5", "unix", socket, ..] => ("tfplugin5.Provider/GetSchema", socket),
        [_, "6", "unix", socket, ..] => ("tfplugin6.Provider/GetProviderSchema", socket),
        _ => bail!("not a handshake: {handshake}"),
    };
    let settings = format!("unix-socket = {socket:?}\nurl = https://localhost/{method}\n");
    curl.stdin
        .take()
        .context("no stdin")?
        .write_all(settings.as_bytes())?;
    let reply = curl.wait_with_output()?;
    let time = began.elapsed();
    ensure!(
        reply.stdout.len() > 1000,
        "{} sent no schema: curl's {}",
        provider.display(),
        reply.status
    );
    Ok((time, memory(plugin.0.id(), "VmHWM")?))
}
