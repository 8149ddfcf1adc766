//! A client's connection, from being accepted to its first request.

use std::io;
use std::net::IpAddr;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::time::{sleep, timeout};

use super::facts::Peer;
use super::failure::Rejection;
use super::listener::BoundListener;
use super::transport::Transport;
use super::wire::Wire;
use super::worker::{LAST_CALL, Worker};
use super::{http1, http2};
use crate::config::Listener;
use crate::net::Trust;
use crate::telemetry::{METRICS, Warning};

/// Accepts until the worker drains.
pub async fn accept(bound: BoundListener, worker: Arc<Worker>) -> io::Result<()> {
    let listener = Arc::new(bound.listener.clone());
    let socket = bound.into_socket()?;
    let mut draining = std::pin::pin!(worker.draining());
    loop {
        tokio::select! {
            biased;
            () = &mut draining => break,
            (transport, address) = socket.accept() => admit(&worker, transport, address, &listener),
        }
    }
    // The kernel has already told these clients that they are connected.
    while let Some((transport, address)) = tokio::task::unconstrained(socket.accept()).now_or_never() {
        admit(&worker, transport, address, &listener);
    }
    Ok(())
}

fn admit(worker: &Arc<Worker>, transport: Transport, address: Option<IpAddr>, listener: &Arc<Listener>) {
    let (worker, listener) = (worker.clone(), listener.clone());
    let peer = Peer { address, tls: listener.tls, forward_auth: listener.forward_auth };
    // Counted before it is checked, or two workers could both take the last place.
    let open = worker.edge.open.subscribe();
    if worker.edge.open.receiver_count() > worker.limits().connections.get().min(worker.edge.max_clients) {
        return turn_away(worker, transport, peer);
    }
    tokio::spawn(async move {
        METRICS.connections.inc();
        _ = AssertUnwindSafe(serve(&worker, transport, peer, &listener)).catch_unwind().await;
        METRICS.connections.dec();
        drop(open);
    });
}

/// It tells those that it can without a handshake. To an asking proxy, a 503 would be a refusal.
fn turn_away(worker: Arc<Worker>, transport: Transport, peer: Peer) {
    Warning::ConnectionLimit.raise(None);
    let wire = Wire::new(transport);
    http1::reject(&worker, &wire, peer, Rejection::TooManyConnections);
    if !peer.tls
        && peer.forward_auth.is_none()
        && let Ok(place) = worker.edge.turning_away.clone().try_acquire_owned()
    {
        tokio::spawn(async move {
            let tell = async {
                if wire.send().await.is_ok() {
                    http1::linger(&worker, &wire).await;
                }
            };
            _ = timeout(LAST_CALL, tell).await;
            drop(place);
        });
    }
}

async fn serve(worker: &Arc<Worker>, transport: Transport, peer: Peer, listener: &Listener) {
    // Boxed, as the rarer paths are, to keep an idle connection's task small.
    let opening = Box::pin(timeout(worker.limits().header_timeout, open(worker, transport, peer, listener)));
    let Ok(Some((transport, peer))) = opening.await else { return };
    if transport.unread().starts_with(b"PRI ") {
        Box::pin(http2::serve(worker, transport, peer)).await;
    } else {
        http1::serve(worker, Wire::new(transport), peer).await;
    }
}

/// Reads what precedes HTTP, and enough after that to tell its version.
async fn open(
    worker: &Worker,
    mut transport: Transport,
    mut peer: Peer,
    listener: &Listener,
) -> Option<(Transport, Peer)> {
    if listener.proxy_protocol {
        if !worker.app().sources.snapshot.load().proxies().trusts(peer.address) {
            Warning::UntrustedPeer.raise(peer.address);
            return None;
        }
        peer.address = transport.read_proxy_header().await.ok()?.or(peer.address);
    }
    let opening = async {
        if peer.tls {
            transport = worker.edge.tls.accept(transport, listener.client_ca.as_deref()).await.ok()?;
        }
        // HTTP/2 opens with a method that HTTP/1 lacks.
        while transport.unread().len() < 4 && b"PRI ".starts_with(transport.unread()) {
            transport.read_ahead().await.ok()?;
        }
        Some((transport, peer))
    };
    tokio::select! {
        biased;
        opened = opening => opened,
        () = async { worker.draining().await; sleep(LAST_CALL).await } => None,
    }
}
