//! One line of an access log: Combined, vhost-Combined, or Caddy's, Traefik's or robotgate's JSON.

use std::borrow::Cow;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use memchr::{memchr, memchr2};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::net::parse_address;

type Text<'a> = Cow<'a, [u8]>;

/// The address and time stay as text, since most requests are judged without them.
#[derive(Debug)]
pub struct Entry<'a> {
    /// Empty if the format has none.
    pub host: Text<'a>,
    pub method: Text<'a>,
    pub target: Text<'a>,
    pub user_agent: Text<'a>,
    pub has_authorization: bool,
    pub bytes: u64,
    address: Text<'a>,
    time: Time<'a>,
}

#[derive(Debug)]
enum Time<'a> {
    /// `10/Oct/2026:13:55:36 +0000`
    Common(&'a [u8]),
    Known(Option<SystemTime>),
}

impl<'a> Entry<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        if line.starts_with(b"{") { serde_json::from_slice::<Json>(line).ok()?.into_entry() } else { combined(line) }
    }

    pub fn address(&self) -> Option<IpAddr> {
        parse_address(&self.address)
    }

    pub fn time(&self) -> Option<SystemTime> {
        match self.time {
            Time::Common(text) => {
                system_time(jiff::fmt::strtime::parse("%d/%b/%Y:%H:%M:%S %z", text).ok()?.to_timestamp().ok()?)
            }
            Time::Known(time) => time,
        }
    }

    /// The time to ten minutes, as written. Entries that share it share an hour in UTC.
    pub fn hour_text(&self) -> Option<[u8; 16]> {
        match self.time {
            Time::Common(text) => text.first_chunk().copied(),
            Time::Known(_) => None,
        }
    }
}

/// `[HOST] ADDRESS IDENT USER [TIME] "REQUEST" STATUS BYTES "REFERRER" "USER-AGENT"`, and any more.
fn combined(line: &[u8]) -> Option<Entry<'_>> {
    let quote = memchr(b'"', line)?;
    let before = line[..quote].strip_suffix(b"] ")?;
    let bracket = memchr::memrchr(b'[', before)?;
    let (first, rest) = word(&before[..bracket])?;
    let (second, rest) = word(rest)?;
    let has_host = second != b"-" && memchr(b' ', rest.trim_ascii_end()).is_some();
    let (host, address) = if has_host { (first, second) } else { (&b""[..], first) };

    let (request, rest_of_line) = quoted(&line[quote..])?;
    let (method, request) = word(request)?;
    let target = memchr::memrchr(b' ', request)
        .filter(|&space| request[space..].starts_with(b" HTTP/"))
        .map_or(request, |space| &request[..space]);
    let (_status, rest_of_line) = word(rest_of_line.strip_prefix(b" ")?)?;
    let (bytes, rest_of_line) = word(rest_of_line)?;
    let (_referrer, rest_of_line) = quoted(rest_of_line)?;
    let (user_agent, _) = quoted(rest_of_line.strip_prefix(b" ")?)?;
    Some(Entry {
        host: host.into(),
        method: method.into(),
        target: unescape(target),
        user_agent: if user_agent == b"-" { Text::default() } else { unescape(user_agent) },
        has_authorization: !rest.ends_with(b"- "),
        bytes: if bytes == b"-" { 0 } else { str::from_utf8(bytes).ok()?.parse().ok()? },
        address: address.into(),
        time: Time::Common(&before[bracket + 1..]),
    })
}

fn word(text: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr(b' ', text).map(|space| (&text[..space], &text[space + 1..]))
}

fn quoted(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (text, mut end) = (text.strip_prefix(b"\"")?, 0);
    loop {
        end += memchr2(b'"', b'\\', text.get(end..)?)?;
        if text[end] == b'"' {
            return Some((&text[..end], &text[end + 1..]));
        }
        end += 2;
    }
}

/// Servers write `\xHH`, `\"` and `\\`.
fn unescape(text: &[u8]) -> Text<'_> {
    if memchr(b'\\', text).is_none() {
        return text.into();
    }
    let (mut plain, mut rest) = (Vec::new(), text);
    while let [first, tail @ ..] = rest {
        let hex = tail.get(1..3).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok());
        let (byte, length) = match (first, tail.first(), hex) {
            (b'\\', Some(b'x'), Some(byte)) => (byte, 4),
            (b'\\', Some(&escaped @ (b'"' | b'\\')), _) => (escaped, 2),
            _ => (*first, 1),
        };
        plain.push(byte);
        rest = &rest[length..];
    }
    plain.into()
}

/// serde borrows a `Cow` only as a field of its own.
#[derive(Default, Deserialize)]
struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

/// Traefik's names are aliases of robotgate's. Caddy puts its own under `request`.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Json<'a> {
    #[serde(alias = "RequestHost")]
    host: Str<'a>,
    #[serde(alias = "ClientHost", alias = "client_ip")]
    ip: Option<Str<'a>>,
    remote_ip: Option<Str<'a>>,
    #[serde(alias = "RequestMethod")]
    method: Option<Str<'a>>,
    #[serde(alias = "RequestPath", alias = "uri")]
    path: Option<Str<'a>>,
    #[serde(alias = "request_User-Agent")]
    user_agent: Str<'a>,
    #[serde(rename = "request_Authorization")]
    authorization: Option<IgnoredAny>,
    #[serde(alias = "DownstreamContentSize")]
    size: u64,
    #[serde(alias = "ts")]
    time: Option<serde_json::Value>,
    request: Option<Box<Json<'a>>>,
    headers: CaddyHeaders<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct CaddyHeaders<'a> {
    #[serde(rename = "User-Agent")]
    user_agent: Vec<Str<'a>>,
    #[serde(rename = "Authorization")]
    authorization: Option<IgnoredAny>,
}

impl<'a> Json<'a> {
    fn into_entry(mut self) -> Option<Entry<'a>> {
        let (bytes, time) = (self.size, self.time.as_ref().and_then(json_time));
        let request = self.request.take().map_or(self, |request| *request);
        Some(Entry {
            host: request.host.into_text(),
            method: request.method?.into_text(),
            target: request.path?.into_text(),
            user_agent: request.headers.user_agent.into_iter().next().unwrap_or(request.user_agent).into_text(),
            has_authorization: request.authorization.or(request.headers.authorization).is_some(),
            bytes,
            address: request.ip.or(request.remote_ip).unwrap_or_default().into_text(),
            time: Time::Known(time),
        })
    }
}

fn json_time(value: &serde_json::Value) -> Option<SystemTime> {
    let timestamp = match value.as_f64() {
        Some(seconds) => jiff::Timestamp::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?).ok()?,
        None => value.as_str()?.parse().ok()?,
    };
    system_time(timestamp)
}

/// `None` outside 1970 to 2200, where no real log is and budgets cannot count.
pub fn system_time(timestamp: jiff::Timestamp) -> Option<SystemTime> {
    let millis = u64::try_from(timestamp.as_millisecond()).ok().filter(|&millis| millis < 7_258_118_400_000)?;
    Some(SystemTime::UNIX_EPOCH + Duration::from_millis(millis))
}

impl<'a> Str<'a> {
    fn into_text(self) -> Text<'a> {
        match self.0 {
            Cow::Borrowed(text) => text.as_bytes().into(),
            Cow::Owned(text) => text.into_bytes().into(),
        }
    }
}
