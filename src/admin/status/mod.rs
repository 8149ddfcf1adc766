//! The status page. It is made of parts, which `live.js` asks for again every two seconds, and of forms, which stay.

mod alerts;
mod bans;
mod chart;
mod crawlers;
mod explain;
mod incidents;
mod offers;
mod origins;
mod query;
mod routes;
mod shield;
mod sites;
mod sources;
mod traps;
mod verdict;
mod words;

use std::sync::Arc;
use std::time::SystemTime;

use maud::{Html, html};
use tokio::task::{JoinError, spawn_blocking};

use self::offers::Offers;
use self::origins::Origin;
use self::query::PERIODS;
pub use self::query::Query;
use crate::agents::Purpose;
use crate::clock;
use crate::gate::App;
use crate::history::{Period, Series, Summary};
use crate::policy::{Identity, Mode};
use crate::sources::{LiveSite, Slot, Snapshot};
use crate::telemetry::SourceReport;

pub const SCRIPT: &str = include_str!("live.js");

#[derive(Clone)]
pub struct Status {
    app: Arc<App>,
    offers: Arc<Offers>,
}

/// What the parts are drawn from, as of one moment.
struct View {
    app: Arc<App>,
    offers: Arc<Offers>,
    snapshot: Arc<Snapshot>,
    query: Query,
    /// Of the chosen period and site.
    summary: Summary,
    /// For each site, those that the config names and then the most used.
    slots: Vec<Vec<Arc<Slot>>>,
    origins: Vec<Origin>,
    sources: Vec<SourceReport>,
    /// See [`clock::now`].
    now: SystemTime,
}

impl Status {
    pub fn new(app: Arc<App>) -> Self {
        Self { app, offers: Arc::default() }
    }

    pub async fn page(self, query: Query) -> Result<String, JoinError> {
        let answer = explain::answer(&self.app, &query).await;
        spawn_blocking(move || {
            let view = View::new(self, query);
            let body = html! {
                style { (Html::from_already_escaped_const(include_str!("style.css"))) }
                (header(&view))
                (overview(&view))
                section #recent {
                    h2 { "Recent refusals and errors" }
                    (incidents::form(&view))
                    (part("incidents", incidents::render(&view)))
                }
                (explain::form(&view, answer))
                (details(&view))
                (sites::render(&view))
                script src="live.js" {}
            };
            crate::html::page("robotgate", &body)
        })
        .await
    }

    /// The parts alone.
    pub async fn parts(self, query: Query) -> Result<String, JoinError> {
        spawn_blocking(move || {
            let view = View::new(self, query);
            let parts = html! {
                (mode(&view))
                (overview(&view))
                (part("incidents", incidents::render(&view)))
                (details(&view))
                @if view.query.get("files") != sites::version(&view) { (sites::render(&view)) }
            };
            parts.into_string()
        })
        .await
    }
}

fn part(id: &str, content: Html) -> Html {
    html! { div.part id=(id) { (content) } }
}

fn overview(view: &View) -> Html {
    html! {
        (part("alerts", alerts::render(view)))
        (part("verdict", verdict::render(view)))
        (part("chart", chart::render(view)))
        (part("crawlers", crawlers::render(view)))
        (part("routes", routes::render(view)))
    }
}

fn details(view: &View) -> Html {
    html! {
        (part("shield", shield::render(view)))
        (part("bans", bans::render(view)))
        (part("traps", traps::render(view)))
        (part("origins", origins::render(view)))
        (part("sources", sources::render(view)))
    }
}

fn header(view: &View) -> Html {
    let query = &view.query;
    html! {
        header {
            h1 { "robotgate" }
            span.quiet.version { (env!("CARGO_PKG_VERSION")) }
            (mode(view))
            span #state .badge role="status" { "not updating" }
        }
        nav {
            div.tabs { @for period in &PERIODS {
                a href=(query.link(&[("period", period.key)])) aria-current=[(period.key == query.period().key).then_some("page")] { (period.tab) }
            } }
            div.jumps { @for (id, name) in [("recent", "Refusals"), ("explain", "Explain"), ("origins", "Origins"), ("sites", "robots.txt")] {
                a href={ "#" (id) } { (name) }
            } }
            @if view.snapshot.sites.len() > 1 {
                form { (query.carried(&["period"])) (view.site_chooser("All sites")) button { "Show" } }
            }
        }
    }
}

fn mode(view: &View) -> Html {
    let observing = view.chosen_sites().filter(|(live, _)| live.site.policy.mode == Mode::Observe).count();
    let badge = html! {
        @if observing == 0 {
            span.badge { "enforcing" }
        } @else if observing == view.chosen_sites().count() {
            span.badge.is-warning { "observing" }
        } @else {
            span.badge.is-warning { "partly observing" }
        }
    };
    part("mode", badge)
}

impl View {
    /// Blocks.
    fn new(Status { app, offers }: Status, query: Query) -> Self {
        let (snapshot, history, date) = (app.sources.snapshot.load_full(), app.history.read(), clock::wall());
        let slots = app.sources.hosts.by_site(snapshot.sites.len());
        let lately = history.summary(Period::minutes(origins::LATELY_MINUTES), None, date);
        Self {
            summary: history.summary(query.period().period, query.site(), date),
            origins: origins::of(&snapshot, &lately),
            sources: app.sources.reports(),
            now: clock::now(),
            app,
            offers,
            snapshot,
            query,
            slots,
        }
    }

    fn sites(&self) -> impl Iterator<Item = (&Arc<LiveSite>, &[Arc<Slot>])> {
        self.snapshot.sites.iter().zip(self.slots.iter().map(Vec::as_slice))
    }

    fn chosen_sites(&self) -> impl Iterator<Item = (&Arc<LiveSite>, &[Arc<Slot>])> {
        self.sites().filter(|(live, _)| self.query.shows(&live.site.name))
    }

    /// One that the promise to search engines covers.
    fn is_search_engine(&self, series: &Series) -> bool {
        let agent = self.snapshot.config.catalogue.agent_named(&series.agent);
        agent.is_some_and(|agent| agent.purpose == Purpose::Search) && !series.is(Identity::Impersonator)
    }

    fn site_chooser(&self, unchosen: &str) -> Html {
        html! {
            select name="site" aria-label="Site" {
                option value="" { (unchosen) }
                @for name in self.snapshot.sites.iter().map(|live| &live.site.name) {
                    option value=(name) selected[self.query.site() == Some(name)] { (name) }
                }
            }
        }
    }
}
