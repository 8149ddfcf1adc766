//! robots.txt from the origin and from URLs.

use nix::sys::signal::Signal;

use crate::support::*;

const FROM_ORIGIN: &str = "{ robots: origin, robots_refresh: 200ms }";

fn status(proxy: &Proxy, host: &str, target: &str) -> u16 {
    proxy.ask(&Proxy::request(host, GPTBOT, OUTSIDER, target)).status()
}

/// An origin whose every host disallows the path that bears its name.
fn virtual_hosts() -> Origin {
    Origin::answering(|request| reply(200, &[], &format!("User-agent: *\nDisallow: /{}$", request.header("host"))))
}

#[test]
fn each_host_has_its_own_rules_from_its_first_request() {
    let origin = virtual_hosts();
    let proxy = Setup::before(&origin).site("robots: origin").start();
    assert_eq!(
        [("a.example", "/a.example"), ("b.example", "/a.example"), ("B.Example.:8080", "/b.example")]
            .map(|(h, t)| status(&proxy, h, t)),
        [403, 200, 403]
    );
    assert_eq!(origin.last("/a.example").header("host"), "b.example");
    assert_eq!(origin.requests("/robots.txt").len(), 2);
    proxy.await_log("host a.example: loaded robots.txt from the origin: 1 rules");
}

#[test]
fn robots_txt_is_fetched_with_the_visitors_scheme() {
    let origin = Origin::answering(|request| {
        reply(if request.header("x-forwarded-proto") == "https" { 200 } else { 404 }, &[], ROBOTS)
    });
    let proxy = Setup::before(&origin).site("{ robots: origin, hosts: [a.example] }").start();
    proxy.await_log("nothing is enforced");
    assert_eq!(
        proxy
            .ask("GET /a HTTP/1.1\r\nHost: a.example\r\nUser-Agent: GPTBot\r\nX-Forwarded-Proto: https\r\n\r\n")
            .status(),
        403
    );
}

#[test]
fn a_person_never_waits_for_robots_txt_and_a_bot_is_served_when_it_hangs() {
    let origin = Origin::handling(|request, connection| match request.target() {
        "/robots.txt" => connection.bytes(1).map(drop),
        _ => connection.write(reply(200, &[], "page")),
    });
    let proxy = Setup::before(&origin).site("robots: origin").start();
    let mut bot = proxy.connect();
    bot.write(Proxy::request("a.example", GPTBOT, OUTSIDER, "/bot")).unwrap();
    eventually("the fetch starts", || !origin.requests("/robots.txt").is_empty());
    assert_eq!(proxy.status(CHROME, OUTSIDER, "/person"), 200);
    assert!(origin.requests("/bot").is_empty());
    assert_eq!(bot.read().unwrap().status(), 200);
}

#[test]
fn a_broken_origin_leaves_the_last_good_rules_and_a_404_removes_them() {
    let origin = Origin::new();
    origin.answer_robots(reply(200, &["ETag: \"1\""], ROBOTS));
    let proxy = Setup::before(&origin).site(FROM_ORIGIN).site("hosts: [a.example]").start();
    origin.answer_robots(reply(304, &[], ""));
    eventually("a conditional fetch", || origin.last("/robots.txt").header("if-none-match") == "\"1\"");

    for (answer, cause) in [
        (reply(500, &[], ""), "500"),
        (reply(429, &[], ""), "429"),
        (reply(403, &[], ""), "403"),
        (reply(200, &[], "<!doctype html><p>"), "HTML page"),
    ] {
        origin.answer_robots(answer);
        proxy.await_log(&format!(
            "last good copy: the answer {}{cause}",
            if cause.len() == 3 { "was " } else { "is an " }
        ));
        assert_eq!(status(&proxy, "a.example", "/a"), 403, "{cause}");
    }
    origin.handle(|_, connection| {
        connection
            .write("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nUser-agent: *\nDisallow: /")
            .and(Err(std::io::ErrorKind::Other.into()))
    });
    proxy.await_log("prematurely");
    origin.answer_robots(reply(500, &[], ""));
    assert_eq!(proxy.status("AcmeBot", OUTSIDER, "/a"), 200, "a truncated file is not taken");
    assert_eq!(proxy.metric("robotgate_source_failing", &["robots"]), 1.0);

    origin.answer_robots(reply(404, &[], ""));
    eventually("the rules go", || status(&proxy, "a.example", "/a") == 200);
}

#[test]
fn a_restart_with_the_origin_down_enforces_at_once_and_remembers_the_grace() {
    let origin = Origin::new();
    origin.answer_robots(reply(200, &[], "User-agent: *\nDisallow: /old"));
    let proxy = Setup::before(&origin).site(FROM_ORIGIN).start();
    assert_eq!(status(&proxy, "a.example", "/old"), 403);
    origin.answer_robots(reply(200, &[], "User-agent: *\nDisallow: /old\nDisallow: /new"));
    eventually("the change binds", || status(&proxy, "a.example", "/new") == 403);

    origin.answer_robots(reply(503, &[], ""));
    let proxy = proxy.stop(Signal::SIGTERM).start();
    assert_eq!(status(&proxy, "a.example", "/new"), 403);
    assert_eq!(["/old", "/new"].map(|target| proxy.status(GOOGLEBOT, GOOGLE, target)), [403, 200]);
    assert!(
        proxy.setup.path("state").read_dir().unwrap().all(|file| !file
            .unwrap()
            .file_name()
            .to_string_lossy()
            .contains("example"))
    );
}

