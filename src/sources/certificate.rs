//! Certificates, read from PEM.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use pingora::protocols::tls::CaType;
use pingora::utils::tls::{WrappedX509, parse_x509};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::text::without_bom;

#[derive(Clone, Debug)]
pub struct Certified {
    pub key: Arc<CertifiedKey>,
    pub issued: SystemTime,
    pub expires: SystemTime,
}

impl Certified {
    /// Fails unless the key is the certificate's, as it is not while a renewal is half copied.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> anyhow::Result<Self> {
        let chain = certificates(chain)?;
        let validity = x509_parser::parse_x509_certificate(&chain[0])?.1.validity.clone();
        let key = PrivateKeyDer::from_pem_slice(without_bom(key)).context("no unencrypted PEM private key")?;
        let key =
            CertifiedKey::from_der(chain, key, crypto()).context("the private key does not suit the certificate")?;
        let time = |at: x509_parser::time::ASN1Time| {
            SystemTime::UNIX_EPOCH + Duration::from_secs(at.timestamp().try_into().unwrap_or_default())
        };
        Ok(Self { key: Arc::new(key), issued: time(validity.not_before), expires: time(validity.not_after) })
    }
}

/// Installs the one provider that every library here uses for TLS, and returns it.
pub fn crypto() -> &'static Arc<CryptoProvider> {
    pingora::tls::install_default_crypto_provider();
    CryptoProvider::get_default().expect("just installed")
}

/// Roots for verifying an upstream.
pub fn roots(pem: &[u8]) -> anyhow::Result<Arc<CaType>> {
    Ok(certificates(pem)?.iter().map(|der| WrappedX509::new(der.to_vec(), parse_x509)).collect())
}

fn certificates(pem: &[u8]) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let chain =
        CertificateDer::pem_slice_iter(without_bom(pem)).collect::<Result<Vec<_>, _>>().context("broken PEM")?;
    ensure!(!chain.is_empty(), "no PEM certificate");
    // Pingora panics on one that does not parse.
    for der in &chain {
        x509_parser::parse_x509_certificate(der).context("not an X.509 certificate")?;
    }
    Ok(chain)
}
