//! An upgrade with no gap: the old process starts the binary on disk, and gives it its sockets and bans.
//!
//! They talk over a socket that is the new one's standard input. Releases must understand each other:
//!
//! 1. Old: a line of JSON that lists a name for each listening socket, then a byte that carries each.
//! 2. New: a byte, once it is ready to serve.
//! 3. Old: the bans as JSON, and then it closes and drains.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use sd_notify::NotifyState;
use tokio::task::spawn_blocking;

use super::sockets::{Named, Sockets};
use crate::clock;
use crate::gate::App;

/// Set for the new process.
const VARIABLE: &str = "ROBOTGATE_TAKES_OVER";
const PATIENCE: Duration = Duration::from_secs(30);
const SPACE: usize = rustix::cmsg_space!(ScmRights(1));

/// The process that this one was started to replace.
pub struct Predecessor {
    channel: UnixStream,
    sockets: Named,
}

/// When this succeeds, the new process is serving and owns `state_dir`.
pub async fn to_new_process(app: &App, sockets: &Sockets) -> anyhow::Result<()> {
    ensure!(std::process::id() != 1, "as PID 1, its exit would end the new process too. Replace the container");
    tracing::info!("starting a new process on the same sockets");
    app.save().await;
    app.sources.state.set_writable(false);
    let handed_over = start_and_hand_over(app, &sockets.open).await;
    if handed_over.is_err() {
        app.sources.state.set_writable(true);
    }
    handed_over
}

async fn start_and_hand_over(app: &App, sockets: &Named) -> anyhow::Result<()> {
    let (mut channel, theirs) = UnixStream::pair()?;
    channel.set_read_timeout(Some(PATIENCE))?;
    channel.set_write_timeout(Some(PATIENCE))?;
    // By the name that this one was started under, since its own file has been replaced.
    let mut arguments = std::env::args_os();
    let program = arguments.next().context("the program has no name")?;
    let started = Command::new(&program).args(arguments).env(VARIABLE, "1").stdin(OwnedFd::from(theirs)).spawn();
    let mut child = started.with_context(|| format!("cannot start {}", program.display()))?;

    let mut copies = Vec::new();
    for (name, socket) in sockets.iter().flat_map(|(name, sockets)| sockets.iter().map(move |socket| (name, socket))) {
        copies.push((name.clone(), socket.try_clone()?));
    }
    let ready = spawn_blocking(move || {
        send_sockets(&mut channel, &copies)?;
        channel.read_exact(&mut [0]).map(|()| channel)
    });
    let Ok(mut channel) = ready.await? else { return Err(spawn_blocking(move || give_up_on(&mut child)).await?) };

    _ = sd_notify::notify(&[NotifyState::MainPid(child.id())]);
    tracing::info!("process {} has taken over", child.id());
    let bans = serde_json::to_vec(&app.store.bans.export(clock::now()))?;
    _ = spawn_blocking(move || channel.write_all(&bans)).await;
    Ok(())
}

fn give_up_on(child: &mut Child) -> anyhow::Error {
    // One that has closed its input is on its way out, and is left a moment to say why.
    for _ in 0..100 {
        if let Ok(Some(status)) = child.try_wait() {
            return anyhow::anyhow!("the new process ended with {status}");
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    _ = child.kill().and_then(|()| child.wait());
    anyhow::anyhow!("the new process did not become ready")
}

fn send_sockets(channel: &mut UnixStream, sockets: &[(String, OwnedFd)]) -> io::Result<()> {
    writeln!(channel, "{}", serde_json::to_string(&Vec::from_iter(sockets.iter().map(|(name, _)| name)))?)?;
    for (_, socket) in sockets {
        let (mut space, socket) = ([MaybeUninit::uninit(); SPACE], [socket.as_fd()]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&socket));
        rustix::net::sendmsg(&*channel, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    }
    Ok(())
}

impl Predecessor {
    pub fn of_this_process() -> anyhow::Result<Option<Self>> {
        if std::env::var_os(VARIABLE).is_none() {
            return Ok(None);
        }
        let channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        channel.set_read_timeout(Some(PATIENCE))?;
        // A byte at a time, since reading ahead would discard the sockets that follow.
        let mut line = Vec::new();
        while line.last() != Some(&b'\n') {
            ensure!((&channel).take(1).read_to_end(&mut line)? == 1, "it has gone");
        }
        let mut sockets = Named::new();
        for name in serde_json::from_slice::<Vec<String>>(&line)? {
            sockets.entry(name).or_default().push(receive_socket(&channel)?);
        }
        Ok(Some(Self { channel, sockets }))
    }

    pub fn take_sockets(&mut self) -> Named {
        std::mem::take(&mut self.sockets)
    }

    /// Says that this process is ready, and takes the bans.
    pub async fn relieve(mut self, app: &App) -> anyhow::Result<()> {
        let bans = spawn_blocking(move || {
            let mut bans = Vec::new();
            self.channel.write_all(&[0])?;
            self.channel.read_to_end(&mut bans).map(|_| bans)
        });
        // The old process is draining by now, so nothing here may keep this one from serving.
        match serde_json::from_slice(&bans.await??) {
            Ok(bans) => app.store.bans.import(bans, clock::now()),
            Err(error) => tracing::warn!("the old process's bans could not be read: {error}"),
        }
        // An operator may have made one while this process started.
        app.store.manual_bans.load();
        Ok(())
    }
}

fn receive_socket(channel: &UnixStream) -> anyhow::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(channel, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::empty())?;
    let Some(RecvAncillaryMessage::ScmRights(mut sockets)) = control.drain().next() else {
        bail!("a socket is missing")
    };
    let socket = sockets.next().context("a socket is missing")?;
    rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC)?;
    Ok(socket)
}
