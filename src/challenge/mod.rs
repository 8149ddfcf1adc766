//! The challenge page, and the passes that solving it earns.
//!
//! The page carries a signed ticket, `EXPIRES.ID.MAC`. The browser finds a number for which the hash
//! of `MAC.NUMBER` starts with zeros, and sets the ticket and number as its cookie. Nothing is
//! stored, so any replica with the secret can check a pass, and nothing is posted or redirected.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::hmac;
use sha2::{Digest, Sha256};

use crate::clock::since_epoch;
use crate::policy::Request;

pub const CONTENT_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";
const COOKIE: &str = "robotgate_pass";
const LIFE: Duration = Duration::from_secs(24 * 3600);
/// 65,536 hashes on average. Its job is to demand a real browser, not to make one wait.
const ZERO_BITS: u32 = 16;
/// Sibling hosts may set the same cookie, but a client must not be able to buy endless checks.
const MOST_COOKIES: usize = 4;

/// On one line, so that nginx's forward-auth can carry it in a header.
static PAGE: LazyLock<String> = LazyLock::new(|| {
    let page = include_str!("page.html").replace("{script}", include_str!("solve.js"));
    let code = page.lines().map(str::trim).filter(|line| !line.starts_with("//"));
    let page = Vec::from_iter(code).join(" ");
    page.replace("{cookie}", COOKIE)
        .replace("{bits}", &ZERO_BITS.to_string())
        .replace("{life}", &LIFE.as_secs().to_string())
});

pub struct Passes(hmac::Key);

impl Passes {
    pub fn new(secret: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()))
    }

    /// `reason` names the rule. It comes from robots.txt, and so is escaped.
    pub fn page(&self, request: &Request, reason: &str, now: SystemTime) -> String {
        let claims = format!("{}.{:x}", since_epoch(now + LIFE).as_secs(), fastrand::u64(..));
        let ticket = format!("{claims}.{}", self.mac(&claims, request));
        PAGE.replacen("{ticket}", &ticket, 1).replacen("{reason}", &maud::html! { (reason) }.into_string(), 1)
    }

    /// The id of the request's pass, if it holds a valid one.
    pub fn held_by(&self, request: &Request, now: SystemTime) -> Option<u64> {
        let lines = request.headers?.get_all(http::header::COOKIE).into_iter();
        let cookies = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
        let passes =
            cookies.filter_map(|cookie| cookie.trim_ascii().strip_prefix(COOKIE.as_bytes())?.strip_prefix(b"="));
        passes.take(MOST_COOKIES).find_map(|pass| self.check(str::from_utf8(pass).ok()?, request, now))
    }

    fn check(&self, pass: &str, request: &Request, now: SystemTime) -> Option<u64> {
        let (claims, work) = pass.split_at(pass.match_indices('.').nth(1)?.0);
        let ((expires, id), (mac, _)) = (claims.split_once('.')?, work[1..].split_once('.')?);
        let is_solved = u32::from_be_bytes(*Sha256::digest(&work[1..]).first_chunk()?).leading_zeros() >= ZERO_BITS;
        // Comparing digests takes the same time however much of a forgery is right.
        let is_ours = || Sha256::digest(mac) == Sha256::digest(self.mac(claims, request));
        (is_solved && since_epoch(now).as_secs() < expires.parse().ok()? && is_ours())
            .then(|| u64::from_str_radix(id, 16).ok())?
    }

    /// Binds a ticket to one host, subscriber and browser, so that it is no use elsewhere. An address
    /// in doubt may be any of several proxies', and binding to it would loop.
    fn mac(&self, claims: &str, request: &Request) -> String {
        let subscriber = request.client.subscriber().map(|address| address.to_string()).unwrap_or_default();
        let signed =
            [claims.as_bytes(), request.host.as_bytes(), subscriber.as_bytes(), request.user_agent].join(&b'\n');
        BASE64_URL_SAFE_NO_PAD.encode(&hmac::sign(&self.0, &signed).as_ref()[..24])
    }
}
