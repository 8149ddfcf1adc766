use std::net::TcpStream;
use std::sync::{Arc, Barrier};

use nix::sys::signal::Signal;

use crate::forwarding::{UPGRADE, echoing_websockets};
use crate::support::*;

const GET: &str = "GET /a HTTP/1.1\r\nHost: a\r\n\r\n";

#[test]
fn a_port_in_use_exits_2_and_is_named() {
    let origin = Origin::new();
    for key in ["listen", "admin"] {
        let ran = run(&mut Setup::before(&origin).with(&format!("{key}: '{}'", origin.address)).command("serve"), b"");
        assert!(
            ran.code == 2 && ran.stderr.contains(&format!("{}: Address already in use", origin.address)),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn sigterm_fails_readiness_finishes_requests_and_waits_for_nothing_else() {
    let (origin, release) = (Origin::new(), Arc::new(Barrier::new(2)));
    let mut proxy =
        Setup::before(&origin).with("limits: { drain_timeout: 1h, idle_timeout: 1h, header_timeout: 1h }").start();
    let [mut idle, mut busy, _silent, mut h2] = [(); 4].map(|()| proxy.connect());
    h2.write("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0").unwrap();
    assert_eq!(idle.ask(GET).status(), 200);
    let held = release.clone();
    origin.answer(move |_| (held.wait(), reply(200, &[], "late")).1);
    busy.write(GET).unwrap();
    eventually("the request is in flight", || origin.requests("/a").len() == 2);

    proxy.signal(Signal::SIGTERM);
    eventually("readiness fails", || proxy.admin_get("/readyz").status() == 503);
    eventually("the port closes", || TcpStream::connect(proxy.addresses[0]).is_err());
    assert_eq!((idle.rest().as_str(), proxy.admin_get("/healthz").status()), ("", 200));
    release.wait();
    let answer = busy.read().unwrap();
    assert_eq!((answer.text().as_str(), answer.header("connection")), ("late", "close"));
    assert_eq!(proxy.exit_code(), Some(0));
}

#[test]
fn a_connection_that_never_ends_holds_the_exit_only_until_the_drain_timeout() {
    let origin = echoing_websockets();
    let mut proxy = Setup::before(&origin).with("limits: { drain_timeout: 200ms }").start();
    let mut socket = proxy.connect();
    assert_eq!(socket.ask(UPGRADE).status(), 101);
    proxy.signal(Signal::SIGTERM);
    assert_eq!(proxy.exit_code(), Some(0));
    assert!(proxy.log().contains("drain_timeout"));
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build can be made to panic")]
fn a_panic_in_a_request_is_a_500_and_one_in_the_background_ends_the_process() {
    let origin = Origin::new();
    let start = |place| {
        let setup = Setup::before(&origin);
        let mut command = setup.command("serve");
        command.env("ROBOTGATE_PANIC_IN", place);
        setup.start_with(command)
    };
    let proxy = start("request");
    assert_eq!([(); 3].map(|()| proxy.ask(GET).status()), [500; 3]);
    assert_eq!(proxy.metric("robotgate_rejected_total", &["panic"]), 3.0);

    let mut proxy = start("reload");
    proxy.signal(Signal::SIGHUP);
    assert_eq!(proxy.exit_code(), Some(2));
}
