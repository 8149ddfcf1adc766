//! The connections to origins that are between requests. Each worker thread has its own.

use std::cell::RefCell;
use std::time::Duration;

use foldhash::HashMap;
use pingora::protocols::l4::socket::SocketAddr;
use tokio::time::{Instant, sleep};

use super::socket::OriginSocket;

/// For each worker, to all origins together.
pub const MAX_IDLE: usize = 512;
const SWEEP_PERIOD: Duration = Duration::from_millis(100);

thread_local!(static IDLE: RefCell<Idle> = RefCell::default());

#[derive(Default)]
struct Idle {
    /// The last used is the first taken, so that a surplus expires.
    stacks: HashMap<SocketAddr, Vec<Kept>>,
    count: usize,
    is_being_swept: bool,
}

struct Kept {
    socket: Box<OriginSocket>,
    until: Instant,
}

pub fn take(address: &SocketAddr) -> Option<Box<OriginSocket>> {
    IDLE.with_borrow_mut(|Idle { stacks, count, .. }| {
        let (stack, now) = (stacks.get_mut(address)?, Instant::now());
        let popped = std::iter::from_fn(|| stack.pop()).inspect(|_| *count -= 1);
        popped.filter(|kept| kept.is_usable(now)).map(|kept| kept.socket).next()
    })
}

pub fn keep(socket: Box<OriginSocket>, patience: Duration) {
    let kept = Kept { socket, until: Instant::now() + patience };
    IDLE.with_borrow_mut(|idle| {
        if idle.count >= MAX_IDLE {
            return;
        }
        idle.count += 1;
        match idle.stacks.get_mut(&kept.socket.address) {
            Some(stack) => stack.push(kept),
            None => _ = idle.stacks.insert(kept.socket.address.clone(), vec![kept]),
        }
        if !std::mem::replace(&mut idle.is_being_swept, true) {
            tokio::spawn(sweep_until_empty());
        }
    });
}

/// A worker's tasks never leave its thread.
async fn sweep_until_empty() {
    while IDLE.with_borrow_mut(Idle::sweep) {
        sleep(SWEEP_PERIOD).await;
    }
}

impl Idle {
    /// Returns whether any are left.
    fn sweep(&mut self) -> bool {
        let now = Instant::now();
        self.stacks.retain(|_, stack| {
            stack.retain(|kept| kept.is_usable(now));
            !stack.is_empty()
        });
        self.count = self.stacks.values().map(Vec::len).sum();
        self.is_being_swept = self.count > 0;
        self.is_being_swept
    }
}

impl Kept {
    fn is_usable(&self, now: Instant) -> bool {
        now < self.until && self.socket.is_quiet()
    }
}
