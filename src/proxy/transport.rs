//! A client's byte stream, before any HTTP.

use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use proxy_header::{ParseConfig, ProxyHeader};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};

/// How long a client that is still sending gets to notice its answer.
const LINGER: Duration = Duration::from_secs(5);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

pub trait Io: AsyncRead + AsyncWrite + Send + Sync + Unpin + 'static {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin + 'static> Io for T {}

/// A socket that can be read ahead. It holds no buffer while it is idle.
pub struct Transport {
    io: Box<dyn Io>,
    read_ahead: BytesMut,
}

impl Transport {
    pub fn new(io: impl Io) -> Self {
        Self { io: Box::new(io), read_ahead: BytesMut::new() }
    }

    pub fn unread(&self) -> &[u8] {
        &self.read_ahead
    }

    pub fn replace_unread(&mut self, bytes: &[u8]) {
        self.read_ahead = bytes.into();
    }

    /// Reads more into [`Self::unread`]. The end of the stream is an error.
    pub fn poll_read_ahead(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut space = [std::mem::MaybeUninit::uninit(); 4096];
        let mut buffer = ReadBuf::uninit(&mut space);
        ready!(Pin::new(&mut self.io).poll_read(cx, &mut buffer))?;
        self.read_ahead.extend_from_slice(buffer.filled());
        Poll::Ready(if buffer.filled().is_empty() { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) })
    }

    pub async fn read_ahead(&mut self) -> io::Result<()> {
        std::future::poll_fn(|cx| self.poll_read_ahead(cx)).await
    }

    /// Takes a PROXY protocol header, v1 or v2. A load balancer's own health check names no source.
    pub async fn read_proxy_header(&mut self) -> io::Result<Option<IpAddr>> {
        loop {
            self.read_ahead().await?;
            match ProxyHeader::parse(self.unread(), ParseConfig { include_tlvs: false, ..ParseConfig::default() }) {
                Ok((header, length)) => {
                    let source = header.proxied_address().map(|address| address.source.ip().to_canonical());
                    self.consume(length);
                    return Ok(source);
                }
                Err(proxy_header::Error::BufferTooShort) => {}
                Err(error) => return Err(io::Error::new(io::ErrorKind::InvalidData, error)),
            }
        }
    }

    /// Closing with input unread resets the connection, which can destroy the answer on its way.
    /// So a client that may be `still_sending` is heard out for a while first.
    pub async fn close(mut self, last_words: &[u8], patience: Duration, still_sending: bool) {
        _ = tokio::time::timeout(patience, async { self.write_all(last_words).await.and(self.flush().await) }).await;
        let close = async {
            self.shutdown().await?;
            let mut discard = vec![0; if still_sending { 16 << 10 } else { 0 }];
            while still_sending && self.read(&mut discard).await? > 0 {}
            io::Result::Ok(())
        };
        _ = tokio::time::timeout(if still_sending { LINGER } else { CLOSE_TIMEOUT }, close).await;
    }

    fn consume(&mut self, length: usize) {
        self.read_ahead.advance(length);
        if self.read_ahead.is_empty() {
            self.read_ahead = BytesMut::new();
        }
    }
}

impl AsyncRead for Transport {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.read_ahead.is_empty() {
            return Pin::new(&mut self.io).poll_read(cx, buffer);
        }
        let length = self.read_ahead.len().min(buffer.remaining());
        buffer.put_slice(&self.read_ahead[..length]);
        self.consume(length);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Transport {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(cx, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}
