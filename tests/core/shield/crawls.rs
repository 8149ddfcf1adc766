//! What people meet with under crawls and on busy days. Each world runs on several seeds.

use std::ops::Range;

use robotgate::shield::{Content, Who};

use super::origin::Server::{self, Cores, Refusing, Workers};
use super::world::Pace::{AtOnce, PerSecond};
use super::world::Sender::{self, Disguised, Is, Newcomer, Program, Regular};
use super::world::{Experience, Stream, Url, World};

const SEEDS: Range<u64> = 0..3;
const CRAWL_BEGINS: f64 = 10.0;

const fn page(template: &'static str, seconds: f64) -> Url {
    Url { template, seconds, deviation: 0.6, content: Content::Page, is_work: true, is_write: false, exists: true }
}

const ARTICLE: Url = page("/news/#/story-#.html", 0.03);
const FILTER: Url = page("/shop/shoes?size=#&colour=#", 0.5);
const DIFF: Url = page("/index.php?title=#&diff=#", 0.8);
const STYLE: Url = Url { content: Content::StyleOrScript, is_work: false, ..page("/assets/#.css", 0.002) };
const POLL: Url = Url { content: Content::Other, is_work: false, deviation: 0.3, ..page("/sync?since=#", 3.0) };
const CHECKOUT: Url = Url { is_write: true, ..page("/checkout/#", 0.3) };

fn stream(sender: Sender, url: Url, per_second: f64) -> Stream {
    Stream { url, sender, pace: PerSecond(per_second), from: 0.0, hangs_up_after: f64::INFINITY, upload_seconds: 0.0 }
}

/// Ten times what the origin can serve.
fn crawl(server: Server, url: Url) -> Stream {
    Stream { from: CRAWL_BEGINS, ..stream(Disguised, url, 10.0 * capacity(server, url)) }
}

fn capacity(server: Server, url: Url) -> f64 {
    let (Workers(count) | Cores(count) | Refusing(count)) = server;
    count as f64 / url.seconds
}

fn world(server: Server, streams: &[Stream]) -> World {
    let robots = "User-agent: *\nDisallow: /*diff=\nDisallow: /cart\n";
    World {
        server,
        robots,
        streams: streams.into(),
        counted: CRAWL_BEGINS..40.0,
        slowdown: None,
        is_shielded: true,
        seed: 0,
    }
}

/// Readers, and then regulars and newcomers who want what the crawl wants.
fn people(server: Server, url: Url) -> [Stream; 3] {
    let pace = 0.06 * capacity(server, url);
    [stream(Newcomer, ARTICLE, 8.0), stream(Regular, url, pace), stream(Newcomer, url, pace)]
}

fn expect(world: World, holds: impl Fn(&[Experience]) -> bool) {
    expect_on(SEEDS, world, holds);
}

fn expect_on(seeds: Range<u64>, mut world: World, holds: impl Fn(&[Experience]) -> bool) {
    for seed in seeds {
        world.seed = seed;
        let met = world.run();
        assert!(holds(&met), "{:?}, seed {seed}: {met:#?}", world.server);
    }
}

fn are_served(people: &[Experience]) -> bool {
    people.iter().all(|kind| kind.served() >= 0.95)
}

fn do_not_notice(people: &[Experience]) -> bool {
    people.iter().all(|kind| kind.served() >= 0.99 && kind.interrupted() <= 0.02)
}

/// For a world that starts with [`people`].
fn holds(met: &[Experience]) -> bool {
    holds_for(95, met)
}

/// All are served, and this `percent` of readers quickly.
fn holds_for(percent: usize, met: &[Experience]) -> bool {
    are_served(&met[..3]) && met[0].interrupted() <= 0.02 && met[0].percentile(percent) < 0.3
}

#[test]
fn with_no_shield_the_same_crawl_takes_the_site_down() {
    let streams = [&people(Workers(8), FILTER)[..], &[crawl(Workers(8), FILTER)]].concat();
    expect(World { is_shielded: false, counted: 12.0..15.0, ..world(Workers(8), &streams) }, |met| {
        met[0].served() < 0.05
    });
}

