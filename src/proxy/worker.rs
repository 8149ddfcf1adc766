//! What the requests of one process share, and those of one thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::{Semaphore, watch};

use super::origin::{Connections, Sockets};
use super::outbox::Outbox;
use super::tls;
use crate::config::{Address, Limits, Listener};
use crate::gate::App;

/// While draining, a connection that may be about to send a request gets this long to do so.
pub const LAST_CALL: Duration = Duration::from_secs(1);
/// Past the limit on connections, this many at a time are told why. The rest are just closed.
const MAX_TURNING_AWAY: usize = 64;
/// Descriptors for files, lists, DNS and the admin listener.
const RESERVED_FILES: usize = 512;
/// Up to this many clients each get a socket to an origin. Of more than that, most are idle.
const ALL_MAY_BE_BUSY: usize = 4096;

pub struct Edge {
    pub(super) app: Arc<App>,
    pub(super) https_port: Option<u16>,
    pub(super) tls: tls::Acceptor,
    /// Each open connection holds one of its receivers.
    pub(super) open: watch::Sender<()>,
    /// What the limit on open files leaves for clients, beside the sockets to origins.
    pub(super) max_clients: usize,
    pub(super) origin_sockets: Sockets,
    pub(super) turning_away: Arc<Semaphore>,
    /// Another process now accepts on the same sockets.
    pub(super) is_handed_over: AtomicBool,
}

/// A request never leaves its thread, and so takes no lock that another thread wants.
pub struct Worker {
    pub(super) edge: Arc<Edge>,
    pub(super) origins: Arc<Connections>,
    pub(super) outbox: Outbox,
    pub(super) draining: watch::Sender<bool>,
}

impl Edge {
    pub fn new(app: Arc<App>, listeners: &[Listener], open_files: u64) -> anyhow::Result<Self> {
        let https_port = listeners.iter().find_map(|listener| match listener.address {
            Address::Tcp(address) if listener.tls => Some(address.port()),
            _ => None,
        });
        let open_files = usize::try_from(open_files).unwrap_or(usize::MAX);
        let reserved = RESERVED_FILES.min(open_files / 3);
        let usable = open_files - reserved;
        let for_origins = (usable / 4).max(ALL_MAY_BE_BUSY.min(usable / 2));
        let max_clients = usable - for_origins;
        Ok(Self {
            tls: tls::Acceptor::new(app.sources.clone())?,
            app,
            https_port,
            open: watch::Sender::new(()),
            max_clients,
            origin_sockets: Sockets::new(for_origins),
            turning_away: Arc::new(Semaphore::new(MAX_TURNING_AWAY.min(reserved / 2))),
            is_handed_over: AtomicBool::new(false),
        })
    }

    pub fn hand_over(&self) {
        self.is_handed_over.store(true, Ordering::Relaxed);
    }

    /// Ends when no connection is open.
    pub async fn drained(&self) {
        self.open.closed().await;
    }
}

impl Worker {
    pub fn new(edge: Arc<Edge>) -> Self {
        Self { edge, origins: Arc::default(), outbox: Outbox::default(), draining: watch::Sender::new(false) }
    }

    /// No request is answered unless this runs, on the worker's own thread.
    pub async fn send_for_ever(self: Arc<Self>) {
        // A run is no longer than the list of requests that were ready, so it need not yield.
        tokio::task::unconstrained(self.outbox.send_for_ever()).await;
    }

    pub fn drain(&self) {
        self.draining.send_replace(true);
    }

    pub(super) fn is_draining(&self) -> bool {
        *self.draining.borrow()
    }

    pub(super) async fn draining(&self) {
        _ = self.draining.subscribe().wait_for(|&draining| draining).await;
    }

    pub(super) fn app(&self) -> &App {
        &self.edge.app
    }

    pub(super) fn limits(&self) -> Limits {
        self.app().sources.snapshot.load().config.limits
    }
}
