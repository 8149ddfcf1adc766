//! Other people's programs, run for the length of a test.

use std::fs::File;
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU16, Ordering};

use super::{Ran, Setup, eventually, run};
use crate::common::skipped;

pub struct Daemon {
    pub process: Child,
    log: PathBuf,
}

/// `None` skips the test. CI sets `ROBOTGATE_TEST_NO_SKIPS`, which makes a missing program a failure.
pub fn program(name: &str) -> Option<Command> {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools/bin");
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::iter::once(own).chain(std::env::split_paths(&path)).chain(["/usr/sbin".into()]);
    let Some(found) = folders.map(|folder| folder.join(name)).find(|file| file.is_file()) else {
        assert!(std::env::var_os("ROBOTGATE_TEST_NO_SKIPS").is_none(), "{name} is not installed");
        skipped(&format!("{name} is not installed; `make test-tools` installs it"));
        return None;
    };
    let mut command = Command::new(found);
    command.env_clear().env("PATH", path);
    Some(command)
}

/// A port below the ephemeral range, so no connection takes it before its server starts.
pub fn free_address() -> SocketAddr {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let start = 10_000 + (std::process::id() % 20) as u16 * 1000;
    let candidates =
        std::iter::repeat_with(|| SocketAddr::from(([127, 0, 0, 1], start + NEXT.fetch_add(1, Ordering::Relaxed))));
    // A trial bind could live on for a moment in a child that another test is forking.
    candidates.take(1000).find(|address| TcpStream::connect(address).is_err()).unwrap()
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let Ran { code, stdout, stderr } = run(command, b"");
    assert_eq!(code, 0, "{command:?}\n{stdout}\n{stderr}");
    stdout
}

impl Daemon {
    /// Runs in the set-up's folder, and returns once `address` accepts.
    pub fn start(command: &mut Command, setup: &Setup, address: SocketAddr) -> Self {
        let log = setup.path(&format!("daemon-{}.log", address.port()));
        let file = File::create(&log).unwrap();
        command.current_dir(setup.path("")).env("HOME", setup.path("")).stdout(file.try_clone().unwrap()).stderr(file);
        let mut daemon = Self { process: command.spawn().unwrap(), log };
        eventually("the program listens", || {
            assert!(daemon.process.try_wait().unwrap().is_none(), "{command:?} ended");
            TcpStream::connect(address).is_ok()
        });
        daemon
    }

    /// `http` is the content of nginx's `http` block.
    pub fn nginx(setup: &Setup, address: SocketAddr, http: &str) -> Option<Self> {
        let name = format!("nginx-{}", address.port());
        let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {name}-{kind};"))
            .concat();
        let main = format!("daemon off; master_process off; pid {name}.pid; events {{ worker_connections 4096; }}");
        setup.write(&name, &format!("{main} http {{ access_log off; {folders}\n{http}\n}}"));
        Some(Self::start(
            program("nginx")?.args(["-e", "stderr", "-c", &name, "-p"]).arg(setup.path("")),
            setup,
            address,
        ))
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("{}:\n{}", self.log.display(), self.log());
        }
    }
}

/// The page as headless Chromium has it once its scripts have run. It resolves no name but `*.example`, to loopback.
pub fn browse(url: &str, flags: &[&str]) -> Option<String> {
    let (mut chromium, profile) = (program("chromium")?, tempfile::tempdir().unwrap());
    chromium.env("HOME", profile.path()).arg(format!("--user-data-dir={}", profile.path().display()));
    chromium.args(chromium_flags());
    Some(succeed(chromium.args(flags).args(["--timeout=25000", "--dump-dom", url])))
}

pub(super) fn chromium_flags() -> Vec<&'static str> {
    let mut flags = vec![
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP *.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ];
    // Chromium's sandbox refuses to run as root.
    flags.extend(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
    flags
}
