//! A response that robotgate writes itself. Those that turn a request away are made in `notice.rs`.

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Method, StatusCode, header};
use pingora::http::ResponseHeader;
use pingora::protocols::http::date::get_cached_date;

use crate::policy::Request;
use crate::telemetry::Record;

#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: Vec<(HeaderName, HeaderValue)>,
    pub body: Bytes,
}

impl Reply {
    /// Plain text that no cache may keep: a stored refusal would be served to people.
    pub fn text(status: StatusCode, body: impl Into<Bytes>) -> Self {
        let mut headers = Vec::with_capacity(4);
        headers.push((header::CONTENT_TYPE, const { HeaderValue::from_static("text/plain; charset=utf-8") }));
        headers.push((header::CACHE_CONTROL, const { HeaderValue::from_static("no-store") }));
        Self { status, headers, body: body.into() }
    }

    /// Adds a header, or replaces it.
    #[must_use]
    pub fn with(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.headers.retain(|(other, _)| *other != name);
        self.headers.push((name, value));
        self
    }

    pub(super) fn robots_txt(body: Bytes) -> Self {
        Self::text(StatusCode::OK, body).with(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"))
    }

    /// A client that named a port is sent to the TLS listener's. One that named none came through
    /// port 80, however that is mapped to ours, and so is sent to 443.
    pub(super) fn redirect_to_https(request: &Request, https_port: Option<u16>) -> Option<Self> {
        let after_address = request.authority.rsplit(|&byte| byte == b']').next().unwrap_or_default();
        let named_port = after_address.contains(&b':') && !after_address.ends_with(b":80");
        let port = match https_port {
            Some(port) if named_port && port != 443 => format!(":{port}"),
            _ => String::new(),
        };
        if request.target == b"*" {
            return None;
        }
        let location = [b"https://", request.host.as_bytes(), port.as_bytes(), request.target].concat();
        let status =
            if request.is_get_or_head() { StatusCode::MOVED_PERMANENTLY } else { StatusCode::PERMANENT_REDIRECT };
        Some(Self::text(status, "This site is served over HTTPS.\n").with(header::LOCATION, location.try_into().ok()?))
    }

    /// `target` is a client's, and one that starts with two slashes would name another host.
    pub(super) fn redirect_within_site(target: &[u8]) -> Option<Self> {
        let location = if matches!(target, [_, b'/' | b'\\', ..]) { [b"/.", target].concat() } else { target.into() };
        Some(Self::text(StatusCode::TEMPORARY_REDIRECT, "").with(header::LOCATION, location.try_into().ok()?))
    }

    /// Enters itself in `record` as the answer.
    pub(super) fn note_in(&self, record: &mut Record) {
        let is_head = record.asked.as_ref().is_some_and(|asked| asked.method == Method::HEAD);
        record.status = self.status.as_u16();
        record.bytes = if is_head { 0 } else { self.body.len() as u64 };
        record.is_own_answer = true;
    }

    /// A flood is made of these, and some answer what Pingora could not read, so they are framed here.
    pub(super) fn write_http1(&self, wire: &mut Vec<u8>, asked_with: &Method, keep_alive: bool) {
        wire.reserve(256 + self.body.len());
        let mut line = |parts: &[&[u8]]| {
            parts.iter().for_each(|part| wire.extend_from_slice(part));
            wire.extend_from_slice(b"\r\n");
        };
        let reason = self.status.canonical_reason().unwrap_or_default();
        line(&[b"HTTP/1.1 ", self.status.as_str().as_bytes(), b" ", reason.as_bytes()]);
        self.headers.iter().for_each(|(name, value)| line(&[name.as_ref(), b": ", value.as_bytes()]));
        line(&[b"Content-Length: ", itoa::Buffer::new().format(self.body.len()).as_bytes()]);
        line(&[b"Date: ", get_cached_date().as_bytes()]);
        line(&[if keep_alive { b"Connection: keep-alive" } else { b"Connection: close" }]);
        line(&[]);
        if asked_with != Method::HEAD {
            wire.extend_from_slice(&self.body);
        }
    }

    pub(super) fn into_parts(self) -> pingora::Result<(ResponseHeader, Bytes)> {
        let mut response = ResponseHeader::build_no_case(self.status, Some(self.headers.len() + 2))?;
        response.insert_header(header::CONTENT_LENGTH, self.body.len())?;
        for (name, value) in self.headers {
            response.append_header(name, value)?;
        }
        Ok((response, self.body))
    }
}
