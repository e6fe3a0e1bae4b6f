//! Encryption, under the names that libpq gives its modes.

use std::sync::Arc;
use std::{env, fmt};

use crudline_terraform::BoxError;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

const MODES: [&str; 6] = [
    "disable",
    "allow",
    "prefer",
    "require",
    "verify-ca",
    "verify-full",
];

/// Whether connections are encrypted, and which servers are believed.
#[derive(Clone)]
pub struct Tls {
    pub(crate) mode: SslMode,
    pub(crate) connector: MakeRustlsConnect,
}

impl Tls {
    /// Takes libpq's `sslmode` and `sslrootcert`.
    pub fn new(mode: Option<&str>, roots: Option<&str>) -> Result<Self, BoxError> {
        // A public authority signs for anyone, so its word says nothing without the name.
        let is_public = roots == Some("system");
        let mode = mode.unwrap_or(if is_public { "verify-full" } else { "prefer" });
        if is_public && mode != "verify-full" {
            return Err(format!(
                "sslrootcert \"system\" needs sslmode \"verify-full\", not {mode:?}"
            )
            .into());
        }
        let (negotiation, roots) = match mode {
            "disable" => (SslMode::Disable, None),
            "allow" | "prefer" => (SslMode::Prefer, None),
            "require" => (SslMode::Require, Roots::load(roots)?),
            "verify-ca" | "verify-full" => {
                let missing = || {
                    format!(
                        "sslmode {mode:?} needs sslrootcert: a file of certificates, or \"system\""
                    )
                };
                (
                    SslMode::Require,
                    Some(Roots::load(roots)?.ok_or_else(missing)?),
                )
            }
            _ => return Err(format!("sslmode is {mode:?}, which is none of {MODES:?}").into()),
        };
        #[allow(
            deprecated,
            reason = "for lack of post-quantum key exchange. aws-lc has it, but is slow to start"
        )]
        let provider = ring::default_provider();
        let verifier = Verifier {
            roots,
            checks_name: mode == "verify-full",
            algorithms: provider.signature_verification_algorithms,
        };
        let config = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        Ok(Self {
            mode: negotiation,
            connector: MakeRustlsConnect::new(config),
        })
    }
}

/// The certificates that the user trusts.
#[derive(Debug)]
struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
}

impl Roots {
    /// `None` if none are named, and libpq's usual file doesn't exist.
    fn load(named: Option<&str>) -> Result<Option<Self>, BoxError> {
        let usual = env::home_dir().map(|home| home.join(".postgresql/root.crt"));
        let Some(path) = named.map(Into::into).or(usual.filter(|it| it.exists())) else {
            return Ok(None);
        };
        let unusable =
            |why: &dyn fmt::Display| format!("sslrootcert {path:?} can't be used: {why}");
        let certificates = match named {
            Some("system") => rustls_native_certs::load_native_certs().certs,
            _ => CertificateDer::pem_file_iter(&path)
                .and_then(Iterator::collect)
                .map_err(|error| unusable(&error))?,
        };
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        if store.is_empty() {
            return Err(unusable(&"it has no certificate in PEM").into());
        }
        Ok(Some(Self {
            certificates,
            store,
        }))
    }
}

/// rustls's own checks both the signer and the name, and libpq's modes may leave out either.
#[derive(Debug)]
struct Verifier {
    roots: Option<Roots>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(Roots {
            certificates,
            store,
        }) = &self.roots
        else {
            return Ok(ServerCertVerified::assertion());
        };
        let parsed = ParsedCertificate::try_from(shown)?;
        // A self-signed certificate is usually marked as an authority's, which no server's may be.
        if !certificates.contains(shown) {
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                store,
                intermediates,
                now,
                algorithms,
            )?;
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::Tls;

    #[test]
    fn a_setting_that_cant_be_honoured_is_refused() {
        for (mode, roots, cause) in [
            ("required", None, "none of"),
            ("require", Some("system"), "verify-full"),
            ("require", Some("no-such-file"), "no-such-file"),
            ("verify-ca", Some("Cargo.toml"), "no certificate"),
        ] {
            let error = Tls::new(Some(mode), roots).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
