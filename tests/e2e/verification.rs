//! Range lists and reverse DNS.

use nix::sys::signal::Signal;

use crate::support::*;

const FAILURES: &str = "robotgate_source_failures_total";

fn identity(proxy: &Proxy, origin: &Origin, user_agent: &str, address: &str) -> String {
    assert_eq!(proxy.status(user_agent, address, "/a"), 200);
    origin.last("/a").header("x-robotgate-identity").into()
}

fn list(prefixes: &[&str]) -> String {
    let entries = Vec::from_iter(prefixes.iter().map(|prefix| serde_json::json!({ "ipv4Prefix": prefix })));
    reply(200, &["ETag: \"1\""], &serde_json::json!({ "prefixes": entries }).to_string())
}

#[test]
fn a_list_is_followed_through_redirects_growth_and_faults() {
    let (origin, publisher) = (Origin::new(), Origin::answering(|_| list(&["192.0.2.0/24"])));
    let moved = reply(301, &[&format!("Location: {}/new.json", publisher.url())], "");
    let old_place = Origin::answering(move |_| moved.clone());
    let config = format!("{{ ranges: {{ google-common: '{}/old.json' }}, ranges_refresh: 200ms }}", old_place.url());
    let proxy = Setup::before(&origin).with(&config).start();
    let google = |address| identity(&proxy, &origin, GOOGLEBOT, address);
    eventually("the list is in force", || google(GOOGLE) == "verified");
    assert_eq!(google("198.51.100.1"), "impersonator");

    publisher.answer(|_| list(&["192.0.2.0/24", "198.51.100.0/24"]));
    eventually("the new prefix verifies", || google("198.51.100.1") == "verified");
    assert_eq!(publisher.last("/new.json").header("if-none-match"), "\"1\"");
    assert!(publisher.last("/new.json").header("user-agent").starts_with("robotgate/"));

    for (answer, cause) in [
        (reply(500, &[], ""), "500"),
        (reply(200, &[], "<html>Sorry</html>"), "HTML page"),
        (list(&[]), "holds no prefixes"),
        (list(&["0.0.0.0/0"]), "wider than /8"),
        (reply(200, &[], "{\"prefixes\": [\"192.0."), "not valid JSON"),
    ] {
        publisher.answer(move |_| answer.clone());
        proxy.await_log(cause);
        assert_eq!([google("198.51.100.1"), google(OUTSIDER)], ["verified", "impersonator"], "{cause}");
    }
    assert!(proxy.metric(FAILURES, &["google-common"]) >= 5.0);
    assert!(proxy.metric("robotgate_source_age_seconds", &["google-common"]) > 0.5);
    assert_eq!(proxy.metric("robotgate_source_entries", &["google-common"]), 2.0);

    publisher.answer(|_| list(&["192.0.2.0/24"]));
    eventually("a list that shrinks is taken", || google("198.51.100.1") == "impersonator");
}

#[test]
fn a_list_that_never_loaded_accuses_no_one_and_a_stored_one_serves_at_once() {
    let (origin, publisher) = (Origin::new(), Origin::answering(|_| reply(503, &[], "")));
    let config = format!("{{ ranges: {{ google-common: '{}' }}, ranges_refresh: 200ms }}", publisher.url());
    let proxy = Setup::before(&origin).with(&config).start();
    assert_eq!(identity(&proxy, &origin, GOOGLEBOT, OUTSIDER), "unverified");

    publisher.answer(|_| list(&["192.0.2.0/24"]));
    eventually("the list loads", || identity(&proxy, &origin, GOOGLEBOT, GOOGLE) == "verified");
    drop(publisher);
    let proxy = proxy.stop(Signal::SIGTERM).start();
    assert_eq!(
        [GOOGLE, OUTSIDER].map(|address| identity(&proxy, &origin, GOOGLEBOT, address)),
        ["verified", "impersonator"]
    );
}

