//! What the challenge signs: tickets, the passes that they become, and tokens that lead back to a page.
//!
//! The page carries a ticket, `EXPIRES.ID.MAC`. The browser finds a number for which the hash of
//! `MAC.NUMBER` starts with zeros, and sets the ticket and number as its cookie. Any replica with
//! the secret can check such a pass.

mod first_request;
mod query;
mod token;

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
pub use first_request::FirstRequest;
use http::{HeaderMap, HeaderName, header};
use ipnet::IpNet;
use parking_lot::Mutex;
pub use query::{FROM, GO, Stripped, form_fields, may_hold_token, query_of};
use quick_cache::sync::Cache;
use ring::hmac;
use sha2::{Digest, Sha256};
use smallvec::SmallVec;
pub use token::{Purpose, Token};

use crate::clock::since_epoch;
use crate::policy::Request;

pub const COOKIE: &str = "robotgate_pass";
/// Holds the pass of a request whose cookies have been put back as they first were. No origin gets it.
pub const SET_ASIDE: HeaderName = HeaderName::from_static("x-robotgate-pass");
pub const LIFE: Duration = Duration::from_secs(24 * 3600);
/// 65,536 hashes on average. Its job is to demand a real browser, not to make one wait.
pub const ZERO_BITS: u32 = 16;
/// A challenge counts as solved if the answer comes within this.
pub const TIME_TO_SOLVE: Duration = Duration::from_secs(300);
/// Sibling hosts may set the same cookie, but a client must not be able to buy endless checks.
const MOST_COOKIES: usize = 4;
/// Home, work and a carrier, over both IPv4 and IPv6. A botnet has hundreds.
const MOST_NETWORKS: usize = 8;
/// Under 200 bytes each. A pass that is evicted starts its count again, which errs towards serving.
const MOST_PASSES: usize = 100_000;
/// Under 1 kB each, and needed only while a page redirects or is reloaded.
const MOST_NAVIGATIONS: usize = 10_000;

type Networks = Arc<Mutex<SmallVec<IpAddr, 2>>>;

pub struct Passes {
    key: hmac::Key,
    /// Where each pass has been used, as far as this replica has seen.
    networks: Cache<u64, Networks>,
    /// By a token's id, the cookies that were kept from its navigation.
    withheld: Cache<u64, Arc<[u32]>>,
}

impl Passes {
    pub fn new(secret: &str) -> Self {
        Self {
            key: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()),
            networks: Cache::new(MOST_PASSES),
            withheld: Cache::new(MOST_NAVIGATIONS),
        }
    }

    pub fn ticket(&self, id: u64, request: &Request, now: SystemTime) -> String {
        let claims = format!("{}.{id:x}", since_epoch(now + LIFE).as_secs());
        format!("{claims}.{}", self.mac(&claims, request))
    }

    /// The id of the request's pass, if it holds one that is valid, and good on its network.
    pub fn held_by(&self, request: &Request, now: SystemTime) -> Option<u64> {
        let id = offered_passes(request.headers?).find_map(|pass| self.check(pass, request, now))?;
        // An address in doubt may be any of several proxies'.
        let Some(network) = request.client.subscriber().map(network_of) else { return Some(id) };
        let Ok(networks) = self.networks.get_or_insert_with(&id, || Ok::<_, Infallible>(Networks::default()));
        let mut networks = networks.lock();
        if !networks.contains(&network) && networks.len() < MOST_NETWORKS {
            networks.push(network);
        }
        networks.contains(&network).then_some(id)
    }

    fn check(&self, pass: &str, request: &Request, now: SystemTime) -> Option<u64> {
        let (claims, work) = pass.split_at(pass.match_indices('.').nth(1)?.0);
        let ((_, id), (mac, _)) = (claims.split_once('.')?, work[1..].split_once('.')?);
        let is_solved = u32::from_be_bytes(*Sha256::digest(&work[1..]).first_chunk()?).leading_zeros() >= ZERO_BITS;
        if !is_solved || expiry(pass)? <= since_epoch(now) || !self.is_signed(claims, mac, request) {
            return None;
        }
        u64::from_str_radix(id, 16).ok()
    }

    /// Binds `claims` to one host and browser, so that they are no use elsewhere.
    fn mac(&self, claims: &str, request: &Request) -> String {
        let signed = [claims.as_bytes(), request.host.as_bytes(), request.user_agent].join(&b'\n');
        BASE64_URL_SAFE_NO_PAD.encode(&hmac::sign(&self.key, &signed).as_ref()[..24])
    }

    /// Comparing digests takes the same time however much of a forgery is right.
    fn is_signed(&self, claims: &str, mac: &str, request: &Request) -> bool {
        Sha256::digest(mac) == Sha256::digest(self.mac(claims, request))
    }
}

/// A quick test, which checks no signature.
pub fn offers_new_pass(headers: &HeaderMap, now: SystemTime) -> bool {
    offered_passes(headers).filter_map(expiry).any(|expiry| expiry > since_epoch(now) + LIFE - TIME_TO_SOLVE)
}

/// Each `name=value`, over all the header's lines.
pub fn cookies(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';')).map(<[u8]>::trim_ascii)
}

pub fn pass_in(cookie: &[u8]) -> Option<&[u8]> {
    cookie.strip_prefix(COOKIE.as_bytes())?.strip_prefix(b"=")
}

fn offered_passes(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let set_aside = headers.get_all(SET_ASIDE).into_iter().map(|pass| pass.as_bytes());
    let passes = cookies(headers).filter_map(pass_in).chain(set_aside);
    passes.take(MOST_COOKIES).filter_map(|pass| str::from_utf8(pass).ok())
}

fn expiry(pass: &str) -> Option<Duration> {
    pass.split_once('.')?.0.parse().ok().map(Duration::from_secs)
}

/// The smallest block that is routed by itself, within which a carrier moves its subscribers.
fn network_of(address: IpAddr) -> IpAddr {
    IpNet::new_assert(address, if address.is_ipv4() { 24 } else { 48 }).network()
}
