//! Which connections to an origin serve another request, and which never may.

use std::io::{self, ErrorKind};
use std::sync::mpsc;
use std::time::Duration;

use crate::support::*;

/// One worker keeps every connection, and none expires during a test.
const KEEPING: &str = "{ threads: 1, limits: { upstream_idle_timeout: 60s } }";
const WHICH: &str = "POST /which HTTP/1.1\r\nHost: a\r\nContent-Length: 0\r\n\r\n";

/// Answers `/which` with the port that it is asked from, and leaves the rest to `handler`.
fn naming_connections(handler: impl Fn(Message, &mut Connection) -> io::Result<()> + Send + Sync + 'static) -> Origin {
    Origin::handling(move |request, connection| match request.target() {
        "/which" => connection.write(reply(200, &[], &connection.0.get_ref().peer_addr()?.port().to_string())),
        _ => handler(request, connection),
    })
}

#[track_caller]
fn port(client: &mut Connection) -> u16 {
    client.ask(WHICH).text().parse().unwrap()
}

fn get(target: &str) -> String {
    format!("GET {target} HTTP/1.1\r\nHost: a\r\n\r\n")
}

#[test]
fn one_connection_serves_every_kind_of_response() {
    let origin = naming_connections(|request, connection| match request.target() {
        "/chunked" => connection.write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n"),
        "/empty" => connection.write(reply(302, &[], "")),
        "/204" => connection.write("HTTP/1.1 204 X\r\n\r\n"),
        "/304" => connection.write("HTTP/1.1 304 X\r\n\r\n"),
        "/head" => connection.write("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"),
        "/large" => connection.write(reply(200, &[], &"x".repeat((1 << 20) + 1))),
        _ => {
            connection.write("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nab")?;
            std::thread::sleep(Duration::from_millis(50));
            connection.write("c")
        }
    });
    let proxy = Setup::before(&origin).with(KEEPING).start();
    let mut client = proxy.connect();
    let first = port(&mut client);
    let lengths = [("/chunked", 2), ("/empty", 0), ("/204", 0), ("/304", 0), ("/large", (1 << 20) + 1), ("/late", 3)];
    for (target, length) in lengths {
        assert_eq!((client.ask(get(target)).body.len(), port(&mut client)), (length, first), "{target}");
    }
    client.write("HEAD /head HTTP/1.1\r\nHost: a\r\n\r\n").unwrap();
    assert_eq!((client.read_head().unwrap().status(), port(&mut client)), (200, first));
}

#[test]
fn a_connection_that_is_out_of_step_serves_no_one_else() {
    let origin = naming_connections(|request, connection| match request.target() {
        "/closing" => connection.write(reply(200, &["Connection: close"], "a")),
        "/twice" => connection.write(reply(200, &[], "a") + &reply(200, &[], "private")),
        _ => connection.write(reply(200, &[], "a")),
    });
    let proxy = Setup::before(&origin).with(KEEPING).start();
    let unfinished = "POST /early HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n".into();
    for request in [get("/closing"), get("/twice"), unfinished] {
        let before = port(&mut proxy.connect());
        assert_eq!(proxy.ask(&request).text(), "a");
        eventually("the request is over", || proxy.metric("robotgate_connections", &[]) == 0.0);
        assert_ne!(port(&mut proxy.connect()), before, "{request}");
    }
}

#[test]
fn a_connection_whose_client_left_during_the_response_is_closed() {
    let (closed, noticed) = mpsc::channel();
    let origin = naming_connections(move |_, connection| {
        connection.write("HTTP/1.1 200 OK\r\nContent-Length: 1000000000000\r\n\r\n")?;
        while connection.write([b'x'; 4096]).is_ok() {}
        closed.send(()).map_err(io::Error::other)
    });
    let proxy = Setup::before(&origin).with(KEEPING).start();
    let mut client = proxy.connect();
    client.write(get("/endless")).unwrap();
    assert_eq!(client.read_head().unwrap().status(), 200);
    drop(client);
    noticed.recv_timeout(PATIENCE).unwrap();
}

#[test]
fn an_idle_connection_that_the_origin_ends_or_speaks_on_is_dropped() {
    for last_words in ["", "HTTP/1.1 408 X\r\nContent-Length: 0\r\n\r\n"] {
        let (closed, noticed) = mpsc::channel();
        let origin = naming_connections(move |_, connection| {
            connection.write(reply(200, &[], "a"))?;
            std::thread::sleep(Duration::from_millis(50));
            match last_words {
                "" => connection.0.get_ref().shutdown(std::net::Shutdown::Write)?,
                _ => connection.write(last_words)?,
            }
            closed.send(connection.rest()).map_err(io::Error::other)
        });
        let proxy = Setup::before(&origin).with(KEEPING).start();
        assert_eq!(proxy.ask(&get("/a")).status(), 200);
        assert_eq!(noticed.recv_timeout(PATIENCE).unwrap(), "");
        assert_eq!(proxy.ask(WHICH).status(), 200);
    }
}

#[test]
fn a_safe_request_that_meets_a_closing_connection_is_sent_again() {
    let origin = naming_connections(|_, _| Err(ErrorKind::Other.into()));
    let proxy = Setup::before(&origin).with(KEEPING).start();
    let mut client = proxy.connect();
    port(&mut client);
    // Once on the kept connection, and once on a new one, whose loss is the origin's answer.
    assert_eq!((client.ask(get("/a")).status(), origin.requests("/a").len()), (502, 2));
}

#[test]
fn an_idle_connection_to_an_origin_is_closed_before_the_origin_would_close_it() {
    let (closed, noticed) = mpsc::channel();
    let origin = Origin::handling(move |_, connection| {
        connection.write(reply(200, &[], ""))?;
        closed.send(connection.rest()).map_err(io::Error::other)
    });
    let proxy = Setup::before(&origin).start();
    assert_eq!(proxy.status(CHROME, OUTSIDER, "/a"), 200);
    assert_eq!(noticed.recv_timeout(PATIENCE).unwrap(), "");
}
