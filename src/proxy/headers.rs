//! The headers that origins and clients get from robotgate.

use std::io::Write;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, StatusCode, Version, header};
use pingora::http::{RequestHeader, ResponseHeader};

use super::Reply;
use super::exchange::Link;
use super::facts::{self, Arrival};
use crate::config::Site;
use crate::policy::{Kind, Request, Verdict};
use crate::robots::Target;

pub const X_FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
pub const X_FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");
pub const X_FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");

/// `X-Robotgate-Agent` and `X-Robotgate-Identity`.
#[derive(Clone, Debug)]
pub struct BotLabels {
    pub agent: HeaderValue,
    pub identity: HeaderValue,
}

impl BotLabels {
    pub fn of(verdict: &Verdict) -> Option<Self> {
        if matches!(verdict.kind, Kind::None) {
            return None;
        }
        let agent = HeaderValue::from_str(verdict.kind.name()).ok()?;
        Some(Self { agent, identity: HeaderValue::from_static(verdict.identity.name()) })
    }
}

/// Runs after Pingora has removed what `Connection` names, so a client cannot name these away.
pub fn prepare_for_origin(
    request: &mut RequestHeader,
    link: Link,
    arrival: Arrival,
    bot: Option<&BotLabels>,
) -> pingora::Result<()> {
    let forged = Vec::from_iter(request.headers.keys().filter(|name| is_ours(name.as_str())).cloned());
    for name in forged {
        request.remove_header(&name);
    }
    let chain = forwarded_for(request, link, arrival);
    if chain.is_empty() {
        request.remove_header(&X_FORWARDED_FOR);
    } else {
        request.insert_header("X-Forwarded-For", chain)?;
    }
    let scheme = if arrival.is_https { HeaderValue::from_static("https") } else { HeaderValue::from_static("http") };
    request.insert_header("X-Forwarded-Proto", scheme)?;

    if facts::authority(request).is_empty() {
        request.insert_header(header::HOST, facts::NO_HOST)?;
    }
    match request.headers.get(header::HOST).cloned() {
        Some(host) => request.insert_header("X-Forwarded-Host", host)?,
        None => request.insert_header("X-Forwarded-Host", facts::authority(request).to_vec())?,
    }
    if let Some(BotLabels { agent, identity }) = bot {
        request.insert_header("X-Robotgate-Agent", agent)?;
        request.insert_header("X-Robotgate-Identity", identity)?;
    }
    // HTTP/2 splits cookies into fields, and an HTTP/1 origin may read only the first.
    let cookies = request.headers.get_all(header::COOKIE);
    if request.version != Version::HTTP_2 && cookies.iter().nth(1).is_some() {
        let joined = Vec::from_iter(cookies.iter().map(HeaderValue::as_bytes)).join(&b"; "[..]);
        request.insert_header(header::COOKIE, joined)?;
    }
    Ok(())
}

/// CGI and its heirs read `_` as `-`, so those spellings count as forgeries too.
fn is_ours(name: &str) -> bool {
    if !name.starts_with('x') || !name.contains('_') {
        return name.starts_with("x-robotgate-");
    }
    let name = name.replace('_', "-");
    name.starts_with("x-robotgate-")
        || [X_FORWARDED_FOR, X_FORWARDED_HOST, X_FORWARDED_PROTO].iter().any(|ours| *ours == *name)
}

fn forwarded_for(request: &RequestHeader, link: Link, arrival: Arrival) -> Vec<u8> {
    let mut chain = Vec::with_capacity(64);
    for hops in request.headers.get_all(X_FORWARDED_FOR).iter().filter(|_| arrival.peer_is_trusted) {
        chain.extend_from_slice(hops.as_bytes());
        chain.extend_from_slice(b", ");
    }
    // Some other `client_ip_header` named the client.
    if let Some(client) = arrival.client.address.filter(|&client| chain.is_empty() && Some(client) != link.peer) {
        _ = write!(chain, "{client}, ");
    }
    match link.peer {
        Some(peer) => _ = write!(chain, "{peer}"),
        None => chain.truncate(chain.len().saturating_sub(2)),
    }
    chain
}

pub fn add_robots_tags(response: &mut ResponseHeader, site: &Site, target: &[u8]) -> pingora::Result<()> {
    if site.robots_tags.is_empty() {
        return Ok(());
    }
    let target = Target::new(target);
    let tags = site.robots_tags.iter().filter(|tag| target.forms().any(|form| tag.paths.matches(form)));
    tags.flat_map(|tag| &tag.values).try_for_each(|value| response.append_header("X-Robots-Tag", value).map(drop))
}

/// A client that named a port is sent to the TLS listener's. One that named none came through
/// port 80, however that is mapped to ours, and so is sent to 443.
pub fn redirect_to_https(request: &Request, authority: &[u8], https_port: Option<u16>) -> Option<Reply> {
    let named_port =
        authority.rsplit(|&byte| byte == b']').next().is_some_and(|end| end.contains(&b':') && !end.ends_with(b":80"));
    let port = https_port.filter(|&port| named_port && port != 443).map(|port| format!(":{port}"));
    let location = [b"https://", request.host.as_bytes(), port.unwrap_or_default().as_bytes(), request.target].concat();
    let location = HeaderValue::from_maybe_shared(Bytes::from(location)).ok().filter(|_| request.target != b"*")?;
    let status = if request.is_get_or_head() { StatusCode::MOVED_PERMANENTLY } else { StatusCode::PERMANENT_REDIRECT };
    Some(Reply::text(status, "This site is served over HTTPS.\n").with(header::LOCATION, location))
}
