//! The plugin process on its own, with this test in Terraform's place.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use rcgen::KeyPair;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_terraform-provider-lab");
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

type Identity = rcgen::CertifiedKey<KeyPair>;

fn identity() -> Identity {
    rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap()
}

trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

struct Plugin {
    process: Child,
    network: String,
    address: String,
    certificate: Vec<u8>,
}

/// The binary, as Terraform would start it if it sent no certificate.
fn plugin() -> Command {
    let mut command = Command::new(BINARY);
    command.env_clear().env("TF_PLUGIN_MAGIC_COOKIE", COOKIE);
    command
}

fn trusting(client: &Identity) -> Command {
    let mut command = plugin();
    command.env("PLUGIN_CLIENT_CERT", client.cert.pem());
    command
}

impl Plugin {
    fn start(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let ["1", "6", network, address, "grpc", certificate] =
            line.trim().split('|').collect::<Vec<_>>()[..]
        else {
            panic!("not a handshake: {line}");
        };
        Self {
            process,
            network: network.to_owned(),
            address: address.to_owned(),
            certificate: STANDARD_NO_PAD.decode(certificate).unwrap(),
        }
    }

    fn connect(&self) -> Box<dyn Stream> {
        match self.network.as_str() {
            "unix" => Box::new(UnixStream::connect(&self.address).unwrap()),
            "tcp" => Box::new(TcpStream::connect(&self.address).unwrap()),
            other => panic!("not a network: {other}"),
        }
    }

    fn folder(&self) -> &Path {
        Path::new(&self.address).parent().unwrap()
    }

    /// Whether the plugin speaks HTTP/2 to a client that shows this certificate and signs with this key.
    fn admits(&self, credentials: Option<(&Identity, &Identity)>) -> bool {
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(self.certificate.clone().into()).unwrap();
        let config = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots);
        let config = match credentials {
            None => config.with_no_client_auth(),
            Some((shown, signer)) => {
                let key = PrivatePkcs8KeyDer::from(signer.signing_key.serialize_der());
                let key = provider.key_provider.load_private_key(key.into()).unwrap();
                let pair = CertifiedKey::new(vec![shown.cert.der().clone()], key);
                config.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair)))
            }
        };
        let tls = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
        greets(StreamOwned::new(tls, self.connect()))
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        // To the plugin, this is Terraform's death.
        drop(self.process.stdout.take());
        let _ = self.process.wait();
    }
}

fn greets(mut stream: impl Read + Write) -> bool {
    const SETTINGS: u8 = 4;
    let mut frame = [0; 9];
    stream
        .write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        .is_ok()
        && stream.read_exact(&mut frame).is_ok()
        && frame[3] == SETTINGS
}

/// Starts a plugin that trusts one client, and tries the others on it.
fn pinned(variables: &[(&str, &str)]) -> Plugin {
    let (terraform, other) = (identity(), identity());
    let plugin = Plugin::start(trusting(&terraform).envs(variables.iter().copied()));
    assert!(!plugin.admits(None));
    assert!(!plugin.admits(Some((&other, &other))));
    assert!(!plugin.admits(Some((&terraform, &other))));
    assert!(!greets(plugin.connect()));
    assert!(plugin.admits(Some((&terraform, &terraform))));
    plugin
}

#[track_caller]
fn assert_private(plugin: &Plugin) {
    let folder = plugin.folder().metadata().unwrap();
    assert_eq!(folder.permissions().mode() & 0o777, 0o700);
}

/// Everything that a plugin printed as it refused to start.
#[track_caller]
fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn only_the_pinned_client_is_admitted() {
    assert_private(&pinned(&[]));
}

#[test]
fn over_tcp_it_listens_on_loopback_and_admits_only_the_pinned_client() {
    let plugin = pinned(&[("CRUDLINE_TRANSPORT", "tcp")]);
    assert!(
        plugin
            .address
            .parse::<SocketAddr>()
            .unwrap()
            .ip()
            .is_loopback()
    );
}

#[test]
fn a_client_that_sends_a_certificate_gets_tls_whatever_else_is_set() {
    pinned(&[("TF_DISABLE_PLUGIN_TLS", "1")]);
}

#[test]
fn plaintext_is_served_only_when_asked_for() {
    assert!(refusal(&mut plugin()).contains("PLUGIN_CLIENT_CERT is not set"));
    assert!(refusal(plugin().env("TF_DISABLE_PLUGIN_TLS", "")).contains("is not set"));

    let plugin = Plugin::start(plugin().env("TF_DISABLE_PLUGIN_TLS", "1"));
    assert!(greets(plugin.connect()));
    assert_private(&plugin);
}

#[test]
fn plaintext_is_never_served_over_tcp() {
    let over_tcp = |command: &mut Command| refusal(command.env("CRUDLINE_TRANSPORT", "tcp"));
    assert!(over_tcp(plugin().env("TF_DISABLE_PLUGIN_TLS", "1")).contains("private Unix socket"));
    assert!(over_tcp(plugin().arg("-debug")).contains("private Unix socket"));
}

#[test]
fn an_unknown_transport_is_refused_by_name() {
    assert!(refusal(plugin().env("CRUDLINE_TRANSPORT", "udp")).contains("CRUDLINE_TRANSPORT"));
}

#[test]
fn it_exits_and_tidies_up_once_nothing_reads_its_stdout() {
    let mut plugin = Plugin::start(&mut trusting(&identity()));
    assert!(plugin.folder().exists());
    drop(plugin.process.stdout.take());
    assert!(plugin.process.wait().unwrap().success());
    assert!(!plugin.folder().exists());
}

#[test]
fn an_empty_variable_does_not_choose_the_sockets_folder() {
    let chosen = TempDir::new().unwrap();
    for (tmpdir, expected) in [
        (Path::new(""), Path::new("/tmp")),
        (chosen.path(), chosen.path()),
    ] {
        let mut command = trusting(&identity());
        command
            .env("PLUGIN_UNIX_SOCKET_DIR", "")
            .env("TMPDIR", tmpdir);
        assert_eq!(
            Plugin::start(&mut command).folder().parent(),
            Some(expected)
        );
    }
}

#[test]
fn run_by_hand_it_says_that_it_is_a_plugin() {
    let output = Command::new(BINARY).env_clear().output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stdout.is_empty());
    assert!(String::from_utf8_lossy(&output.stderr).contains("is a plugin"));
}
