//! The shapes that YAML values take. Each checks its value while it is read, so that an error
//! carries the value's own line.

use std::fmt;
use std::marker::PhantomData;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;
use std::time::Duration;

use ipnet::IpNet;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use url::Url;

use crate::net::parse_prefix;

/// A value read from text by its `FromStr`.
#[derive(Clone, Debug)]
pub struct Text<T>(pub T);

/// One value, or a list of them.
#[derive(Clone, Debug)]
pub struct Many<T>(pub Vec<T>);

/// Text as a short form, or a mapping or list that spells things out.
#[derive(Clone, Debug)]
pub enum ShortOrLong<S, L> {
    Short(S),
    Long(L),
}

struct Reader<T>(PhantomData<T>);

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Reader::<Self>(PhantomData))
    }
}

impl<T: FromStr<Err: fmt::Display>> Visitor<'_> for Reader<Text<T>> {
    type Value = Text<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a single value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        text.parse().map(Text).map_err(E::custom)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Reader::<Self>(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Reader<Many<T>> {
    type Value = Many<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value or a list")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        Ok(Many::default())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Many(vec![T::deserialize(text.into_deserializer())?]))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        Ok(Many(vec![T::deserialize(MapAccessDeserializer::new(map))?]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Many)
    }
}

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Many<Text<T>> {
    pub fn values(self) -> impl Iterator<Item = T> {
        self.0.into_iter().map(|text| text.0)
    }
}

impl<'de, S: FromStr<Err: fmt::Display>, L: Deserialize<'de>> Deserialize<'de> for ShortOrLong<S, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Reader::<Self>(PhantomData))
    }
}

impl<'de, S: FromStr<Err: fmt::Display>, L: Deserialize<'de>> Visitor<'de> for Reader<ShortOrLong<S, L>> {
    type Value = ShortOrLong<S, L>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text, a list or a mapping")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        text.parse().map(ShortOrLong::Short).map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        L::deserialize(MapAccessDeserializer::new(map)).map(ShortOrLong::Long)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        L::deserialize(SeqAccessDeserializer::new(list)).map(ShortOrLong::Long)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Prefix(pub IpNet);

impl FromStr for Prefix {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_prefix(text)
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not an address or a prefix such as 192.0.2.0/24"))
    }
}

/// A robots.txt pattern.
#[derive(Clone, Debug)]
pub struct PathPattern(pub String);

impl FromStr for PathPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.starts_with(['/', '*']) {
            true => Ok(Self(text.into())),
            false => Err(format!("{text:?} would never match: a path starts with / or *")),
        }
    }
}

/// A duration such as `60s`, of at most a year.
#[derive(Clone, Copy, Debug)]
pub struct Span(pub Duration);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = humantime::parse_duration(text).ok().filter(|span| span.as_secs() <= 366 * 86_400);
        span.map(Self).ok_or_else(|| format!("{text:?} is not a duration of up to a year, such as 500ms, 60s or 6h"))
    }
}

/// Reads a [`Span`] that cannot be zero.
pub fn period<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Text::<Period>::deserialize(deserializer).map(|period| period.0.0)
}

#[derive(Clone, Copy, Debug)]
pub struct Period(pub Duration);

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Span(span) = text.parse()?;
        if span.is_zero() { Err("this duration cannot be zero".into()) } else { Ok(Self(span)) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Socket(pub SocketAddr);

impl FromStr for Socket {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let local = || Some((Ipv4Addr::LOCALHOST, text.strip_prefix("localhost:")?.parse().ok()?).into());
        let address = text.parse().ok().or_else(local);
        address
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not an address and port, such as 0.0.0.0:8080 or [::]:8080"))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct NameServer(pub SocketAddr);

impl FromStr for NameServer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<IpAddr>() {
            Ok(address) => Ok(Self((address, 53).into())),
            Err(_) => text.parse().map(|Socket(address)| Self(address)),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Location {
    Url(Url),
    File(std::path::PathBuf),
}

impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !text.contains("://") {
            return Ok(Self::File(text.into()));
        }
        // The errors do not quote it, since it may hold a password.
        match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self::Url(url)),
            Ok(url) => Err(format!("{}:// is neither http nor https", url.scheme())),
            Err(error) => Err(format!("this is not a URL: {error}")),
        }
    }
}
