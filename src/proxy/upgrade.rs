//! Keeps a fast origin's 101 from closing the WebSocket that it opens.
//!
//! Pingora queues an "end of body" for a request that has none. If it reads the 101 before it takes
//! that from the queue, it mistakes it for the end of the tunnel. So an upgrade gets a socket of its
//! own that cannot be read until the queue has had its turn.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::task::AtomicWaker;
use pingora::connectors::L4Connect;
use pingora::protocols::l4::socket::SocketAddr;
use pingora::protocols::l4::stream::Stream;
use pingora::protocols::l4::virt::{VirtualSockOpt, VirtualSocket, VirtualSocketStream};
use pingora::upstreams::peer::HttpPeer;
use pingora::{ErrorType, OrErr};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, UnixStream};

#[derive(Debug, Default)]
pub struct Latch {
    held: AtomicBool,
    released: AtomicBool,
    reader: AtomicWaker,
    /// Pingora knows no descriptor for a virtual socket, and the watchdog needs one.
    descriptor: std::sync::OnceLock<std::os::fd::RawFd>,
}

#[derive(Debug)]
struct Connector(Arc<Latch>);

#[derive(Debug)]
struct LatchedSocket {
    socket: Stream,
    latch: Arc<Latch>,
}

impl Latch {
    /// Makes `peer` connect through a new latch, which starts open for a TLS handshake.
    pub fn fit(peer: &mut HttpPeer) -> Arc<Self> {
        let latch = Arc::<Self>::default();
        peer.options.custom_l4 = Some(Arc::new(Connector(latch.clone())));
        peer.options.set_http_version(1, 1);
        // No pooled socket has this latch, and this one must serve no later request.
        peer.group_key = fastrand::u64(..);
        peer.options.idle_timeout = Some(Duration::ZERO);
        latch
    }

    pub fn hold(&self) {
        self.held.store(true, Ordering::Relaxed);
    }

    /// Call just before Pingora queues the end of the body.
    pub fn release(&self) {
        self.released.store(true, Ordering::Relaxed);
        self.reader.wake();
    }

    pub fn descriptor(&self) -> Option<std::os::fd::RawFd> {
        self.descriptor.get().copied()
    }
}

#[async_trait]
impl L4Connect for Connector {
    async fn connect(&self, address: &SocketAddr) -> pingora::Result<Stream> {
        let socket = match address {
            SocketAddr::Inet(address) => TcpStream::connect(address).await.map(Stream::from),
            SocketAddr::Unix(address) => {
                UnixStream::connect(address.as_pathname().unwrap_or("".as_ref())).await.map(Stream::from)
            }
        };
        let mut socket = socket.or_err(ErrorType::ConnectError, "connecting for an upgrade")?;
        socket.set_nodelay()?;
        socket.set_keepalive(&crate::sources::ORIGIN_KEEPALIVE)?;
        _ = self.0.descriptor.set(std::os::fd::AsRawFd::as_raw_fd(&socket));
        Ok(VirtualSocketStream::new(Box::new(LatchedSocket { socket, latch: self.0.clone() })).into())
    }
}

impl VirtualSocket for LatchedSocket {
    /// The connector has set them.
    fn set_socket_option(&self, _: VirtualSockOpt) -> io::Result<()> {
        Ok(())
    }
}

impl AsyncRead for LatchedSocket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if !self.latch.held.load(Ordering::Relaxed) {
            return Pin::new(&mut self.socket).poll_read(cx, buffer);
        }
        self.latch.reader.register(cx.waker());
        if self.latch.released.load(Ordering::Relaxed) {
            // Pending once more, so that the queue wins this round of Pingora's `select!`.
            self.latch.held.store(false, Ordering::Relaxed);
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

impl AsyncWrite for LatchedSocket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
