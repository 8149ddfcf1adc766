//! TLS, HTTP/2 and ACME.

use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::*;

/// Runs curl, trusting `ca.pem`, with `host` leading to `listener`.
fn curl(proxy: &Proxy, listener: usize, url: &str, arguments: &[&str]) -> Option<Ran> {
    let mut curl = program("curl")?;
    curl.args(["-sS", "-m", "20", "--connect-to", &format!("::{}", proxy.addresses[listener]), "--cacert"]);
    Some(run(curl.arg(proxy.setup.path("ca.pem")).args(arguments).arg(url), b""))
}

#[test]
fn each_name_gets_its_sites_certificate_and_renewals_apply_live() {
    let origin = Origin::new();
    let (setup, authority) = Setup::before(&origin).with_tls();
    let site = |host: &str| {
        authority.issue(&setup, host);
        json!({ "hosts": host, "upstream": origin.url(), "tls": { "cert": format!("{host}.pem"), "key": format!("{host}.key") } })
    };
    let sites = json!({ "sites": [site("a.example"), site("*.b.example")] }).to_string();
    let proxy = setup.with(&sites).start();
    let connect = |authority: &Authority, host| authority.connect(proxy.addresses[1], host);
    for host in ["a.example", "x.b.example"] {
        assert_eq!(connect(&authority, host).unwrap().ask(Proxy::request(host, CHROME, OUTSIDER, "/a")).text(), "page");
    }
    assert_eq!(origin.last("/a").header("x-forwarded-proto"), "https");
    assert!(proxy.metric("robotgate_certificate_expiry_timestamp_seconds", &["a.example"]) > 1.8e9);

    let mut open = connect(&authority, "a.example").unwrap();
    std::fs::copy(proxy.setup.path("localhost.key"), proxy.setup.path("a.example.key")).unwrap();
    proxy.await_log("does not suit the certificate");
    assert!(connect(&authority, "a.example").is_ok(), "a mismatched pair is not taken");
    let renewer = Authority::new(&proxy.setup);
    renewer.issue(&proxy.setup, "a.example");
    eventually("the renewal is served", || connect(&renewer, "a.example").is_ok());
    assert_eq!(open.ask(Proxy::request("a.example", CHROME, OUTSIDER, "/a")).text(), "page");
}

#[test]
fn curl_is_served_and_refused_over_each_protocol() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).with_tls().0.start();
    let upload = "x".repeat(3_000_000);
    proxy.setup.write("upload", &upload);
    let from_file = format!("@{}", proxy.setup.path("upload").display());
    for (listener, url, protocol, version) in [
        (1, "https://localhost/a", "--http2", "2"),
        (1, "https://localhost/a", "--http1.1", "1.1"),
        (0, "http://localhost/a", "--http2-prior-knowledge", "2"),
    ] {
        let ask = |more: &[&str]| {
            curl(&proxy, listener, url, &[&[protocol, "-w", " %{http_code} %{http_version}"], more].concat())
        };
        let Some(page) = ask(&[]) else { return };
        assert_eq!(page.stdout, format!("page 200 {version}"), "{}", page.stderr);
        assert_eq!(origin.last("/a").header("x-forwarded-host"), "localhost");
        assert!(ask(&["-A", GPTBOT]).unwrap().stdout.ends_with(&format!("User-agent: GPTBot\n 403 {version}")));
        assert_eq!(ask(&["-A", GPTBOT, "--head"]).unwrap().code, 0);
        assert!(ask(&["-H", "Expect:", "--data-binary", &from_file]).unwrap().stdout.starts_with(&upload));
    }
}

#[test]
fn keys_are_exchanged_in_the_clients_first_group_without_a_second_hello() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).with_tls().0.start();
    for groups in ["X25519:P-256:P-384", "P-256:P-384", "P-384:X25519", "P-384"] {
        let Some(ran) = curl(&proxy, 1, "https://localhost/a", &["--verbose", "--curves", groups]) else { return };
        assert_eq!((&*ran.stdout, ran.stderr.matches("Client hello").count()), ("page", 1), "{groups}");
    }
}

#[test]
fn cookies_split_by_http_2_reach_an_http_1_origin_joined() {
    let Some(mut nghttp) = program("nghttp") else { return };
    let origin = Origin::new();
    let proxy = Setup::before(&origin).with_tls().0.start();
    nghttp.args(["-m", "50", "-H", "cookie: a=1", "-H", "cookie: b=2", &format!("https://{}/a", proxy.addresses[1])]);
    assert_eq!(succeed(&mut nghttp), "page".repeat(50));
    assert_eq!(origin.last("/a").all("cookie"), ["a=1; b=2"]);
}

