//! What a connection and the filters of its current request share, above all the deadline.
//!
//! Pingora's timeouts are per read and fixed before a request starts. They cannot bound a header
//! as a whole, or an origin's silence without also cutting a quiet event stream. So each phase
//! sets one deadline here, and a watchdog beside the request acts on it.

use std::net::IpAddr;
use std::ops::DerefMut;
use std::os::fd::RawFd;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use nix::sys::socket::{Shutdown, shutdown};
use parking_lot::{Mutex, MutexGuard};
use tokio::time::{Instant, Sleep};

use super::transport::Transport;
use crate::config::ForwardAuth;

tokio::task_local! {
    /// Pingora passes a connection's filters nothing of ours, so they find it here.
    pub static EXCHANGE: Arc<Exchange>;
}

/// How a client reached us.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The socket's peer, or the one that a trusted PROXY header named. `None` on a unix socket.
    pub peer: Option<IpAddr>,
    pub tls: bool,
    pub forward_auth: Option<ForwardAuth>,
}

/// One for each HTTP/1 connection, and one for each HTTP/2 stream.
pub struct Exchange {
    pub link: Link,
    finishing: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub phase: Phase,
    limit: Option<Duration>,
    /// Worked out from `limit` only when the task has to wait, since most phases pass without that.
    deadline: Option<Instant>,
    /// Set once the client has closed its side. It may have left, and only a write would show that.
    pub limit_after_close: Option<Duration>,
    /// The request's size on the wire, if its header tells.
    pub request_size: Option<u64>,
    /// The client may still be sending a body that no one will read.
    pub body_unread: bool,
    /// A whole response of robotgate's own, for the connection to send.
    pub reply: Vec<u8>,
    /// The socket and what is still to be written to it, once Pingora has let go.
    pub returned: Option<(Transport, Vec<u8>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Idle,
    Header,
    HeaderTooLarge,
    Deciding,
    /// The descriptor is the origin's socket. Pingora closes it only in a poll that also ends this
    /// phase, and the watchdog runs between polls.
    AwaitingOrigin(RawFd),
    OriginTimedOut,
    Responding,
}

impl Exchange {
    pub fn new(link: Link) -> Arc<Self> {
        Arc::new(Self { link, finishing: AtomicBool::new(false), state: Mutex::default() })
    }

    /// Only one task uses it, so the lock is never contended.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn enter(&self, phase: Phase, limit: Option<Duration>) -> impl DerefMut<Target = State> {
        let mut state = self.state();
        (state.phase, state.limit, state.deadline) = (phase, limit, None);
        state
    }

    /// The response is complete, so what is left of it may be gathered into one write.
    pub fn is_finishing(&self) -> bool {
        self.finishing.load(Ordering::Relaxed)
    }

    pub fn set_finishing(&self, is_finishing: bool) {
        self.finishing.store(is_finishing, Ordering::Relaxed);
    }

    /// Progress was made, so a deadline starts again.
    pub fn extend(&self, limit: Duration) {
        let mut state = self.state();
        (state.limit, state.deadline) = (state.limit.and(Some(limit)), None);
    }
}

pub struct Watchdog {
    exchange: Arc<Exchange>,
    /// Never later than the deadline. Deadlines mostly recede, so it is seldom set.
    timer: Option<Pin<Box<Sleep>>>,
}

impl Watchdog {
    pub fn new(exchange: Arc<Exchange>) -> Self {
        Self { exchange, timer: None }
    }

    /// Runs `work` until it ends, or gives it up at the deadline.
    pub async fn guard<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        std::future::poll_fn(|cx| match work.as_mut().poll(cx) {
            Poll::Ready(output) => Poll::Ready(Some(output)),
            Poll::Pending => self.poll_expired(cx).map(|()| None),
        })
        .await
    }

    fn poll_expired(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut state = self.exchange.state();
        let Some(limit) = state.limit.or(state.limit_after_close) else { return Poll::Pending };
        let deadline = *state.deadline.get_or_insert_with(|| Instant::now() + limit);
        let timer = self.timer.get_or_insert_with(|| Box::pin(tokio::time::sleep_until(deadline)));
        if deadline < timer.deadline() {
            timer.as_mut().reset(deadline);
        }
        ready!(timer.as_mut().poll(cx));
        if timer.deadline() < deadline {
            timer.as_mut().reset(deadline);
            ready!(timer.as_mut().poll(cx));
        }
        let Phase::AwaitingOrigin(socket) = state.phase else { return Poll::Ready(()) };
        // Pingora now sees the origin close, and its error path lets the client be told why.
        _ = shutdown(socket, Shutdown::Both);
        (state.phase, state.deadline) = (Phase::OriginTimedOut, Some(deadline + Duration::from_secs(1)));
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}
