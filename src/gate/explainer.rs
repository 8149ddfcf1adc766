//! The proxy's decision without a proxy, for commands that explain or replay requests.

use std::net::IpAddr;
use std::sync::Arc;

use super::Examiner;
use crate::agents::{Claim, ListId};
use crate::config::{Config, Site};
use crate::net::Client;
use crate::policy::{Published, Ranges};
use crate::robots::Robots;
use crate::sources::{Documents, Proxies, ReverseDns, Web, fetch_list};

pub struct Explainer {
    pub config: Arc<Config>,
    pub published: Published,
    ranges: Ranges,
    /// The lists that have been asked for. Each is fetched only when a claim needs it.
    tried: Vec<ListId>,
    dns: Option<ReverseDns>,
    web: Web,
}

impl Explainer {
    pub fn new(config: Config, robots: Arc<Robots>, web: Web) -> anyhow::Result<Self> {
        let ranges = Documents::read_lists(&config, &Documents::default())?.ranges(&config, |_| None);
        let dns = ReverseDns::new(&config);
        Ok(Self { config: Arc::new(config), published: Published::new(robots), ranges, tried: Vec::new(), dns, web })
    }

    /// Fetches the lists that bear on `claim`. One that fails leaves doubt, as it does in the proxy.
    pub async fn gather_evidence(&mut self, claim: Claim<'_>) {
        let Claim::Listed(agent) = claim else { return };
        for &id in agent.operator_lists.iter().chain(self.config.catalogue.cdn_lists()) {
            if !self.tried.contains(&id) {
                self.tried.push(id);
                match fetch_list(&self.web, &self.config, id).await {
                    Ok(Some(list)) => self.ranges.set(id, list),
                    Ok(None) => {}
                    Err(error) => {
                        tracing::warn!("range list {} did not load: {error:#}", self.config.catalogue.lists()[id.0].id)
                    }
                }
            }
        }
    }

    /// The site for a normalised `host`, else the first.
    pub fn site(&self, host: &str) -> &Site {
        &self.config.sites[self.config.hosts.get(host).unwrap_or(0)]
    }

    pub fn client(&self, address: Option<IpAddr>) -> Client {
        address.map_or(Client::UNKNOWN, |address| {
            Client::at(address, &Proxies { config: &self.config, ranges: &self.ranges })
        })
    }

    pub fn examiner<'a>(&'a self, site: &'a Site) -> Examiner<'a> {
        Examiner { policy: &site.policy, ranges: &self.ranges, dns: self.dns.as_ref() }
    }
}