#[test]
fn origins_of_every_size_hold_and_are_kept_busy() {
    // On the smallest, a step of one place is already felt, and the crawl gets less than one.
    let smallest = [Workers(2), Cores(1)].map(|server| (server, 80, 0.15));
    let others = [Workers(8), Workers(64), Workers(500), Cores(4), Refusing(16)].map(|server| (server, 95, 0.25));
    for (server, percent, crawls_share) in smallest.into_iter().chain(others) {
        let streams = [&people(server, FILTER)[..], &[crawl(server, FILTER)]].concat();
        let is_kept_busy = |met: &[Experience]| 10.0 * met[3].served() >= crawls_share;
        expect(world(server, &streams), |met| holds_for(percent, met) && is_kept_busy(met));
    }
}

#[test]
fn a_busy_day_is_no_crawl() {
    for server in [Workers(8), Workers(64), Workers(500), Cores(4)] {
        let rush = stream(Newcomer, FILTER, 0.65 * capacity(server, FILTER));
        expect(World { counted: 12.0..30.0, ..world(server, &[stream(Newcomer, ARTICLE, 8.0), rush]) }, do_not_notice);
    }
}

#[test]
fn a_crowd_that_was_challenged_during_a_start_is_not_then_held_like_a_crawl() {
    let server = Workers(64);
    let streams = [stream(Newcomer, ARTICLE, 8.0), stream(Newcomer, FILTER, 0.65 * capacity(server, FILTER))];
    let crowd = World { counted: 12.0..30.0, ..world(server, &streams) };
    expect_on(0..10, crowd, |met| are_served(met) && met[1].interrupted() < 0.25);
}

#[test]
fn a_sale_on_a_closed_cart_is_no_crawl() {
    let sale = |url, rate| Stream { from: CRAWL_BEGINS, ..stream(Newcomer, url, rate) };
    let streams = [stream(Newcomer, ARTICLE, 20.0), sale(page("/cart?add=#", 0.2), 80.0), sale(CHECKOUT, 10.0)];
    expect(world(Workers(32), &streams), do_not_notice);
}

#[test]
fn a_start_in_mid_crawl_holds() {
    for server in [Workers(8), Workers(64), Cores(2)] {
        let streams = [&people(server, FILTER)[..], &[Stream { from: 0.0, ..crawl(server, FILTER) }]].concat();
        expect(World { counted: 5.0..60.0, ..world(server, &streams) }, holds);
    }
}

#[test]
fn a_site_whose_every_route_is_slow_holds_though_its_files_stay_quick() {
    let slow = page("/node/#", 0.3);
    for server in [Workers(4), Workers(32), Cores(4)] {
        let readers = stream(Newcomer, slow, 0.15 * capacity(server, slow));
        let streams = [readers, stream(Regular, DIFF, 0.3), stream(Newcomer, STYLE, 100.0), crawl(server, DIFF)];
        expect(world(server, &streams), |met| are_served(&met[..3]) && met[0].percentile(50) < 1.0);
    }
}

#[test]
fn costly_routes_share_the_origin_evenly() {
    let (server, export) = (Workers(64), page("/export/#", 2.0));
    let crawls = [crawl(server, FILTER), crawl(server, DIFF), crawl(server, export)];
    expect(world(server, &[&people(server, FILTER)[..1], &crawls].concat()), |met| {
        let seconds =
            [(1, FILTER), (2, DIFF), (3, export)].map(|(at, url)| met[at].served_count() as f64 * url.seconds);
        met[0].percentile(95) < 0.3 && seconds.iter().all(|share| seconds.iter().all(|other| *share > other * 0.6))
    });
}

#[test]
fn a_crawl_spread_over_hundreds_of_routes_gains_nothing() {
    for content in [Content::Page, Content::Other] {
        let (server, spread) = (Workers(8), Url { content, ..page("/@/@/#", 0.4) });
        let streams = [&people(server, FILTER)[..], &[crawl(server, spread)]].concat();
        expect(world(server, &streams), holds);
    }
}

