//! What became of a request.

use std::time::Duration;

use crate::policy::{Cause, Mode, Verdict};

#[derive(Debug)]
pub struct Outcome<'a> {
    pub verdict: Verdict<'a>,
    /// Why it is refused, or would be in observe mode.
    pub refusal: Option<Refusal<'a>>,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug)]
pub enum Refusal<'a> {
    Block(Cause<'a>),
    Limit { cause: Cause<'a>, retry_after: Duration },
}

impl<'a> Outcome<'a> {
    pub(super) const ACTIONS: [&'static str; 5] = ["allow", "block", "would_block", "limit", "would_limit"];

    /// The refusal to send.
    pub fn enforced(&self) -> Option<Refusal<'a>> {
        self.refusal.filter(|_| self.mode == Mode::Enforce)
    }

    pub fn action(&self) -> &'static str {
        Self::ACTIONS[self.action_index()]
    }

    pub(super) fn action_index(&self) -> usize {
        let observed = usize::from(self.mode == Mode::Observe);
        match self.refusal {
            None => 0,
            Some(Refusal::Block(_)) => 1 + observed,
            Some(Refusal::Limit { .. }) => 3 + observed,
        }
    }

    pub fn robots(&self) -> &'static str {
        if self.verdict.allowed { "allowed" } else { "disallowed" }
    }

    pub fn cause(&self) -> Cause<'a> {
        match self.refusal {
            Some(Refusal::Block(cause) | Refusal::Limit { cause, .. }) => cause,
            None => self.verdict.cause,
        }
    }
}
