//! When forwarding fails: whether to try again, and what to tell the client.

use std::time::Duration;

use http::StatusCode;
use pingora::{Error, ErrorSource, ErrorType};

use super::reply::{Rejection, Reply};

/// Pingora's cap, for every kind of retry together.
pub const MAX_ATTEMPTS: usize = 16;
/// With no upstream left to try, these pauses ride out an origin's restart.
const PAUSES_MS: [u64; 5] = [20, 50, 100, 200, 400];

#[derive(Debug, Default)]
pub struct Retries {
    pauses: usize,
    resends: usize,
    /// To be taken before the next attempt.
    pub pause: Option<Duration>,
}

impl Retries {
    /// Nothing has been sent, so any method may be tried again.
    pub fn after_failed_connect(&mut self, error: &Error, another_is_healthy: bool) -> bool {
        if another_is_healthy {
            return true;
        }
        let is_absent =
            matches!(error.etype(), ErrorType::ConnectRefused | ErrorType::ConnectError | ErrorType::ConnectNoRoute);
        self.pause = PAUSES_MS.get(self.pauses).filter(|_| is_absent).map(|&millis| Duration::from_millis(millis));
        self.pauses += 1;
        self.pause.is_some()
    }

    /// For a request that is safe to repeat. A pooled connection may simply have been closed; a
    /// fresh one that dies may have been killed by this very request, which must not take down
    /// every origin in turn.
    pub fn after_lost_connection(&mut self, was_pooled: bool) -> bool {
        self.resends += usize::from(!was_pooled);
        self.resends <= 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    ClientGone,
    Client(Rejection),
    Origin,
    OriginTimeout,
}

impl Failure {
    pub fn of(error: &Error) -> Self {
        let timed_out = matches!(
            error.etype(),
            ErrorType::ConnectTimedout
                | ErrorType::TLSHandshakeTimedout
                | ErrorType::ReadTimedout
                | ErrorType::WriteTimedout
        );
        match (error.esource(), error.etype()) {
            (ErrorSource::Downstream, _) if timed_out => Self::Client(Rejection::ClientTimeout),
            (
                ErrorSource::Downstream,
                ErrorType::WriteError | ErrorType::ReadError | ErrorType::ConnectionClosed | ErrorType::H2Error,
            ) => Self::ClientGone,
            (ErrorSource::Downstream, _) => Self::Client(Rejection::BadRequest),
            _ if timed_out => Self::OriginTimeout,
            _ => Self::Origin,
        }
    }

    pub fn reply(self) -> Option<Reply> {
        match self {
            Self::ClientGone => None,
            Self::Client(rejection) => Some(rejection.into()),
            Self::Origin => Some(Reply::text(StatusCode::BAD_GATEWAY, "The site's server cannot be reached.\n")),
            Self::OriginTimeout => {
                Some(Reply::text(StatusCode::GATEWAY_TIMEOUT, "The site's server did not answer in time.\n"))
            }
        }
    }
}
