//! What a proxy must not pass on as it came, and clients and origins that end early.

use std::io::ErrorKind;
use std::net::Shutdown;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nix::sys::signal::Signal;

use crate::support::*;

const GET: &str = "GET /a HTTP/1.1\r\nHost: a\r\n\r\n";
const CHUNKED_POST: &str = "POST /a HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n";

fn with(headers: &str) -> String {
    format!("POST /a HTTP/1.1\r\nHost: a\r\n{headers}\r\n\r\n")
}

/// Another robotgate makes `origin` speak HTTP/2.
pub fn through_h2c(origin: &Origin, limits: &str) -> [Proxy; 2] {
    let inner = Setup::before(origin).start();
    [Setup::before(origin).site(&format!("upstream: 'h2c://{}'", inner.addresses[0])).with(limits).start(), inner]
}

#[test]
fn a_request_that_two_parsers_could_read_differently_reaches_no_origin() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).start();
    for request in [
        with("Content-Length: 1\r\nContent-Length: 2"),
        with("Content-Length: +1"),
        with("Transfer-Encoding: chunked, gzip"),
        with("Transfer-Encoding: gzip, chunked"),
        with("Transfer-Encoding : chunked"),
        with("Transfer-Encoding: chunked").replace("1.1", "1.0"),
        with("Host: b"),
        with("X: a\r\n b"),
        with("Connection: X-Forwarded-For"),
        with("Connection: \"Host\""),
        with("Connection: a,b,c,d,e,f,g,h,i,j"),
        "GET http://b/a HTTP/1.1\r\nHost: a\r\n\r\n".into(),
        "\x16\x03\x01\x02\x00".into(),
    ] {
        let mut connection = proxy.connect();
        assert_eq!((connection.ask(&request).status(), connection.rest()), (400, String::new()), "{request}");
    }
    assert_eq!(proxy.ask("CONNECT a:443 HTTP/1.1\r\nHost: a:443\r\n\r\n").status(), 405);
    assert_eq!(origin.count(|_| true), 0);
    assert_eq!(proxy.ask(&(with("Transfer-Encoding: chunked") + "zz\r\n")).status(), 400);
}

#[test]
fn a_body_is_framed_once_and_anew() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).start();
    let framing = || ["content-length", "transfer-encoding"].map(|name| origin.last("/a").all(name).join("|"));
    let mut connection = proxy.connect();
    let both = with("Content-Length: 99\r\nTransfer-Encoding: chunked") + "1\r\nx\r\n0\r\n\r\n";
    assert_eq!((connection.ask(both + GET).text(), connection.rest()), ("x".into(), String::new()));
    assert_eq!(framing(), ["", "chunked"]);
    for lengths in ["Content-Length: 1\r\nContent-Length: 1", "Content-Length: 1, 1"] {
        assert_eq!((proxy.ask(&(with(lengths) + "x")).text(), framing()), ("x".into(), ["1".into(), String::new()]));
    }
    assert_eq!(proxy.ask(&(with("Connection: content-length\r\nContent-Length: 1") + "x")).text(), "x");
    assert_eq!(framing(), ["", "chunked"]);
}

#[test]
fn hop_by_hop_fields_stop_here_in_both_directions() {
    let hops = "Connection: X-Hop\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\nProxy-Connection: a\r\nTrailer: X-Sum\r\nUpgrade: h2c";
    let origin = Origin::answering(move |_| reply(200, &[hops, "X-Kept: 1"], "page"));
    let [outer, inner] = through_h2c(&origin, "{}");
    for proxy in [&inner, &outer] {
        let answer = proxy
            .ask(&with(&format!("{hops}\r\nTE: gzip\r\nProxy-Authorization: a\r\nHTTP2-Settings: a\r\nX-Kept: 1")));
        for message in [&answer, &origin.last("/a")] {
            let names =
                ["x-hop", "keep-alive", "proxy-connection", "upgrade", "te", "proxy-authorization", "http2-settings"];
            assert_eq!(
                (names.map(|name| message.header(name)), message.header("x-kept")),
                ([""; 7], "1"),
                "{}",
                answer.text()
            );
        }
        assert_eq!([answer.header("trailer"), origin.last("/a").header("trailer")], ["", ""]);
    }
}

#[test]
fn a_large_header_keeps_all_its_fields_in_both_directions() {
    let (target, value) = (format!("/a?{}", "q".repeat(20_000)), "v".repeat(20_000));
    let field = format!("X-Large: {value}");
    let request = format!("GET {target} HTTP/1.1\r\nHost: a\r\n{field}\r\n\r\n");
    let origin = Origin::answering(move |_| reply(200, &[&field, "X-Last: 1"], "page"));
    let answer = Setup::before(&origin).start().ask(&request);
    assert_eq!((answer.header("x-large"), answer.header("x-last"), &*answer.text()), (&*value, "1", "page"));
    let asked = origin.last(&target);
    assert_eq!((asked.header("x-large"), asked.header("x-forwarded-host")), (&*value, "a"));
}

