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
    Limit {
        cause: Cause<'a>,
        retry_after: Duration,
    },
    Challenge(Cause<'a>),
    /// A browser that `can_solve` is shown the challenge, so that no person is locked out.
    Ban {
        can_solve: bool,
    },
}

impl<'a> Outcome<'a> {
    pub(super) const ACTIONS: [&'static str; 9] =
        ["allow", "block", "would_block", "limit", "would_limit", "challenge", "would_challenge", "ban", "would_ban"];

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
            Some(Refusal::Challenge(_)) => 5 + observed,
            Some(Refusal::Ban { .. }) => 7 + observed,
        }
    }

    pub fn robots(&self) -> &'static str {
        if self.verdict.allowed { "allowed" } else { "disallowed" }
    }

    pub fn cause(&self) -> Cause<'a> {
        self.refusal.map_or(self.verdict.cause, Refusal::cause)
    }
}

impl<'a> Refusal<'a> {
    pub fn cause(self) -> Cause<'a> {
        match self {
            Self::Block(cause) | Self::Limit { cause, .. } | Self::Challenge(cause) => cause,
            Self::Ban { .. } => Cause::Trap,
        }
    }
}
