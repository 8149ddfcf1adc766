//! Budgets, Crawl-delay and observe mode.

use crate::support::*;

#[test]
fn a_fleet_shares_a_budget_that_fakes_cannot_drain_and_reloads_do_not_refill() {
    let origin = Origin::new();
    let mut proxy = Setup::before(&origin).with("policy: [{ agent: Googlebot, allowed: limit 2/h }]").start();
    assert_eq!(
        ["203.0.113.1", "203.0.113.2", "203.0.113.3"].map(|address| proxy.status(GOOGLEBOT, address, "/a")),
        [200, 200, 429]
    );
    assert_eq!(["192.0.2.1", "192.0.2.2"].map(|address| proxy.status(GOOGLEBOT, address, "/a")), [200, 200]);

    proxy.reconfigure("crawlers: [{ name: AcmeBot, purpose: seo }]");
    let refusal = proxy.get(GOOGLEBOT, GOOGLE, "/a");
    assert_eq!((refusal.status(), refusal.header("cache-control")), (429, "no-store"));
    assert!((1700..=1800).contains(&refusal.header("retry-after").parse::<u32>().unwrap()));
    assert!(refusal.text().contains("policy[0] says \"limit 2/h\""), "{}", refusal.text());
}

#[test]
fn an_unlisted_bot_has_a_budget_for_each_address_that_is_surely_its_own() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).with("policy: [{ agent: other, allowed: limit 1/h }]").start();
    let addresses = ["203.0.113.1", "203.0.113.1", "203.0.113.2", "10.0.0.1", "10.0.0.1"];
    assert_eq!(addresses.map(|address| proxy.status("AcmeBot", address, "/a")), [200, 429, 200, 200, 200]);
}

#[test]
fn a_crawl_delay_limits_each_host_with_a_burst_of_two() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).robots("User-agent: *\nCrawl-delay: 600\n").start();
    let get = |host| proxy.ask(&Proxy::request(host, "AhrefsBot", OUTSIDER, "/"));
    assert_eq!(["a", "a", "a", "b"].map(|host| get(host).status()), [200, 200, 429, 200]);
    assert!(get("a").text().contains("line 2 says \"Crawl-delay: 600\""));
    assert_eq!([(); 4].map(|()| proxy.status(GOOGLEBOT, GOOGLE, "/")), [200; 4]);
}

#[test]
fn observe_mode_counts_and_logs_and_refuses_nothing() {
    let origin = Origin::new();
    let proxy =
        Setup::before(&origin).site("mode: observe").with("policy: [{ agent: Googlebot, allowed: limit 1/h }]").start();
    assert_eq!([GPTBOT, GOOGLEBOT, GOOGLEBOT].map(|user_agent| proxy.status(user_agent, GOOGLE, "/a")), [200; 3]);
    assert_eq!(proxy.metric("robotgate_requests_total", &["would_block", "GPTBot", "\"disallowed\""]), 1.0);
    assert_eq!(proxy.metric("robotgate_requests_total", &["would_limit", "Googlebot", "\"allowed\""]), 1.0);
    assert_eq!(
        Vec::from_iter(proxy.decisions(2).iter().map(|line| line["action"].clone())),
        ["would_block", "would_limit"]
    );
}