#[test]
fn an_odd_answer_is_normalised_or_called_what_it_is() {
    let fields = |count| String::from_iter((0..count).map(|n| format!("X-{n}: a\r\n")));
    let origin = Origin::handling(move |request, connection| match request.target() {
        "/old" => connection.write("HTTP/1.0 200 OK\r\n\r\npage").and(Err(ErrorKind::Other.into())),
        "/twice" => connection.write(reply(200, &["Content-Length: 4"], "page")),
        "/differing" => connection.write(reply(200, &["Content-Length: 5"], "page")),
        "/coded" => connection.write("HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n"),
        "/many" => connection.write(reply(200, &[fields(300).trim_end()], "page")),
        _ => connection.write(reply(200, &[], "page")),
    });
    let proxy = Setup::before(&origin).start();
    let mut connection = proxy.connect();
    let old = connection.ask(GET.replace("/a", "/old"));
    assert_eq!(
        (&*old.first_line, old.header("transfer-encoding"), &*old.text()),
        ("HTTP/1.1 200 OK", "chunked", "page")
    );
    assert_eq!(connection.ask(GET.replace("/a", "/twice")).all("content-length"), ["4"]);
    for target in ["/differing", "/coded", "/many"] {
        let answer = proxy.ask(&GET.replace("/a", target));
        assert!(answer.status() == 502 && answer.text().contains("malformed, or has over 256"), "{target}");
    }
    let [few, many] = [250, 300].map(|count| proxy.ask(&with(fields(count).trim_end())));
    assert!((few.status(), many.status()) == (200, 431) && many.text().contains("256 fields"));
}

#[test]
fn an_unescaped_target_is_served_however_it_arrives() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).start();
    let odd = |padding: usize| format!("GET /b?{}q={{\"a\":1}} HTTP/1.1\r\nHost: a\r\n\r\n", "x".repeat(padding));
    let mut connection = proxy.connect();
    assert_eq!([connection.ask(CHUNKED_POST).status(), connection.ask(odd(0)).status()], [200; 2]);
    connection.write(format!("{CHUNKED_POST}{}{}", odd(0), odd(5000))).unwrap();
    assert_eq!([(); 3].map(|()| connection.read().unwrap().status()), [200; 3]);
    connection.write(&odd(0)[..12]).unwrap();
    pause(30);
    assert_eq!(connection.ask(&odd(0)[12..]).status(), 200);
}

#[test]
fn an_idle_connection_that_once_sent_chunks_does_not_hold_up_the_exit() {
    let origin = Origin::new();
    let mut proxy = Setup::before(&origin).with("limits: { drain_timeout: 1h }").start();
    let mut connection = proxy.connect();
    assert_eq!(connection.ask(CHUNKED_POST).status(), 200);
    proxy.signal(Signal::SIGTERM);
    assert_eq!(proxy.exit_code(), Some(0));
}

#[test]
fn the_origins_connections_are_released_when_its_clients_give_up() {
    let released = Arc::new(AtomicUsize::new(0));
    let counter = released.clone();
    let origin = Origin::handling(move |_, connection| {
        connection.rest();
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(())
    });
    let proxy = Setup::before(&origin).with("limits: { client_timeout: 1h, upstream_read_timeout: 1h }").start();
    for _ in 0..100 {
        proxy.connect().write(GET).unwrap();
    }
    eventually("all are released", || released.load(Ordering::Relaxed) == 100);
}

#[test]
fn a_request_that_kills_its_connection_is_sent_once_more_on_a_new_one() {
    let [first, second] = [(); 2].map(|()| {
        Origin::handling(|request, connection| match request.target() {
            "/a" => Err(ErrorKind::Other.into()),
            _ => (pause(100), connection.write(reply(200, &[], ""))).1,
        })
    });
    let setup = Setup::before(&first).site(&format!("upstream: ['{}', '{}']", first.url(), second.url()));
    let proxy = setup.with("{ threads: 1, limits: { upstream_idle_timeout: 1h } }").start();
    let mut clients = [(); 20].map(|()| proxy.connect());
    clients.iter_mut().for_each(|client| client.write(GET.replace("/a", "/warm")).unwrap());
    clients.iter_mut().for_each(|client| _ = client.read().unwrap());
    assert_eq!((proxy.ask(GET).status(), first.requests("/a").len() + second.requests("/a").len()), (502, 2));
}

#[test]
fn a_request_that_one_origin_loses_is_sent_again_to_another() {
    let dying = Origin::handling(|_, _| (pause(5), Err(ErrorKind::Other.into())).1);
    let well = Origin::new();
    let proxy = Setup::before(&well).site(&format!("upstream: ['{}', '{}']", dying.url(), well.url())).start();
    let client = || (0..20).for_each(|_| assert_eq!(proxy.ask(GET).status(), 200));
    std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(client)));
    assert!(!dying.requests("/a").is_empty());
}

