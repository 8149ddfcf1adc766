//! Each shield at this moment: its limit, and the routes that it holds to it.

use std::cmp::Reverse;

use maud::{Html, html};

use super::View;
use super::words::{counted, cut_table, number, time_taken};
use crate::shield::Report;
use crate::sources::LiveSite;

const MOST_SITES: usize = 3;
/// All that are held are shown, within these bounds.
const ROWS: (usize, usize) = (4, 20);

/// Of the chosen sites, the hardest pressed first.
pub(super) fn reports(view: &View) -> Vec<(&LiveSite, Report)> {
    let mut reports =
        Vec::from_iter(view.chosen_sites().filter_map(|(live, _)| Some((&**live, live.shield.as_ref()?.report()))));
    reports.sort_by_key(|(_, report)| Reverse((report.waiting, report.working)));
    reports
}

pub fn render(view: &View) -> Html {
    let reports = reports(view);
    html! {
        @for (live, report) in reports.iter().take(MOST_SITES) {
            section {
                h2 { "The shield" @if view.snapshot.sites.len() > 1 { " of " (live.site.name) } }
                p {
                    @match report.limit {
                        Some(limit) => { (report.working) " of " (counted(limit, "place", "places")) " in use, and " (report.waiting) " waiting. " }
                        None => "It only observes, and so holds no one. ",
                    }
                    span.quiet { "It knows " (counted(report.known_visitors, "visitor", "visitors")) "." }
                }
                (routes(live, report))
            }
        }
        @if reports.len() > MOST_SITES {
            p.quiet.remark { "The shields of " (counted(reports.len() - MOST_SITES, "less busy site", "less busy sites")) " are not shown. Choose one at the top." }
        }
    }
}

fn routes(live: &LiveSite, report: &Report) -> Html {
    let mut routes = Vec::from_iter(&report.routes);
    routes.sort_by_key(|route| Reverse((route.waiting, route.is_held, route.usual)));
    let most = routes.iter().filter(|route| route.is_held).count().clamp(ROWS.0, ROWS.1);
    let rows = routes.iter().map(|route| {
        html! {
            td.text.wide { code { (live.routes.read().get(route.route)) } }
            td { @if route.is_held { span.badge.is-warning { "held to the limit" } } @else { span.badge { "not held" } } }
            td.number { (route.usual.map_or("unknown".into(), time_taken)) }
            (number(route.working as u64)) (number(route.waiting as u64))
        }
    });
    cut_table("", &["Route", "State", "#Usually takes", "#At the origin", "#Waiting"], rows, most, &[])
}
