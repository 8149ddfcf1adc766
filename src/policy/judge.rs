//! What the rules say of a request whose identity is known.

use std::time::{Duration, SystemTime};

use super::{Action, Cause, Identity, Kind, Leniency, Published, Request, SitePolicy, Verdict, Visitor};
use crate::agents::{Agent, Purpose};
use crate::robots::{CrawlDelay, Group, Robots, Target};

/// After this long, RFC 9309 lets a crawler treat an unreachable file as absent.
const MAX_UNREACHABLE: Duration = Duration::from_secs(30 * 24 * 3600);

/// `visitor` must have been read against `published.current`.
pub fn judge<'a>(
    policy: &'a SitePolicy,
    published: &Published,
    visitor: Visitor<'a, '_>,
    identity: Identity,
    request: &Request,
    now: SystemTime,
) -> Verdict<'a> {
    let kind = visitor.kind;
    let lenient = |why| Verdict::lenient(kind, identity, why);
    if identity == Identity::Anonymous && !policy.touches_anonymous() {
        return Verdict::PERSON;
    }
    if !kind.is_crawler() && (!request.is_get_or_head() || request.has_authorization) {
        return lenient(Leniency::NotCrawling);
    }
    let target = Target::new(request.target);
    if policy.exempts(request, &target) {
        return lenient(Leniency::Exempt);
    }

    let robots = &*published.current;
    // A false name earns nothing, so a fake is held to `*` as well as to the group it claims.
    let is_fake = identity == Identity::Impersonator && kind.is_crawler() && visitor.own_group.is_some();
    let groups = [visitor.group(robots), is_fake.then(|| robots.global()).flatten()];
    let decisions = groups.iter().flatten().filter_map(|group| Some((group.name(), group.decide(&target)?)));
    let mut rule = decisions.min_by_key(|(_, rule)| rule.allows);

    let mut leniency = None;
    if let Kind::Listed(agent) = kind
        && (agent.purpose, identity) == (Purpose::Search, Identity::Verified)
        && rule.is_some_and(|(_, rule)| !rule.allows)
        && may_believe_open(agent, published, &target, policy.grace, now)
    {
        (rule, leniency) = (None, Some(Leniency::HonestBelief));
    }
    let unreachable = policy.disallow_when_unreachable
        && (kind.is_crawler() || matches!(kind, Kind::Other))
        && published.unreachable_since.is_some_and(|since| now < since + MAX_UNREACHABLE);
    let allowed = !unreachable && rule.is_none_or(|(_, rule)| rule.allows);

    let (action, set_by) = policy.action(kind, identity, &target, allowed);
    let cause = if unreachable { Cause::Unreachable } else { set_by.map_or(Cause::Robots, Cause::Policy) };
    let delay = crawl_delay(kind, identity, groups).filter(|_| action != Action::Block);
    let rule = rule.map(|(group, rule)| (group.clone(), rule.clone()));
    Verdict { kind, identity, allowed, rule, leniency, action, cause, delay, exposure: None }
}

/// Whether some honest reading lets a search engine fetch `target`: of a copy that it may have
/// cached, of the part of the file that it reads, or as the other crawler that shares its header.
fn may_believe_open(agent: &Agent, published: &Published, target: &Target, grace: Duration, now: SystemTime) -> bool {
    let opens = |robots: &Robots| {
        let as_news = (agent.name == "Googlebot").then(|| robots.group(b"googlebot-news")).flatten();
        let is_already_judged = std::ptr::eq(robots, &*published.current);
        (!is_already_judged && Visitor::listed(agent, robots).group(robots).is_none_or(|group| group.allows(target)))
            || as_news.is_some_and(|group| group.allows(target))
    };
    let copies = published.within(grace, now).map(|copy| &copy.robots).chain([&published.current]);
    copies.flat_map(|robots| [Some(&**robots), robots.shortened()]).flatten().any(opens)
}

fn crawl_delay(kind: Kind, identity: Identity, groups: [Option<Group>; 2]) -> Option<CrawlDelay> {
    // 429s slow Google across a whole host, and an `ai-user` agent has a person waiting.
    let spared = match kind.purpose() {
        Some(Purpose::Search | Purpose::AiUser) => identity != Identity::Impersonator,
        Some(purpose) => purpose.is_service(),
        None => identity == Identity::Anonymous,
    };
    groups.into_iter().flatten().filter(|_| !spared).filter_map(Group::crawl_delay).max()
}