#[test]
fn an_early_answer_is_passed_on_though_the_origin_neither_reads_nor_closes() {
    let origin = Origin::handling(|_, connection| {
        pause(300);
        connection.write(reply(413, &[], "too large"))?;
        std::thread::sleep(2 * PATIENCE);
        Ok(())
    });
    let proxy = Setup::before(&origin).start();
    let mut connection = proxy.connect();
    let mut sending = Connection::over(connection.0.get_ref().try_clone().unwrap());
    std::thread::spawn(move || {
        sending.write(with("Content-Length: 1000000000"))?;
        (0..1000).try_for_each(|_| sending.write(vec![0; 1_000_000]))
    });
    let answer = connection.read().unwrap();
    assert_eq!((answer.status(), answer.header("connection")), (413, "close"));
    _ = connection.0.get_ref().shutdown(Shutdown::Both);
}

#[test]
fn a_client_of_an_http_2_origin_that_answers_early_loses_no_later_request() {
    let origin =
        Origin::handling(|_, connection| connection.write(reply(200, &[], "early")).map(|()| drop(connection.rest())));
    let [proxy, _inner] = through_h2c(&origin, "{}");
    let mut connection = proxy.connect();
    for _ in 0..100 {
        assert_eq!(connection.ask(with("Expect: 100-continue\r\nContent-Length: 2")).status(), 100);
        let answer = connection.ask("x");
        assert_eq!((&*answer.text(), answer.header("connection")), ("early", "close"));
        connection = proxy.connect();
    }
}

#[test]
fn a_post_to_a_silent_http_2_origin_gets_504() {
    let origin = Origin::handling(|_, connection| connection.bytes(1).map(drop));
    let [proxy, _inner] = through_h2c(&origin, "limits: { upstream_read_timeout: 300ms }");
    assert_eq!(proxy.ask(&(with("Content-Length: 1") + "x")).status(), 504);
}

#[test]
fn late_input_does_not_cut_the_last_answer() {
    let origin = Origin::answering(|_| reply(200, &[], &"x".repeat(300_000)));
    let proxy = Setup::before(&origin).start();
    for (request, late) in
        [(GET.replace("Host", "Connection: close\r\nHost"), "\r\n"), (format!("{GET}NOT HTTP\r\n\r\n"), GET)]
    {
        let socket = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
        socket.set_recv_buffer_size(4096).unwrap();
        socket.connect(&proxy.addresses[0].into()).unwrap();
        let mut connection = Connection::over(socket.into());
        connection.write(request).unwrap();
        pause(300);
        connection.write(late).unwrap();
        pause(100);
        assert_eq!(connection.read().unwrap().body.len(), 300_000);
    }
}

#[test]
fn a_client_that_asked_to_close_is_not_waited_for_after_a_small_answer() {
    let origin = Origin::answering(|_| reply(200, &[], "page"));
    let proxy = Setup::before(&origin).start();
    let mut connection = proxy.connect();
    connection.write(GET.replace("Host", "Connection: close\r\nHost")).unwrap();
    pause(1000);
    assert_eq!(proxy.metric("robotgate_connections", &[]), 0.0);
    connection.write("\r\n").unwrap();
    pause(100);
    assert_eq!(connection.read().unwrap().text(), "page");
}

#[test]
fn the_limit_on_open_files_counts_both_sockets_of_a_request() {
    let release = Arc::new(std::sync::RwLock::new(()));
    let (held, waiting) = (release.write().unwrap(), release.clone());
    let origin = Origin::answering(move |_| (drop(waiting.read()), reply(200, &[], "page")).1);
    let (setup, Some(mut shell)) = (Setup::before(&origin), program("sh")) else { return };
    let serve = setup.command("serve");
    shell.args(["-c", r#"ulimit -n 256 && exec "$@""#, "sh"]).arg(serve.get_program()).args(serve.get_args());
    let proxy = setup.start_with(shell);
    let ask = |_| {
        let mut client = proxy.connect();
        _ = client.write(GET);
        client
    };
    let mut clients = Vec::from_iter((0..100).map(ask));
    eventually("each is served or refused", || {
        origin.requests("/a").len() as f64 + proxy.metric("robotgate_rejected_total", &["too_many"]) == 100.0
    });
    clients.extend((0..70).map(ask));
    assert_eq!((proxy.admin_get("/healthz").status(), proxy.metric("robotgate_upstream_healthy", &[])), (200, 1.0));
    drop(held);
    let statuses = Vec::from_iter(clients.iter_mut().filter_map(|client| Some(client.read().ok()?.status())));
    let count = |status| statuses.iter().filter(|&&other| other == status).count();
    assert!(count(200) >= 80 && count(503) >= 15 && count(200) + count(503) == statuses.len(), "{statuses:?}");
}
