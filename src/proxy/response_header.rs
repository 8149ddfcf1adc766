//! The header that a client gets for an origin's answer.

use http::response::Parts;
use http::{HeaderMap, HeaderValue, Method, StatusCode, Version, header};
use pingora::http::{RequestHeader, ResponseHeader};

use super::facts::items;
use super::failure::Failure;
use super::fields::{ConnectionOptions, Fields, as_spelt, content_length, is_any};
use super::request_header::upgrades;
use crate::config::Site;
use crate::robots::Target;

const HOP_BY_HOP: [&str; 4] = ["connection", "keep-alive", "proxy-connection", "transfer-encoding"];
/// The framing has the first, and Pingora writes the second.
const REPLACED: [&str; 2] = ["content-length", "date"];

pub struct ForClient<'a> {
    pub response: &'a ResponseHeader,
    pub site: &'a Site,
    /// Both ends speak HTTP/2. Pingora has no trailers for HTTP/1.
    pub keeps_trailers: bool,
}

/// Pingora undoes chunks, and no other coding.
pub fn check(response: &ResponseHeader) -> Result<(), Failure> {
    if items(&response.headers, &header::TRANSFER_ENCODING).all(|coding| is_any(coding, &["chunked", "identity"])) {
        return Ok(());
    }
    Err(Failure::BadAnswer("it has a transfer coding that was not asked for".into()))
}

/// A 101 opens a tunnel only to a protocol that the origin was offered.
pub fn for_tunnel(
    response: &ResponseHeader,
    request: &RequestHeader,
    was_offered: bool,
) -> Result<ResponseHeader, Failure> {
    let is_offered = |chosen: &[u8]| upgrades(request).any(|offered| offered.eq_ignore_ascii_case(chosen));
    if !was_offered || !items(&response.headers, &header::UPGRADE).all(is_offered) {
        return Err(Failure::BadAnswer("it switches to a protocol that was not offered".into()));
    }
    let mut response = response.clone();
    response.set_version(Version::HTTP_11);
    Ok(response)
}

pub fn is_event_stream(response: &ResponseHeader) -> bool {
    response.headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

impl ForClient<'_> {
    /// The status, and how the body ends. With neither a length nor chunks, as for HTTP/1.0, Pingora ends it by closing.
    pub fn framing(&self, request: &RequestHeader) -> Parts {
        let (mut framing, ()) = http::Response::new(()).into_parts();
        framing.status = self.response.status;
        if framing.status.is_informational() {
            return framing;
        }
        // With room for the Date and Connection that Pingora adds.
        framing.headers = HeaderMap::with_capacity(3);
        let has_body = request.method != Method::HEAD
            && !matches!(framing.status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED);
        if let Some(length) = content_length(&self.response.headers) {
            framing.headers.insert(header::CONTENT_LENGTH, length);
        } else if has_body && request.version == Version::HTTP_11 {
            framing.headers.insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        }
        framing
    }

    pub fn add_fields(&self, fields: &mut Fields, request: &RequestHeader) {
        let response = self.response;
        let options = ConnectionOptions::of(&response.headers);
        let spelt = response.case_header_iter().map(|(name, value)| (name.as_slice(), value));
        for (name, value) in as_spelt(&response.headers, spelt) {
            let is_kept = if is_any(name, &["upgrade"]) {
                response.status == StatusCode::UPGRADE_REQUIRED
            } else if is_any(name, &["trailer"]) {
                self.keeps_trailers
            } else {
                !options.include(name) && !is_any(name, &HOP_BY_HOP) && !is_any(name, &REPLACED)
            };
            if is_kept {
                fields.add(name, value);
            }
        }
        if !self.site.robots_tags.is_empty() && !response.status.is_informational() {
            let target = Target::new(request.raw_path());
            let tags = self.site.robots_tags.iter().filter(|tag| target.forms().any(|form| tag.paths.matches(form)));
            tags.flat_map(|tag| &tag.values).for_each(|value| fields.add("X-Robots-Tag", value));
        }
    }
}
