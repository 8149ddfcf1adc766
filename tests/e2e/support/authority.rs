//! A certificate authority for one test.

use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::{Connection, PATIENCE, Setup};

pub type TlsConnection = Connection<StreamOwned<ClientConnection, TcpStream>>;

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    client: Arc<ClientConfig>,
}

impl Authority {
    /// Writes its root to `ca.pem`.
    pub fn new(setup: &Setup) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Test root");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        setup.write("ca.pem", &issuer.pem());
        let mut roots = RootCertStore::empty();
        roots.add(issuer.der().clone()).unwrap();
        let builder = ClientConfig::builder_with_provider(robotgate::sources::crypto().clone());
        let mut client =
            builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
        client.resumption = rustls::client::Resumption::disabled();
        Self { issuer, client: Arc::new(client) }
    }

    /// Writes `HOST.pem` and `HOST.key`.
    pub fn issue(&self, setup: &Setup, host: &str) {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new([host.to_owned()]).unwrap().signed_by(&key, &self.issuer).unwrap();
        setup.write(&format!("{host}.pem"), &certificate.pem());
        setup.write(&format!("{host}.key"), &key.serialize_pem());
    }

    /// Fails unless the server shows this authority's certificate for `host`.
    pub fn connect(&self, address: SocketAddr, host: &str) -> std::io::Result<TlsConnection> {
        let mut socket = TcpStream::connect(address)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_nodelay(true)?;
        let mut tls = ClientConnection::new(self.client.clone(), host.to_owned().try_into().unwrap()).unwrap();
        tls.complete_io(&mut socket)?;
        Ok(Connection(std::io::BufReader::new(StreamOwned::new(tls, socket))))
    }
}

impl Setup {
    /// A plain listener, then a TLS one, with a certificate for `localhost` on the first site.
    pub fn with_tls(self) -> (Self, Authority) {
        let authority = Authority::new(&self);
        authority.issue(&self, "localhost");
        let listeners = "listen: ['127.0.0.1:0', { address: '127.0.0.1:0', tls: true }]";
        (self.with(listeners).site("tls: { cert: localhost.pem, key: localhost.key }"), authority)
    }
}
