//! Whether the origin keeps up, judged by how many requests outlast their route's usual time.

use std::time::{Duration, Instant};

/// A late request adds one point, and this many are trouble.
const TROUBLE: f32 = 3.0;
const DOUBT: f32 = 0.9;
/// A pause for garbage collection makes everything late at once, and is over sooner than this.
const HICCUP: Duration = Duration::from_millis(100);
/// So many prompt requests show that all is well. A quiet site has to make do with one, of any kind.
const ENOUGH_PROMPT: usize = 3;
const QUIET_SITE: Duration = Duration::from_secs(2);
const SILENCE: Duration = Duration::from_secs(1);
const MANY_AT_ONCE: f32 = 16.0;

/// Each kind keeps its own score, since files that a web server has at hand say nothing of the application behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Witness {
    File,
    Cheap,
    Costly,
}

#[derive(Clone, Copy, Debug, Default)]
struct Score {
    points: f32,
    /// The first and last late requests since it was zero.
    late: Option<(Instant, Instant)>,
    /// Of those that started in this round.
    prompt: usize,
}

pub struct Pulse {
    scores: [Score; 3],
    /// Requests that started before the last cut tell of a state that is gone.
    cut_at: Instant,
    round_began: Instant,
}

impl Witness {
    /// Many costly requests at once give chance many tries at a run of late ones, so each then counts for less.
    pub fn weight(self, load: usize) -> f32 {
        if self == Self::Costly { (MANY_AT_ONCE / load as f32).min(1.0) } else { 1.0 }
    }

    /// What a prompt request takes off. Costly ones are late more often by chance.
    fn credit(self) -> f32 {
        if self == Self::Costly { 0.5 } else { 0.3 }
    }
}

impl Pulse {
    pub fn new(now: Instant) -> Self {
        Self { scores: Default::default(), cut_at: now, round_began: now }
    }

    pub fn note_late(&mut self, witness: Witness, points: f32, started: Instant, now: Instant) {
        if started >= self.cut_at {
            let score = &mut self.scores[witness as usize];
            score.points = (score.points + points).min(2.0 * TROUBLE);
            score.late = Some((score.late.map_or(now, |(first, _)| first), now));
        }
    }

    pub fn note_prompt(&mut self, witness: Witness, weight: f32, started: Instant) {
        if started >= self.cut_at {
            let score = &mut self.scores[witness as usize];
            score.prompt += usize::from(started >= self.round_began);
            score.points -= weight * witness.credit();
            if score.points <= 0.0 {
                (score.points, score.late) = (0.0, None);
            }
        }
    }

    pub fn is_troubled(&self) -> bool {
        let has_lasted = |(first, last): (Instant, Instant)| last - first >= HICCUP;
        self.scores.iter().any(|score| score.points >= TROUBLE && score.late.is_some_and(has_lasted))
    }

    /// Whether a round of at least `length` has gone well.
    pub fn is_well(&self, length: Duration, places_in_use: usize, now: Instant) -> bool {
        let [files, cheap, costly] = self.scores.map(|score| score.prompt);
        let lasted = now - self.round_began;
        // Of costly requests the quickest come back first, so a few of them prove nothing.
        let is_vouched_for = cheap >= ENOUGH_PROMPT
            || costly >= ENOUGH_PROMPT.max(places_in_use / 3)
            || (lasted >= QUIET_SITE && files + cheap + costly > 0);
        lasted >= length && is_vouched_for && !self.is_in_doubt(now)
    }

    /// This round has brought no word of the origin, good or bad.
    pub fn is_silent(&self, now: Instant) -> bool {
        now - self.round_began >= SILENCE && self.scores.iter().all(|score| score.prompt == 0 && score.late.is_none())
    }

    /// A kind that has fallen silent does not hold its last word against the origin for ever.
    pub fn is_in_doubt(&self, now: Instant) -> bool {
        let is_fresh = |(_, last): (Instant, Instant)| now - last < QUIET_SITE;
        self.scores.iter().any(|score| score.points > DOUBT && score.late.is_some_and(is_fresh))
    }

    /// Starts afresh, except that a kind that complained has yet to be satisfied.
    pub fn note_cut(&mut self, now: Instant) {
        for score in &mut self.scores {
            let has_complained = score.points >= TROUBLE;
            *score = Score::default();
            if has_complained {
                (score.points, score.late) = (DOUBT + 0.5, Some((now, now)));
            }
        }
        (self.cut_at, self.round_began) = (now, now);
    }

    pub fn begin_round(&mut self, now: Instant) {
        self.round_began = now;
        self.scores.iter_mut().for_each(|score| score.prompt = 0);
    }
}
