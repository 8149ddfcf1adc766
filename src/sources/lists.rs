//! Range lists that come from URLs.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{bail, ensure};
use ipnet::IpNet;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Web;
use super::fetch::{Fetched, Validator, WebRoute, follow};
use super::state::{Record, StateDir};
use crate::agents::{ListId, RangeList};
use crate::clock;
use crate::config::{Config, ListSource};
use crate::net::{parse_list, without_secrets};
use crate::policy::LoadedList;
use crate::telemetry::{METRICS, SourceReport};

/// Twelve times the largest in the catalogue, AWS's.
const MAX_SIZE: usize = 32 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(15 * 60);

/// The lists of the config in force, by id.
#[derive(Default)]
pub struct Feeds(Mutex<HashMap<String, Arc<Feed>>>);

pub struct Feed {
    list: RangeList,
    url: Url,
    built_in: bool,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    good: Option<(Arc<StoredList>, LoadedList)>,
    validator: Option<Validator>,
    tried: Option<SystemTime>,
    /// The share of the refresh period to wait, drawn once for each try.
    jitter: f64,
    loading: bool,
    failures: u32,
    error: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredList {
    id: String,
    fetched: SystemTime,
    prefixes: Vec<IpNet>,
}

impl Record for StoredList {
    const KIND: &'static str = "ranges";
}

impl Feeds {
    /// Keeps what is loaded for the lists that `config` still has.
    pub fn configure(&self, config: &Config, state: &StateDir) {
        let mut feeds = self.0.lock();
        let mut before = std::mem::take(&mut *feeds);
        for (list, source) in config.catalogue.lists().iter().zip(&config.lists) {
            let &ListSource::Url { ref url, built_in } = source else { continue };
            let feed = match before.remove(&list.id) {
                Some(feed) if (&feed.url, feed.built_in) == (url, built_in) => feed,
                moved => {
                    let feed = Feed { list: list.clone(), url: url.clone(), built_in, progress: Mutex::default() };
                    let stored = state.read(&feed.key()).map(loaded);
                    feed.progress.lock().good = stored.or_else(|| moved?.progress.lock().good.clone());
                    Arc::new(feed)
                }
            };
            feeds.insert(list.id.clone(), feed);
        }
    }

    pub fn get(&self, id: &str) -> Option<LoadedList> {
        Some(self.0.lock().get(id)?.progress.lock().good.as_ref()?.1.clone())
    }

    /// The lists to fetch now, each marked as loading.
    pub fn take_due(&self, config: &Config, now: SystemTime) -> Vec<Arc<Feed>> {
        let claim = |feed: &Arc<Feed>| {
            let mut progress = feed.progress.lock();
            let wait = match progress.failures {
                0 => config.ranges_refresh,
                failures => FIRST_RETRY.saturating_mul(1 << (failures - 1).min(20)).min(LONGEST_RETRY),
            };
            let wait = wait.min(config.ranges_refresh).mul_f64(progress.jitter);
            let is_due = !progress.loading && progress.tried.is_none_or(|tried| tried + wait <= now);
            progress.loading |= is_due;
            is_due
        };
        self.fetched(config).into_iter().filter(claim).collect()
    }

    pub fn have_been_tried(&self, config: &Config) -> bool {
        self.fetched(config).iter().all(|feed| feed.progress.lock().tried.is_some())
    }

    pub fn reports(&self, config: &Config, now: SystemTime) -> Vec<SourceReport> {
        let report = |feed: Arc<Feed>| {
            let progress = feed.progress.lock();
            let good = progress.good.as_ref().map(|(_, list)| list);
            SourceReport {
                kind: "ranges",
                name: feed.list.id.clone(),
                age: good.and_then(|list| list.fetched).map(|at| now.duration_since(at).unwrap_or_default()),
                entries: good.map_or(0, |list| list.prefixes.len()),
                error: progress.error.clone(),
            }
        };
        self.fetched(config).into_iter().map(report).collect()
    }

