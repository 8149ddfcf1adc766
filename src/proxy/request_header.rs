//! The header that an origin gets.

use std::io::Write;
use std::net::IpAddr;

use http::request::Parts;
use http::{HeaderValue, Uri, Version, header};
use pingora::http::RequestHeader;
use smallvec::SmallVec;

use super::facts::{self, Peer, Sender, X_FORWARDED_FOR, items};
use super::failure::Rejection;
use super::fields::{ConnectionOptions, Fields, as_spelt, content_length, is_any};
use crate::policy::Identity;
use crate::telemetry::Record;

/// Envoy's limit. Real clients name one or two.
const MAX_CONNECTION_OPTIONS: usize = 9;
/// A client that names one of these in `Connection` is trying to have it removed.
const PROTECTED: [&str; 4] = ["host", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto"];
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authenticate",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "http2-settings",
];
/// Applications trust a proxy in front to name the client in these.
const CLIENT_ADDRESS: [&str; 5] = ["Forwarded", "X-Real-IP", "X-Client-IP", "Client-IP", "X-Cluster-Client-IP"];

pub struct ForOrigin<'a> {
    pub sent: &'a RequestHeader,
    pub hop: Hop,
    pub peer: Peer,
    pub sender: Sender,
    pub record: &'a Record,
}

/// How the request is to be sent.
#[derive(Clone, Copy)]
pub struct Hop {
    pub is_http2: bool,
    pub is_tls: bool,
    pub has_body: bool,
}

/// Refuses what two parsers could read differently.
pub fn check(request: &RequestHeader) -> Result<(), Rejection> {
    for (count, option) in (1..).zip(items(&request.headers, &header::CONNECTION)) {
        let is_token = option.iter().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(byte));
        if count > MAX_CONNECTION_OPTIONS || !is_token || is_any(option, &PROTECTED) {
            return Err(Rejection::BadRequest);
        }
    }
    // Pingora has seen to it that the last coding is `chunked`. Any before that would be lost.
    if items(&request.headers, &header::TRANSFER_ENCODING).nth(1).is_some() {
        return Err(Rejection::BadRequest);
    }
    Ok(())
}

/// The protocols that the client may switch to. A tunnel escapes all policy, so none may carry more HTTP.
pub fn upgrades(request: &RequestHeader) -> impl Iterator<Item = &[u8]> {
    let carries_http = |protocol: &[u8]| {
        let name = protocol.split(|&byte| byte == b'/').next().unwrap_or_default().trim_ascii();
        // The drafts of HTTP/2 have names such as `h2-14`.
        starts_with(name, "h2") || is_any(name, &["http", "tls"])
    };
    let is_protocol =
        |protocol: &[u8]| protocol.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-._+/".contains(byte));
    items(&request.headers, &header::UPGRADE).filter(move |protocol| is_protocol(protocol) && !carries_http(protocol))
}

