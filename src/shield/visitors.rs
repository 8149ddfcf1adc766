//! Who is known, and how sparingly they have asked.

use std::mem;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::queue::Rank;
use super::request::Who;

/// The older of two generations is dropped when the newer is this large or this old.
const GENERATION: usize = 100_000;
const GENERATION_LIFE: Duration = Duration::from_secs(12 * 3600);
/// A visitor starts as if known for so many seconds. A pass has cost its holder a wait, and so counts for more.
const HEAD_START: f32 = 3.0;
pub const HEAD_START_WITH_PASS: f32 = 4.0;
/// All search engines in doubt are one visitor, so that a false name gains little.
const SEARCH_ENGINES: u64 = 0;

#[derive(Clone, Copy)]
struct Visitor {
    /// In seconds from `Visitors::epoch`.
    known_since: f32,
    costly_requests: u32,
}

pub struct Visitors {
    newer: HashMap<u64, Visitor>,
    older: HashMap<u64, Visitor>,
    newer_since: Instant,
    epoch: Instant,
}

impl Visitors {
    pub fn new(now: Instant) -> Self {
        Self { newer: HashMap::default(), older: HashMap::default(), newer_since: now, epoch: now }
    }

    pub fn len(&self) -> usize {
        self.newer.len() + self.older.len()
    }

    pub fn get_to_know(&mut self, key: u64, now: Instant) {
        self.entry(key, now);
    }

    pub fn is_back_from_the_challenge(&self, who: Who) -> bool {
        who == Who::Guest || matches!(who, Who::PassHolder(key) if !self.knows(key))
    }

    /// Counts one costly request.
    pub fn rank(&mut self, who: Who, now: Instant) -> Rank {
        let (key, head_start) = match who {
            Who::NeverTurnedAway => return Rank::First,
            Who::Guest => return Rank::known(HEAD_START),
            Who::SearchEngineInDoubt => (SEARCH_ENGINES, HEAD_START),
            Who::PassHolder(key) => (key, HEAD_START_WITH_PASS),
            Who::Browser(key) if self.knows(key) => (key, HEAD_START),
            Who::Browser(_) | Who::Stranger => return Rank::Stranger,
            Who::Impersonator => return Rank::Impersonator,
        };
        let seconds = (now - self.epoch).as_secs_f32();
        let visitor = self.entry(key, now);
        visitor.costly_requests = visitor.costly_requests.saturating_add(1);
        Rank::known((seconds - visitor.known_since + head_start) / visitor.costly_requests as f32)
    }

    fn knows(&self, key: u64) -> bool {
        self.newer.contains_key(&key) || self.older.contains_key(&key)
    }

    fn entry(&mut self, key: u64, now: Instant) -> &mut Visitor {
        if self.newer.len() >= GENERATION || now - self.newer_since >= GENERATION_LIFE {
            (self.older, self.newer_since) = (mem::take(&mut self.newer), now);
        }
        let newcomer = || Visitor { known_since: (now - self.epoch).as_secs_f32(), costly_requests: 0 };
        self.newer.entry(key).or_insert_with(|| self.older.remove(&key).unwrap_or_else(newcomer))
    }
}
