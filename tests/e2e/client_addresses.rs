//! PROXY protocol, unix sockets and CDNs.

use std::io::BufReader;
use std::os::unix::net::UnixStream;

use crate::support::*;

const GET: &str = "GET /a HTTP/1.1\r\nHost: a\r\nUser-Agent: Googlebot\r\n\r\n";

fn seen(origin: &Origin) -> [String; 2] {
    ["x-robotgate-identity", "x-forwarded-for"].map(|name| origin.last("/a").header(name).into())
}

#[test]
fn haproxy_passes_the_client_on_by_either_version_of_the_proxy_protocol() {
    let Some(mut haproxy) = program("haproxy") else { return };
    let origin = Origin::new();
    let (setup, authority) = Setup::before(&origin).with_tls();
    let proxy = setup.with("listen: [{ address: '127.0.0.1:0', proxy_protocol: true }, { address: '127.0.0.1:0', proxy_protocol: true, tls: true }]").start();
    let [v1, v2] = [(); 2].map(|()| free_address());
    let listen = |name, front, source, back| {
        format!(
            "listen {name}\n bind {front}\n tcp-request connection set-src str({source})\n server s {back} {name}\n"
        )
    };
    let sections = listen("send-proxy", v1, GOOGLE, proxy.addresses[0])
        + &listen("send-proxy-v2", v2, "2001:db8::9", proxy.addresses[1]);
    proxy.setup.write(
        "haproxy.cfg",
        &format!(
            "global\n maxconn 100\ndefaults\n timeout connect 9s\n timeout client 9s\n timeout server 9s\n{sections}"
        ),
    );
    let _haproxy = Daemon::start(haproxy.args(["-f", "haproxy.cfg"]), &proxy.setup, v2);

    assert_eq!(Connection::open(v1).ask(GET).status(), 200);
    assert_eq!(seen(&origin), ["verified", GOOGLE]);
    assert_eq!(authority.connect(v2, "localhost").unwrap().ask(GET).status(), 200);
    assert_eq!(seen(&origin), ["impersonator", "2001:db8::9"]);
}

#[test]
fn a_proxy_header_is_required_and_believed_only_from_a_trusted_peer() {
    let origin = Origin::new();
    let mut proxy = Setup::before(&origin).with("listen: { address: '127.0.0.1:0', proxy_protocol: true }").start();
    let header = format!("PROXY TCP4 {GOOGLE} 127.0.0.1 1 2\r\n");
    let answer = |proxy: &Proxy, parts: &[&str]| {
        let mut connection = proxy.connect();
        for part in parts {
            _ = connection.write(part);
            pause(5);
        }
        connection.read().map(|answer| answer.status()).ok()
    };
    assert_eq!(answer(&proxy, &[&header[..9], &header[9..], GET]), Some(200));
    assert_eq!(answer(&proxy, &["PROXY UNKNOWN\r\n", GET]), Some(200));
    assert_eq!(seen(&origin), ["unverified", "127.0.0.1"]);
    assert_eq!(answer(&proxy, &[GET]), None);
    proxy.reconfigure("trusted_proxies: [198.51.100.7]");
    assert_eq!(answer(&proxy, &[&header, GET]), None);
    proxy.await_log("outside `trusted_proxies`");
}

#[test]
fn a_unix_listener_takes_the_headers_address_or_serves_without_one() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).with("{ listen: 'unix:gate.sock', trusted_proxies: null }").start();
    let proxy = proxy.stop(nix::sys::signal::Signal::SIGKILL).start();
    let mut connection = Connection(BufReader::new(UnixStream::connect(proxy.setup.path("gate.sock")).unwrap()));
    assert_eq!(connection.ask(Proxy::request("a", GOOGLEBOT, GOOGLE, "/a")).status(), 200);
    assert_eq!(seen(&origin), ["verified", GOOGLE]);
    assert_eq!(connection.ask(GET).status(), 200);
    assert_eq!(seen(&origin), ["unverified", ""]);
    assert_eq!(run(&mut proxy.setup.command("serve"), b"").code, 2, "a socket in use is not stolen");
}

#[test]
fn a_cdn_is_trusted_once_its_list_loads_and_doubted_without_its_preset() {
    let (origin, publisher) = (Origin::new(), Origin::answering(|_| reply(503, &[], "")));
    let ranges = format!("ranges: {{ google-common: [192.0.2.0/24], fastly: '{}' }}", publisher.url());
    let mut proxy = Setup::before(&origin)
        .with(&ranges)
        .with("{ trusted_proxies: [127.0.0.1, fastly], ranges_refresh: 200ms }")
        .start();
    let identity = |proxy: &Proxy, chain: &str| {
        proxy.get(GOOGLEBOT, chain, "/a");
        seen(&origin)[0].clone()
    };
    assert_eq!(identity(&proxy, OUTSIDER), "unverified");
    publisher.answer(|_| reply(200, &[], r#"{"addresses": ["198.51.100.0/24"], "ipv6_addresses": []}"#));
    eventually("the preset loads", || identity(&proxy, "192.0.2.1, 198.51.100.5") == "verified");
    assert_eq!(identity(&proxy, "192.0.2.1, 203.0.113.9, 198.51.100.5"), "impersonator");
    proxy.reconfigure("trusted_proxies: [127.0.0.1]");
    assert_eq!(identity(&proxy, "192.0.2.1, 198.51.100.5"), "unverified");
}

#[test]
fn another_client_header_can_be_named_and_cloudfronts_user_agent_is_warned_of() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).with("client_ip_header: CF-Connecting-IP").start();
    proxy.ask(&GET.replace("Host", "cf-connecting-ip: 192.0.2.1\r\nHost"));
    assert_eq!(seen(&origin), ["verified", "192.0.2.1, 127.0.0.1"]);
    assert_eq!(proxy.status("Amazon CloudFront", OUTSIDER, "/private/"), 200);
    proxy.await_log("hides every bot");
    assert_eq!(proxy.metric("robotgate_warning", &["cloudfront_user_agent"]), 1.0);
}
