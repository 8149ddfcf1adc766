//! Web Bot Auth, against signatures made by Cloudflare's crate.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use indexmap::IndexMap;
use ring::signature::{Ed25519KeyPair, KeyPair};
use web_bot_auth::components::{
    CoveredComponent, DerivedComponent, HTTPField, HTTPFieldParameters, HTTPFieldParametersSet,
};
use web_bot_auth::keyring::{Algorithm, Thumbprintable};
use web_bot_auth::message_signatures::{MessageSigner, UnsignedMessage};

use crate::challenge::with_header;
use crate::support::*;

const SEED: [u8; 32] = [7; 32];

struct Signed {
    covered: IndexMap<CoveredComponent, String>,
    headers: String,
}

impl UnsignedMessage for Signed {
    fn fetch_components_to_cover(&self) -> IndexMap<CoveredComponent, String> {
        self.covered.clone()
    }

    fn register_header_contents(&mut self, input: String, signature: String) {
        self.headers += &format!("\r\nSignature-Input: sig1={input}\r\nSignature: sig1={signature}");
    }
}

fn public_key() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Ed25519KeyPair::from_seed_unchecked(&SEED).unwrap().public_key())
}

fn key_id() -> String {
    Thumbprintable::OKP { crv: "Ed25519".into(), x: public_key() }.b64_thumbprint()
}

/// With `key`, Signature-Agent is a dictionary. Without, it is the older bare string.
fn sign(signer: &str, authority: &str, key: Option<&str>, seed: [u8; 32]) -> String {
    let parameters = HTTPFieldParametersSet(Vec::from_iter(key.map(|key| HTTPFieldParameters::Key(key.into()))));
    let covered = IndexMap::from_iter([
        (CoveredComponent::Derived(DerivedComponent::Authority { req: false }), authority.into()),
        (CoveredComponent::Derived(DerivedComponent::Method { req: false }), "GET".into()),
        (CoveredComponent::HTTP(HTTPField { name: "signature-agent".into(), parameters }), format!("\"{signer}\"")),
    ]);
    let mut message = Signed {
        covered,
        headers: format!("Signature-Agent: {}\"{signer}\"", key.map(|key| format!("{key}=")).unwrap_or_default()),
    };
    let signer = MessageSigner { keyid: key_id(), nonce: "n".into(), tag: "web-bot-auth".into() };
    signer
        .generate_signature_headers_content(&mut message, Duration::from_secs(300), Algorithm::Ed25519, &seed)
        .unwrap();
    message.headers
}

/// The crate signs only for the present, so other times are written out here.
fn sign_between(signer: &str, created: i64, expires: i64) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    let input = format!(
        r#"("@authority" "signature-agent");created={};expires={};keyid="{}";tag="web-bot-auth""#,
        now + created,
        now + expires,
        key_id()
    );
    let base = format!("\"@authority\": a.example\n\"signature-agent\": \"{signer}\"\n\"@signature-params\": {input}");
    let signature = BASE64_STANDARD.encode(Ed25519KeyPair::from_seed_unchecked(&SEED).unwrap().sign(base.as_bytes()));
    format!("Signature-Agent: \"{signer}\"\r\nSignature-Input: s={input}\r\nSignature: s=:{signature}:")
}

fn directory() -> Origin {
    Origin::answering(|_| {
        reply(
            200,
            &[],
            &serde_json::json!({ "keys": [{ "kty": "OKP", "crv": "Ed25519", "x": public_key() }] }).to_string(),
        )
    })
}

fn before(origin: &Origin, signer: &str) -> Proxy {
    Setup::before(origin)
        .with(&format!("crawlers: [{{ name: AcmeAgent, purpose: ai-user, signature_agent: '{signer}' }}]"))
        .start()
}

fn seen(proxy: &Proxy, origin: &Origin, headers: &str) -> String {
    assert_eq!(proxy.ask(&with_header(&Proxy::request("a.example", CHROME, OUTSIDER, "/a"), headers)).status(), 200);
    ["x-robotgate-agent", "x-robotgate-identity"].map(|name| origin.last("/a").header(name).to_owned()).join(" ")
}

#[test]
fn a_signature_proves_its_agent_under_a_browsers_header_and_binds_it() {
    let (origin, directory) = (Origin::new(), directory());
    let (proxy, signer) = (before(&origin, &directory.url()), directory.url());
    for headers in [
        sign(&signer, "a.example", None, SEED),
        sign(&signer, "a.example", Some("sig1"), SEED),
        sign_between(&signer, -10, 10),
    ] {
        assert_eq!(seen(&proxy, &origin, &headers), "AcmeAgent verified", "{headers}");
        assert_eq!(
            proxy.ask(&with_header(&Proxy::request("a.example", CHROME, OUTSIDER, "/private/"), &headers)).status(),
            403
        );
    }
    assert_eq!(directory.requests("/.well-known/http-message-signatures-directory").len(), 1);

    let mut check = proxy.setup.command("check");
    check.args(["-A", CHROME, "https://a.example/private/", "--robots"]).arg(proxy.setup.path("robots.txt"));
    check.args(sign(&signer, "a.example", None, SEED).split("\r\n").flat_map(|header| ["-H", header]));
    assert!(run(&mut check, b"").stdout.contains("AcmeAgent (verified)"));
}

#[test]
fn a_bad_signature_proves_nothing_and_a_clients_directory_is_never_fetched() {
    let (origin, directory, chosen) = (Origin::new(), directory(), directory());
    let (proxy, signer) = (before(&origin, &directory.url()), directory.url());
    for headers in [
        sign_between(&signer, -100, -10),
        sign_between(&signer, 600, 900),
        sign_between(&signer, -10, 9_000_000),
        sign(&signer, "b.example", None, SEED),
        sign(&signer, "a.example", None, [8; 32]),
        sign(&chosen.url(), "a.example", None, SEED),
        sign("https://chatgpt.com", "a.example", None, SEED),
        "Signature-Agent: (\r\nSignature-Input: =\r\nSignature: :".into(),
    ] {
        assert_eq!(seen(&proxy, &origin, &headers), " ", "{headers}");
    }
    assert_eq!(chosen.count(|_| true), 0);
}

#[test]
fn a_directory_may_not_redirect() {
    let (origin, elsewhere) = (Origin::new(), directory());
    let location = format!("Location: {}/keys", elsewhere.url());
    let moved = Origin::answering(move |_| reply(302, &[&location], ""));
    let proxy = before(&origin, &moved.url());
    assert_eq!(seen(&proxy, &origin, &sign(&moved.url(), "a.example", None, SEED)), " ");
    assert_eq!((elsewhere.count(|_| true), proxy.metric("robotgate_source_failing", &["keys"])), (0, 1.0));
}
