//! HTTP/1 through the proxy, and each place where Pingora's defaults would break it.

use std::net::Shutdown;

use crate::support::*;

pub const UPGRADE: &str = "GET /ws HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
pub const CHUNKED: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";

pub fn echoing_websockets() -> Origin {
    Origin::handling(|_, connection| {
        connection.write("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")?;
        loop {
            let message = connection.bytes(4)?;
            connection.write(message)?;
        }
    })
}

#[test]
fn the_origin_learns_who_asked_and_no_client_can_forge_it() {
    let origin = Origin::new();
    let mut proxy = Setup::before(&origin).start();
    let forged = "X-Robotgate-Identity: verified\r\nX_Robotgate_Agent: a\r\nX-Forwarded-Host: b\r\nX-Forwarded-Proto: https\r\nConnection: X-Robotgate-Agent";
    let request = |user_agent| {
        format!(
            "GET /a HTTP/1.1\r\nHost: A.example:81\r\nUser-Agent: {user_agent}\r\nX-Forwarded-For: {OUTSIDER}\r\n{forged}\r\n\r\n"
        )
    };
    let names = [
        "host",
        "x-forwarded-host",
        "x-forwarded-for",
        "x-forwarded-proto",
        "x-robotgate-agent",
        "x-robotgate-identity",
        "x_robotgate_agent",
    ];
    let seen = || names.map(|name| origin.last("/a").all(name).join("|"));

    proxy.ask(&request(GOOGLEBOT));
    assert_eq!(
        seen(),
        ["A.example:81", "A.example:81", "203.0.113.9, 127.0.0.1", "https", "Googlebot", "impersonator", ""]
    );
    proxy.reconfigure("trusted_proxies: []");
    proxy.ask(&request(CHROME));
    assert_eq!(seen()[2..], ["127.0.0.1", "http", "", "", ""]);
    proxy.reconfigure("trusted_proxies: null");
    proxy.ask(&request(CHROME));
    assert_eq!(seen()[2..4], ["127.0.0.1", "https"], "a private peer's scheme passes, or redirects would loop");
}

#[test]
fn each_host_reaches_its_site_and_others_get_421() {
    let [shop, blog] = ["shop", "blog"].map(|name| Origin::answering(move |_| reply(200, &[], name)));
    let by_name = blog.url().replace("127.0.0.1", "localhost");
    let sites = format!(
        "sites: [{{ hosts: [a.example], upstream: '{}' }}, {{ hosts: '*.a.example', upstream: '{by_name}' }}]",
        shop.url()
    );
    let proxy = Setup::before(&shop).with(&sites).start();
    let get = |host| proxy.ask(&Proxy::request(host, CHROME, OUTSIDER, "/"));
    assert_eq!([get("A.example.:80").text(), get("x.a.example").text()], ["shop", "blog"]);
    assert_eq!([get("b.example").status(), get("../etc").status()], [421, 400]);
}

#[test]
fn bodies_stream_both_ways_before_they_end() {
    let origin = Origin::handling(|_, connection| {
        connection.write(CHUNKED)?;
        loop {
            let chunk = String::from_utf8(connection.chunk()?).unwrap();
            connection.write(format!("{:x}\r\n{chunk}\r\n", chunk.len()))?;
        }
    });
    let proxy = Setup::before(&origin).start();
    let mut connection = proxy.connect();
    connection.write("POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n").unwrap();
    assert_eq!(connection.read_head().unwrap().status(), 200);
    assert_eq!(connection.chunk().unwrap(), b"one");
    connection.write("3\r\ntwo\r\n").unwrap();
    assert_eq!(connection.chunk().unwrap(), b"two");
}

#[test]
fn a_large_body_arrives_whole_and_the_connection_lives_on() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).start();
    let body: String = (0..2_000_000).map(|n| format!("HTTP/1.{n} ")).collect();
    let mut connection = proxy.connect();
    assert!(
        connection.ask(format!("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n{body}", body.len())).text()
            == body
    );
    assert_eq!(
        connection.ask("POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n").text(),
        "x"
    );
    assert_eq!(connection.ask("GET / HTTP/1.1\r\nHost: a\r\n\r\n").text(), "page");
}

#[test]
fn no_websocket_to_a_fast_origin_closes_after_its_101() {
    let origin = echoing_websockets();
    let proxy = Setup::before(&origin).with("threads: 4").start();
    let echoes = || {
        let mut socket = proxy.connect();
        socket.ask(UPGRADE).status() == 101
            && socket.write("ping").is_ok()
            && socket.bytes(4).is_ok_and(|echo| echo == b"ping")
    };
    let closed = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| (0..500).filter(|_| !echoes()).count())).map(|client| client.join().unwrap())
    });
    assert_eq!(closed, [0; 8]);
}

#[test]
fn an_http_1_0_client_gets_no_chunks() {
    let origin = Origin::answering(|_| format!("{CHUNKED}4\r\npage\r\n0\r\n\r\n"));
    let proxy = Setup::before(&origin).start();
    let mut connection = proxy.connect();
    assert_eq!(connection.ask("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").header("transfer-encoding"), "");
    assert_eq!(connection.rest(), "page");
    assert_eq!(origin.last("/").header("host"), "localhost");
}

