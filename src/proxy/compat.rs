//! Clients that Pingora would fail as it stands.

use std::any::Any;
use std::sync::LazyLock;

use async_trait::async_trait;
use http::header;
use pingora::http::ResponseHeader;
use pingora::modules::http::{HttpModule, HttpModuleBuilder, HttpModules, Module};
use pingora::proxy::Session;

/// HTTP/1.0 has neither interim responses nor chunks.
pub fn serve_http_1_0(session: &mut Session) {
    static MODULES: LazyLock<HttpModules> = LazyLock::new(|| {
        let mut modules = HttpModules::new();
        modules.add_module(Box::new(NoChunks));
        modules
    });
    session.set_ignore_info_resp(true);
    // Only a module runs after Pingora has chosen chunks for an HTTP/2 origin's response.
    session.downstream_modules_ctx = MODULES.build_ctx();
}

/// Pingora drops an HTTP/2 origin's 100 Continue, and an HTTP/1.1 client would wait for it.
pub async fn bridge_to_h2_origin(session: &mut Session) -> pingora::Result<()> {
    if session.req_header().headers.contains_key(header::EXPECT) {
        session.set_close_on_response_before_downstream_finish(false);
        session.write_continue_response().await?;
    }
    Ok(())
}

/// Scripts send targets with bytes that browsers would escape, such as `?q={"a":1}`, and Pingora
/// answers those with 400. Returns `request` with them escaped, if its first line has any.
pub fn with_target_escaped(request: &[u8]) -> Option<Vec<u8>> {
    let (line, rest) = request.split_at(memchr::memchr(b'\n', request)?);
    let is_odd = |byte: u8| matches!(byte, b'"' | b'<' | b'>' | b'`' | 0x80..);
    if !line.iter().fold(false, |found, &byte| found | is_odd(byte)) {
        return None;
    }
    let target = line.split(|&byte| byte == b' ').nth(1)?;
    if str::from_utf8(target).is_ok_and(|target| target.parse::<http::Uri>().is_ok()) {
        return None;
    }
    let mut escaped = Vec::with_capacity(request.len() + 16);
    for &byte in line {
        match is_odd(byte) {
            true => escaped.extend_from_slice(percent_encoding::percent_encode_byte(byte).as_bytes()),
            false => escaped.push(byte),
        }
    }
    escaped.extend_from_slice(rest);
    Some(escaped)
}

struct NoChunks;

impl HttpModuleBuilder for NoChunks {
    fn init(&self) -> Module {
        Box::new(Self)
    }
}

#[async_trait]
impl HttpModule for NoChunks {
    /// With no length left, Pingora ends the body by closing.
    async fn response_header_filter(&mut self, response: &mut ResponseHeader, _: bool) -> pingora::Result<()> {
        if response.remove_header(&header::TRANSFER_ENCODING).is_some() {
            response.remove_header(&header::CONTENT_LENGTH);
        }
        Ok(())
    }

    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }
}
