//! Runs a provider, with curl in Terraform's place.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::process::{run, workspace};

const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

/// A release build of one of this workspace's providers.
pub fn build(name: &str) -> Result<PathBuf> {
    let target = workspace().join("target");
    run(Command::new(env!("CARGO"))
        .args(["build", "--release", "-p", name, "--target-dir"])
        .arg(&target)
        .current_dir(workspace()))?;
    Ok(target.join("release").join(name))
}

/// Installs conda-forge's build of one of HashiCorp's providers in `folder`.
pub fn install_from_conda(folder: &Path, name: &str, version: &str) -> Result<PathBuf> {
    run(Command::new("micromamba")
        .args("create --yes --override-channels --channel conda-forge".split(' '))
        .arg(format!("terraform-provider-{name}={version}"))
        .arg("--prefix")
        .arg(folder.join("peer")))?;
    let mirror = folder.join("peer/plugins/registry.terraform.io/hashicorp");
    let platform = fs::read_dir(mirror.join(name).join(version))?
        .next()
        .context("the package has no build")??;
    Ok(platform
        .path()
        .join(format!("terraform-provider-{name}_v{version}")))
}

/// Gives `folder` a P-521 client certificate, like Terraform's own, and returns it.
pub fn make_certificate(folder: &Path) -> Result<String> {
    run(Command::new("openssl")
        .args("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:secp521r1".split(' '))
        .args("-subj /CN=localhost -keyout client.key -out client.pem".split(' '))
        .current_dir(folder))?;
    Ok(fs::read_to_string(folder.join("client.pem"))?)
}

pub struct Plugin {
    process: Child,
    socket: String,
    pub protocol: u8,
}

impl Plugin {
    pub fn start(provider: &Path, folder: &Path, certificate: &str) -> Result<Self> {
        Self::spawn(Command::new(provider), folder, certificate)
    }

    pub fn spawn(mut provider: Command, folder: &Path, certificate: &str) -> Result<Self> {
        let process = provider
            .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
            .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
            .env("PLUGIN_CLIENT_CERT", certificate)
            .env("PLUGIN_UNIX_SOCKET_DIR", ".")
            .current_dir(folder)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut plugin = Self {
            process,
            socket: String::new(),
            protocol: 0,
        };
        let mut handshake = String::new();
        let stdout = plugin.process.stdout.as_mut().context("no stdout")?;
        BufReader::new(stdout).read_line(&mut handshake)?;
        let [_, protocol, "unix", socket, ..] = handshake.split('|').collect::<Vec<_>>()[..] else {
            bail!("not a handshake: {handshake}");
        };
        (plugin.protocol, plugin.socket) = (protocol.parse()?, socket.to_owned());
        Ok(plugin)
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A curl that has started, and waits to be told where to send its message.
pub struct Call(Child);

impl Call {
    pub fn prepare(folder: &Path, message: &[u8]) -> Result<Self> {
        let length = u32::try_from(message.len())?.to_be_bytes();
        fs::write(
            folder.join("request"),
            [&[0][..], &length, message].concat(),
        )?;
        let curl = Command::new("curl")
            .args("--disable --silent --insecure --noproxy * --http2 --config -".split(' '))
            .args("--cert client.pem --key client.key --data-binary @request".split(' '))
            .args(["--header", "content-type: application/grpc"])
            .args(["--header", "te: trailers"])
            .current_dir(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        Ok(Self(curl.context("cannot run curl")?))
    }

    pub fn send(self, plugin: &Plugin, method: &str) -> Result<Output> {
        self.repeat(plugin, method, 1, "")
    }

    /// Sends it many times in turn on one connection, and gives the seconds that each call took.
    pub fn time(self, plugin: &Plugin, method: &str, times: usize) -> Result<Vec<f64>> {
        let report = "write-out = \"%{stderr}%{size_download} %{time_total}\\n\"\n";
        let lines = String::from_utf8(self.repeat(plugin, method, times, report)?.stderr)?;
        ensure!(lines.lines().count() == times, "curl said: {lines}");
        let seconds = |line: &str| match line.split_once(' ') {
            Some((size, seconds)) if size != "0" => Ok(seconds.parse()?),
            _ => bail!("a call got no reply: {line}"),
        };
        lines.lines().map(seconds).collect()
    }

    fn repeat(mut self, plugin: &Plugin, method: &str, times: usize, more: &str) -> Result<Output> {
        let Plugin {
            socket, protocol, ..
        } = plugin;
        let urls = format!("url = https://localhost/tfplugin{protocol}.Provider/{method}\n");
        let settings = format!("unix-socket = {socket:?}\n{more}{}", urls.repeat(times));
        (self.0.stdin.take().context("no stdin")?).write_all(settings.as_bytes())?;
        Ok(self.0.wait_with_output()?)
    }
}
