//! Reads from a request's header what the gate needs to know.

use std::borrow::Cow;

use http::{HeaderName, HeaderValue, Method, header};
use pingora::http::RequestHeader;

use super::exchange::Link;
use super::headers::X_FORWARDED_PROTO;
use super::reply::Rejection;
use crate::net::{Client, Doubt, Trust, normalise_host};
use crate::policy::Request;
use crate::robots::target_of_url;
use crate::sources::Snapshot;

/// Stands in for the Host that an HTTP/1.0 client may leave out.
pub const NO_HOST: &str = "localhost";

/// Who is at the other end.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub client: Client,
    pub peer_is_trusted: bool,
    pub is_https: bool,
}

impl Arrival {
    pub fn of(request: &RequestHeader, link: Link, snapshot: &Snapshot) -> Self {
        let proxies = snapshot.proxies();
        let hops = request.headers.get_all(&snapshot.config.client_ip_header).iter().map(HeaderValue::as_bytes);
        let peer_is_trusted = proxies.trusts(link.peer);
        // An undeclared load balancer that ends TLS must be believed on this, or redirects would loop.
        let is_private = || link.peer.is_some_and(|peer| Client::at(peer, &proxies).doubt == Some(Doubt::Private));
        let scheme = request
            .headers
            .get(X_FORWARDED_PROTO)
            .filter(|_| peer_is_trusted || (!proxies.is_declared() && is_private()));
        let first =
            scheme.and_then(|value| value.as_bytes().split(|&byte| byte == b',').next()).map(<[u8]>::trim_ascii);
        let is_https = first
            .map_or(link.tls, |scheme| scheme.eq_ignore_ascii_case(b"https") || scheme.eq_ignore_ascii_case(b"wss"));
        Self { client: Client::behind(link.peer, hops, &proxies), peer_is_trusted, is_https }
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
            authority,
            headers: Some(&header.headers),
        }
    }
}

/// Makes sure that the target judged is the one forwarded. Pingora reads `private/x` as `/`, and
/// would still send it on as it came.
pub fn settle_target(request: &mut RequestHeader) -> Result<(), Rejection> {
    let target = request.raw_path();
    if target.starts_with(b"/") || (target == b"*" && request.method == Method::OPTIONS) {
        return Ok(());
    }
    let url = String::from_utf8(target.into()).map_err(|_| Rejection::BadTarget)?;
    let (Some(authority), path) = target_of_url(&url) else { return Err(Rejection::BadTarget) };
    request.insert_header(header::HOST, authority).map_err(|_| Rejection::BadHost)?;
    request.set_raw_path(path.as_bytes()).map_err(|_| Rejection::BadTarget)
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

/// The length of the body. `None` if it is chunked.
pub fn body_size(request: &RequestHeader) -> Option<u64> {
    match request.headers.get(header::CONTENT_LENGTH) {
        Some(length) => length.to_str().ok()?.parse().ok(),
        None => (!request.headers.contains_key(header::TRANSFER_ENCODING)).then_some(0),
    }
}

pub fn is_grpc(request: &RequestHeader) -> bool {
    let kind = bytes(request, &header::CONTENT_TYPE).unwrap_or_default();
    kind == b"application/grpc" || kind.starts_with(b"application/grpc+")
}
