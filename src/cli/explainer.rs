//! The proxy's decision without a proxy, for commands that explain or replay requests.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail};
use clap::builder::BoolishValueParser;

use crate::agents::{Claim, ListId};
use crate::config::{Config, Flags, Input, RobotsSource, Site};
use crate::gate::Examiner;
use crate::net::{Client, without_secrets};
use crate::policy::{Published, Ranges};
use crate::robots::Robots;
use crate::sources::{Bodies, Documents, Proxies, ReverseDns, Web, fetch_list, fetch_robots, read_robots};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The robots.txt to apply
    #[arg(long, env = "ROBOTGATE_ROBOTS", value_name = "FILE|URL")]
    robots: RobotsSource,
    /// A config, for its policy, exemptions, crawlers and range lists
    #[arg(long, short, env = "ROBOTGATE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Fetch no built-in range list, and ask no DNS server that the config does not name
    #[arg(long, env = "ROBOTGATE_OFFLINE", value_parser = BoolishValueParser::new())]
    offline: bool,
}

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
    pub async fn new(args: Args) -> anyhow::Result<Self> {
        let flags = Flags { offline: args.offline, ..Flags::default() };
        let config = match args.config {
            Some(file) => Input { file: Some(file), flags }.load()?,
            None => flags.with_no_site()?,
        };
        let ranges = Documents::read_lists(&config, &Documents::default())?.ranges(&config, |_| None);
        let web = Web::default();
        let robots = match &args.robots {
            RobotsSource::Origin => bail!("--robots needs a file or a URL"),
            RobotsSource::File(path) => {
                Bodies::default().compile(read_robots(path).with_context(|| format!("cannot read {}", path.display()))?)
            }
            RobotsSource::Url(url) => from_url(&web, url, config.offline).await?,
        };
        if robots.rule_count() == 0 && !robots.body().is_empty() {
            tracing::warn!("{} has no rules: {}", args.robots, robots.why_no_rules());
        }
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

async fn from_url(web: &Web, url: &url::Url, offline: bool) -> anyhow::Result<Arc<Robots>> {
    let url = if url.path() == "/" { &url.join("/robots.txt")? } else { url };
    let (robots, absence) =
        fetch_robots(web, url, offline).await.with_context(|| format!("cannot fetch {}", without_secrets(url)))?;
    if let Some(why) = absence {
        tracing::warn!("{} gives no rules: {why}", without_secrets(url));
    }
    Ok(robots)
}