    fn fetched(&self, config: &Config) -> Vec<Arc<Feed>> {
        self.0.lock().values().filter(|feed| !(config.offline && feed.built_in)).cloned().collect()
    }
}

impl Feed {
    /// A failure keeps the last good copy.
    pub async fn refresh(self: Arc<Self>, web: &Web, offline: bool, state: Arc<StateDir>) {
        let (validator, previous) = {
            let progress = self.progress.lock();
            (progress.validator.clone(), progress.good.as_ref().map(|(stored, _)| stored.clone()))
        };
        let result = download(web, &self.list, &self.url, offline, validator).await;
        let (id, url, now) = (&self.list.id, without_secrets(&self.url), clock::now());
        let mut progress = self.progress.lock();
        (progress.loading, progress.tried, progress.jitter) = (false, Some(now), 1.0 - fastrand::f64() / 10.0);
        match result {
            Ok((prefixes, validator)) => {
                let previous = previous.as_ref().map(|stored| &stored.prefixes);
                let prefixes = prefixes.or_else(|| previous.cloned()).unwrap_or_default();
                if previous != Some(&prefixes) || progress.error.is_some() {
                    tracing::info!("range list {id}: loaded {} prefixes from {url}", prefixes.len());
                }
                let good = loaded(StoredList { id: id.clone(), fetched: now, prefixes });
                let (key, stored) = (self.key(), good.0.clone());
                tokio::task::spawn_blocking(move || state.write(&key, &*stored));
                (progress.good, progress.validator, progress.failures, progress.error) =
                    (Some(good), validator, 0, None);
            }
            Err(error) => {
                let error = format!("{url}: {error:#}");
                if progress.error.as_ref() != Some(&error) {
                    let meanwhile =
                        if previous.is_some() { "keeping the last good copy" } else { "it accuses no one meanwhile" };
                    tracing::warn!("range list {id} did not load, {meanwhile}: {error}");
                }
                METRICS.source_failures.with_label_values(&["ranges", id]).inc();
                (progress.failures, progress.error) = (progress.failures + 1, Some(error));
            }
        }
    }

    fn key(&self) -> String {
        format!("{} {}", self.list.id, self.url)
    }
}

/// One fetch, for commands that keep nothing. `None` if the list is not one to fetch.
pub async fn fetch_list(web: &Web, config: &Config, id: ListId) -> anyhow::Result<Option<LoadedList>> {
    match &config.lists[id.0] {
        ListSource::Url { url, built_in } if !(config.offline && *built_in) => {
            let (prefixes, _) = download(web, &config.catalogue.lists()[id.0], url, config.offline, None).await?;
            Ok(prefixes
                .map(|prefixes| LoadedList { prefixes: Arc::new(prefixes.into_iter().collect()), fetched: None }))
        }
        _ => Ok(None),
    }
}

/// The prefixes are `None` if they have not changed.
async fn download(
    web: &Web,
    list: &RangeList,
    url: &Url,
    offline: bool,
    validator: Option<Validator>,
) -> anyhow::Result<(Option<Vec<IpNet>>, Option<Validator>)> {
    let route = WebRoute { web, start: Some(url), offline, limit: MAX_SIZE };
    match follow(&route, url, validator, TIMEOUT).await? {
        Fetched::Answer(answer, validator) => {
            ensure!(answer.status == http::StatusCode::OK, "the answer was {}", answer.status);
            ensure!(answer.body.len() <= MAX_SIZE, "the list is over {} MiB", MAX_SIZE >> 20);
            let service = list.service.clone();
            let parse = tokio::task::spawn_blocking(move || parse_list(&answer.body, service.as_deref()));
            Ok((Some(parse.await??), validator))
        }
        Fetched::NotModified(validator) => Ok((None, Some(validator))),
        Fetched::Abandoned(why) => bail!(why),
    }
}

fn loaded(stored: StoredList) -> (Arc<StoredList>, LoadedList) {
    let prefixes = Arc::new(stored.prefixes.iter().copied().collect());
    let list = LoadedList { prefixes, fetched: Some(stored.fetched) };
    (Arc::new(stored), list)
}
