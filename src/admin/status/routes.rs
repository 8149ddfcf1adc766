//! What each route costs its origin, and the lines of robots.txt that would close the costly ones.

use std::sync::Arc;
use std::time::Duration;

use maud::{Html, html};

use super::View;
use super::words::{counted, cut_table, number, percent, time_taken};
use crate::html::table_with_remarks;
use crate::routes::Offer;
use crate::sources::{LiveSite, Slot};

const MOST_SITES: usize = 2;
const MOST_ROWS: usize = 8;

pub fn render(view: &View) -> Html {
    let mut sites = Vec::from_iter(
        view.chosen_sites().filter_map(|(live, slots)| Some((live.costs.read().scale().total.seconds?, live, slots))),
    );
    sites.sort_by(|a, b| b.0.total_cmp(&a.0));
    html! {
        @for (_, live, slots) in sites.iter().take(MOST_SITES) {
            section {
                h2 { "Costly routes" @if view.snapshot.sites.len() > 1 { " of " (live.site.name) } }
                (table(live))
                @if let Some(slot) = slots.first() { (advice(view, live, slot)) }
            }
        }
        @if sites.len() > MOST_SITES {
            p.quiet.remark { "The routes of " (counted(sites.len() - MOST_SITES, "less costly site", "less costly sites")) " are not shown. Choose one at the top." }
        }
    }
}

fn table(live: &LiveSite) -> Html {
    let costs = live.costs.read();
    let (scale, ranked) = (costs.scale(), costs.ranked());
    let rows = ranked.iter().map(|&(id, cost)| {
        let (route, total) = (live.routes.read().get(id).clone(), cost.total());
        let (people, bots) = (scale.share(cost.people), scale.share(cost.bots));
        let width = |share: f64| format!("width:{:.1}%", 100.0 * share);
        html! {
            td.text { code { (route) } @if route.is_closed { " " span.badge title=[route.rule.as_deref()] { "closed to bots" } } }
            td.number { (percent(people)) } td.number { (percent(bots)) }
            (number(total.requests)) (number(cost.distinct_urls()))
            td.number { (time_taken(Duration::from_secs_f64(total.seconds.unwrap_or(0.0) / total.requests as f64))) }
            td { div.bar { span.people style=(width(people)) {} @if bots > 0.0 { span.served style=(width(bots)) {} } } }
        }
    });
    let remark = "People and bots are shares of all the time that the origin has taken to answer since robotgate started. \
        People include tools, and crawlers in disguise. Above 31, URLs are estimated.";
    cut_table("", &["Route", "#People", "#Bots", "#Requests", "#URLs", "#Each", ""], rows, MOST_ROWS, &[remark])
}

fn advice(view: &View, live: &Arc<LiveSite>, slot: &Slot) -> Html {
    let row = |offer: &Offer| {
        html! {
            td.text.wide { code { "Disallow: " (offer.pattern) } }
            td.number { (percent(offer.share)) } td.number { (percent(offer.share_of_bots)) }
        }
    };
    let remark = "Search engines obey these too, so leave open what you want found. Add a line to each group of \
        robots.txt, or its pattern to “publish.disallow”.";
    match view.offers.of(live, &slot.host(), &view.snapshot.config, view.now).as_deref() {
        Some(Ok(offers)) => table_with_remarks(
            "Lines that would close them",
            &["Line", "#Closes", "#From bots"],
            offers.iter().map(row),
            &[remark.into()],
        ),
        Some(Err(why)) => html! { p.quiet.remark { "No line is offered, because " (why) "." } },
        None => html! {},
    }
}
