//! A site's upstreams: their addresses, their health, and whose turn it is.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::{Context, anyhow, ensure};
use arc_swap::ArcSwap;
use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use http::HeaderMap;
use tokio::time::{sleep, timeout};

use super::endpoint::Tls;
use super::{Endpoint, Response, Roots};
use crate::clock::{self, AtomicTime};
use crate::config::{Address, Limits, Upstream, Upstreams};

const CHECK_PERIOD: Duration = Duration::from_secs(2);
const CHECK_TIMEOUT: Duration = Duration::from_secs(2);
/// For robotgate's own request, the next address is asked too once one has been silent for this long.
const HEAD_START: Duration = Duration::from_millis(500);

/// Makes robotgate's own requests, which reach an origin exactly as visitors' do.
#[async_trait]
pub trait OriginClient: Send + Sync {
    async fn connect(&self, endpoint: &Endpoint) -> anyhow::Result<()>;

    /// The body is cut one byte past `limit`.
    async fn get(
        &self,
        endpoint: &Endpoint,
        host: &str,
        target: &str,
        headers: &HeaderMap,
        limit: usize,
    ) -> anyhow::Result<Response>;
}

pub struct Pool {
    upstreams: Upstreams,
    roots: Option<Roots>,
    limits: Limits,
    client: Arc<dyn OriginClient>,
    endpoints: ArcSwap<Vec<Arc<Endpoint>>>,
    turn: AtomicUsize,
    next_check: AtomicTime,
    checking: AtomicBool,
    unresolved: AtomicBool,
    is_watched: AtomicBool,
}

impl Pool {
    /// It has no endpoints until [`Self::resolve`] has run.
    pub(super) fn new(
        upstreams: Upstreams,
        roots: Option<Roots>,
        limits: Limits,
        client: Arc<dyn OriginClient>,
    ) -> Self {
        let (endpoints, turn, next_check, checking, unresolved, is_watched) = Default::default();
        Self { upstreams, roots, limits, client, endpoints, turn, next_check, checking, unresolved, is_watched }
    }

    /// The next healthy endpoint, and `suspect` only if no other is. With none, any: a health check can be wrong.
    pub fn pick(&self, suspect: Option<&Arc<Endpoint>>) -> Option<Arc<Endpoint>> {
        let endpoints = self.endpoints.load();
        if endpoints.len() <= 1 {
            return endpoints.first().cloned();
        }
        let turn = self.turn.fetch_add(1, Ordering::Relaxed);
        let is_suspect = |endpoint| suspect.is_some_and(|suspect| Arc::ptr_eq(suspect, endpoint));
        let mut healthy = endpoints.iter().filter(|&endpoint| endpoint.is_healthy() && !is_suspect(endpoint));
        let next = turn.checked_rem(healthy.clone().count()).and_then(|place| healthy.nth(place));
        next.or(suspect.filter(|suspect| suspect.is_healthy())).or(endpoints.get(turn % endpoints.len())).cloned()
    }

    /// Takes `endpoint` out of turn, and has its name looked up again.
    pub fn report_failure(&self, endpoint: &Endpoint, cause: &dyn std::fmt::Display) {
        if endpoint.set_health(Err(cause)) {
            self.next_check.set(SystemTime::UNIX_EPOCH);
        }
    }

    /// Has the next check probe even a lone upstream, since someone is looking at its health.
    pub fn watch(&self) {
        self.is_watched.store(true, Ordering::Relaxed);
    }

    pub fn has_healthy(&self) -> bool {
        self.endpoints.load().iter().any(|endpoint| endpoint.is_healthy())
    }

    pub fn endpoint_count(&self) -> usize {
        self.endpoints.load().len()
    }

    pub fn health(&self) -> impl Iterator<Item = (&Upstream, bool)> {
        let endpoints = self.endpoints.load_full();
        let is_up = move |member: &Upstream| endpoints.iter().any(|e| e.upstream == *member && e.is_healthy());
        self.upstreams.members.iter().map(move |member| (member, is_up(member)))
    }

    pub(super) fn check_if_due(self: &Arc<Self>, now: SystemTime) {
        if self.next_check.get() <= now && !self.checking.swap(true, Ordering::Relaxed) {
            let pool = self.clone();
            tokio::spawn(async move {
                pool.next_check.set(now + clock::jittered(CHECK_PERIOD));
                pool.resolve().await;
                pool.probe().await;
                pool.checking.store(false, Ordering::Relaxed);
            });
        }
    }

