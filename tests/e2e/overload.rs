//! The limits on slow, silent and numerous clients and origins, shortened so that tests reach them.

use crate::forwarding::{CHUNKED, UPGRADE, echoing_websockets};
use crate::support::*;

const GET: &str = "GET / HTTP/1.1\r\nHost: a\r\n\r\n";
const SHORT: &str = "limits: { header_timeout: 1s, idle_timeout: 1s, client_timeout: 1s, upstream_read_timeout: 1s }";
/// Longer than any two of those together.
const LONG_SILENCE: u64 = 2500;

#[test]
fn a_trickled_header_is_cut_as_are_idle_and_silent_connections() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).with_tls().0.with(SHORT).start();
    let [mut trickling, mut idle, mut silent, mut h2, mut uploading] = [(); 5].map(|()| proxy.connect());
    let mut handshaking = Connection::open(proxy.addresses[1]);
    assert_eq!(idle.ask(GET).status(), 200);
    h2.write("PRI * HTTP/2.0\r\n").unwrap();
    uploading.write("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf").unwrap();
    trickling.write("GET / HTTP/1.1\r\nHost: a\r\nX: ").unwrap();
    eventually("the trickle is cut", || {
        trickling.write("x").is_err() || proxy.metric("robotgate_rejected_total", &["client_timeout"]) >= 2.0
    });
    assert!(trickling.rest().starts_with("HTTP/1.1 408") && uploading.rest().starts_with("HTTP/1.1 408"));
    assert_eq!([idle.rest(), silent.rest(), handshaking.rest()], ["", "", ""]);
    h2.rest();
}

#[test]
fn a_header_past_the_limit_gets_431_and_one_within_it_passes() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).start();
    let status =
        |size| proxy.ask(&format!("GET / HTTP/1.1\r\nHost: a\r\nCookie: {}\r\n\r\n", "x".repeat(size))).status();
    assert_eq!([60_000, 66_000, 5_000_000].map(status), [200, 431, 431]);
}

#[test]
fn a_silent_origin_gets_504_and_a_stalled_body_is_cut() {
    let origin = Origin::handling(|request, connection| {
        connection.write(if request.target() == "/stall" {
            "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"
        } else {
            ""
        })?;
        connection.bytes(1).map(drop)
    });
    let proxy = Setup::before(&origin).with(SHORT).start();
    let [mut silent, mut upgrade, mut stalled] = [(); 3].map(|()| proxy.connect());
    upgrade.write(UPGRADE).unwrap();
    stalled.write(GET.replace("/ ", "/stall ")).unwrap();
    assert_eq!([silent.ask(GET).status(), upgrade.read().unwrap().status()], [504, 504]);
    assert!(stalled.rest().ends_with("half"));
    assert_eq!(
        (origin.requests("/").len(), proxy.metric("robotgate_upstream_responses_total", &["timeout"])),
        (1, 2.0)
    );
    if let Some(mut curl) = program("curl") {
        assert!(
            succeed(curl.args(["-si", "--http2-prior-knowledge", &format!("http://{}/", proxy.addresses[0])]))
                .starts_with("HTTP/2 504")
        );
    }
}

#[test]
fn a_silent_websocket_outlives_every_limit() {
    let origin = echoing_websockets();
    let proxy = Setup::before(&origin).with(SHORT).start();
    let mut socket = proxy.connect();
    assert_eq!(socket.ask(UPGRADE).status(), 101);
    pause(LONG_SILENCE);
    socket.write("ping").unwrap();
    assert_eq!(socket.bytes(4).unwrap(), b"ping");
}

#[test]
fn a_quiet_event_stream_outlives_every_limit_and_ends_with_its_reader() {
    let (left, noticed) = std::sync::mpsc::channel();
    let origin = Origin::handling(move |_, connection| {
        connection.write(CHUNKED)?;
        pause(LONG_SILENCE);
        connection.write("5\r\nevent\r\n")?;
        left.send(connection.rest()).map_err(std::io::Error::other)
    });
    let proxy = Setup::before(&origin).with(SHORT).start();
    let mut reader = proxy.connect();
    reader.write(GET).unwrap();
    assert_eq!((reader.read_head().unwrap().status(), reader.chunk().unwrap()), (200, b"event".into()));
    drop(reader);
    assert_eq!(noticed.recv_timeout(PATIENCE).unwrap(), "");
}

#[test]
fn a_slow_upload_and_a_slow_download_outlive_every_limit() {
    let drip = |connection: &mut Connection| {
        (0..10).try_for_each(|_| connection.write("x").map(|()| pause(LONG_SILENCE / 10)))
    };
    let origin = Origin::handling(move |mut request, connection| {
        connection.read_body(&mut request)?;
        connection.write("HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n")?;
        drip(connection)
    });
    let proxy = Setup::before(&origin).with(SHORT).start();
    let mut connection = proxy.connect();
    connection.write("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 10\r\n\r\n").unwrap();
    drip(&mut connection).unwrap();
    assert_eq!(connection.read().unwrap().text(), "xxxxxxxxxx");
}

#[test]
fn a_client_that_stops_reading_is_cut() {
    let origin = Origin::handling(|_, connection| {
        connection.write(CHUNKED)?;
        (0..10_000).try_for_each(|_| connection.write(format!("10000\r\n{}\r\n", "x".repeat(0x10000))))
    });
    let proxy = Setup::before(&origin).with(SHORT).start();
    let mut connection = proxy.connect();
    connection.write(GET).unwrap();
    assert_eq!(connection.read_head().unwrap().status(), 200);
    eventually("the connection is closed", || proxy.metric("robotgate_connections", &[]) == 0.0);
}

#[test]
fn connections_past_the_limit_are_refused_at_once_and_the_rest_go_on() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).with("limits: { connections: 3 }").start();
    let mut held = Vec::from([(); 3].map(|()| proxy.connect()));
    // Workers accept side by side, so a later connection could otherwise take one of the places.
    eventually("all three are admitted", || proxy.metric("robotgate_connections", &[]) == 3.0);
    assert_eq!(proxy.ask(GET).status(), 503);
    assert_eq!([held[0].ask(GET).status(), proxy.admin_get("/healthz").status()], [200, 200]);
    held.pop();
    eventually("there is room again", || proxy.ask(GET).status() == 200);
}

#[test]
fn a_client_that_leaves_a_quiet_response_does_not_keep_its_connection() {
    let origin =
        Origin::handling(|_, connection| connection.write(CHUNKED.replace("text/event-stream", "application/json")));
    let proxy = Setup::before(&origin).with(SHORT).start();
    let mut connection = proxy.connect();
    connection.write(GET).unwrap();
    assert_eq!(connection.read_head().unwrap().status(), 200);
    drop(connection);
    eventually("the connection is closed", || proxy.metric("robotgate_connections", &[]) == 0.0);
}