#[test]
fn state_of_format_1_opens() {
    let origin = Origin::new();
    let setup = Setup::before(&origin)
        .site("robots: 'http://127.0.0.1:1/robots.txt'")
        .with("ranges: { google-common: 'http://127.0.0.1:1/google.json' }");
    std::fs::create_dir(setup.path("state")).unwrap();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/state-v1")).unwrap().flatten() {
        std::fs::copy(file.path(), setup.path("state").join(file.file_name())).unwrap();
    }
    let refusal = setup.start().get(GOOGLEBOT, GOOGLE, "/private/a").text();
    assert!(refusal.contains("Googlebot (verified): robots.txt line 2"), "{refusal}");
}

#[test]
fn an_unwritable_state_dir_is_only_a_warning() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).with("state_dir: robots.txt/state").start();
    proxy.await_log("cannot write to state_dir");
    assert_eq!(status(&proxy, "a.example", "/a"), 403);
}

#[test]
fn redirects_stay_on_the_upstream_and_leave_it_only_for_a_host_that_the_config_spells_out() {
    let elsewhere = Origin::answering(|_| reply(200, &[], ROBOTS));
    let away = format!("Location: {}/rules", elsewhere.url());
    let origin = Origin::answering(move |request| match (request.header("host"), request.target()) {
        ("www.a.example", "/rules") if request.header("x-forwarded-proto") == "https" => reply(200, &[], ROBOTS),
        ("a.example", "/robots.txt") => reply(301, &["Location: https://www.a.example/rules"], ""),
        ("loop.a.example", "/robots.txt") => reply(302, &["Location: /robots.txt"], ""),
        (_, "/robots.txt") => reply(302, &[&away], ""),
        _ => reply(200, &[], "page"),
    });
    let proxy = Setup::before(&origin).site("{ robots: origin, hosts: [a.example, b.example, '*.a.example'] }").start();
    assert_eq!(
        ["a.example", "b.example", "chosen.a.example", "loop.a.example"].map(|host| status(&proxy, host, "/a")),
        [403, 403, 200, 200]
    );
    assert_eq!(elsewhere.requests("/rules").len(), 1);
    assert_eq!(
        origin.requests("/robots.txt").iter().filter(|request| request.header("host") == "loop.a.example").count(),
        6
    );
}

#[test]
fn rules_from_a_url_apply_to_every_host() {
    let (origin, publisher) = (Origin::new(), Origin::answering(|_| reply(200, &[], ROBOTS)));
    let proxy = Setup::before(&origin).site(&format!("robots: '{}/r.txt?token=secret'", publisher.url())).start();
    assert_eq!(["a", "b"].map(|host| status(&proxy, host, "/a")), [403, 403]);
    proxy.await_log("/r.txt");
    assert!(!proxy.log().contains("secret"));
}

#[test]
fn an_unreachable_file_means_no_rules_unless_the_site_opts_into_the_rfc() {
    let origin = Origin::new();
    origin.answer_robots(reply(503, &[], ""));
    let mut proxy = Setup::before(&origin).site(FROM_ORIGIN).start();
    assert_eq!(status(&proxy, "a.example", "/a"), 200);

    proxy.reconfigure("robots_unreachable: disallow");
    let refusal = proxy.get(GOOGLEBOT, GOOGLE, "/a");
    assert_eq!((refusal.status(), refusal.header("retry-after")), (503, "60"));
    assert_eq!([CHROME, "UptimeRobot/2.0"].map(|user_agent| proxy.status(user_agent, OUTSIDER, "/a")), [200, 200]);
    origin.answer_robots(reply(200, &[], ROBOTS));
    eventually("the retry succeeds", || proxy.status(GOOGLEBOT, GOOGLE, "/a") == 200);
}

#[test]
fn endless_hosts_agents_and_paths_grow_neither_the_table_nor_the_metrics() {
    let origin = virtual_hosts();
    let proxy = Setup::before(&origin).site("robots: origin").with("max_hosts: 20").start();
    let mut connection = proxy.connect();
    let mut series_after = |numbers: std::ops::Range<u32>| {
        for n in numbers {
            let request =
                Proxy::request(&format!("h{n}"), &format!("n{n}bot"), &format!("2001:db8:{n}::1"), &format!("/h{n}"));
            assert_eq!(connection.ask(request).status(), 403);
            assert_eq!(connection.ask(Proxy::request("busy", GPTBOT, OUTSIDER, "/busy")).status(), 403);
        }
        proxy.admin_get("/metrics").text().lines().count()
    };
    assert_eq!(series_after(0..30), series_after(30..300));
    eventually("the table is full and no more", || {
        (18.0..=20.0).contains(&proxy.metric("robotgate_learned_hosts", &[]))
    });
    let fetches = origin.requests("/robots.txt");
    assert_eq!(fetches.iter().filter(|request| request.header("host") == "busy").count(), 1, "the host in use stays");
}

#[test]
fn a_crawler_is_not_refused_for_obeying_the_file_that_it_was_just_given() {
    let origin = Origin::new();
    origin.answer_robots(reply(200, &[], ROBOTS));
    let proxy = Setup::before(&origin).site("{ robots: origin, robots_refresh: 1h }").start();
    assert_eq!(proxy.status(GOOGLEBOT, GOOGLE, "/private/a"), 403);
    origin.answer_robots(reply(200, &[], "User-agent: *\nAllow: /"));
    pause(1600);
    assert!(proxy.get(GOOGLEBOT, GOOGLE, "/robots.txt").text().contains("Allow"));
    assert_eq!(proxy.status(GOOGLEBOT, GOOGLE, "/private/a"), 200);
}

#[test]
fn a_host_that_no_url_can_hold_still_has_its_rules() {
    let origin = virtual_hosts();
    let proxy = Setup::before(&origin).site("robots: origin").start();
    assert_eq!(["x.1", "xn--a.example"].map(|host| status(&proxy, host, &format!("/{host}"))), [403, 403]);
}
