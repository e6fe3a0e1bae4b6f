//! A fresh self-signed certificate, with a key that is always ring's.
//!
//! rcgen makes its own keys with aws-lc if any crate in the build asks for that, and aws-lc gathers
//! CPU jitter before its first random byte. That would be most of the work of a small run.

use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;

use crate::BoxError;

pub(crate) struct SelfSigned {
    pub certificate: rcgen::Certificate,
    pub key: PrivatePkcs8KeyDer<'static>,
}

pub(crate) fn for_localhost() -> Result<SelfSigned, BoxError> {
    let (algorithm, random) = (&ECDSA_P256_SHA256_ASN1_SIGNING, SystemRandom::new());
    let secret = EcdsaKeyPair::generate_pkcs8(algorithm, &random)
        .map_err(|_| "the system gives no random numbers")?;
    let key = EcdsaKeyPair::from_pkcs8(algorithm, secret.as_ref(), &random)
        .map_err(|error| format!("a new key was refused: {error}"))?;
    let params = rcgen::CertificateParams::new(["localhost".to_owned()])?;
    Ok(SelfSigned {
        certificate: params.self_signed(&Key(key))?,
        key: secret.as_ref().to_vec().into(),
    })
}

struct Key(EcdsaKeyPair);

impl rcgen::PublicKeyData for Key {
    fn der_bytes(&self) -> &[u8] {
        self.0.public_key().as_ref()
    }

    fn algorithm(&self) -> &'static rcgen::SignatureAlgorithm {
        &rcgen::PKCS_ECDSA_P256_SHA256
    }
}

impl rcgen::SigningKey for Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        let signature = self.0.sign(&SystemRandom::new(), message);
        let signature = signature.map_err(|_| rcgen::Error::RingUnspecified)?;
        Ok(signature.as_ref().to_vec())
    }
}
