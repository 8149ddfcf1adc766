//! One attempt's use of a connection, which Pingora takes for a new one.

use std::io;
use std::os::fd::RawFd;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use async_trait::async_trait;
use pingora::connectors::L4Connect;
use pingora::protocols::ALPN;
use pingora::protocols::l4::socket::SocketAddr;
use pingora::protocols::l4::stream::Stream;
use pingora::protocols::l4::virt::{VirtualSockOpt, VirtualSocket, VirtualSocketStream};
use pingora::upstreams::peer::HttpPeer;
use pingora::{ErrorType, OrErr};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::timeout;

use super::idle;
use super::latch::Latch;
use super::socket::OriginSocket;

#[derive(Debug, Default)]
pub struct Loan {
    /// Set for an upgrade, whose connection is new and is never kept.
    pub latch: Option<Latch>,
    connect_timeout: Option<Duration>,
    idle_timeout: Duration,
    /// Pingora knows no descriptor for a virtual socket, and the watchdog needs one.
    descriptor: AtomicI32,
    is_reused: AtomicBool,
    response_ended: AtomicBool,
}

#[derive(Debug)]
struct Lender(Arc<Loan>);

#[derive(Debug)]
struct LentSocket {
    /// `None` once it has been taken back.
    socket: Option<Box<OriginSocket>>,
    loan: Arc<Loan>,
}

impl Loan {
    /// Makes `peer` connect through a new loan, unless its connections are Pingora's to keep.
    pub fn arrange(peer: &mut HttpPeer, is_upgrade: bool) -> Option<Arc<Self>> {
        if is_upgrade {
            peer.options.set_http_version(1, 1);
            // No socket in Pingora's pool has this latch, and this one must serve no later request.
            peer.group_key = fastrand::u64(..);
            peer.options.idle_timeout = Some(Duration::ZERO);
        } else if peer.is_tls() || peer.options.alpn == ALPN::H2 {
            return None;
        }
        let (latch, idle_timeout) = (is_upgrade.then(Latch::default), peer.options.idle_timeout.unwrap_or_default());
        // Pingora would set up its timeout for every loan. An upgrade's must also cover a TLS handshake.
        let connect_timeout = peer.options.total_connection_timeout.take_if(|_| !is_upgrade);
        let loan = Arc::new(Self { latch, connect_timeout, idle_timeout, ..Self::default() });
        peer.options.custom_l4 = Some(Arc::new(Lender(loan.clone())));
        Some(loan)
    }

    pub fn descriptor(&self) -> RawFd {
        self.descriptor.load(Relaxed)
    }

    pub fn is_reused(&self) -> bool {
        self.is_reused.load(Relaxed)
    }

    /// Pingora has read the whole response.
    pub fn end_response(&self) {
        self.response_ended.store(self.latch.is_none(), Relaxed);
    }
}

#[async_trait]
impl L4Connect for Lender {
    async fn connect(&self, address: &SocketAddr) -> pingora::Result<Stream> {
        let loan = self.0.clone();
        let kept = loan.latch.is_none().then(|| idle::take(address)).flatten();
        loan.is_reused.store(kept.is_some(), Relaxed);
        let socket = match kept {
            Some(socket) => socket,
            None => {
                let connecting = timeout(loan.connect_timeout.unwrap_or(Duration::MAX), OriginSocket::connect(address));
                Box::pin(connecting).await.or_err(ErrorType::ConnectTimedout, "connecting to the origin")??
            }
        };
        loan.descriptor.store(socket.descriptor(), Relaxed);
        Ok(VirtualSocketStream::new(Box::new(LentSocket { socket: Some(socket), loan })).into())
    }
}

impl LentSocket {
    fn io(&mut self) -> io::Result<Pin<&mut (impl AsyncRead + AsyncWrite)>> {
        Ok(Pin::new(&mut self.socket.as_mut().ok_or(io::ErrorKind::NotConnected)?.io))
    }
}

impl VirtualSocket for LentSocket {
    /// They were set when it connected.
    fn set_socket_option(&self, _: VirtualSockOpt) -> io::Result<()> {
        Ok(())
    }
}

impl AsyncRead for LentSocket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if let Some(latch) = &self.loan.latch {
            ready!(latch.poll_open(cx));
        }
        // Pingora tries for one more byte only on a connection that it has found fit to keep.
        // Told that there will be none, it lets go.
        if self.loan.response_ended.load(Relaxed)
            && buffer.remaining() == 1
            && let Some(socket) = self.socket.take()
        {
            idle::keep(socket, self.loan.idle_timeout);
            return Poll::Ready(Ok(()));
        }
        self.io()?.poll_read(cx, buffer)
    }
}

impl AsyncWrite for LentSocket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.io()?.poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.io()?.poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.io()?.poll_shutdown(cx)
    }
}
