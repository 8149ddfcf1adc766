//! The fields of a header that is passed on.
//!
//! A session keeps the header that it has read, and takes ownership of the one that it writes. To spare a copy
//! between the two, it is given only what frames the message, and the other fields are added here.

use http::{HeaderMap, HeaderName, HeaderValue, header};
use smallvec::SmallVec;

use super::facts::items;

pub enum Fields<'a> {
    Http1(&'a mut Vec<u8>),
    Http2(&'a mut HeaderMap),
}

/// The fields that a `Connection` header names, which are for one hop only.
pub struct ConnectionOptions<'a>(SmallVec<&'a [u8], 2>);

impl Fields<'_> {
    /// Neither is checked, so both must come from a header that was parsed, or be robotgate's own.
    pub fn add(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        let (name, value) = (name.as_ref(), value.as_ref());
        match self {
            Self::Http1(bytes) => {
                bytes.extend_from_slice(name);
                bytes.extend_from_slice(b": ");
                bytes.extend_from_slice(value);
                bytes.extend_from_slice(b"\r\n");
            }
            Self::Http2(headers) => {
                if let (Ok(name), Ok(value)) = (HeaderName::from_bytes(name), HeaderValue::from_bytes(value)) {
                    headers.append(name, value);
                }
            }
        }
    }
}

impl<'a> ConnectionOptions<'a> {
    pub fn of(headers: &'a HeaderMap) -> Self {
        Self(items(headers, &header::CONNECTION).collect())
    }

    pub fn include(&self, name: &[u8]) -> bool {
        self.0.iter().any(|option| option.eq_ignore_ascii_case(name))
    }
}

/// The fields of `headers` as they were `spelt`. That is empty in HTTP/2, which has only lower case.
pub fn as_spelt<'a>(
    headers: &'a HeaderMap,
    spelt: impl Iterator<Item = (&'a [u8], &'a HeaderValue)>,
) -> impl Iterator<Item = (&'a [u8], &'a HeaderValue)> {
    let mut spelt = spelt.peekable();
    let unspelt = if spelt.peek().is_none() { headers.len() } else { 0 };
    spelt.chain(headers.iter().take(unspelt).map(|(name, value)| (name.as_ref(), value)))
}

pub fn is_any(name: &[u8], names: &[&str]) -> bool {
    names.iter().any(|other| name.eq_ignore_ascii_case(other.as_bytes()))
}

/// Only once: Pingora accepts one that is given twice alike, and the next parser may not.
pub fn content_length(headers: &HeaderMap) -> Option<HeaderValue> {
    if ConnectionOptions::of(headers).include(b"content-length") {
        return None;
    }
    HeaderValue::from_bytes(items(headers, &header::CONTENT_LENGTH).next()?).ok()
}