#[test]
fn a_flood_on_cheap_or_invented_paths_is_held() {
    let server = Workers(4);
    let invented = Url { exists: false, content: Content::Unsaid, ..page("/x#/y#", 0.03) };
    for url in [ARTICLE, page("/@/@/#", 0.03), invented] {
        let streams = [
            stream(Newcomer, ARTICLE, 8.0),
            stream(Regular, ARTICLE, 4.0),
            stream(Regular, FILTER, 0.5),
            crawl(server, url),
        ];
        expect(world(server, &streams), |met| are_served(&met[..3]) && met[1].percentile(80) < 0.3);
    }
}

#[test]
fn a_cheap_route_whose_deep_pages_are_costly_is_held() {
    let (server, deep) = (Workers(8), Url { seconds: 1.0, ..ARTICLE });
    let streams = [stream(Regular, ARTICLE, 8.0), stream(Newcomer, page("/about/#", 0.02), 8.0), crawl(server, deep)];
    expect(world(server, &streams), |met| are_served(&met[..2]) && met[1].percentile(90) < 0.3);
}

#[test]
fn one_process_that_asks_for_many_pages_at_once_is_held_back() {
    for url in [page("/@/@/#", 0.05), Url { deviation: 1.2, ..page("/@/#", 0.2) }] {
        let crawler = Stream { pace: AtOnce(32), ..crawl(Cores(2), url) };
        let streams = [stream(Regular, url, 1.0), stream(Regular, ARTICLE, 2.0), crawler];
        expect(world(Cores(2), &streams), |met| met[0].served() >= 0.9 && met[1].percentile(50) < 0.2);
    }
}

#[test]
fn a_spider_that_follows_every_link_hardly_slows_people_on_two_cores() {
    let (source, issue) = (page("/src/#", 0.04), page("/issues/#", 0.035));
    let (blame, commit) = (page("/blame/#", 0.07), page("/commit/#", 0.06));
    let patch = Url { content: Content::Other, ..page("/patch/#", 0.2) };
    let people = [source, issue, page("/compare/#", 0.5)].map(|url| stream(Is(Who::PassHolder(1)), url, 1.0));
    let spider = [source, blame, commit, patch].map(|url| Stream { pace: AtOnce(8), ..crawl(Cores(2), url) });
    expect(world(Cores(2), &[&people[..], &spider].concat()), |met| {
        are_served(&met[..3]) && met[0].percentile(50) < 2.0 * source.seconds
    });
}

#[test]
fn a_patient_spider_is_held_though_times_vary_so_much_that_few_are_late() {
    let varied = |template, seconds| Url { deviation: 0.9, ..page(template, seconds) };
    let (source, issue) = (varied("/src/#", 0.09), varied("/issues/#", 0.09));
    let people = [source, issue].map(|url| stream(Is(Who::PassHolder(1)), url, 2.0));
    let links = [source, varied("/blame/#", 0.1), varied("/commit/#", 0.1), varied("/log/#", 0.1)];
    let spider = links.map(|url| Stream { pace: AtOnce(5), ..crawl(Cores(2), url) });
    expect(world(Cores(2), &[&people[..], &spider].concat()), |met| {
        are_served(&met[..2]) && met[0].percentile(50) < 1.5 * source.seconds
    });
}

#[test]
fn regulars_keep_their_places_when_the_origin_slows_under_a_crawl_that_solves_the_challenge() {
    let server = Workers(64);
    let solvers = Stream { sender: Newcomer, ..stream(Disguised, FILTER, 3.0 * capacity(server, FILTER)) };
    let streams = [&people(server, FILTER)[..2], &[Stream { from: CRAWL_BEGINS, ..solvers }]].concat();
    expect(World { slowdown: Some((20.0, 3.0)), ..world(server, &streams) }, |met| are_served(&met[..2]));
}

