//! Config errors, each with its file, its line and the nearest valid name.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {}: {cause}", file.display())]
    Unreadable { file: PathBuf, cause: std::io::Error },
    #[error("{}:{line}:{column}: {message}", file.display())]
    Invalid { file: PathBuf, line: usize, column: usize, message: String },
    #[error("{0}")]
    Flags(String),
}

/// A fault found after reading, at a place such as `sites[0].policy[1].agent`.
#[derive(Debug)]
pub struct Problem {
    place: String,
    message: String,
}

impl Problem {
    pub fn at(place: impl Into<String>, message: impl fmt::Display) -> Self {
        Self { place: place.into(), message: message.to_string() }
    }

    pub fn unknown<'a>(place: String, what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let advice = nearest(name, known).map(|near| format!("; did you mean `{near}`?"));
        Self::at(place, format!("unknown {what} `{name}`{}", advice.unwrap_or_default()))
    }

    pub fn in_flags(self) -> ConfigError {
        ConfigError::Flags(self.message)
    }

    pub fn in_file(self, file: &Path, yaml: &str) -> ConfigError {
        let steps: Vec<&str> = self.place.split(['.', '[', ']']).filter(|step| !step.is_empty()).collect();
        let stop = FailAt(&steps).deserialize(serde_yaml::Deserializer::from_str(yaml)).err();
        let (line, column) = stop.as_ref().map_or((1, 1), position);
        let message = format!("{}: {}", self.place, self.message);
        ConfigError::Invalid { file: file.into(), line, column, message }
    }
}

impl ConfigError {
    pub(super) fn from_yaml(file: &Path, error: &serde_yaml::Error) -> Self {
        let (line, column) = position(error);
        let mut message = error.to_string().replace(&format!(" at line {line} column {column}"), "");
        // serde lists the valid names in backticks, after the unknown one.
        if let Some((fault, valid)) = message.split_once(", expected ")
            && (fault.contains("unknown field") || fault.contains("unknown variant"))
            && let Some(unknown) = fault.split('`').nth(1)
            && let Some(near) = nearest(unknown, valid.split('`').skip(1).step_by(2))
        {
            let fault = fault.replace("unknown field", "unknown key").replace("unknown variant", "unknown value");
            message = format!("{fault}; did you mean `{near}`?\n  expected {valid}");
        }
        Self::Invalid { file: file.into(), line, column, message }
    }
}

pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

fn position(error: &serde_yaml::Error) -> (usize, usize) {
    error.location().map_or((1, 1), |at| (at.line(), at.column()))
}

/// The YAML reader gives a position only with an error, so this walks to a place and fails there.
struct FailAt<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for FailAt<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for FailAt<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("nothing")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match self.0 {
                [step, rest @ ..] if *step == key => return map.next_value_seed(FailAt(rest)),
                _ => map.next_value::<IgnoredAny>()?,
            };
        }
        Err(de::Error::custom("here"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if let Some(index) = self.0.first().and_then(|step| step.parse::<usize>().ok()) {
            for _ in 0..index {
                list.next_element::<IgnoredAny>()?;
            }
            list.next_element_seed(FailAt(&self.0[1..]))?;
        }
        Err(de::Error::custom("here"))
    }
}
