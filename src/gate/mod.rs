//! The one sequence that every request goes through: rules, claim, evidence, judge, spend, record.

mod examiner;
mod explainer;
mod spend;

use std::sync::Arc;
use std::time::SystemTime;

pub use examiner::Examiner;
pub use explainer::Explainer;
pub use spend::Spender;

use crate::agents::Claim;
use crate::clock;
use crate::config::LogDecisions;
use crate::net::Doubt;
use crate::policy::{Identity, Kind, Request, Verdict};
use crate::sources::{LiveSite, Snapshot, Sources};
use crate::store::Store;
use crate::telemetry::{Outcome, Recent, Warning, log_decision};

pub struct Gate {
    pub sources: Arc<Sources>,
    pub recent: Recent,
    pub store: Store,
}

impl Gate {
    pub fn new(sources: Arc<Sources>) -> anyhow::Result<Self> {
        let store = Store::new(sources.snapshot.load().config.process.store.as_ref())?;
        Ok(Self { sources, recent: Recent::default(), store })
    }

    /// Only a request that could be refused ever waits, for a host's first rules or for DNS.
    pub async fn decide<'a>(&self, snapshot: &'a Snapshot, live: &'a LiveSite, request: &Request<'a>) -> Outcome<'a> {
        let (copies, site, mut now) = (&self.sources.copies, &live.site, clock::now());
        let own_slot;
        let slot = match &live.shared_slot {
            Some(slot) => slot,
            None => {
                own_slot = copies.visit(&live.robots, request.host, request.is_https, now);
                if request.is_for_robots_txt() {
                    own_slot.hasten();
                }
                &own_slot
            }
        };
        let examiner = Examiner::of(snapshot, live);
        let (claim, is_signed) = examiner.claim(request, now);
        if examiner.could_bind(claim) && slot.is_behind(now) && examiner.could_refuse(claim, request) {
            Box::pin(copies.catch_up(&live.robots, slot, now)).await;
            now = clock::now();
        }
        let identity = if is_signed { Some(Identity::Verified) } else { examiner.identify(claim, request, now).await };
        let mut verdict = match examiner.could_bind(claim) {
            true => examiner.judge(&slot.published.load(), claim, identity, request, now),
            false => Verdict::PERSON,
        };

        let spender = Spender { store: &self.store, passes: snapshot.passes.as_deref(), site: &site.name, now };
        let refusal = spender.spend(&mut verdict, request).await;
        let outcome = Outcome { verdict, refusal, mode: site.policy.mode };
        record(snapshot, live, request, &outcome, now);
        if refusal.is_some() {
            self.recent.push(request, &outcome, now);
        }
        warn_of_set_up(claim, identity, request);
        outcome
    }
}

fn record(snapshot: &Snapshot, live: &LiveSite, request: &Request, outcome: &Outcome, now: SystemTime) {
    live.metrics.count(outcome);
    let wanted = match snapshot.config.log_decisions {
        LogDecisions::None => false,
        LogDecisions::Refused => outcome.refusal.is_some(),
        LogDecisions::Bots => outcome.refusal.is_some() || !matches!(outcome.verdict.kind, Kind::None),
        LogDecisions::All => true,
    };
    if wanted {
        log_decision(&live.site.name, request, outcome, now);
    }
}

fn warn_of_set_up(claim: Claim, identity: Option<Identity>, request: &Request) {
    let warning = match request.client.doubt {
        _ if request.user_agent == b"Amazon CloudFront" => Warning::CloudfrontUserAgent,
        _ if identity != Some(Identity::Unverified)
            || !matches!(claim, Claim::Listed(agent) if !agent.purpose.is_service()) =>
        {
            return;
        }
        Some(Doubt::UntrustedHeader) => Warning::UntrustedProxy,
        Some(Doubt::PresetNotLoaded) => Warning::PresetNotLoaded,
        Some(Doubt::Private | Doubt::Cdn | Doubt::Unknown) => Warning::HiddenAddress,
        None => return,
    };
    warning.raise(request.client.address);
}
