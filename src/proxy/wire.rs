//! An HTTP/1 connection that can be read and written at the same time.
//!
//! Pingora's sessions cannot be split, so one that blocks on a write sees nothing arrive. Here a
//! session's writes only queue bytes and never wait, and a second handle sends them.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use atomic_refcell::{AtomicRefCell, AtomicRefMut};
use smallvec::SmallVec;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::fields::Fields;
use super::transport::Transport;

/// Smaller writes are gathered into one. Larger ones are not worth copying, and are offered to the socket at once.
const GATHERED: usize = 16 << 10;
/// Enough for a header and a small body, so that the queue seldom has to grow.
const FIRST_CAPACITY: usize = 2 << 10;

/// Its handles are never used at the same time, so it needs no lock, but Pingora takes only streams that are `Sync`.
#[derive(Clone)]
pub struct Wire(Arc<AtomicRefCell<Ends>>);

struct Ends {
    transport: Transport,
    queued: Vec<u8>,
    /// Something has been written that the transport has yet to flush.
    is_sending: bool,
    /// A header is queued whatever its size, since fields are to be added to it.
    is_in_header: bool,
}

impl Wire {
    pub fn new(transport: Transport) -> Self {
        Self(Arc::new(AtomicRefCell::new(Ends {
            transport,
            queued: Vec::new(),
            is_sending: false,
            is_in_header: false,
        })))
    }

    pub fn transport(&self) -> AtomicRefMut<'_, Transport> {
        AtomicRefMut::map(self.0.borrow_mut(), |ends| &mut ends.transport)
    }

    pub fn queue(&self, write: impl FnOnce(&mut Vec<u8>)) {
        let mut ends = self.0.borrow_mut();
        ends.is_sending = true;
        write(&mut ends.queued);
    }

    /// Call it before a session writes a header that [`Self::end_header`] is to complete.
    pub fn begin_header(&self) {
        self.0.borrow_mut().is_in_header = true;
    }

    /// Puts more fields before the empty line that ends the header.
    pub fn end_header(&self, add_fields: impl FnOnce(&mut Fields)) {
        let Ends { queued, is_in_header, .. } = &mut *self.0.borrow_mut();
        assert!(queued.ends_with(b"\r\n\r\n"), "the session has written a header");
        queued.truncate(queued.len() - 2);
        add_fields(&mut Fields::Http1(queued));
        queued.extend_from_slice(b"\r\n");
        *is_in_header = false;
    }

    pub fn is_sending(&self) -> bool {
        self.0.borrow_mut().is_sending
    }

    /// Whether its writer should wait for it.
    pub fn is_backed_up(&self) -> bool {
        self.0.borrow_mut().queued.len() >= GATHERED
    }

    pub fn poll_send(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Ends { transport, queued, is_sending, .. } = &mut *self.0.borrow_mut();
        while !queued.is_empty() {
            match ready!(Pin::new(&mut *transport).poll_write(cx, queued))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                // An idle connection keeps no buffer.
                written if written == queued.len() => *queued = Vec::new(),
                written => drop(queued.drain(..written)),
            }
        }
        ready!(Pin::new(transport).poll_flush(cx))?;
        *is_sending = false;
        Poll::Ready(Ok(()))
    }

    pub async fn send(&self) -> io::Result<()> {
        std::future::poll_fn(|cx| self.poll_send(cx)).await
    }

    /// The end of the stream is an error.
    pub async fn read_ahead(&self) -> io::Result<()> {
        std::future::poll_fn(|cx| self.transport().poll_read_ahead(cx)).await
    }

    /// Whether the peer has neither closed it nor spoken out of turn.
    pub fn is_quiet(&self) -> bool {
        self.transport().poll_read_ahead(&mut Context::from_waker(Waker::noop())).is_pending()
    }

    /// The stream itself, once no session holds it. Anything still queued is lost.
    pub fn take_transport(&self) -> Transport {
        std::mem::replace(&mut self.0.borrow_mut().transport, Transport::new(tokio::io::empty()))
    }
}

impl AsyncRead for Wire {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.transport()).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Wire {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Ends { transport, queued, is_sending, is_in_header } = &mut *self.0.borrow_mut();
        let length = parts.iter().map(|part| part.len()).sum();
        *is_sending = true;
        let mut taken = 0;
        if length >= GATHERED && !*is_in_header {
            let all =
                SmallVec::<IoSlice, 4>::from_iter([IoSlice::new(queued)].into_iter().chain(parts.iter().copied()));
            // An error will come again to whoever sends the queue.
            let written = if let Poll::Ready(Ok(written)) = Pin::new(transport).poll_write_vectored(cx, &all) {
                written
            } else {
                0
            };
            drop(all);
            taken = written.saturating_sub(queued.len());
            queued.drain(..written - taken);
        } else if queued.capacity() == 0 {
            queued.reserve(FIRST_CAPACITY);
        }
        for part in parts {
            queued.extend_from_slice(part.get(taken..).unwrap_or_default());
            taken = taken.saturating_sub(part.len());
        }
        Poll::Ready(Ok(length))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// Whoever holds the other handle closes it, when all has been sent.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
