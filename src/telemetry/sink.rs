//! Output that never makes a request wait: lines are queued, and dropped if the reader stalls.

use std::io::{self, IsTerminal, Write};
use std::sync::Once;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tracing_subscriber::EnvFilter;

use super::METRICS;

/// About 20,000 decisions.
const MAX_QUEUED_BYTES: usize = 8 << 20;
/// Lines gather for this long, so that a flood costs few system calls.
const BATCH: Duration = Duration::from_millis(5);
const DEFAULT_FILTER: &str = "warn,robotgate=info";
/// These can log a line for each failed request, and robotgate reports upstreams' faults itself.
const QUIET_UNLESS_NAMED: &str = "pingora=off,hickory=off,rustls=off";

pub(super) static STDOUT: Sink = Sink::new(|bytes| io::stdout().write_all(bytes));
static STDERR: Sink = Sink::new(|bytes| io::stderr().write_all(bytes));

pub(super) struct Sink {
    queue: Mutex<Queue>,
    changed: Condvar,
    writer: Once,
    write: fn(&[u8]) -> io::Result<()>,
}

struct Queue {
    bytes: Vec<u8>,
    writing: bool,
}

/// Sends diagnostics to stderr, filtered by `ROBOTGATE_LOG`.
pub fn start_logs() {
    let chosen = std::env::var("ROBOTGATE_LOG").ok().filter(|chosen| !chosen.is_empty());
    let parse = |filter: &str| EnvFilter::try_new(format!("{QUIET_UNLESS_NAMED},{filter}")).ok();
    let filter = chosen.as_deref().and_then(parse).or_else(|| parse(DEFAULT_FILTER)).expect("the default parses");
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_ansi(colour);
    logger.with_writer(|| Diagnostics).init();
}

/// Waits, briefly, for what is queued to be written.
pub fn flush_logs() {
    let deadline = Instant::now() + Duration::from_secs(1);
    for sink in [&STDERR, &STDOUT] {
        let unwritten = |queue: &mut Queue| queue.writing || !queue.bytes.is_empty();
        sink.changed.wait_while_until(&mut sink.queue.lock(), unwritten, deadline);
    }
}

impl Sink {
    const fn new(write: fn(&[u8]) -> io::Result<()>) -> Self {
        let queue = Mutex::new(Queue { bytes: Vec::new(), writing: false });
        Self { queue, changed: Condvar::new(), writer: Once::new(), write }
    }

    pub fn push(&'static self, line: &[u8]) {
        self.writer.call_once(|| drop(std::thread::spawn(|| self.write_for_ever())));
        let mut queue = self.queue.lock();
        if queue.bytes.len() + line.len() > MAX_QUEUED_BYTES {
            return METRICS.dropped_log_lines.inc();
        }
        if queue.bytes.is_empty() {
            self.changed.notify_all();
        }
        queue.bytes.extend_from_slice(line);
    }

    fn write_for_ever(&self) {
        let mut batch = Vec::new();
        loop {
            let mut queue = self.queue.lock();
            queue.writing = false;
            self.changed.notify_all();
            self.changed.wait_while(&mut queue, |queue| queue.bytes.is_empty());
            queue.writing = true;
            std::mem::swap(&mut queue.bytes, &mut batch);
            drop(queue);
            if (self.write)(&batch).is_err() {
                METRICS.dropped_log_lines.inc_by(memchr::memchr_iter(b'\n', &batch).count() as u64);
            }
            batch.clear();
            std::thread::sleep(BATCH);
        }
    }
}

struct Diagnostics;

impl Write for Diagnostics {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        STDERR.push(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