#[test]
fn reverse_dns_must_be_confirmed_and_only_a_clear_no_accuses() {
    let dns = Dns::serving(&[
        ("203.0.113.1", "crawl-1.googlebot.com", "203.0.113.1"),
        ("2001:db8::1", "crawl-6.googlebot.com", "2001:db8::1"),
        ("203.0.113.2", "crawl-2.googlebot.com", "203.0.113.99"),
        ("203.0.113.3", "crawl-3.googlebot.com", ""),
        ("203.0.113.4", "crawl.notgooglebot.com", "203.0.113.4"),
        ("203.0.113.5", "silent", ""),
        ("203.0.113.6", "failing", ""),
    ]);
    let origin = Origin::new();
    let proxy = Setup::before(&origin).with(&format!("dns: ['{}']", dns.address)).start();
    for (address, expected) in [
        ("203.0.113.1", "verified"),
        ("2001:db8::1", "verified"),
        ("203.0.113.2", "impersonator"),
        ("203.0.113.3", "impersonator"),
        ("203.0.113.4", "impersonator"),
        ("203.0.113.5", "unverified"),
        ("203.0.113.6", "unverified"),
        (OUTSIDER, "impersonator"),
    ] {
        assert_eq!(identity(&proxy, &origin, GOOGLEBOT, address), expected, "{address}");
    }
    assert!(!dns.queries().iter().any(|name| name.contains("notgooglebot")), "a foreign name is never looked up");
    assert_eq!(identity(&proxy, &origin, "YandexBot/3.0", OUTSIDER), "impersonator", "DNS alone can accuse");
}

#[test]
fn dns_is_asked_once_for_a_crawler_and_never_for_anyone_else() {
    let dns = Dns::serving(&[("203.0.113.1", "a.crawl.acme.example", "203.0.113.1")]);
    let origin = Origin::new();
    let config = format!(
        "{{ dns: ['{}'], crawlers: [{{ name: AcmeBot, purpose: search, reverse_dns: [crawl.acme.example] }}] }}",
        dns.address
    );
    let proxy = Setup::before(&origin).with(&config).start();
    for (user_agent, address, target) in [
        (CHROME, OUTSIDER, "/a"),
        (GOOGLEBOT, GOOGLE, "/a"),
        (GOOGLEBOT, "10.0.0.1", "/a"),
        (GOOGLEBOT, OUTSIDER, "/robots.txt"),
    ] {
        assert_eq!(proxy.status(user_agent, address, target), 200);
    }
    assert_eq!(dns.queries(), [""; 0]);
    std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| proxy.status("AcmeBot", "203.0.113.1", "/a"))));
    assert_eq!(identity(&proxy, &origin, "AcmeBot", "203.0.113.1"), "verified");
    assert_eq!(proxy.metric("robotgate_dns_lookups_total", &[]), 1.0);
}

#[test]
fn lookups_in_flight_are_bounded_and_the_excess_is_served_in_doubt() {
    let addresses = Vec::from_iter((1..=200).map(|host| format!("203.0.113.{host}")));
    let dns = Dns::serving(&Vec::from_iter(addresses.iter().map(|address| (address.as_str(), "silent", ""))));
    let origin = Origin::new();
    let proxy = Setup::before(&origin).with(&format!("dns: ['{}']", dns.address)).start();
    let mut connections = Vec::from_iter(addresses.iter().map(|_| proxy.connect()));
    for (connection, address) in connections.iter_mut().zip(&addresses) {
        connection.write(Proxy::request("a.example", GOOGLEBOT, address, "/a")).unwrap();
    }
    assert!(connections.iter_mut().all(|connection| connection.read().unwrap().status() == 200));
    assert_eq!(proxy.metric("robotgate_requests_total", &["\"unverified\""]), 200.0);
    assert!(proxy.metric("robotgate_dns_lookups_total", &["overloaded"]) > 0.0);
}
