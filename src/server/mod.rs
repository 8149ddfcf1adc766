//! The life of a running proxy: bind, load, serve, hand over, drain.
//!
//! Requests run on worker threads. Sources, reloads and the admin listener run on the caller's
//! runtime, so a slow list never delays a request and a flood never delays a health check.

mod handover;
mod sockets;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use sd_notify::NotifyState;
use tokio::runtime::{Builder, Handle};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use self::handover::Predecessor;
use self::sockets::Sockets;
use crate::admin::Admin;
use crate::config::{Address, Input, Listener};
use crate::gate::App;
use crate::proxy::{self, BoundListener, Edge, OwnRequests, Worker};
use crate::sources::{Bodies, Sources, Watcher};

/// Readiness waits this long for first loads, and never depends on their success.
const FIRST_LOADS: Duration = Duration::from_secs(5);

pub struct Server {
    /// As bound.
    pub listeners: Vec<Listener>,
    pub admin_address: SocketAddr,
    app: Arc<App>,
    edge: Arc<Edge>,
    admin: Arc<Admin>,
    threads: Vec<Thread>,
    sockets: Sockets,
    /// Each runs until the drain, so one that ends sooner leaves the process deaf or stale.
    accepting: JoinSet<std::io::Result<()>>,
    background: JoinSet<()>,
    /// It lasts through a drain, unless another process has taken its socket.
    admin_task: JoinSet<()>,
    signals: Signals,
}

struct Thread {
    runtime: Handle,
    worker: Arc<Worker>,
    /// Dropping it stops the thread.
    _stop: oneshot::Sender<()>,
}

struct Signals {
    terminate: Signal,
    interrupt: Signal,
    upgrade: Signal,
    /// Log rotation sends SIGUSR1 out of habit, and unhandled it would kill the process.
    _ignored: Signal,
}

impl Server {
    /// Requests are being served when this returns.
    pub async fn start(input: Input) -> anyhow::Result<Self> {
        let (hangup, signals) = (signal(SignalKind::hangup())?, Signals::new()?);
        let open_files = rlimit::increase_nofile_limit(u64::MAX).context("cannot read the limit on open files")?;
        let mut predecessor = Predecessor::of_this_process().context("cannot take over from the old process")?;
        let bodies = Arc::<Bodies>::default();
        let (watcher, config, documents) = Watcher::load(input, &bodies)?;
        let process = config.process.clone();
        let mut sockets = Sockets::inheriting(predecessor.as_mut().map(Predecessor::take_sockets).unwrap_or_default());
        let bound = process.listen.iter().map(|listener| sockets.open(listener, process.threads));
        let bound = bound.collect::<Result<Vec<_>, _>>()?;
        let admin_socket = sockets.open_admin(process.admin).context("the admin listener")?;
        sockets.close_unclaimed();

        let sources = Sources::new(config, documents, bodies, Arc::new(OwnRequests)).await;
        let app = Arc::new(App::new(sources.clone())?);
        let listeners = Vec::from_iter(bound.iter().map(|sockets| sockets[0].listener.clone()));
        let edge = Arc::new(Edge::new(app.clone(), &listeners, open_files)?);
        let admin = Arc::new(Admin::new(app.clone()));
        let threads = (0..process.threads).map(|_| Thread::start(&edge)).collect::<Result<Vec<_>, _>>()?;

        let mut background = JoinSet::new();
        background.spawn(sources.clone().run());
        background.spawn(app.history.clone().save_for_ever());
        background.spawn(watcher.run(sources.clone(), hangup));
        for thread in &threads {
            background.spawn_on(thread.worker.clone().send_for_ever(), &thread.runtime);
        }
        // Its connection is driven where it is made, and must not wait behind a reload.
        let shared = app.clone();
        background.spawn_on(async move { shared.store.run().await }, &threads[0].runtime);
        // The old process serves until this one can do as well.
        if let Some(predecessor) = predecessor {
            first_loads(&sources).await;
            admin.set_ready(true);
            predecessor.relieve(&app).await.context("cannot take over from the old process")?;
        }

        let Address::Tcp(admin_address) = admin_socket.listener.address else {
            bail!("the admin listener must be TCP")
        };
        let mut server = Self {
            listeners,
            admin_address,
            app,
            edge,
            admin,
            threads,
            sockets,
            accepting: JoinSet::new(),
            background,
            admin_task: JoinSet::new(),
            signals,
        };
        server.accept_on(bound, admin_socket)?;
        Ok(server)
    }

