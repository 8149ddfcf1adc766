//! Reads from a request's header what the gate and the record need to know.

use std::borrow::Cow;
use std::net::IpAddr;

use http::{HeaderName, HeaderValue, Method, Uri, header};
use pingora::http::RequestHeader;

use super::failure::Rejection;
use crate::config::ForwardAuth;
use crate::net::{Client, Doubt, Trust, normalise_host};
use crate::policy::Request;
use crate::robots::{normalise, target_of_url};
use crate::sources::Snapshot;
use crate::telemetry::{Asked, Record};

pub const X_FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
pub const X_FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");
pub const X_FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");
pub const X_REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
/// CloudFront sends this, and removes `X-Forwarded-Proto`.
const CLOUDFRONT_PROTO: HeaderName = HeaderName::from_static("cloudfront-forwarded-proto");
/// Stands in for the Host that an HTTP/1.0 client may leave out.
pub const NO_HOST: &str = "localhost";
const LONGEST_ID: usize = 128;

/// The other end of a connection.
#[derive(Clone, Copy, Debug)]
pub struct Peer {
    /// The socket's, or the one that a trusted PROXY header named. `None` on a unix socket.
    pub address: Option<IpAddr>,
    pub tls: bool,
    pub forward_auth: Option<ForwardAuth>,
}

/// Who sent a request, by its peer and by as much of its header as can be believed.
#[derive(Clone, Copy, Debug)]
pub struct Sender {
    pub client: Client,
    pub is_https: bool,
    pub peer_is_trusted: bool,
    /// It is trusted, or is private while `trusted_proxies` is unset, as an undeclared load balancer is.
    pub peer_may_be_proxy: bool,
}

impl Sender {
    pub fn of(request: &RequestHeader, peer: Peer, snapshot: &Snapshot) -> Self {
        let proxies = snapshot.proxies();
        let hops = request.headers.get_all(&snapshot.config.client_ip_header).iter().map(HeaderValue::as_bytes);
        let peer_is_trusted = proxies.trusts(peer.address);
        let is_private = |address| Client::at(address, &proxies).doubt == Some(Doubt::Private);
        let peer_may_be_proxy = peer_is_trusted || (!proxies.is_declared() && peer.address.is_some_and(is_private));
        let mut is_https = peer.tls;
        // One that ends TLS must be believed on this, or redirects would loop.
        if peer_may_be_proxy
            && let Some(schemes) = bytes(request, &CLOUDFRONT_PROTO).or_else(|| bytes(request, &X_FORWARDED_PROTO))
        {
            let first = schemes.split(|&byte| byte == b',').next().unwrap_or_default().trim_ascii();
            is_https = first.eq_ignore_ascii_case(b"https") || first.eq_ignore_ascii_case(b"wss");
        }
        Self { client: Client::behind(peer.address, hops, &proxies), is_https, peer_is_trusted, peer_may_be_proxy }
    }

    pub fn request<'a>(
        self,
        header: &'a RequestHeader,
        method: &'a str,
        (authority, host): (&'a [u8], &'a str),
        target: &'a [u8],
    ) -> Request<'a> {
        Request {
            method,
            host,
            target,
            user_agent: bytes(header, &header::USER_AGENT).unwrap_or_default(),
            has_authorization: header.headers.contains_key(header::AUTHORIZATION),
            is_https: self.is_https,
            client: self.client,
            is_admitted: false,
            authority,
            headers: Some(&header.headers),
        }
    }

    /// Enters who asked, and for what. The host is entered once it is known to be one.
    pub fn note_in(self, record: &mut Record, request: &RequestHeader) {
        let is_id = |id: &&HeaderValue| {
            let in_id = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:=+/@".contains(byte);
            (1..=LONGEST_ID).contains(&id.len()) && id.as_bytes().iter().all(in_id)
        };
        if self.peer_is_trusted
            && let Some(id) = request.headers.get(X_REQUEST_ID).filter(is_id)
        {
            record.id = id.clone();
        }
        record.address = self.client.address;
        record.asked = Some(Asked {
            method: request.method.clone(),
            version: request.version,
            host: String::new(),
            target: request.uri.clone(),
            user_agent: request.headers.get(header::USER_AGENT).cloned(),
            referer: request.headers.get(header::REFERER).cloned(),
        });
    }
}

/// What was asked, for an answer that does not depend on who asked.
pub fn anonymous_request<'a>(header: &'a RequestHeader, host: &'a str) -> Request<'a> {
    let sender = Sender { client: Client::UNKNOWN, is_https: false, peer_is_trusted: false, peer_may_be_proxy: false };
    sender.request(header, header.method.as_str(), (authority(header), host), header.raw_path())
}

/// Makes sure that the target judged is the one forwarded. Pingora reads `private/x` as `/`, and
/// would still send it on as it came.
pub fn settle_target(request: &mut RequestHeader) -> Result<(), Rejection> {
    if request.method == Method::CONNECT {
        return Err(Rejection::BadMethod);
    }
    let target = request.raw_path();
    if target.starts_with(b"/") || (target == b"*" && request.method == Method::OPTIONS) {
        return Ok(());
    }
    let url = String::from_utf8(target.into()).map_err(|_| Rejection::BadTarget)?;
    let (Some(authority), path) = target_of_url(&url) else { return Err(Rejection::BadTarget) };
    request.insert_header(header::HOST, authority).map_err(|_| Rejection::BadHost)?;
    request.set_raw_path(path.as_bytes()).map_err(|_| Rejection::BadTarget)
}

/// A target that another proxy took, which need not be one that a URI can hold.
pub fn escaped_uri(target: &[u8]) -> Uri {
    Uri::try_from(target).or_else(|_| Uri::try_from(&*normalise(target))).unwrap_or_default()
}

/// The Host as the client wrote it.
pub fn authority(request: &RequestHeader) -> &[u8] {
    let in_uri = request.uri.authority().map(|authority| authority.as_str().as_bytes());
    in_uri.or_else(|| bytes(request, &header::HOST)).unwrap_or_default()
}

pub fn host(authority: &[u8]) -> Result<Cow<'_, str>, Rejection> {
    let host = normalise_host(authority).ok_or(Rejection::BadHost)?;
    Ok(if host.is_empty() { NO_HOST.into() } else { host })
}

pub fn bytes<'a>(request: &'a RequestHeader, name: &HeaderName) -> Option<&'a [u8]> {
    request.headers.get(name).map(HeaderValue::as_bytes)
}

/// The items of a header that is a list, over all its lines.
pub fn items<'a>(headers: &'a http::HeaderMap, name: &HeaderName) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let items = headers.get_all(name).into_iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b','));
    items.map(<[u8]>::trim_ascii).filter(|item| !item.is_empty())
}

pub fn is_grpc(request: &RequestHeader) -> bool {
    let kind = bytes(request, &header::CONTENT_TYPE).unwrap_or_default();
    kind == b"application/grpc" || kind.starts_with(b"application/grpc+")
}
