//! Traps: paths that robots.txt disallows and no person would visit.

use std::net::IpAddr;
use std::time::SystemTime;

use super::{Fetch, Identity, Published, Request, SitePolicy, Visitor};
use crate::agents::{Claim, Purpose};
use crate::net::normalise_host;
use crate::robots::{Robots, Rule, Target, target_of_url};

/// A request that a ban can reach.
#[derive(Clone, Debug)]
pub struct Exposure {
    pub subscriber: IpAddr,
    /// The rule that disallows the trap, if this very request springs one.
    pub sprung: Option<Rule>,
}

pub fn exposure(
    policy: &SitePolicy,
    published: &Published,
    claim: Claim,
    identity: Identity,
    request: &Request,
    now: SystemTime,
) -> Option<Exposure> {
    if policy.traps.is_empty() {
        return None;
    }
    let purpose = match claim {
        Claim::Listed(agent) => Some(agent.purpose),
        Claim::Unlisted(_) | Claim::Person => None,
    };
    let (target, fetch) = (Target::new(request.target), Fetch::of(request));
    let is_spared = identity == Identity::Verified
        || purpose.is_some_and(Purpose::is_service)
        || (purpose == Some(Purpose::Search) && identity != Identity::Impersonator)
        // A person's form must not be lost because someone else on the network sprang a trap.
        || (identity == Identity::Anonymous && fetch != Fetch::Program && !request.is_get_or_head())
        || policy.exempts(request, &target);
    let subscriber = request.client.subscriber().filter(|_| !is_spared)?;

    let is_in_trap = request.is_get_or_head()
        && is_own_choice(request, fetch)
        && target.forms().any(|form| policy.traps.matches(form));
    let closing_rule = |robots: &Robots| {
        Visitor::new(claim, robots).group(robots)?.decide(&target).filter(|rule| !rule.allows).cloned()
    };
    // Until the whole grace has passed with the trap disallowed, an honest crawler may think it open.
    let is_armed = || {
        published.known_since.is_some_and(|since| since + policy.grace <= now)
            && published.within(policy.grace, now).all(|copy| closing_rule(&copy.robots).is_some())
    };
    let sprung = (is_in_trap && is_armed()).then(|| closing_rule(&published.current)).flatten();
    Some(Exposure { subscriber, sprung })
}

/// Any page can make its visitors' browsers fetch a trap, and browsers fetch ahead by themselves.
fn is_own_choice(request: &Request, fetch: Fetch) -> bool {
    if request.header("sec-purpose").or(request.header("purpose")).is_some() {
        return false;
    }
    if let Some(site) = request.header("sec-fetch-site") {
        return site == b"none";
    }
    // Over plain HTTP there is no Sec-Fetch-Site, and only Accept and Referer tell.
    let is_from_here = |referrer: &[u8]| {
        let referrer = String::from_utf8_lossy(referrer);
        target_of_url(&referrer)
            .0
            .and_then(|authority| normalise_host(authority.as_bytes()))
            .is_some_and(|host| host == request.host)
    };
    fetch == Fetch::Program
        || ((fetch == Fetch::Page || request.method == "HEAD") && request.header("referer").is_none_or(is_from_here))
}