impl ForOrigin<'_> {
    /// The method and the target, and the fields that say how the message ends.
    pub fn framing(&self) -> Result<Parts, http::Error> {
        let Self { sent, hop, .. } = *self;
        let (mut request, ()) = http::Request::new(()).into_parts();
        request.method = sent.method.clone();
        let length = content_length(&sent.headers);
        let is_chunked = hop.has_body && length.is_none();
        if let Some(length) = length {
            request.headers.insert(header::CONTENT_LENGTH, length);
        }
        if hop.is_http2 {
            let uri = Uri::builder().scheme(if hop.is_tls { "https" } else { "http" }).authority(self.host());
            request.uri = uri.path_and_query(sent.raw_path()).build()?;
            return Ok(request);
        }
        request.uri = sent.uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
        if is_chunked {
            request.headers.insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        } else if sent.version == Version::HTTP_11 && upgrades(sent).next().is_some() {
            let protocols = Vec::from_iter(upgrades(sent)).join(&b", "[..]);
            request.headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
            request.headers.insert(header::UPGRADE, protocols.try_into()?);
        }
        Ok(request)
    }

    pub fn add_fields(&self, fields: &mut Fields) {
        let Self { sent, hop, sender, record, .. } = *self;
        let host = self.host();
        if !hop.is_http2 {
            fields.add("Host", host);
        } else if sent.version == Version::HTTP_2 && sent.headers.contains_key(header::TE) {
            fields.add("TE", "trailers");
        }
        self.add_clients_fields(fields);
        let chain = self.forwarded_for();
        if !chain.is_empty() {
            fields.add("X-Forwarded-For", chain);
        }
        fields.add("X-Forwarded-Proto", scheme(sender));
        fields.add("X-Forwarded-Host", host);
        fields.add("X-Request-Id", &record.id);
        if let Some(judged) = record.judged.as_ref().filter(|judged| judged.identity != Identity::Anonymous) {
            fields.add("X-Robotgate-Agent", &*judged.agent);
            fields.add("X-Robotgate-Identity", judged.identity.name());
        }
    }

    fn add_clients_fields(&self, fields: &mut Fields) {
        let Self { sent, hop, peer, sender, .. } = *self;
        let options = ConnectionOptions::of(&sent.headers);
        let direct_client = peer.address.filter(|_| !sender.peer_may_be_proxy);
        let (mut cookies, mut names_an_address) = (SmallVec::<_, 1>::new(), false);
        let spelt = sent.case_header_iter().map(|(name, value)| (name.as_slice(), value));
        for (name, value) in as_spelt(&sent.headers, spelt) {
            // Pingora drops an HTTP/2 origin's 100, so the client has had ours.
            let is_answered = hop.is_http2 && is_any(name, &["expect"]);
            if is_answered || options.include(name) || is_not_the_clients_to_send(name) {
                continue;
            }
            if direct_client.is_some() && is_any(name, &CLIENT_ADDRESS) {
                names_an_address = true;
            } else if is_any(name, &["cookie"]) {
                cookies.push(value.as_bytes());
            } else {
                fields.add(name, value);
            }
        }
        // HTTP/2 splits cookies into fields, and an HTTP/1 origin may read only the first.
        match cookies[..] {
            [] => {}
            [only] => fields.add("Cookie", only),
            _ => fields.add("Cookie", cookies.join(&b"; "[..])),
        }
        if let Some(address) = direct_client
            && names_an_address
        {
            for name in CLIENT_ADDRESS.into_iter().filter(|&name| sent.headers.contains_key(name)) {
                fields.add(name, if name == "Forwarded" { forwarded(address, sender) } else { address.to_string() });
            }
        }
    }

    fn host(&self) -> &[u8] {
        match self.sent.headers.get(header::HOST) {
            Some(host) if !host.is_empty() => host.as_bytes(),
            _ => self.sent.uri.authority().map_or(facts::NO_HOST, |authority| authority.as_str()).as_bytes(),
        }
    }

    fn forwarded_for(&self) -> Vec<u8> {
        let Self { sent, peer, sender, .. } = *self;
        let mut chain = Vec::with_capacity(64);
        if sender.peer_is_trusted {
            for hops in sent.headers.get_all(X_FORWARDED_FOR) {
                chain.extend_from_slice(hops.as_bytes());
                chain.extend_from_slice(b", ");
            }
        }
        // Some other `client_ip_header` named the client.
        if chain.is_empty()
            && sender.client.address != peer.address
            && let Some(client) = sender.client.address
        {
            _ = write!(chain, "{client}, ");
        }
        match peer.address {
            Some(address) => _ = write!(chain, "{address}"),
            None => chain.truncate(chain.len().saturating_sub(2)),
        }
        chain
    }
}

/// It was meant for this hop, or only robotgate may say it.
fn is_not_the_clients_to_send(name: &[u8]) -> bool {
    if name.contains(&b'_') {
        // CGI and its heirs read `_` as `-`, so those spellings are forgeries too.
        let name = Vec::from_iter(name.iter().map(|&byte| if byte == b'_' { b'-' } else { byte }));
        return starts_with(&name, "x-forwarded-")
            || is_any(&name, &CLIENT_ADDRESS)
            || is_not_the_clients_to_send(&name);
    }
    is_any(name, &HOP_BY_HOP)
        || is_any(name, &PROTECTED)
        || is_any(name, &["content-length", "x-request-id"])
        || starts_with(name, "x-robotgate-")
}

fn starts_with(name: &[u8], start: &str) -> bool {
    name.get(..start.len()).is_some_and(|name| name.eq_ignore_ascii_case(start.as_bytes()))
}

/// RFC 7239.
fn forwarded(address: IpAddr, sender: Sender) -> String {
    match address {
        IpAddr::V4(_) => format!("for={address};proto={}", scheme(sender)),
        IpAddr::V6(_) => format!("for=\"[{address}]\";proto={}", scheme(sender)),
    }
}

fn scheme(sender: Sender) -> &'static str {
    if sender.is_https { "https" } else { "http" }
}
