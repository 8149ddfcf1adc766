//! Forward-confirmed reverse DNS.

use std::hash::BuildHasher;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use foldhash::quality::RandomState;
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::{Name, RData, RecordType};
use hickory_resolver::{Resolver, TokioResolver};
use quick_cache::sync::Cache;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, SetOnce};
use tokio::time::{Instant, timeout, timeout_at};

use crate::agents::DnsDomain;
use crate::config::Config;
use crate::policy::DnsAnswer;
use crate::telemetry::METRICS;

/// About 200 bytes each.
const MAX_ANSWERS: usize = 100_000;
const MAX_IN_FLIGHT: usize = 128;
/// Whoever holds an address chooses its reverse names, and so how many there are.
const MAX_NAMES: usize = 4;
/// How long requests wait. The lookup runs on, and a late answer serves those that follow.
const PATIENCE: Duration = Duration::from_secs(1);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);

pub struct ReverseDns {
    resolver: TokioResolver,
    /// By address and a hash of the domains.
    lookups: Cache<(IpAddr, u64), Arc<Lookup>>,
    hasher: RandomState,
    in_flight: Arc<Semaphore>,
    runtime: Handle,
}

struct Lookup {
    started: Instant,
    answer: SetOnce<DnsAnswer>,
}

impl ReverseDns {
    /// `None` if DNS is not to be used. Lookups run on the current runtime.
    pub fn new(config: &Config) -> Option<Self> {
        if config.offline && config.dns.is_empty() {
            return None;
        }
        let resolver = resolver(&config.dns).inspect_err(|error| {
            tracing::warn!("reverse DNS is off, since no resolver was found; set `dns`: {error}");
        });
        Some(Self {
            resolver: resolver.ok()?,
            lookups: Cache::new(MAX_ANSWERS),
            hasher: RandomState::default(),
            in_flight: Arc::new(Semaphore::new(MAX_IN_FLIGHT)),
            runtime: Handle::current(),
        })
    }

    pub fn cached(&self, address: IpAddr, domains: &[DnsDomain]) -> Option<DnsAnswer> {
        let lookup = self.lookups.get(&(address, self.hasher.hash_one(domains)))?;
        lookup.answer.get().copied().filter(|_| lookup.is_fresh())
    }

    /// Requests from one address share one lookup. Past the limit in flight, the answer is silence.
    pub async fn verify(&self, address: IpAddr, domains: &[DnsDomain]) -> DnsAnswer {
        let key = (address, self.hasher.hash_one(domains));
        self.lookups.remove_if(&key, |lookup| !lookup.is_fresh());
        let Ok(lookup) = self.lookups.get_or_insert_with(&key, || self.start(address, domains)) else {
            METRICS.dns_lookups.with_label_values(&["overloaded"]).inc();
            return DnsAnswer::Silent;
        };
        timeout_at(lookup.started + PATIENCE, lookup.answer.wait()).await.map_or(DnsAnswer::Silent, |answer| *answer)
    }

    fn start(&self, address: IpAddr, domains: &[DnsDomain]) -> Result<Arc<Lookup>, tokio::sync::TryAcquireError> {
        let permit = self.in_flight.clone().try_acquire_owned()?;
        let lookup = Arc::new(Lookup { started: Instant::now(), answer: SetOnce::new() });
        let (resolver, domains, shared) = (self.resolver.clone(), domains.to_vec(), lookup.clone());
        self.runtime.spawn(async move {
            let answer = timeout(LOOKUP_TIMEOUT, confirm(&resolver, address, &domains)).await;
            let answer = answer.ok().and_then(Result::ok).unwrap_or(DnsAnswer::Silent);
            METRICS.dns_lookups.with_label_values(&[<&str>::from(answer)]).inc();
            _ = shared.answer.set(answer);
            drop(permit);
        });
        Ok(lookup)
    }
}

impl Lookup {
    fn is_fresh(&self) -> bool {
        // A denial is kept briefly, in case a new crawler's name had yet to appear.
        let seconds = match self.answer.get() {
            Some(DnsAnswer::Confirmed) => 6 * 3600,
            Some(DnsAnswer::Denied) => 600,
            Some(DnsAnswer::Silent) | None => 30,
        };
        self.started.elapsed() < Duration::from_secs(seconds)
    }
}

fn resolver(servers: &[SocketAddr]) -> Result<TokioResolver, NetError> {
    let name_server = |server: &SocketAddr| {
        let mut config = NameServerConfig::udp_and_tcp(server.ip());
        config.connections.iter_mut().for_each(|connection| connection.port = server.port());
        config
    };
    let mut builder = match servers {
        [] => Resolver::builder_tokio()?,
        _ => {
            let config = ResolverConfig::from_name_servers(servers.iter().map(name_server).collect());
            Resolver::builder_with_config(config, TokioRuntimeProvider::default())
        }
    };
    let options = builder.options_mut();
    (options.use_hosts_file, options.cache_size, options.timeout) = (ResolveHosts::Never, 0, Duration::from_secs(2));
    builder.build()
}

async fn confirm(resolver: &TokioResolver, address: IpAddr, domains: &[DnsDomain]) -> Result<DnsAnswer, NetError> {
    let names =
        records(resolver, Name::from(address), RecordType::PTR).await?.into_iter().filter_map(|data| match data {
            // Any other name is the client's choice, and looking it up would send a query where it says.
            RData::PTR(name) if domains.iter().any(|domain| domain.admits(&name.0.to_ascii())) => Some(name.0),
            _ => None,
        });
    let family = if address.is_ipv4() { RecordType::A } else { RecordType::AAAA };
    for name in names.take(MAX_NAMES) {
        if records(resolver, name, family).await?.iter().any(|data| data.ip_addr() == Some(address)) {
            return Ok(DnsAnswer::Confirmed);
        }
    }
    Ok(DnsAnswer::Denied)
}

/// "No such name" is an answer. A server's failure is not.
async fn records(resolver: &TokioResolver, name: Name, kind: RecordType) -> Result<Vec<RData>, NetError> {
    match resolver.lookup(name, kind).await {
        Ok(lookup) => Ok(lookup.answers().iter().map(|record| record.data.clone()).collect()),
        Err(error) if error.is_no_records_found() => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}
