//! A client's connection as Pingora sees it.
//!
//! Pingora's own stream keeps 65 KiB of buffers for each idle client and has no way to limit a
//! header. This one has neither fault, and hands its socket back when Pingora drops it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, io};

use async_trait::async_trait;
use pingora::protocols::raw_connect::ProxyDigest;
use pingora::protocols::{
    ALPN, GetProxyDigest, GetSocketDigest, GetTimingDigest, Peek, Shutdown, SocketDigest, Ssl, TimingDigest, UniqueID,
    UniqueIDType,
};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::exchange::{Exchange, Phase};
use super::transport::Transport;

/// A response up to this size leaves in one write.
pub const COALESCED: usize = 32 << 10;

pub struct ClientStream {
    /// `None` only while being dropped.
    transport: Option<Transport>,
    exchange: Arc<Exchange>,
    is_h2: bool,
    client_timeout: Duration,
    /// The end of a response, which the connection sends when Pingora has finished with the request.
    pub held: Vec<u8>,
    /// All that Pingora has read.
    pub bytes_read: u64,
    /// Where the header being read becomes too large.
    pub header_limit: u64,
}

impl ClientStream {
    pub fn new(transport: Transport, exchange: Arc<Exchange>, is_h2: bool, client_timeout: Duration) -> Self {
        Self {
            transport: Some(transport),
            exchange,
            is_h2,
            client_timeout,
            held: Vec::new(),
            bytes_read: 0,
            header_limit: u64::MAX,
        }
    }

    pub fn transport(&mut self) -> Pin<&mut Transport> {
        Pin::new(self.transport.as_mut().expect("taken only on drop"))
    }

    fn hold(&mut self, parts: &[io::IoSlice]) -> bool {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let fits = self.exchange.is_finishing() && self.held.len() + length <= COALESCED;
        if fits {
            self.held.reserve(length.max(2048usize.saturating_sub(self.held.len())));
            parts.iter().for_each(|part| self.held.extend_from_slice(part));
        }
        fits
    }

    fn poll_release(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { transport: Some(transport), held, .. } = self else { return Poll::Ready(Ok(())) };
        while !held.is_empty() {
            match ready!(Pin::new(&mut *transport).poll_write(cx, held))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written if written == held.len() => *held = Vec::new(),
                written => drop(held.drain(..written)),
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl Drop for ClientStream {
    fn drop(&mut self) {
        let mut state = self.exchange.state();
        self.held.append(&mut state.reply);
        state.returned = self.transport.take().map(|transport| (transport, std::mem::take(&mut self.held)));
    }
}

impl AsyncRead for ClientStream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.bytes_read >= self.header_limit {
            let mut state = self.exchange.state();
            if state.phase == Phase::Header {
                state.phase = Phase::HeaderTooLarge;
                return Poll::Ready(Err(io::ErrorKind::InvalidData.into()));
            }
            drop(state);
            self.header_limit = u64::MAX;
        }
        let before = buffer.filled().len();
        ready!(self.transport().poll_read(cx, buffer))?;
        if buffer.filled().len() == before && buffer.remaining() > 0 {
            self.exchange.state().limit_after_close = Some(self.client_timeout);
        }
        self.bytes_read += (buffer.filled().len() - before) as u64;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for ClientStream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if self.hold(&[io::IoSlice::new(bytes)]) {
            return Poll::Ready(Ok(bytes.len()));
        }
        ready!(self.poll_release(cx))?;
        self.transport().poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if self.hold(parts) {
            return Poll::Ready(Ok(parts.iter().map(|part| part.len()).sum()));
        }
        ready!(self.poll_release(cx))?;
        self.transport().poll_write_vectored(cx, parts)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.exchange.is_finishing() {
            return Poll::Ready(Ok(()));
        }
        ready!(self.poll_release(cx))?;
        self.transport().poll_flush(cx)
    }

    /// The connection closes the socket when it has it back, since it may have more to say.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

#[async_trait]
impl Shutdown for ClientStream {
    async fn shutdown(&mut self) {
        _ = tokio::io::AsyncWriteExt::flush(self).await;
    }
}

impl Ssl for ClientStream {
    /// This is how Pingora is told to speak HTTP/2, with TLS or without.
    fn selected_alpn_proto(&self) -> Option<ALPN> {
        self.is_h2.then_some(ALPN::H2)
    }
}

impl UniqueID for ClientStream {
    fn id(&self) -> UniqueIDType {
        0
    }
}

impl GetTimingDigest for ClientStream {
    fn get_timing_digest(&self) -> Vec<Option<TimingDigest>> {
        Vec::new()
    }
}

impl GetProxyDigest for ClientStream {
    fn get_proxy_digest(&self) -> Option<Arc<ProxyDigest>> {
        None
    }
}

impl GetSocketDigest for ClientStream {
    fn get_socket_digest(&self) -> Option<Arc<SocketDigest>> {
        None
    }
}

impl Peek for ClientStream {}

impl fmt::Debug for ClientStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientStream").finish_non_exhaustive()
    }
}
