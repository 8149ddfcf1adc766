//! Recent refusals and errors, each with its cause, and the form that finds one.

use std::collections::HashMap;

use maud::{Html, html};

use super::View;
use super::words::{counted, date, own_name, rule};
use crate::html::{badge, table};
use crate::net::parse_prefix;
use crate::policy::{Identity, Kind, Taken};
use crate::telemetry::{Incident, OriginFault, Recent};
use crate::text::printable;

const MOST_ROWS: usize = 12;
const MOST_FOUND: usize = 100;
/// Until something is searched for, so that a busy crawler does not fill the table.
const SHOWN_OF_A_SOURCE: usize = 2;

pub fn form(view: &View) -> Html {
    html! {
        form action="#recent" role="search" {
            (view.query.carried(&["period", "site"]))
            label.wide { "Request id, address, network, name, path or time" input name="find" value=(view.query.get("find")) placeholder="203.0.113.0/24"; }
            button { "Find" }
        }
    }
}

pub fn render(view: &View) -> Html {
    let wanted = view.query.get("find");
    let mut incidents = view.app.recent.list();
    incidents.retain(|incident| view.query.shows(&incident.site));
    keep_matching(&mut incidents, wanted);
    let held = incidents.len();
    if wanted.is_empty() {
        let mut shown = HashMap::<u64, usize>::new();
        incidents.retain(|incident| {
            *shown.entry(incident.source).and_modify(|count| *count += 1).or_insert(1) <= SHOWN_OF_A_SOURCE
        });
    }
    incidents.truncate(if wanted.is_empty() { MOST_ROWS } else { MOST_FOUND });
    html! {
        @if held == 0 { p.quiet { @if wanted.is_empty() { "None since robotgate started." } @else { "None that is held matches." } } }
        (table("", &["Time (UTC) and id", "Who", "Request", "What happened, and why"], incidents.iter().map(|incident| row(view, incident))))
        @if held > 0 || !wanted.is_empty() {
            p.quiet.remark {
                @if held > incidents.len() { (counted(held - incidents.len(), "more is", "more are")) " held and not shown. " }
                "Each crawler and address keeps its latest " (Recent::OF_A_SOURCE) " until a restart. For older ones, see the log."
            }
        }
    }
}

fn keep_matching(incidents: &mut Vec<Incident>, wanted: &str) {
    // The end of a pasted "Request id: …" will do.
    let wanted = wanted.to_lowercase();
    let wanted = wanted.strip_prefix("request id:").unwrap_or(&wanted).trim();
    if let Some(network) = parse_prefix(wanted) {
        incidents.retain(|incident| incident.address.is_some_and(|address| network.contains(&address.to_canonical())));
    } else if !wanted.is_empty() {
        incidents.retain(|incident| {
            let Incident { id, agent, status, .. } = incident;
            let (url, user_agent) = (text(&incident.url), text(&incident.user_agent));
            let all = format!("{id}\n{agent}\n{url}\n{user_agent}\n{}\n{} {status}", time(incident), outcome(incident));
            all.to_lowercase().contains(wanted)
        });
    }
}

fn row(view: &View, incident: &Incident) -> Html {
    let (url, user_agent) = (text(&incident.url), text(&incident.user_agent));
    let address = incident.address.map(|address| address.to_string()).unwrap_or_default();
    let explained = view.query.link(&[("user_agent", &user_agent), ("ip", &address), ("path", &url)]);
    html! {
        td { (time(incident)) " " code.quiet.second { (incident.id) } }
        td {
            b { (name(view, incident)) } " "
            @if let Some((identity, ..)) = incident.verdict && identity != Identity::Anonymous { (badge(identity.name())) " " }
            span.second { (address) }
        }
        td.text { code { (url) } " " small.quiet.second.clipped title=(user_agent) { (user_agent) } }
        td.text {
            (badge(outcome(incident))) " " (cause(incident))
            @if outcome(incident) != "error" { " " a href={ (explained) "#explain" } { "Explain" } }
        }
    }
}

fn text(bytes: &[u8]) -> String {
    printable(bytes, usize::MAX).to_string()
}

fn time(incident: &Incident) -> String {
    incident.time.map(|time| date(time, "%b %-d %H:%M:%S")).unwrap_or_default()
}

fn outcome(incident: &Incident) -> &'static str {
    match incident.verdict {
        None | Some((_, Taken::Allow, _)) => "error",
        Some((_, action, _)) => action.name(),
    }
}

fn name(view: &View, incident: &Incident) -> String {
    if incident.agent.is_empty() || incident.agent == Kind::None.name() {
        return "A person or tool".into();
    }
    if Kind::UNLISTED.iter().all(|kind| kind.name() != incident.agent) {
        return incident.agent.clone();
    }
    own_name(&view.snapshot.config.catalogue, &incident.user_agent).unwrap_or_else(|| "A bot".into())
}

fn cause(incident: &Incident) -> Html {
    let line = incident.rule.as_ref().map(|(line, text)| rule(*line, text));
    match incident.verdict {
        None | Some((_, Taken::Allow, _)) => error(incident),
        Some((_, Taken::Shed, _)) => html! { "The origin was busy, and the shield had no place for it." },
        Some((_, _, allowed)) if !incident.policy.is_empty() => html! {
            "Set by " (place_in_words(&incident.policy)) " (" code { (incident.policy) } ")"
            @if allowed { ", though robots.txt allows it." } @else { "." @if let Some(line) = line { " " (line) } }
        },
        Some((_, Taken::Ban | Taken::WouldBan | Taken::Challenge | Taken::WouldChallenge, _)) => html! {
            @if let Some(line) = line { "Its address fetched a trap, against " (line) } @else { "Its address is banned by hand." }
        },
        Some(_) => line.unwrap_or(
            html! { "robots.txt cannot be read, and " code { "robots_unreachable" } " is " code { "disallow" } "." },
        ),
    }
}

fn error(incident: &Incident) -> Html {
    let Incident { status, site, .. } = incident;
    html! {
        (status) ": "
        @match incident.fault {
            Some(OriginFault::Timeout) => { (site) "’s origin did not answer in time." }
            Some(OriginFault::Error) => { (site) "’s origin could not be reached, or gave no proper answer." }
            None if incident.is_own_answer => "robotgate could not take the request.",
            None => { (site) "’s origin sent this status itself." }
        }
    }
}

/// `sites[0].policy[1]` is the second rule of a site's own.
fn place_in_words(place: &str) -> String {
    let index = place.strip_suffix(']').and_then(|place| place.rsplit_once('[')?.1.parse::<usize>().ok());
    let whose = if place.starts_with("sites") { "the site’s" } else { "the config’s" };
    index.map_or_else(|| format!("{whose} policy"), |index| format!("rule {} of {whose} policy", index + 1))
}
