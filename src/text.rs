//! Other people's bytes, on their way in and on their way to a page, log or terminal.

use percent_encoding::{CONTROLS, PercentEncode, percent_encode};

/// At most `limit` bytes of `text`, with controls and all that is not ASCII percent-encoded.
pub fn printable(text: &[u8], limit: usize) -> PercentEncode<'_> {
    percent_encode(&text[..text.len().min(limit)], CONTROLS)
}

pub fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text)
}