#[test]
fn crawlers_that_hang_up_early_gain_nothing() {
    let server = Workers(8);
    let streams = [&people(server, FILTER)[..], &[Stream { hangs_up_after: 0.05, ..crawl(server, FILTER) }]].concat();
    expect(world(server, &streams), holds);
}

#[test]
fn long_polls_that_all_begin_at_once_are_soon_let_through() {
    let polls = Stream { from: CRAWL_BEGINS, ..stream(Program, Url { seconds: 2.0, deviation: 0.0, ..POLL }, 50.0) };
    let [readers, regulars, newcomers] = people(Workers(8), FILTER);
    let streams = [Stream { pace: PerSecond(15.0), ..readers }, regulars, newcomers, polls];
    expect(World { counted: CRAWL_BEGINS..25.0, ..world(Workers(8), &streams) }, |met| {
        do_not_notice(met) && met[3].percentile(99) < 4.8
    });
}

#[test]
fn long_polls_that_are_turned_away_while_a_quiet_site_starts_are_no_crawl() {
    let polls = stream(Program, Url { seconds: 40.0, deviation: 0.0, ..POLL }, 10.0);
    let streams = [stream(Newcomer, ARTICLE, 2.0), polls];
    expect(World { counted: 25.0..30.0, ..world(Workers(8), &streams) }, do_not_notice);
}

#[test]
fn long_polls_and_far_files_do_not_wait_behind_a_crawl() {
    let (server, far) = (Workers(8), Url { seconds: 0.2, deviation: 0.1, ..STYLE });
    for (waits_begin, crawl_begins, counted) in [(0.0, 20.0, 20.0..45.0), (15.0, 0.0, 50.0..70.0)] {
        let waits = [stream(Program, POLL, 60.0), stream(Program, far, 100.0)];
        let waits = waits.map(|waits| Stream { from: waits_begin, ..waits });
        let streams = [&people(server, FILTER)[..], &waits, &[Stream { from: crawl_begins, ..crawl(server, FILTER) }]];
        expect(World { counted, ..world(server, &streams.concat()) }, |met| {
            holds_for(80, met) && are_served(&met[3..5])
        });
    }
}

#[test]
fn a_costly_route_that_passes_for_a_long_poll_is_held() {
    let (server, archive) = (Workers(8), Url { content: Content::Other, ..page("/archive/#.zip", 1.5) });
    let streams = [&people(server, FILTER)[..], &[stream(Program, archive, 2.0), crawl(server, archive)]].concat();
    expect(world(server, &streams), |met| holds_for(85, met));
}

#[test]
fn slow_uploads_hold_no_place() {
    let server = Workers(8);
    let uploads = Stream { upload_seconds: 3.0, ..stream(Program, Url { seconds: 0.12, ..CHECKOUT }, 10.0) };
    let streams = [&people(server, FILTER)[..], &[uploads, crawl(server, FILTER)]].concat();
    expect(world(server, &streams), |met| holds(met) && met[3].served() >= 0.99 && met[3].percentile(50) < 2.0);
}

#[test]
fn search_engines_come_before_a_crawl_that_solves_the_challenge() {
    let server = Workers(8);
    let engines = [stream(Is(Who::NeverTurnedAway), FILTER, 2.0)];
    let solvers = Stream { sender: Newcomer, ..crawl(server, FILTER) };
    let streams = [&people(server, FILTER)[..2], &engines, &[solvers]].concat();
    expect(world(server, &streams), |met| {
        are_served(&met[..3]) && met[2].served() == 1.0 && met[0].percentile(95) < 0.3
    });
}

#[test]
fn an_origin_that_is_slow_for_its_own_reasons_is_soon_left_alone() {
    // A small site never notices. A large one's people are held back until the new costs are learned.
    for (rate, counted) in [(2.0, CRAWL_BEGINS..45.0), (40.0, 35.0..50.0)] {
        let streams = [stream(Newcomer, ARTICLE, 4.0 * rate), stream(Newcomer, page("/node/#", 0.15), rate)];
        expect(World { slowdown: Some((CRAWL_BEGINS, 5.0)), counted, ..world(Workers(64), &streams) }, are_served);
    }
}