    fn accept_on(&mut self, bound: Vec<Vec<BoundListener>>, admin_socket: BoundListener) -> std::io::Result<()> {
        for sockets in bound {
            tracing::info!("listening on {}", sockets[0].listener.address);
            for (socket, thread) in sockets.into_iter().zip(self.threads.iter().cycle()) {
                self.accepting.spawn_on(proxy::accept(socket, thread.worker.clone()), &thread.runtime);
            }
        }
        tracing::info!("admin on http://{}", self.admin_address);
        self.admin_task.spawn(self.admin.clone().serve(admin_socket.into_tcp()?));
        Ok(())
    }

    /// Serves until it is told to stop or has handed over, then drains.
    pub async fn run(mut self) -> anyhow::Result<()> {
        let (sources, admin) = (self.app.sources.clone(), self.admin.clone());
        let becoming_ready = tokio::spawn(async move {
            first_loads(&sources).await;
            admin.set_ready(true);
            _ = sd_notify::notify(&[NotifyState::Ready]);
        });
        let is_handed_over = loop {
            tokio::select! {
                _ = self.signals.terminate.recv() => break false,
                _ = self.signals.interrupt.recv() => break false,
                _ = self.signals.upgrade.recv() => {}
                ended = self.accepting.join_next() => bail!("a listener stopped: {ended:?}"),
                ended = self.background.join_next() => bail!("a background task stopped: {ended:?}"),
                ended = self.admin_task.join_next() => bail!("the admin listener stopped: {ended:?}"),
            }
            match handover::to_new_process(&self.app, &self.sockets).await {
                Ok(()) => break true,
                Err(error) => tracing::error!("the upgrade failed, and this process goes on serving: {error:#}"),
            }
        };
        becoming_ready.abort();
        if is_handed_over {
            self.edge.hand_over();
            self.admin_task.abort_all();
        } else {
            self.admin.set_ready(false);
            _ = sd_notify::notify(&[NotifyState::Stopping]);
        }
        self.drain().await;
        Ok(())
    }

    async fn drain(mut self) {
        drop(self.sockets);
        self.threads.iter().for_each(|thread| thread.worker.drain());
        tracing::info!("draining");
        let limit = self.app.sources.snapshot.load().config.limits.drain_timeout;
        let drained = async {
            self.accepting.join_all().await;
            self.edge.drained().await;
        };
        tokio::select! {
            () = drained => {}
            () = sleep(limit) => tracing::warn!("closing the connections still open after `limits.drain_timeout`"),
            _ = self.signals.interrupt.recv() => {}
        }
        self.app.save().await;
    }
}

async fn first_loads(sources: &Sources) {
    let tried = async {
        while !sources.first_loads_were_tried() {
            sleep(Duration::from_millis(10)).await;
        }
    };
    _ = timeout(FIRST_LOADS, tried).await;
}

impl Signals {
    fn new() -> std::io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            upgrade: signal(SignalKind::user_defined2())?,
            _ignored: signal(SignalKind::user_defined1())?,
        })
    }
}

impl Thread {
    /// Tasks never move between workers: stealing them costs more than it evens out.
    fn start(edge: &Arc<Edge>) -> std::io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (handle, (stop, stopped)) = (runtime.handle().clone(), oneshot::channel());
        std::thread::Builder::new().name("worker".into()).spawn(move || {
            _ = runtime.block_on(stopped);
            runtime.shutdown_background();
        })?;
        Ok(Self { runtime: handle, worker: Arc::new(Worker::new(edge.clone())), _stop: stop })
    }
}
