//! The plugin process on its own, with this test in Terraform's place.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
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

struct Plugin {
    process: Child,
    socket: PathBuf,
    certificate: Vec<u8>,
}

impl Plugin {
    fn start(command: &mut Command, client: &Identity) -> Self {
        let mut process = command
            .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
            .env("PLUGIN_CLIENT_CERT", client.cert.pem())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let ["1", "6", "unix", socket, "grpc", certificate] =
            line.trim().split('|').collect::<Vec<_>>()[..]
        else {
            panic!("not a handshake: {line}");
        };
        Self {
            process,
            socket: socket.into(),
            certificate: STANDARD_NO_PAD.decode(certificate).unwrap(),
        }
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
        greets(StreamOwned::new(
            tls,
            UnixStream::connect(&self.socket).unwrap(),
        ))
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        let _ = std::fs::remove_file(&self.socket);
        let _ = std::fs::remove_dir(self.socket.parent().unwrap());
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

#[test]
fn only_the_pinned_client_is_admitted() {
    let (terraform, other) = (identity(), identity());
    let plugin = Plugin::start(&mut Command::new(BINARY), &terraform);
    assert!(!plugin.admits(None));
    assert!(!plugin.admits(Some((&other, &other))));
    assert!(!plugin.admits(Some((&terraform, &other))));
    assert!(!greets(UnixStream::connect(&plugin.socket).unwrap()));
    assert!(plugin.admits(Some((&terraform, &terraform))));

    let folder = plugin.socket.parent().unwrap().metadata().unwrap();
    assert_eq!(folder.permissions().mode() & 0o777, 0o700);
}

#[test]
fn it_exits_and_tidies_up_when_its_parent_dies() {
    let mut plugin = Plugin::start(
        Command::new("sh").args(["-c", "\"$0\" & read -r line", BINARY]),
        &identity(),
    );
    assert!(plugin.socket.exists());
    plugin.process.kill().unwrap();

    // The pipe closes when the plugin, its last writer, has exited.
    let mut rest = String::new();
    plugin
        .process
        .stdout
        .take()
        .unwrap()
        .read_to_string(&mut rest)
        .unwrap();
    assert_eq!(rest, "");
    assert!(!plugin.socket.parent().unwrap().exists());
}

#[test]
fn an_empty_variable_does_not_choose_the_sockets_folder() {
    let chosen = TempDir::new().unwrap();
    for (tmpdir, expected) in [
        (Path::new(""), Path::new("/tmp")),
        (chosen.path(), chosen.path()),
    ] {
        let mut command = Command::new(BINARY);
        command
            .env("PLUGIN_UNIX_SOCKET_DIR", "")
            .env("TMPDIR", tmpdir);
        let plugin = Plugin::start(&mut command, &identity());
        assert_eq!(plugin.socket.ancestors().nth(2), Some(expected));
    }
}

#[test]
fn run_by_hand_it_says_that_it_is_a_plugin() {
    let output = Command::new(BINARY).env_clear().output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stdout.is_empty());
    assert!(String::from_utf8_lossy(&output.stderr).contains("is a plugin"));
}

#[test]
fn it_never_serves_plaintext() {
    let output = Command::new(BINARY)
        .env_clear()
        .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("PLUGIN_CLIENT_CERT is not set"));
}
