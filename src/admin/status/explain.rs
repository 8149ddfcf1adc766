//! The form that asks the proxy's own gate about a request, and spends nothing.

use std::sync::Arc;

use maud::{Html, html};

use super::words::counted;
use super::{Query, View};
use crate::clock;
use crate::gate::App;
use crate::html::badge;
use crate::net::{Client, normalise_host, parse_address, parse_prefix};
use crate::policy::{Cause, Mode, Request};
use crate::robots::target_of_url;
use crate::sources::{LiveSite, Slot, Snapshot};

const MOST_HOSTS: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum Unanswerable {
    #[error("That is not an IP address.")]
    BadAddress,
    #[error("Start a path with /, or give a whole URL.")]
    NeitherPathNorUrl,
    #[error("That URL has no valid host, so it would get 400.")]
    BadHost,
    #[error("No site here serves {0}, so it would get 421.")]
    UnknownHost(String),
    #[error("Choose a site, or give a whole URL.")]
    NoSite,
    #[error("Each of this site’s hosts has its own robots.txt, and none has been asked for yet. Give a whole URL.")]
    NoHost,
}

/// Where a question is put: a site, and those of its hosts that have rules of their own.
struct Place<'a> {
    live: &'a LiveSite,
    hosts: Vec<(String, Arc<Slot>)>,
}

pub fn form(view: &View, answer: Option<Result<Html, Unanswerable>>) -> Html {
    let query = &view.query;
    html! {
        section #explain {
            h2 { "Explain a request" }
            form action="#explain" {
                (query.carried(&["period"]))
                label.wide { "User-Agent" input name="user_agent" value=(query.get("user_agent")) placeholder="GPTBot/1.4"; }
                label { "Address" input name="ip" value=(query.get("ip")) placeholder="203.0.113.9"; }
                label.wide { "Path or URL" input name="path" value=(query.get("path")) placeholder="https://example.com/private/"; }
                @if view.snapshot.sites.len() > 1 { label { "Site" (view.site_chooser("By the URL")) } }
                button { "Explain" }
            }
            @match answer {
                Some(Ok(answer)) => div #answer { (answer) },
                Some(Err(fault)) => p #answer .warning { (fault) },
                None => {}
            }
        }
    }
}

/// `None` if nothing was asked.
pub async fn answer(app: &App, query: &Query) -> Option<Result<Html, Unanswerable>> {
    if query.has("path") { Some(explain(app, &app.sources.snapshot.load_full(), query).await) } else { None }
}

async fn explain(app: &App, snapshot: &Snapshot, query: &Query) -> Result<Html, Unanswerable> {
    let client = client(snapshot, query.get("ip"))?;
    let url = with_scheme(app, snapshot, query.get("path"))?;
    let (authority, target) = target_of_url(&url);
    let Place { live, hosts } = match authority {
        Some(authority) => place_of_host(app, snapshot, authority)?,
        None => place_of_site(app, snapshot, query.site())?,
    };
    let mut answers = Vec::new();
    for (host, slot) in hosts.iter().take(MOST_HOSTS) {
        let request = Request::get(host, target.as_bytes(), query.get("user_agent").as_bytes(), client);
        let outcome = app.foresee(snapshot, live, slot, &request).await;
        answers.push(html! {
            p {
                (badge(&outcome.prospect())) " " (outcome.explanation()) "."
                @if let Some(delay) = outcome.verdict.delay { br; (outcome.verdict.explanation(&Cause::CrawlDelay(delay))) "." }
                br;
                span.quiet {
                    "For " code { (host) (target) } " on site " (live.site.name)
                    @if live.site.policy.mode == Mode::Observe { ", which only observes, and so serves it" } "."
                }
            }
        });
    }
    Ok(html! {
        @for answer in answers { (answer) }
        @if hosts.len() > MOST_HOSTS { p.quiet { "The site has " (counted(hosts.len() - MOST_HOSTS, "more host", "more hosts")) ". Give a whole URL for one." } }
    })
}

/// A network, as the table of bans has one, stands for its first address.
fn client(snapshot: &Snapshot, text: &str) -> Result<Client, Unanswerable> {
    if text.is_empty() {
        return Ok(Client::UNKNOWN);
    }
    let address = parse_address(text.as_bytes()).or_else(|| Some(parse_prefix(text)?.network()));
    Ok(Client::at(address.ok_or(Unanswerable::BadAddress)?, &snapshot.proxies()))
}

/// The page's own tables, and browsers' address bars, write a URL with no scheme.
fn with_scheme(app: &App, snapshot: &Snapshot, text: &str) -> Result<String, Unanswerable> {
    if text.is_empty() || text.starts_with('/') || target_of_url(text).0.is_some() {
        return Ok(text.into());
    }
    let first = text.split(['/', '?', '#']).next().unwrap_or_default();
    let host = normalise_host(first.as_bytes()).ok_or(Unanswerable::NeitherPathNorUrl)?;
    let is_known = host == "localhost"
        || snapshot.config.hosts.get_exact(&host).is_some()
        || app.sources.hosts.find(&host).is_some()
        || app.recent.list().iter().any(|incident| incident.url == text.as_bytes());
    // `index.php?a` has a dot too.
    let looks_like_one = first.contains(['.', ':']) && text[first.len()..].starts_with('/');
    if is_known || looks_like_one { Ok(format!("http://{text}")) } else { Err(Unanswerable::NeitherPathNorUrl) }
}

fn place_of_host<'a>(app: &App, snapshot: &'a Snapshot, authority: &str) -> Result<Place<'a>, Unanswerable> {
    let host = normalise_host(authority.as_bytes()).filter(|host| !host.is_empty()).ok_or(Unanswerable::BadHost)?;
    let unknown = || Unanswerable::UnknownHost(host.to_string());
    let live = snapshot.site(&host).ok_or_else(unknown)?;
    // As for a request, a host that has not been met has its robots.txt fetched.
    let slot = live.shared_slot.clone().or_else(|| app.sources.hosts.visit(&host, false, clock::now()));
    Ok(Place { live, hosts: vec![(host.to_string(), slot.ok_or_else(unknown)?)] })
}

fn place_of_site<'a>(app: &App, snapshot: &'a Snapshot, name: Option<&str>) -> Result<Place<'a>, Unanswerable> {
    let chosen = snapshot.sites.iter().position(|live| Some(&*live.site.name) == name);
    let index = if snapshot.sites.len() == 1 { 0 } else { chosen.ok_or(Unanswerable::NoSite)? };
    let slots = app.sources.hosts.by_site(index + 1).swap_remove(index);
    if slots.is_empty() {
        return Err(Unanswerable::NoHost);
    }
    Ok(Place {
        live: &snapshot.sites[index],
        hosts: slots.into_iter().map(|slot| (slot.name().into(), slot)).collect(),
    })
}
