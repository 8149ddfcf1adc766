use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

const SUCCESSFUL: &str = "robotgate_config_last_reload_successful";

#[test]
fn a_hundred_reloads_under_load_lose_no_request() {
    let origin = Origin::new();
    let mut proxy = Setup::before(&origin).start();
    let (address, done) = (proxy.addresses[0], AtomicBool::new(false));
    let load = |user_agent, expected, keep_alive: bool| {
        let (mut connection, mut count, start) = (Connection::open(address), 0, std::time::Instant::now());
        while !done.load(Ordering::Relaxed) && start.elapsed() < 4 * PATIENCE {
            assert_eq!(connection.ask(Proxy::request("a.example", user_agent, OUTSIDER, "/a")).status(), expected);
            if !keep_alive {
                connection = Connection::open(address);
            }
            count += 1;
            pause(1);
        }
        count
    };
    let counts = std::thread::scope(|scope| {
        let clients = [(CHROME, 200, true), (CHROME, 200, false), (GPTBOT, 403, true)]
            .map(|(a, b, c)| scope.spawn(move || load(a, b, c)));
        for round in 0..100 {
            proxy.setup.write("robots.txt", &format!("{ROBOTS}Disallow: /round-{round}$"));
            proxy.reconfigure(&format!("exempt: {{ paths: [/exempt-{round}] }}"));
            eventually("the new rule binds", || proxy.status("AcmeBot", OUTSIDER, &format!("/round-{round}")) == 403);
        }
        done.store(true, Ordering::Relaxed);
        clients.map(|client| client.join().unwrap())
    });
    assert!(counts.iter().all(|&count| count > 100), "{counts:?}");
    assert!(proxy.metric("robotgate_reloads_total", &["success"]) >= 100.0);
    assert_eq!(proxy.metric("robotgate_requests_total", &["\"none\""]), f64::from(counts[0] + counts[1]));
}

#[test]
fn a_kubernetes_symlink_swap_is_noticed() {
    let origin = Origin::new();
    let setup = Setup::before(&origin).site("robots: mounted.txt");
    for (version, text) in [("v1", ""), ("v2", ROBOTS)] {
        fs::create_dir(setup.path(version)).unwrap();
        setup.write(&format!("{version}/robots.txt"), text);
    }
    symlink("v1", setup.path("..data")).unwrap();
    symlink("..data/robots.txt", setup.path("mounted.txt")).unwrap();
    let proxy = setup.start();
    assert_eq!(proxy.status(GPTBOT, OUTSIDER, "/a"), 200);
    symlink("v2", proxy.setup.path("..data_tmp")).unwrap();
    fs::rename(proxy.setup.path("..data_tmp"), proxy.setup.path("..data")).unwrap();
    eventually("the new file binds", || proxy.status(GPTBOT, OUTSIDER, "/a") == 403);
    assert_eq!(proxy.get(GPTBOT, OUTSIDER, "/robots.txt").text(), ROBOTS);
}

#[test]
fn a_file_that_is_still_being_written_is_not_taken() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).start();
    let whole = "User-agent: *\nDisallow: /a-long-private-folder";
    for length in whole.find('/').unwrap() + 1..=whole.len() {
        proxy.setup.write("robots.txt", &whole[..length]);
        pause(60);
    }
    eventually("the whole file binds", || proxy.status("AcmeBot", OUTSIDER, "/a-long-private-folder") == 403);
    assert_eq!(proxy.metric("robotgate_reloads_total", &[]), 1.0);
}

#[test]
fn a_bad_config_is_refused_whole_while_its_files_still_reload() {
    let origin = Origin::new();
    let mut proxy = Setup::before(&origin).start();
    proxy.reconfigure("{ mode: observe, polcy: [] }");
    proxy.await_log("did you mean `policy`?");
    assert_eq!((proxy.status(GPTBOT, OUTSIDER, "/a"), proxy.metric(SUCCESSFUL, &[])), (403, 0.0));
    proxy.setup.write("robots.txt", "");
    eventually("robots.txt is still followed", || proxy.status(GPTBOT, OUTSIDER, "/a") == 200);
}

#[test]
fn a_broken_file_keeps_its_last_good_copy() {
    let origin = Origin::new();
    let proxy =
        Setup::before(&origin).file("google.txt", "192.0.2.0/24").with("ranges: { google-common: google.txt }").start();
    proxy.setup.write("google.txt", "192.0.2.0/24\noops");
    fs::remove_file(proxy.setup.path("robots.txt")).unwrap();
    proxy.await_log("line 2 of the list");
    proxy.await_log("robots.txt: No such file");
    eventually("the metric shows it", || proxy.metric(SUCCESSFUL, &[]) == 0.0);
    assert!(proxy.get(GOOGLEBOT, GOOGLE, "/private/a").text().contains("(verified)"));

    proxy.setup.write("google.txt", "198.51.100.0/24");
    proxy.setup.write("robots.txt", ROBOTS);
    eventually("it recovers", || proxy.metric(SUCCESSFUL, &[]) == 1.0);
    assert!(proxy.get(GOOGLEBOT, GOOGLE, "/private/a").text().contains("(impersonator)"));
}

#[test]
fn a_change_that_needs_a_restart_says_so_and_the_rest_applies() {
    let origin = Origin::new();
    let mut proxy = Setup::before(&origin).start();
    proxy.reconfigure("{ threads: 3, mode: observe }");
    proxy.await_log("`threads` needs a restart");
    assert_eq!(proxy.status(GPTBOT, OUTSIDER, "/a"), 200);
}

#[test]
fn a_search_engine_keeps_its_grace_when_the_rules_move_from_the_origin_to_a_file() {
    let origin = Origin::new();
    origin.answer_robots(reply(404, &[], ""));
    let mut proxy = Setup::before(&origin).site("robots: origin").start();
    assert_eq!(proxy.status(GOOGLEBOT, GOOGLE, "/private/a"), 200);
    proxy.reconfigure(&format!("sites: [{{ upstream: '{}', robots: robots.txt }}]", origin.url()));
    assert_eq!([GOOGLE, OUTSIDER].map(|address| proxy.status(GOOGLEBOT, address, "/private/a")), [200, 403]);
}
