//! Reloads the config when it, or a file that it names, has changed and then stopped changing.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::Signal;
use tokio::time::{sleep, timeout};

use super::{Bodies, Documents, Sources};
use crate::config::{Config, Input, Process};
use crate::telemetry::METRICS;

const POLL: Duration = Duration::from_millis(250);
/// How long files must stay as they are: `Disallow: /private`, half written, is `Disallow: /`.
const SETTLE: Duration = Duration::from_millis(700);
/// Whoever sends SIGHUP has finished writing.
const SETTLE_AFTER_SIGNAL: Duration = Duration::from_millis(5);

pub struct Watcher {
    input: Input,
    /// What the process was started with.
    running: Process,
    seen: Stamps,
}

/// Enough of each file's metadata to show any write or symlink swap. `None` if it is missing.
#[derive(Clone, Default, PartialEq, Eq)]
struct Stamps(BTreeMap<PathBuf, Option<[i64; 5]>>);

struct Attempt {
    stamps: Stamps,
    /// The new config, or else the old one with its files read again.
    loaded: anyhow::Result<(Arc<Config>, Documents)>,
    refusal: Option<anyhow::Error>,
}

impl Watcher {
    /// The first load, in which any fault is an error.
    pub fn load(input: Input, bodies: &Bodies) -> anyhow::Result<(Self, Config, Documents)> {
        let mut seen = Stamps::default();
        let (config, documents) = read(&input, &Documents::default(), bodies, &mut seen)?;
        Ok((Self { input, running: config.process.clone(), seen }, config, documents))
    }

    pub async fn run(mut self, sources: Arc<Sources>, mut hangup: Signal) {
        let mut signalled = false;
        loop {
            signalled = signalled || timeout(POLL, hangup.recv()).await.is_ok();
            let first = self.seen.again();
            if first == self.seen && !signalled {
                continue;
            }
            if signalled || timeout(SETTLE, hangup.recv()).await.is_ok() {
                signalled = true;
                sleep(SETTLE_AFTER_SIGNAL).await;
            }
            if first.again() != first {
                continue;
            }
            let (input, shared) = (self.input.clone(), sources.clone());
            let attempt =
                tokio::task::spawn_blocking(move || attempt(&input, &shared)).await.expect("a reload panicked");
            if first.again() == first && attempt.stamps.again() == attempt.stamps {
                signalled = false;
                self.take(attempt, &sources).await;
            }
        }
    }

    async fn take(&mut self, attempt: Attempt, sources: &Sources) {
        self.seen = attempt.stamps;
        let (mut succeeded, mut trouble) = (false, None);
        if let Ok((config, documents)) = attempt.loaded {
            succeeded = attempt.refusal.is_none() && !documents.any_is_broken();
            let keys = self.running.changed_keys(&config.process);
            if !keys.is_empty() {
                let advice = trouble
                    .insert(format!("The change to `{}` needs a restart; the rest is in force.", keys.join("`, `")));
                tracing::warn!("{advice}");
            }
            sources.apply(config, documents).await;
        }
        match attempt.refusal {
            Some(error) => {
                let advice = trouble
                    .insert(format!("A reload was refused, and the old config serves until this is mended: {error:#}"));
                tracing::error!("{advice}");
            }
            None => tracing::info!("reloaded"),
        }
        *sources.reload_trouble.lock() = trouble;
        METRICS.last_reload_successful.set(succeeded.into());
        METRICS.reloads.with_label_values(&[if succeeded { "success" } else { "failure" }]).inc();
    }
}

fn attempt(input: &Input, sources: &Sources) -> Attempt {
    crate::fault::point("reload");
    let (before, bodies, mut stamps) = (sources.documents.load_full(), &sources.copies.bodies, Stamps::default());
    match read(input, &before, bodies, &mut stamps) {
        Ok((config, documents)) => Attempt { stamps, loaded: Ok((Arc::new(config), documents)), refusal: None },
        // A slip in the config must not also stop a renewed certificate or a new robots.txt.
        Err(error) => {
            let config = sources.snapshot.load().config.clone();
            stamps.add(Documents::paths(&config));
            let loaded = Documents::read(&config, &before, bodies).map(|documents| (config, documents));
            Attempt { stamps, loaded, refusal: Some(error) }
        }
    }
}

/// Each file is stamped before it is read, so a write in between shows as a change.
fn read(
    input: &Input,
    before: &Documents,
    bodies: &Bodies,
    stamps: &mut Stamps,
) -> anyhow::Result<(Config, Documents)> {
    stamps.add(input.file.clone());
    let config = input.load()?;
    stamps.add(Documents::paths(&config));
    let documents = Documents::read(&config, before, bodies)?;
    Ok((config, documents))
}

impl Stamps {
    fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            self.0.entry(path).or_insert_with_key(|path| stamp(path));
        }
    }

    fn again(&self) -> Self {
        Self(self.0.keys().map(|path| (path.clone(), stamp(path))).collect())
    }
}

fn stamp(path: &Path) -> Option<[i64; 5]> {
    let meta = path.metadata().ok()?;
    Some([meta.dev() as i64, meta.ino() as i64, meta.size() as i64, meta.ctime(), meta.ctime_nsec()])
}
