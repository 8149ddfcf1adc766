//! Runs `robotgate serve` in a folder of its own.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Child, Command};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Connection, Message, Origin, ROBOTS, eventually, robotgate};

/// A config and its files. It starts with one site, `robots.txt` as a file, Googlebot's list at
/// 192.0.2.0/24, and loopback as a trusted proxy.
pub struct Setup {
    folder: TempDir,
    config: Value,
}

pub struct Proxy {
    pub setup: Setup,
    pub process: Child,
    /// The TCP listeners, in order.
    pub addresses: Vec<SocketAddr>,
    pub admin: SocketAddr,
}

impl Setup {
    pub fn before(origin: &Origin) -> Self {
        let config = json!({
            "listen": "127.0.0.1:0", "admin": "127.0.0.1:0", "threads": 2, "offline": true, "state_dir": "state",
            "trusted_proxies": ["127.0.0.1"], "ranges": { "google-common": ["192.0.2.0/24"] },
            "sites": [{ "upstream": origin.url(), "robots": "robots.txt" }],
        });
        Self { folder: TempDir::new().unwrap(), config }.robots(ROBOTS)
    }

    pub fn robots(self, text: &str) -> Self {
        self.file("robots.txt", text)
    }

    pub fn file(self, name: &str, text: &str) -> Self {
        self.write(name, text);
        self
    }

    /// Sets top-level keys, given as YAML.
    pub fn with(mut self, yaml: &str) -> Self {
        merge(&mut self.config, yaml);
        self
    }

    /// Sets keys of the first site.
    pub fn site(mut self, yaml: &str) -> Self {
        merge(&mut self.config["sites"][0], yaml);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// `robotgate VERB --config`, with the config saved.
    pub fn command(&self, verb: &str) -> Command {
        self.save();
        let mut command = robotgate();
        command.args([verb, "--config"]).arg(self.path("robotgate.yaml"));
        command
    }

    pub fn start(self) -> Proxy {
        let command = self.command("serve");
        self.start_with(command)
    }

    pub fn start_with(self, mut command: Command) -> Proxy {
        command.stdout(File::create(self.path("stdout")).unwrap());
        self.start_with_own_stdout(command)
    }

    pub fn start_with_own_stdout(self, mut command: Command) -> Proxy {
        let process = command.stderr(File::create(self.path("stderr")).unwrap()).spawn().unwrap();
        let mut proxy = Proxy { setup: self, process, addresses: Vec::new(), admin: ([0; 4], 0).into() };
        eventually("robotgate starts", || {
            assert!(proxy.process.try_wait().unwrap().is_none(), "{}", proxy.log());
            proxy.log().contains("admin on")
        });
        let log = proxy.log();
        let after =
            |words| Vec::from_iter(log.lines().filter_map(|line| line.split_once(words)?.1.parse::<SocketAddr>().ok()));
        (proxy.addresses, proxy.admin) = (after("listening on "), after("admin on http://")[0]);
        eventually("robotgate is ready", || proxy.admin_get("/readyz").status() == 200);
        proxy
    }

    fn save(&self) {
        self.write("robotgate.yaml", &serde_yaml::to_string(&self.config).unwrap());
    }
}

fn merge(into: &mut Value, yaml: &str) {
    let keys: serde_json::Map<String, Value> = serde_yaml::from_str(yaml).unwrap();
    into.as_object_mut().unwrap().extend(keys);
}

impl Proxy {
    pub fn connect(&self) -> Connection {
        Connection::open(self.addresses[0])
    }

    #[track_caller]
    pub fn ask(&self, request: &str) -> Message {
        self.connect().ask(request)
    }

    pub fn request(host: &str, user_agent: &str, address: &str, target: &str) -> String {
        format!(
            "GET {target} HTTP/1.1\r\nHost: {host}\r\nUser-Agent: {user_agent}\r\nX-Forwarded-For: {address}\r\n\r\n"
        )
    }

    #[track_caller]
    pub fn get(&self, user_agent: &str, address: &str, target: &str) -> Message {
        self.ask(&Self::request("a.example", user_agent, address, target))
    }

    #[track_caller]
    pub fn status(&self, user_agent: &str, address: &str, target: &str) -> u16 {
        self.get(user_agent, address, target).status()
    }

    pub fn admin_get(&self, target: &str) -> Message {
        Connection::open(self.admin).ask(format!("GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n"))
    }

    /// The sum of the series of `name` whose labels hold every one of `labels`.
    pub fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        let text = self.admin_get("/metrics").text();
        let series = text.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
        let values = series.filter(|line| labels.iter().all(|label| line.contains(label)));
        values.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.setup.path("stderr")).unwrap()
    }

    #[track_caller]
    pub fn await_log(&self, words: &str) {
        eventually(&format!("the log says {words:?}"), || self.log().contains(words));
    }

    /// Waits for at least `count` lines of the decision log.
    pub fn decisions(&self, count: usize) -> Vec<Value> {
        let read = || fs::read_to_string(self.setup.path("stdout")).unwrap();
        eventually("decisions are logged", || read().matches('\n').count() >= count);
        read().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.process.id().try_into().unwrap()), signal).unwrap();
    }

    /// Sends SIGHUP, and waits for its outcome.
    pub fn reload(&self) {
        let before = self.metric("robotgate_reloads_total", &[]);
        self.signal(Signal::SIGHUP);
        eventually("a reload", || self.metric("robotgate_reloads_total", &[]) > before);
    }

    /// Sets top-level keys, and reloads.
    pub fn reconfigure(&mut self, yaml: &str) {
        merge(&mut self.setup.config, yaml);
        self.setup.save();
        self.reload();
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("robotgate exits", || self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap().code()
    }

    /// Stops it with `signal`, and returns its folder for another start.
    pub fn stop(mut self, signal: Signal) -> Setup {
        self.signal(signal);
        self.exit_code();
        std::mem::replace(&mut self.setup, Setup { folder: TempDir::new().unwrap(), config: Value::Null })
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("robotgate's log:\n{}", self.log());
        }
    }
}
