//! What is known of a request on its way to an origin.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::facts::Arrival;
use super::failure::Retries;
use super::headers::BotLabels;
use super::origin::{Latch, Loan};
use super::reply::Rejection;
use crate::config::Limits;
use crate::sources::{LiveSite, Pool};

/// It holds no snapshot, which a WebSocket would keep for days.
pub struct Forwarding {
    pub live: Arc<LiveSite>,
    pub client_timeout: Duration,
    pub origin_timeout: Duration,
    pub arrival: Arrival,
    pub bot: Option<BotLabels>,
    pub started: Instant,
    pub loan: Option<Arc<Loan>>,
    pub retries: Retries,
    pub answered: bool,
}

impl Forwarding {
    pub fn new(
        live: &Arc<LiveSite>,
        limits: Limits,
        arrival: Arrival,
        bot: Option<BotLabels>,
    ) -> Result<Self, Rejection> {
        live.pool.as_ref().ok_or(Rejection::UnknownHost)?;
        Ok(Self {
            live: live.clone(),
            client_timeout: limits.client_timeout,
            origin_timeout: limits.upstream_read_timeout,
            arrival,
            bot,
            started: Instant::now(),
            loan: None,
            retries: Retries::default(),
            answered: false,
        })
    }

    pub fn pool(&self) -> &Pool {
        self.live.pool.as_ref().expect("`new` refuses a site without one")
    }

    pub fn latch(&self) -> Option<&Latch> {
        self.loan.as_ref()?.latch.as_ref()
    }

    /// Between two pieces of a body, both ends may take their time.
    pub fn body_gap(&self) -> Duration {
        self.origin_timeout + self.client_timeout
    }

    pub fn end_response(&self) {
        if let Some(loan) = &self.loan {
            loan.end_response();
        }
    }
}
