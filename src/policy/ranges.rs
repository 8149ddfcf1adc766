//! The range lists and key directories as loaded at one moment.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::agents::ListId;
use crate::net::PrefixSet;

/// An older list may lack addresses added since, so it accuses no one.
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone, Debug, Default)]
pub struct Ranges(Vec<Option<LoadedList>>);

#[derive(Clone, Debug)]
pub struct LoadedList {
    pub prefixes: Arc<PrefixSet>,
    /// Those of a key directory, which holds no prefixes.
    pub keys: Arc<[super::PublicKey]>,
    /// When its publisher last confirmed it. A file or inline list has no age.
    pub fetched: Option<SystemTime>,
}

impl Ranges {
    pub fn get(&self, id: ListId) -> Option<&LoadedList> {
        self.0.get(id.0)?.as_ref()
    }

    pub fn set(&mut self, id: ListId, list: LoadedList) {
        self.0.resize(self.0.len().max(id.0 + 1), None);
        self.0[id.0] = Some(list);
    }

    pub fn any_holds(&self, ids: &[ListId], address: std::net::IpAddr) -> bool {
        ids.iter().filter_map(|&id| self.get(id)).any(|list| list.prefixes.contains(address))
    }
}

impl LoadedList {
    pub fn is_fresh(&self, now: SystemTime) -> bool {
        self.fetched.is_none_or(|fetched| now <= fetched + MAX_AGE)
    }
}
