//! The step of a decision that has a memory: bans, passes and budgets.

use std::time::SystemTime;

use crate::challenge::Passes;
use crate::policy::{Action, Budget, Cause, Exposure, Fetch, Holder, Identity, Rate, Request, Verdict};
use crate::robots::Rule;
use crate::store::{Ban, Store};
use crate::telemetry::Refusal;

pub struct Spender<'a> {
    pub store: &'a Store,
    /// `None` where cookies are not known, as in a log.
    pub passes: Option<&'a Passes>,
    pub site: &'a str,
    pub now: SystemTime,
}

impl Spender<'_> {
    /// Observe mode runs this too, to tell what it would have refused. A ban replaces the verdict's
    /// rule with the one that its trap broke.
    pub async fn spend<'v>(&self, verdict: &mut Verdict<'v>, request: &Request<'v>) -> Option<Refusal<'v>> {
        if verdict.exposure.is_some() || verdict.action == Action::Challenge {
            let refusal = Box::pin(self.guard(verdict, request)).await;
            if refusal.is_some() {
                return refusal;
            }
        }
        if verdict.action == Action::Block {
            return Some(Refusal::Block(verdict.cause));
        }
        if verdict.action == Action::Allow && verdict.delay.is_none() {
            return None;
        }
        for (budget, cause) in verdict.budgets(request) {
            if let Err(retry_after) = self.store.spend(self.site, &budget, self.now).await {
                return Some(Refusal::Limit { cause, retry_after });
            }
        }
        None
    }

    async fn guard<'v>(&self, verdict: &mut Verdict<'v>, request: &Request<'v>) -> Option<Refusal<'v>> {
        let ban = verdict
            .exposure
            .as_ref()
            .and_then(|exposure| self.store.bans.find(self.site, exposure.subscriber, self.now));
        let sprung = verdict.exposure.as_ref().and_then(|exposure| self.ban_for(exposure));
        let is_anonymous = verdict.identity == Identity::Anonymous;
        let is_stopped = ban.is_some() || sprung.is_some() || verdict.action == Action::Challenge;
        if !is_stopped || (is_anonymous && self.spend_pass(request).await) {
            return None;
        }
        let can_solve = is_anonymous && Fetch::of(request) == Fetch::Page;
        if let Some(new) = sprung.clone().filter(|_| ban.is_none()) {
            self.store.ban(new);
        }
        let was_banned = ban.is_some();
        if let Some(Ban { line, rule, .. }) = sprung.or(ban) {
            verdict.rule = Some(("*".into(), Rule { line, allows: false, text: rule }));
            return Some(if can_solve && was_banned {
                Refusal::Challenge(Cause::Trap)
            } else {
                Refusal::Ban { can_solve }
            });
        }
        if can_solve {
            return Some(Refusal::Challenge(verdict.cause));
        }
        let holder = Holder::Address(verdict.kind.name(), request.client.subscriber()?);
        let spent =
            self.store.spend(self.site, &Budget { rate: Rate::UNCHALLENGED, holder, host: None }, self.now).await;
        spent.err().map(|retry_after| Refusal::Limit { cause: verdict.cause, retry_after })
    }

    fn ban_for(&self, exposure: &Exposure) -> Option<Ban> {
        let Rule { line, text, .. } = exposure.sprung.clone()?;
        Some(Ban { site: self.site.into(), subscriber: exposure.subscriber, line, rule: text, since: self.now })
    }

    /// A pass that is spent counts as none, so its holder is challenged again and not locked out.
    async fn spend_pass(&self, request: &Request<'_>) -> bool {
        let Some(id) = self.passes.and_then(|passes| passes.held_by(request, self.now)) else { return false };
        self.store
            .spend(self.site, &Budget { rate: Rate::PASS, holder: Holder::Pass(id), host: None }, self.now)
            .await
            .is_ok()
    }
}
