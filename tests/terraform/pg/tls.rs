//! Each `sslmode` against a real server. These need no CLI.

use std::fs;

use crudline::{Class, Error};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;
use terraform_provider_pg::server::Server as Address;
use terraform_provider_pg::tls::Tls;

use crate::check::address;
use crate::harness::server::{HOST, Server};

async fn is_encrypted(server: &Server, mode: &str, roots: Option<&str>) -> Result<bool, Error> {
    let address = Address {
        tls: Tls::new(Some(mode), roots).unwrap(),
        ..address(server)
    };
    let query = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    let row = address.connect().await?.row(query, &[]).await?;
    Ok(row.unwrap().get(0))
}

async fn assert_refused(server: &Server, mode: &str, roots: Option<&str>, cause: &str) {
    let error = is_encrypted(server, mode, roots).await.unwrap_err();
    let said = crudline::host::with_sources(&error);
    assert_eq!(error.class(), Class::Fatal, "{said}");
    assert!(said.contains(cause), "{said}");
}

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::new([HOST.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

#[tokio::test]
#[ignore = "needs PostgreSQL on PATH"]
async fn each_mode_encrypts_and_verifies_as_much_as_it_says() {
    let (folder, ours) = (TempDir::new().unwrap(), authority("ours"));
    let [our_file, other_file] =
        [("ours", &ours), ("other", &authority("other"))].map(|(name, it)| {
            let path = folder.path().join(name);
            fs::write(&path, it.pem()).unwrap();
            path.display().to_string()
        });
    let (our_file, other_file) = (Some(&*our_file), Some(&*other_file));
    let encrypt_as = |server: &mut Server, host: &str| {
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new([host.to_owned()]).unwrap();
        let certificate = params.signed_by(&key, &ours).unwrap();
        server.encrypt_with(&certificate.pem(), &key.serialize_pem());
    };

    let mut server = Server::new();
    assert!(!is_encrypted(&server, "prefer", None).await.unwrap());
    assert_refused(&server, "require", our_file, "does not support TLS").await;

    encrypt_as(&mut server, "elsewhere.example");
    assert!(!is_encrypted(&server, "disable", None).await.unwrap());
    assert!(is_encrypted(&server, "prefer", None).await.unwrap());
    assert!(is_encrypted(&server, "verify-ca", our_file).await.unwrap());
    assert_refused(&server, "require", other_file, "UnknownIssuer").await;
    assert_refused(&server, "verify-ca", other_file, "UnknownIssuer").await;
    assert_refused(&server, "verify-full", our_file, "not valid for name").await;

    encrypt_as(&mut server, HOST);
    assert!(
        is_encrypted(&server, "verify-full", our_file)
            .await
            .unwrap()
    );

    // The self-signed certificate that PostgreSQL's manual makes is an authority's too.
    server.encrypt_with(&ours.pem(), &ours.key().serialize_pem());
    assert!(
        is_encrypted(&server, "verify-full", our_file)
            .await
            .unwrap()
    );
    assert_refused(&server, "verify-full", other_file, "certificate").await;
}
