//! SIGUSR2: a new process takes over the sockets.

use std::io::BufReader;
use std::os::unix::fs::symlink;
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::forwarding::{UPGRADE, echoing_websockets};
use crate::support::*;

const GET: &str = "GET /a HTTP/1.1\r\nHost: a\r\n\r\n";

/// A process that one of this test's own has started.
pub struct Successor(Pid);

impl Successor {
    /// `place` counts the hand-overs before this one.
    pub fn of(proxy: &Proxy, place: usize) -> Self {
        let id = || {
            proxy
                .log()
                .lines()
                .filter_map(|line| line.strip_suffix(" has taken over")?.rsplit(' ').next()?.parse().ok())
                .nth(place)
        };
        eventually("a new process takes over", || id().is_some());
        Self(Pid::from_raw(id().unwrap()))
    }
}

impl Drop for Successor {
    fn drop(&mut self) {
        _ = kill(self.0, Signal::SIGKILL);
    }
}

/// Starts it by a link, which a test can point elsewhere as a package's upgrade would.
fn linked(setup: &Setup) -> Command {
    let serve = setup.command("serve");
    symlink(serve.get_program(), setup.path("robotgate")).unwrap();
    let mut command = Command::new(setup.path("robotgate"));
    command.env_clear().args(serve.get_args());
    command
}

#[test]
fn two_upgrades_under_load_lose_no_request_and_no_ban() {
    let origin = Origin::new();
    let setup = Setup::before(&origin).with("{ listen: ['127.0.0.1:0', 'unix:gate.sock'], robots_grace: 0s }");
    let mut proxy = setup.site("traps: [/private/trap]").start();
    assert_eq!(proxy.status("AcmeBot", OUTSIDER, "/private/trap"), 403);
    let (address, done) = (proxy.addresses[0], AtomicBool::new(false));
    let load = |keeps_alive: bool| {
        let (mut connection, mut count, start) = (Connection::open(address), 0, std::time::Instant::now());
        while !done.load(Ordering::Relaxed) && start.elapsed() < 2 * PATIENCE {
            let answer = connection.ask("POST /a HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\nx");
            assert_eq!(answer.text(), "x");
            if !keeps_alive || answer.header("connection") == "close" {
                connection = Connection::open(address);
            }
            count += 1;
            pause(2);
        }
        count
    };
    let _last = std::thread::scope(|scope| {
        let clients = [true, true, false, false].map(|keeps_alive| scope.spawn(move || load(keeps_alive)));
        proxy.reconfigure("threads: 1");
        proxy.signal(Signal::SIGUSR2);
        let second = Successor::of(&proxy, 0);
        assert_eq!(proxy.exit_code(), Some(0));
        kill(second.0, Signal::SIGUSR2).unwrap();
        let third = Successor::of(&proxy, 1);
        pause(1500);
        done.store(true, Ordering::Relaxed);
        assert!(clients.map(|client| client.join().unwrap()).iter().all(|&count| count > 20));
        // It has exited, and its id may be someone else's by now.
        std::mem::forget(second);
        third
    });
    assert!(proxy.get("AcmeBot", OUTSIDER, "/a").text().contains("banned"));
    assert_eq!(proxy.admin_get("/readyz").status(), 200);
    let mut by_unix = Connection(BufReader::new(UnixStream::connect(proxy.setup.path("gate.sock")).unwrap()));
    assert_eq!(by_unix.ask(GET).status(), 200);
}

