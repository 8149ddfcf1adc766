//! Listening sockets, bound before anything else starts so that a port in use fails at once.

use std::fs;
use std::io;
use std::net::IpAddr;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::FutureExt;
use socket2::{Domain, SockAddr, TcpKeepalive, Type};
use tokio::net::{TcpListener, UnixListener};

use super::Edge;
use super::transport::Transport;
use crate::config::{Address, Listener};

/// The kernel lowers this to `somaxconn`.
const BACKLOG: i32 = 65_535;

pub struct BoundListener {
    /// With the port that the system chose, if the config said 0.
    pub listener: Listener,
    socket: socket2::Socket,
}

pub enum Socket {
    Tcp(TcpListener),
    Unix(UnixListener),
}

impl BoundListener {
    pub fn bind(mut listener: Listener) -> anyhow::Result<Self> {
        let socket =
            bind(&listener.address, false).with_context(|| format!("cannot listen on {}", listener.address))?;
        if let Some(address) = socket.local_addr()?.as_socket() {
            listener.address = Address::Tcp(address);
        }
        Ok(Self { listener, socket })
    }

    /// One for each of `count` workers. The kernel then shares a TCP port's connections among them.
    pub fn share(self, count: usize) -> anyhow::Result<Vec<Self>> {
        let Self { listener, socket } = self;
        let sockets = match listener.address {
            // The first bind was exclusive, and so showed that no other process has the port.
            Address::Tcp(_) if count > 1 => {
                drop(socket);
                (0..count).map(|_| bind(&listener.address, true)).collect::<io::Result<Vec<_>>>()
            }
            _ => (0..count).map(|_| socket.try_clone()).collect(),
        };
        let sockets = sockets.with_context(|| format!("cannot listen on {}", listener.address))?;
        Ok(sockets.into_iter().map(|socket| Self { listener: listener.clone(), socket }).collect())
    }

    /// Registers it with the current runtime.
    pub fn into_socket(self) -> io::Result<Socket> {
        match self.listener.address {
            Address::Tcp(_) => TcpListener::from_std(self.socket.into()).map(Socket::Tcp),
            Address::Unix(_) => UnixListener::from_std(self.socket.into()).map(Socket::Unix),
        }
    }

    /// Accepts until the edge drains.
    pub async fn serve(self, edge: Arc<Edge>) -> io::Result<()> {
        let listener = self.listener.clone();
        let socket = self.into_socket()?;
        let mut draining = std::pin::pin!(edge.draining());
        loop {
            tokio::select! {
                biased;
                () = &mut draining => break,
                (transport, peer) = socket.accept() => edge.admit(transport, peer, &listener),
            }
        }
        // The kernel has already told these clients that they are connected.
        while let Some((transport, peer)) = tokio::task::unconstrained(socket.accept()).now_or_never() {
            edge.admit(transport, peer, &listener);
        }
        Ok(())
    }
}

impl Socket {
    pub async fn accept(&self) -> (Transport, Option<IpAddr>) {
        loop {
            let accepted = match self {
                Self::Tcp(socket) => {
                    socket.accept().await.map(|(io, peer)| (Transport::new(io), Some(peer.ip().to_canonical())))
                }
                Self::Unix(socket) => socket.accept().await.map(|(io, _)| (Transport::new(io), None)),
            };
            match accepted {
                Ok(accepted) => return accepted,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(250)).await;
                }
            }
        }
    }
}

fn bind(address: &Address, shared: bool) -> io::Result<socket2::Socket> {
    let socket = match address {
        Address::Tcp(address) => {
            let socket = socket2::Socket::new(Domain::for_address(*address), Type::STREAM, None)?;
            socket.set_reuse_address(true)?;
            socket.set_reuse_port(shared)?;
            // Accepted sockets inherit these. Keep-alives find the dead peers of silent WebSockets.
            socket.set_tcp_nodelay(true)?;
            socket.set_tcp_keepalive(
                &TcpKeepalive::new().with_time(Duration::from_secs(120)).with_interval(Duration::from_secs(15)),
            )?;
            socket.bind(&(*address).into())?;
            socket
        }
        Address::Unix(path) => {
            remove_if_abandoned(path)?;
            let socket = socket2::Socket::new(Domain::UNIX, Type::STREAM, None)?;
            socket.bind(&SockAddr::unix(path)?)?;
            // As open as a loopback port. The folder's permissions say who may reach it.
            fs::set_permissions(path, fs::Permissions::from_mode(0o666))?;
            socket
        }
    };
    socket.listen(BACKLOG)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// Any other file, or a socket that someone listens on, stays and makes the bind fail.
fn remove_if_abandoned(path: &Path) -> io::Result<()> {
    let is_socket = fs::symlink_metadata(path).is_ok_and(|meta| meta.file_type().is_socket());
    let refuses =
        || std::os::unix::net::UnixStream::connect(path).is_err_and(|e| e.kind() == io::ErrorKind::ConnectionRefused);
    if is_socket && refuses() { fs::remove_file(path) } else { Ok(()) }
}
