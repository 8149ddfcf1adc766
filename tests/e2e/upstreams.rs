//! Several upstreams, their health, and each way of reaching one.

use std::io::ErrorKind;
use std::process::Command;

use crate::support::*;

const POST: &str = "POST /a HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\n\r\nbody";

fn before_both(first: &Origin, second: &Origin) -> Setup {
    Setup::before(first).site(&format!("upstream: ['{}', '{}']", first.url(), second.url()))
}

#[test]
fn requests_are_shared_and_fail_over_and_an_origin_that_returns_is_used_again() {
    let (first, second) = (Origin::new(), Origin::new());
    let proxy = before_both(&first, &second).start();
    (0..10).for_each(|_| _ = proxy.get(CHROME, OUTSIDER, "/a"));
    assert_eq!([&first, &second].map(|origin| origin.requests("/a").len()), [5, 5]);

    let address = second.address;
    drop(second);
    assert_eq!([(); 6].map(|()| proxy.status(CHROME, OUTSIDER, "/a")), [200; 6]);
    assert_eq!([(); 6].map(|()| proxy.ask(POST).text()), ["body"; 6]);
    assert_eq!(proxy.metric("robotgate_upstream_healthy", &[]), 1.0);
    let second = Origin::at(address);
    eventually("it is used again", || proxy.status(CHROME, OUTSIDER, "/a") == 200 && !second.requests("/a").is_empty());
}

#[test]
fn a_health_check_takes_out_an_origin_that_still_accepts() {
    let (sick, well) = (Origin::answering(|_| reply(503, &[], "")), Origin::new());
    let proxy = before_both(&sick, &well).site("{ health_check: /healthz, hosts: [a.example] }").start();
    proxy.await_log("its health check answered 503");
    assert_eq!([(); 4].map(|()| proxy.status(CHROME, OUTSIDER, "/a")), [200; 4]);
    assert_eq!(sick.last("/healthz").header("host"), "a.example");
}

#[test]
fn a_request_that_an_origin_drops_is_repeated_only_if_that_is_safe() {
    let dropping = || Origin::handling(|_, _| Err(ErrorKind::Other.into()));
    let (first, second) = (dropping(), dropping());
    let proxy = before_both(&first, &second).start();
    let seen = || first.requests("/a").len() + second.requests("/a").len();
    assert_eq!((proxy.ask(POST).status(), seen()), (502, 1));
    assert_eq!((proxy.status(CHROME, OUTSIDER, "/a"), seen()), (502, 3));
}

#[test]
fn a_request_waits_out_an_origins_restart() {
    let origin = Origin::new();
    let (proxy, address) = (Setup::before(&origin).start(), origin.address);
    drop(origin);
    let mut connection = proxy.connect();
    connection.write(POST).unwrap();
    proxy.await_log("is down");
    let _origin = Origin::at(address);
    assert_eq!(connection.read().unwrap().text(), "body");
}

#[test]
fn a_name_that_moves_is_found_again() {
    // A mount namespace gives the proxy a hosts file of its own.
    let Some(mut unshare) = program("unshare") else { return };
    if run(program("unshare").unwrap().args(["-rm", "true"]), b"").code != 0 {
        return crate::common::skipped("this system allows no mount namespace");
    }
    let port = free_address().port();
    let old = Origin::at(([127, 0, 0, 2], port).into());
    let setup =
        Setup::before(&old).site(&format!("upstream: 'http://app.test:{port}'")).file("hosts", "127.0.0.2 app.test\n");
    let serve: Command = setup.command("serve");
    unshare.args(["-rm", "sh", "-c", r#"mount --bind "$0" /etc/hosts && exec "$@""#]).arg(setup.path("hosts"));
    unshare.arg(serve.get_program()).args(serve.get_args());
    let proxy = setup.start_with(unshare);
    assert_eq!(proxy.status(CHROME, OUTSIDER, "/a"), 200);

    drop(old);
    let new = Origin::at(([127, 0, 0, 3], port).into());
    proxy.setup.write("hosts", "127.0.0.3 app.test\n");
    eventually("the new address is used", || proxy.status(CHROME, OUTSIDER, "/a") == 200);
    assert_eq!(new.requests("/a").len(), 1);
}

#[test]
fn nginx_is_reached_by_verified_https_by_h2c_and_by_a_unix_socket() {
    let websockets = crate::forwarding::echoing_websockets();
    let (setup, [tls, h2c]) = (Setup::before(&websockets), [(); 2].map(|()| free_address()));
    Authority::new(&setup).issue(&setup, "localhost");
    let server = format!(
        "server {{ listen {tls} ssl; listen {h2c} http2; listen unix:{}; ssl_certificate localhost.pem; ssl_certificate_key localhost.key;
           location = /robots.txt {{ return 200 'User-agent: *\\nDisallow: /$host'; }}
           location = /ws {{ proxy_pass {}; proxy_http_version 1.1; proxy_set_header Upgrade websocket; proxy_set_header Connection upgrade; }}
           location / {{ return 200 '$scheme $server_protocol $host $http_x_forwarded_host'; }} }}",
        setup.path("origin.sock").display(),
        websockets.url(),
    );
    let Some(_nginx) = Daemon::nginx(&setup, tls, &server) else { return };
    let sites = format!(
        "sites:
        - {{ hosts: tls, upstream: 'https://localhost:{port}', upstream_ca: ca.pem }}
        - {{ hosts: h2c, upstream: 'h2c://{h2c}' }}
        - {{ hosts: unix, upstream: 'unix:origin.sock' }}
        - {{ hosts: unknown-ca, upstream: 'https://localhost:{port}' }}
        - {{ hosts: wrong-name, upstream: 'https://{tls}', upstream_ca: ca.pem }}",
        port = tls.port(),
    );
    let proxy = setup.with(&sites).start();
    let get = |host: &str, user_agent| proxy.ask(&Proxy::request(host, user_agent, OUTSIDER, &format!("/{host}")));
    assert_eq!(
        ["tls", "h2c", "unix"].map(|host| get(host, CHROME).text()),
        ["https HTTP/1.1 tls tls", "http HTTP/2.0 h2c h2c", "http HTTP/1.1 unix unix"]
    );
    assert_eq!(["tls", "h2c", "unix"].map(|host| get(host, GPTBOT).status()), [403; 3]);
    assert_eq!(["unknown-ca", "wrong-name"].map(|host| get(host, CHROME).status()), [502; 2]);
    for host in ["tls", "unix"] {
        let mut socket = proxy.connect();
        assert_eq!(socket.ask(crate::forwarding::UPGRADE.replace("Host: a", &format!("Host: {host}"))).status(), 101);
        socket.write("ping").unwrap();
        assert_eq!(socket.bytes(4).unwrap(), b"ping");
    }
}