    /// A name that does not resolve keeps the addresses that it had.
    pub(super) async fn resolve(&self) {
        let before = self.endpoints.load_full();
        let found = join_all(self.upstreams.members.iter().map(|member| self.endpoints_of(member, &before))).await;
        let was_unresolved = self.unresolved.swap(found.iter().any(Result::is_err), Ordering::Relaxed);
        let mut endpoints = Vec::new();
        for (member, found) in self.upstreams.members.iter().zip(found) {
            match found {
                Ok(found) => endpoints.extend(found),
                Err(error) => {
                    if !was_unresolved {
                        tracing::warn!("cannot resolve upstream {member}: {error:#}");
                    }
                    endpoints.extend(before.iter().filter(|endpoint| endpoint.upstream == *member).cloned());
                }
            }
        }
        self.endpoints.store(Arc::new(endpoints));
    }

    /// Those that are `known` keep their health and their connections.
    async fn endpoints_of(&self, member: &Upstream, known: &[Arc<Endpoint>]) -> anyhow::Result<Vec<Arc<Endpoint>>> {
        let addresses = match member {
            Upstream::Unix(path) => vec![Address::Unix(path.clone())],
            Upstream::Tcp { host, port, .. } => {
                let found = timeout(CHECK_TIMEOUT, tokio::net::lookup_host((host.as_str(), *port))).await??;
                found.map(Address::Tcp).collect()
            }
        };
        let endpoint = |address: Address| {
            if let Some(same) = known.iter().find(|known| known.upstream == *member && known.address == address) {
                return Ok(same.clone());
            }
            let tls = match member {
                Upstream::Tcp { host, tls: true, .. } => Some(Tls::new(host, self.roots.as_ref())?),
                _ => None,
            };
            Ok(Arc::new(Endpoint::new(address, member.clone(), tls, &self.limits)))
        };
        addresses.into_iter().map(endpoint).collect()
    }

    /// A lone upstream that works is left in peace, since there is nowhere else to send requests.
    async fn probe(&self) {
        let endpoints = self.endpoints.load_full();
        let is_watched = self.is_watched.swap(false, Ordering::Relaxed);
        let always = is_watched || self.upstreams.health_check.is_some() || self.upstreams.members.len() > 1;
        let probes = endpoints.iter().filter(|endpoint| always || !endpoint.is_healthy()).map(async |endpoint| {
            let result = timeout(CHECK_TIMEOUT, self.ask_health(endpoint)).await;
            let result = result.unwrap_or_else(|_| Err(anyhow!("its health check timed out")));
            endpoint.set_health(result.as_ref().map(drop).map_err(|error| error as _));
        });
        join_all(probes.collect::<Vec<_>>()).await;
    }

    async fn ask_health(&self, endpoint: &Endpoint) -> anyhow::Result<()> {
        let Some((host, path)) = &self.upstreams.health_check else { return self.client.connect(endpoint).await };
        let status = self.client.get(endpoint, host, path, &HeaderMap::new(), 0).await?.status;
        ensure!(status.is_success() || status.is_redirection(), "its health check answered {status}");
        Ok(())
    }

    /// Asks the endpoints one after another, without waiting for one that hangs, until one answers.
    pub(super) async fn get(
        &self,
        host: &str,
        target: &str,
        headers: &HeaderMap,
        limit: usize,
    ) -> anyhow::Result<Response> {
        let mut endpoints = Vec::clone(&self.endpoints.load());
        endpoints.sort_by_key(|endpoint| !endpoint.is_healthy());
        let (mut unasked, mut asked) = (endpoints.iter(), FuturesUnordered::new());
        let mut result = Err(anyhow!("no upstream's name resolves"));
        loop {
            if let Some(endpoint) = unasked.next() {
                asked.push(async move {
                    let response = self.client.get(endpoint, host, target, headers, limit).await;
                    response.with_context(|| endpoint.upstream.to_string())
                });
            }
            tokio::select! {
                next = asked.next() => match next {
                    Some(Ok(response)) if !response.status.is_server_error() => return Ok(response),
                    Some(failure) => result = failure,
                    None => return result,
                },
                () = sleep(HEAD_START), if unasked.len() > 0 => {}
            }
        }
    }
}
