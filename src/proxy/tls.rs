//! TLS for clients. The certificate is chosen at each handshake, so a reload needs no new listener.

use std::sync::Arc;
use std::{fmt, io};

use rustls::crypto::CryptoProvider;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{NamedGroup, ServerConfig};
use tokio_rustls::LazyConfigAcceptor;

use super::transport::Transport;
use crate::sources::{Sources, crypto};

/// Exchanges keys in the group that the client prefers.
///
/// rustls takes P-384 from any client that lists it, as browsers do. They send no key for it, so that
/// costs them a round trip, and us several times the work.
#[derive(Clone)]
pub struct Acceptor {
    with_p384: Arc<ServerConfig>,
    without_p384: Arc<ServerConfig>,
}

struct BySni(Arc<Sources>);

impl Acceptor {
    pub fn new(sources: Arc<Sources>) -> Result<Self, rustls::Error> {
        // Tickets let clients resume at no cost in memory here.
        let (ticketer, certificates) = (rustls::crypto::ring::Ticketer::new()?, Arc::new(BySni(sources)));
        let config = |provider| {
            let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
            let mut config = builder.with_no_client_auth().with_cert_resolver(certificates.clone());
            config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into(), b"http/1.0".into()];
            config.ticketer = ticketer.clone();
            Ok::<_, rustls::Error>(Arc::new(config))
        };
        let mut lighter = CryptoProvider::clone(crypto());
        lighter.kx_groups.retain(|group| group.name() != NamedGroup::secp384r1);
        Ok(Self { with_p384: config(crypto().clone())?, without_p384: config(lighter.into())? })
    }

    pub async fn accept(&self, transport: Transport) -> io::Result<Transport> {
        let start = LazyConfigAcceptor::new(rustls::server::Acceptor::default(), transport).await?;
        let supported = &self.with_p384.crypto_provider().kx_groups;
        let is_supported = |name: &&NamedGroup| supported.iter().any(|group| group.name() == **name);
        let config = match start.client_hello().named_groups().unwrap_or_default().iter().find(is_supported) {
            Some(NamedGroup::secp384r1) => &self.with_p384,
            _ => &self.without_p384,
        };
        Ok(Transport::new(start.into_stream(config.clone()).await?))
    }
}

impl ResolvesServerCert for BySni {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.certificate(hello.server_name())
    }
}

impl fmt::Debug for BySni {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("BySni")
    }
}
