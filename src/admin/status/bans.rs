//! The bans in force: the operator's own, and then those that traps made.

use std::time::Duration;

use maud::{Html, html};

use super::View;
use super::words::{cut_table, rule, span};
use crate::clock;
use crate::config::Network;
use crate::store::{Ban, ManualBan};

const MOST_ROWS: usize = 20;

pub fn render(view: &View) -> Html {
    let (store, date) = (&view.app.store, clock::wall());
    let (by_hand, mut by_traps) = (store.manual_bans.in_force(date), store.bans.in_force(view.now));
    by_traps.retain(|ban| view.query.shows(&ban.site));
    let of_operator = |ban: &ManualBan| {
        let left = ban.until.map(|until| until.duration_since(date).unwrap_or_default());
        row(html! { (Network(ban.prefix)) }, "every site", left, html! { "Banned by hand" })
    };
    let of_trap = |ban: &Ban| {
        let why = html! { @if ban.is_observed { "Only observed. " } "It fetched a trap, against " (rule(ban.line, &ban.rule)) };
        let address = html! { (ban.subscriber) @if ban.subscriber.is_ipv6() { "/64" } };
        row(address, &ban.site, Some(ban.time_left(view.now).unwrap_or_default()), why)
    };
    // There may be 100,000, so only the rows that are shown are drawn.
    let rows = (0..by_hand.len() + by_traps.len())
        .map(|place| by_hand.get(place).map_or_else(|| of_trap(&by_traps[place - by_hand.len()]), of_operator));
    let remark = "“robotgate ban ADDRESS” stops an address or a network, and “robotgate unban ADDRESS” lifts a ban.";
    cut_table("Bans", &["Address", "Site", "#Time left", "Why"], rows, MOST_ROWS, &[remark])
}

fn row(address: Html, site: &str, left: Option<Duration>, why: Html) -> Html {
    html! { td { code { (address) } } td { (site) } td.number { (left.map_or("until lifted".into(), span)) } td.text.wide { (why) } }
}