#[test]
fn http_is_redirected_except_for_acme_and_what_a_trusted_proxy_marks_as_https() {
    let origin = Origin::new();
    let mut proxy = Setup::before(&origin).with_tls().0.site("redirect_http: true").start();
    let ask = |proxy: &Proxy, start: &str, more: &str| {
        let answer = proxy.ask(&format!("{start} HTTP/1.1\r\n{more}\r\n\r\n"));
        format!("{} {}", answer.status(), answer.header("location"))
    };
    assert_eq!(ask(&proxy, "GET //b?c", "Host: a.example"), "301 https://a.example//b?c");
    assert_eq!(
        ask(&proxy, "POST /", "Host: a.example:8080"),
        format!("308 https://a.example:{}/", proxy.addresses[1].port())
    );
    assert_eq!(ask(&proxy, "GET /.well-known/acme-challenge/t", "Host: a.example"), "200 ");
    assert_eq!(ask(&proxy, "GET /", "Host: a.example\r\nX-Forwarded-Proto: https"), "200 ");
    proxy.reconfigure("trusted_proxies: []");
    assert_eq!(ask(&proxy, "GET /", "Host: a.example\r\nX-Forwarded-Proto: https"), "301 https://a.example/");
}

/// Pebble, which resolves `a.example` and `b.example` to loopback, and a set-up that uses it.
fn with_pebble(origin: &Origin, certificate_seconds: u32) -> Option<(Setup, Daemon, Dns, String)> {
    let mut pebble = program("pebble")?;
    let dns = Dns::serving(&[("203.0.113.1", "a.example", "127.0.0.1"), ("203.0.113.2", "b.example", "127.0.0.1")]);
    let (setup, [directory, management, http]) = (Setup::before(origin), [(); 3].map(|()| free_address()));
    Authority::new(&setup).issue(&setup, "localhost");
    std::fs::rename(setup.path("ca.pem"), setup.path("pebble-ca.pem")).unwrap();
    let settings = json!({ "pebble": {
        "listenAddress": directory, "managementListenAddress": management, "certificate": "localhost.pem", "privateKey": "localhost.key",
        "httpPort": http.port(), "tlsPort": 1, "certificateValidityPeriod": certificate_seconds,
    }});
    setup.write("pebble.json", &settings.to_string());
    pebble.args(["-config", "pebble.json", "-dnsserver", &dns.address.to_string()]);
    let daemon =
        Daemon::start(pebble.env("PEBBLE_VA_NOSLEEP", "1").env("PEBBLE_WFE_NONCEREJECT", "0"), &setup, management);
    let config = json!({
        "listen": [http, { "address": "127.0.0.1:0", "tls": true }],
        "acme": { "email": "admin@a.example", "directory": format!("https://localhost:{}/dir", directory.port()), "ca": "pebble-ca.pem" },
    });
    let root = succeed(
        program("curl")?
            .arg("--cacert")
            .arg(setup.path("pebble-ca.pem"))
            .arg(format!("https://localhost:{}/roots/0", management.port())),
    );
    Some((setup.with(&config.to_string()).site("{ tls: acme, redirect_http: true }"), daemon, dns, root))
}

#[test]
fn acme_gets_only_the_names_spelled_out_and_keeps_them_private_across_a_restart() {
    let origin = Origin::new();
    let Some((setup, pebble, _dns, root)) = with_pebble(&origin, 86_400) else { return };
    let proxy =
        setup.file("ca.pem", &root).site("hosts: [a.example, absent.example, b.example, '*.a.example']").start();
    let is_served =
        |proxy: &Proxy, host: &str| curl(proxy, 1, &format!("https://{host}/"), &[]).unwrap().stdout == "page";
    eventually("both certificates are issued", || is_served(&proxy, "a.example") && is_served(&proxy, "b.example"));
    assert!(!is_served(&proxy, "chosen.a.example") && !pebble.log().contains("chosen"));
    assert_eq!(proxy.get(CHROME, OUTSIDER, "/.well-known/acme-challenge/other").text(), "page");

    proxy.await_log("cannot get a certificate for absent.example, trying again in 1");
    assert_eq!(proxy.metric("robotgate_source_failures_total", &["acme"]), 1.0, "a failed name backs off");
    for file in proxy.setup.path("state").read_dir().unwrap().flatten() {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{file:?}");
    }
    drop(pebble);
    assert!(is_served(&proxy.stop(Signal::SIGTERM).start(), "a.example"));
}

#[test]
fn acme_renews_before_expiry_with_the_stored_account() {
    let origin = Origin::new();
    let Some((setup, pebble, _dns, _)) = with_pebble(&origin, 6) else { return };
    let proxy = setup.site("hosts: [a.example]").start();
    proxy.await_log("got a certificate");
    let expiry = |proxy: &Proxy| proxy.metric("robotgate_certificate_expiry_timestamp_seconds", &[]);
    let first = expiry(&proxy);
    let proxy = proxy.stop(Signal::SIGTERM).start();
    eventually("a renewal", || expiry(&proxy) > first);
    assert_eq!(pebble.log().matches("POST /sign-me-up").count(), 1);
}