#[test]
fn grpc_trailers_pass_between_http_2_ends() {
    let Some((mut nghttpd, mut nghttp)) = program("nghttpd").zip(program("nghttp")) else { return };
    let (setup, address) = (Setup::before(&Origin::new()).file("request", "message"), free_address());
    nghttpd.args([
        "--no-tls",
        "--echo-upload",
        "--trailer",
        "grpc-status: 7",
        "-a",
        "127.0.0.1",
        &address.port().to_string(),
    ]);
    let _origin = Daemon::start(&mut nghttpd, &setup, address);
    let proxy = setup.with_tls().0.site(&format!("upstream: 'h2c://{address}'")).start();
    nghttp
        .args(["-v", "-H", "content-type: application/grpc", "-H", "te: trailers", "-d"])
        .arg(proxy.setup.path("request"));
    let frames = succeed(nghttp.arg(format!("https://{}/pkg.Service/Call", proxy.addresses[1])));
    assert!(frames.contains("message") && frames.contains("grpc-status: 7"), "{frames}");
}

#[test]
fn git_clones_and_pushes_through_a_site_closed_to_all_bots() {
    if program("git").is_none() {
        return;
    }
    let origin = Origin::new();
    let proxy = Setup::before(&origin).robots("User-agent: *\nUser-agent: git\nDisallow: /").with_tls().0.start();
    let root = proxy.setup.path("");
    let git = |folder: &str, arguments: &str| {
        let mut git = program("git").unwrap();
        git.current_dir(root.join(folder)).env("GIT_SSL_CAINFO", root.join("ca.pem"));
        succeed(git.args(["-c", "user.name=Test", "-c", "user.email=test@a.example"]).args(arguments.split(' ')))
    };
    git("", "init --bare -b main r.git");
    serve_git(&origin, &root);

    git("", &format!("clone http://{}/r.git first", proxy.addresses[0]));
    let content = Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(3_000_000));
    std::fs::write(root.join("first/file"), &content).unwrap();
    for step in ["add file", "commit -m Add", "push origin HEAD:main"] {
        git("first", step);
    }
    git("", &format!("clone https://localhost:{}/r.git second", proxy.addresses[1].port()));
    assert!(std::fs::read(root.join("second/file")).unwrap() == content);
}

pub fn serve_git(origin: &Origin, root: &std::path::Path) {
    let repositories = root.to_owned();
    origin.handle(move |mut request, connection| {
        connection.read_body(&mut request)?;
        connection.write(git_http_backend(&repositories, &request))
    });
}

fn git_http_backend(repositories: &std::path::Path, request: &Message) -> Vec<u8> {
    let (path, query) = request.target().split_once('?').unwrap_or((request.target(), ""));
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, &request.body).unwrap();
    let mut backend = program("git").unwrap();
    backend.arg("http-backend").stdin(input.reopen().unwrap()).env("GIT_PROJECT_ROOT", repositories).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "test"),
        ("REQUEST_METHOD", request.first_line.split(' ').next().unwrap()),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", request.header("content-type")),
    ]);
    let output = backend.output().unwrap().stdout;
    let body_length = output.len() - output.windows(4).position(|end| end == b"\r\n\r\n").unwrap() - 4;
    [format!("HTTP/1.1 200 OK\r\nContent-Length: {body_length}\r\n").into_bytes(), output].concat()
}

#[test]
fn robots_tags_go_by_path_and_agent_and_an_unreadable_noindex_is_warned_of() {
    let origin = Origin::answering(|_| reply(200, &["X-Robots-Tag: nofollow"], ""));
    let tags =
        "robots_tag: [{ path: '/*.pdf$', value: noai }, { path: [/a, /private/], agent: bingbot, value: noindex }]";
    let proxy = Setup::before(&origin).site(tags).start();
    let tags = |target| proxy.get(CHROME, OUTSIDER, target).all("x-robots-tag").join(" | ");
    assert_eq!(
        ["/a.pdf", "/b.pdf", "/b"].map(tags),
        ["nofollow | noai | bingbot: noindex", "nofollow | noai", "nofollow"]
    );
    proxy.await_log("noindex on /private/");
    assert!(!proxy.log().contains("noindex on /a"));
}
