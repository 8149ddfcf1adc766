//! Values that must reach no log or page.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::error::Problem;
use super::values::ShortOrLong;

#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

/// The value itself, or where to find it.
pub type SecretEntry = ShortOrLong<String, SecretPlace>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "text, { file: PATH } or { env: VARIABLE }")]
pub struct SecretPlace {
    file: Option<PathBuf>,
    env: Option<String>,
}

/// Reads secrets, and notes their files so that a change to one reloads the config.
pub(super) struct SecretReader<'a> {
    pub folder: &'a Path,
    pub files: Vec<PathBuf>,
}

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Comparing digests takes the same time however much of a guess is right.
    pub fn matches(&self, guess: &[u8]) -> bool {
        Sha256::digest(guess) == Sha256::digest(&self.0)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

impl SecretReader<'_> {
    /// With no entry, the variable named for `key` is used, such as `ROBOTGATE_ADMIN_TOKEN`.
    pub fn read(&mut self, key: &str, entry: Option<SecretEntry>) -> Result<Option<Secret>, Problem> {
        let text = match entry {
            None => match std::env::var(format!("ROBOTGATE_{}", key.to_uppercase())) {
                Ok(text) if !text.is_empty() => Ok(text),
                _ => return Ok(None),
            },
            Some(ShortOrLong::Short(text)) => Ok(text),
            Some(ShortOrLong::Long(SecretPlace { file: Some(file), env: None })) => {
                let path = self.folder.join(file);
                self.files.push(path.clone());
                std::fs::read_to_string(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))
            }
            Some(ShortOrLong::Long(SecretPlace { file: None, env: Some(name) })) => {
                std::env::var(&name).map_err(|_| format!("the variable {name} is not set"))
            }
            Some(ShortOrLong::Long(_)) => Err("give either `file` or `env`".into()),
        };
        match text.map_err(|message| Problem::at(key, message))?.trim_start_matches('\u{feff}').trim() {
            "" => Err(Problem::at(key, format!("`{key}` is empty"))),
            text => Ok(Some(Secret(text.into()))),
        }
    }
}