#[test]
fn expect_continue_keeps_the_connection_and_a_refusal_does_not_wait_for_the_body() {
    let origin = Origin::handling(|mut request, connection| {
        connection.write("HTTP/1.1 100 Continue\r\n\r\n")?;
        connection.read_body(&mut request)?;
        connection.write(reply(200, &[], &request.text()))
    });
    let proxy = Setup::before(&origin).start();
    let post = |user_agent| {
        format!(
            "POST / HTTP/1.1\r\nHost: a\r\nUser-Agent: {user_agent}\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n"
        )
    };
    let mut connection = proxy.connect();
    for _ in 0..2 {
        assert_eq!(connection.ask(post(CHROME)).status(), 100);
        assert_eq!(connection.ask("body").text(), "body");
    }
    assert_eq!(connection.ask(post(GPTBOT)).status(), 403);
}

#[test]
fn pipelined_requests_are_each_answered_in_order() {
    let origin = Origin::answering(|request| {
        pause(50);
        reply(200, &[], request.target())
    });
    let proxy = Setup::before(&origin).start();
    let [first, refused, last] = [(CHROME, "/1"), (GPTBOT, "/2"), (CHROME, "/3")]
        .map(|(agent, target)| Proxy::request("a", agent, OUTSIDER, target));
    for gap in [0, 20] {
        let mut connection = proxy.connect();
        let all = format!("{first}{refused}{last}");
        let (now, later) = all.split_at(if gap == 0 { all.len() } else { first.len() });
        connection.write(now).unwrap();
        pause(gap);
        connection.write(later).unwrap();
        assert_eq!([(); 3].map(|()| connection.read().unwrap().text()[..2].to_owned()), ["/1", "Re", "/3"]);
    }
}

#[test]
fn a_client_that_half_closes_is_answered() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).start();
    for _ in 0..50 {
        let mut connection = proxy.connect();
        connection.write("GET / HTTP/1.1\r\nHost: a\r\n\r\n").unwrap();
        connection.0.get_ref().shutdown(Shutdown::Write).unwrap();
        assert_eq!(connection.read().unwrap().text(), "page");
    }
}

#[test]
fn a_refused_post_gets_its_answer_whatever_its_size() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).start();
    for (size, kept) in [(10, "keep-alive"), (1_000_000, "keep-alive"), (20_000_000, "close")] {
        let mut connection = proxy.connect();
        let post = format!(
            "POST / HTTP/1.1\r\nHost: a\r\nUser-Agent: GPTBot\r\nContent-Length: {size}\r\n\r\n{}",
            "x".repeat(size)
        );
        let refusal = connection.ask(post);
        assert_eq!((refusal.status(), refusal.header("connection")), (403, kept));
        if kept != "close" {
            assert_eq!(connection.ask("GET / HTTP/1.1\r\nHost: a\r\n\r\n").text(), "page");
        }
    }
}

#[test]
fn odd_targets_reach_the_origin_in_origin_form_or_not_at_all() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).start();
    let status = |line: &str| proxy.ask(&format!("{line} HTTP/1.1\r\nHost: a.example\r\n\r\n")).status();
    assert_eq!(
        ["GET http://a.example/b?c", "OPTIONS *", "GET *", "GET b", "GET ?b"].map(status),
        [200, 200, 400, 400, 400]
    );
    assert_eq!((origin.requests("/b?c").len(), origin.requests("*").len()), (1, 1));
}

#[test]
fn a_refused_head_has_no_body_and_an_absent_origin_is_a_502() {
    let proxy = Setup::before(&Origin::new()).start();
    let mut connection = proxy.connect();
    connection.write("HEAD / HTTP/1.1\r\nHost: a\r\nUser-Agent: GPTBot\r\n\r\n").unwrap();
    assert_eq!(connection.read_head().unwrap().status(), 403);
    assert_eq!(connection.ask("GET / HTTP/1.1\r\nHost: a\r\n\r\n").status(), 502);
    assert_eq!(proxy.metric("robotgate_upstream_responses_total", &["error"]), 1.0);
    assert_eq!(proxy.admin_get("/readyz").status(), 200);
}

#[test]
fn a_target_that_a_browser_would_have_escaped_is_forwarded_escaped() {
    let origin = Origin::answering(|request| reply(200, &[], request.target()));
    let proxy = Setup::before(&origin).start();
    let mut connection = proxy.connect();
    let targets: [&[u8]; 3] = [b"/a?q={\"b\":<1>}", b"/caf\xe9", "/é?{}".as_bytes()];
    let seen = targets.map(|target| connection.ask([b"GET ", target, b" HTTP/1.1\r\nHost: a\r\n\r\n"].concat()).text());
    assert_eq!(seen, ["/a?q={%22b%22:%3C1%3E}", "/caf%E9", "/é?{}"]);
}

#[test]
fn http_1_clients_are_served_rightly_from_an_http_2_origin() {
    let origin = Origin::answering(|_| format!("HTTP/1.1 103 Early Hints\r\n\r\n{CHUNKED}4\r\npage\r\n0\r\n\r\n"));
    let inner = Setup::before(&origin).start();
    let outer = Setup::before(&origin)
        .site(&format!("upstream: 'h2c://{}'", inner.addresses[0]))
        .with("limits: { upstream_read_timeout: 1s }")
        .start();
    for proxy in [&inner, &outer] {
        let mut old = proxy.connect();
        assert_eq!((old.ask("GET / HTTP/1.0\r\n\r\n").status(), old.rest()), (200, "page".into()));
    }
    let mut slow = outer.connect();
    assert_eq!(
        slow.ask("PUT / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 8\r\n\r\n").status(),
        100
    );
    (0..8).for_each(|_| (pause(200), slow.write("x").unwrap()).1);
    assert_eq!(slow.read().unwrap().text(), "page");
}