#[test]
fn the_old_process_finishes_its_requests_tells_systemd_and_leaves_the_state_alone() {
    let origin = echoing_websockets();
    let setup = Setup::before(&origin);
    let systemd = UnixDatagram::bind(setup.path("notify")).unwrap();
    systemd.set_read_timeout(Some(PATIENCE)).unwrap();
    let told = || {
        let mut message = [0; 100];
        let length = systemd.recv(&mut message).unwrap();
        String::from_utf8_lossy(&message[..length]).trim().to_owned()
    };
    let mut command = setup.command("serve");
    command.env("NOTIFY_SOCKET", setup.path("notify"));
    let mut proxy = setup.start_with(command);
    assert_eq!(told(), "READY=1");
    let mut socket = proxy.connect();
    assert_eq!(socket.ask(UPGRADE).status(), 101);

    proxy.signal(Signal::SIGUSR2);
    let successor = Successor::of(&proxy, 0);
    assert_eq!([told(), told()], [format!("MAINPID={}", successor.0), "READY=1".into()]);
    assert_eq!(proxy.status(GPTBOT, OUTSIDER, "/a"), 403);
    drop(successor);
    let state = proxy.setup.path("state");
    eventually("the successor has gone", || std::net::TcpStream::connect(proxy.addresses[0]).is_err());
    std::fs::remove_dir_all(&state).unwrap();
    proxy.setup.write("robots.txt", "User-agent: *\nDisallow: /new");
    proxy.signal(Signal::SIGHUP);
    proxy.await_log("reloaded");
    socket.write("ping").unwrap();
    assert_eq!(socket.bytes(4).unwrap(), b"ping");
    drop(socket);
    assert_eq!(proxy.exit_code(), Some(0));
    let mut written = state.read_dir().unwrap().flatten();
    assert!(written.all(|file| file.file_name().to_string_lossy().starts_with("history-")), "only its own counts");
}

#[test]
fn a_ban_made_while_the_new_process_starts_reaches_it() {
    static IS_STALLED: AtomicBool = AtomicBool::new(true);
    let (origin, lists) = (Origin::new(), Origin::new());
    lists.answer(|_| {
        eventually("the list may go", || !IS_STALLED.load(Ordering::Relaxed));
        reply(200, &[], "192.0.2.0/24")
    });
    let mut proxy = Setup::before(&origin).start();
    // The new process is not ready until it has fetched this list.
    proxy.reconfigure(&format!("ranges: {{ bing: '{}/list' }}", lists.url()));
    proxy.signal(Signal::SIGUSR2);
    eventually("both processes ask for the list", || lists.requests("/list").len() == 2);
    succeed(robotgate().args(["ban", OUTSIDER, "--admin", &proxy.admin.to_string()]));
    IS_STALLED.store(false, Ordering::Relaxed);

    let _successor = Successor::of(&proxy, 0);
    assert_eq!(proxy.exit_code(), Some(0));
    assert_eq!(proxy.status(CHROME, OUTSIDER, "/a"), 403);
}

#[test]
fn a_new_process_that_fails_leaves_the_old_one_serving() {
    let origin = Origin::new();
    let setup = Setup::before(&origin);
    let command = linked(&setup);
    let mut proxy = setup.start_with(command);
    proxy.signal(Signal::SIGUSR1);
    proxy.reconfigure("polcy: []");
    proxy.signal(Signal::SIGUSR2);
    proxy.await_log("the new process ended with exit status: 2");
    std::fs::remove_file(proxy.setup.path("robotgate")).unwrap();
    proxy.signal(Signal::SIGUSR2);
    proxy.await_log("cannot start");
    assert_eq!([proxy.ask(GET).status(), proxy.admin_get("/readyz").status()], [200, 200]);
    proxy.signal(Signal::SIGTERM);
    assert_eq!(proxy.exit_code(), Some(0));
}

#[test]
fn as_pid_1_it_says_why_it_cannot_hand_over() {
    let Some(mut unshare) = program("unshare") else { return };
    if run(program("unshare").unwrap().args(["-rpf", "true"]), b"").code != 0 {
        return crate::common::skipped("this system allows no PID namespace");
    }
    let origin = Origin::new();
    let setup = Setup::before(&origin);
    let serve = setup.command("serve");
    let script = r#"(until [ -e "$0" ]; do sleep 0.05; done; kill -USR2 1) & exec "$@""#;
    unshare.args(["-rpf", "--kill-child", "sh", "-c", script]).arg(setup.path("go"));
    unshare.arg(serve.get_program()).args(serve.get_args());
    let proxy = setup.start_with(unshare);
    proxy.setup.write("go", "");
    proxy.await_log("as PID 1");
    assert_eq!(proxy.ask(GET).status(), 200);
}
