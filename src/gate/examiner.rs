//! The steps of a decision that change nothing, so they also serve to explain one.

use std::time::SystemTime;

use crate::agents::Claim;
use crate::policy::{
    DnsAnswer, Evidence, Identity, Published, Ranges, Request, SitePolicy, Verdict, Visitor, judge, weigh,
};
use crate::robots::Target;
use crate::sources::{LiveSite, ReverseDns, Snapshot};

#[derive(Clone, Copy)]
pub struct Examiner<'a> {
    pub policy: &'a SitePolicy,
    pub ranges: &'a Ranges,
    pub dns: Option<&'a ReverseDns>,
}

impl<'a> Examiner<'a> {
    pub fn of(snapshot: &'a Snapshot, live: &'a LiveSite) -> Self {
        Self { policy: &live.site.policy, ranges: &snapshot.ranges, dns: snapshot.dns.as_deref() }
    }

    pub async fn explain(
        self,
        published: &Published,
        claim: Claim<'a>,
        request: &Request<'_>,
        now: SystemTime,
    ) -> Verdict<'a> {
        let identity = self.identify(claim, request, now).await;
        self.judge(published, claim, identity, request, now)
    }

    pub(super) fn could_refuse(self, claim: Claim, request: &Request) -> bool {
        (claim.can_be_bound() || self.policy.touches_anonymous()) && !self.is_exempt(request)
    }

    /// `None` outside the catalogue, where there is nothing to check.
    pub async fn identify(self, claim: Claim<'_>, request: &Request<'_>, now: SystemTime) -> Option<Identity> {
        let Claim::Listed(agent) = claim else { return None };
        Some(match weigh(agent, request.client, self.ranges, self.dns.is_some(), now) {
            Evidence::Settled(identity) => identity,
            Evidence::AskDns { address, if_denied } => {
                let answer = match self.dns.map(|dns| (dns, dns.cached(address, &agent.reverse_dns))) {
                    Some((_, Some(answer))) => answer,
                    Some((dns, None)) if !self.is_exempt(request) => {
                        Box::pin(dns.verify(address, &agent.reverse_dns)).await
                    }
                    _ => DnsAnswer::Silent,
                };
                answer.identity(if_denied)
            }
        })
    }

    pub fn judge(
        self,
        published: &Published,
        claim: Claim<'a>,
        identity: Option<Identity>,
        request: &Request,
        now: SystemTime,
    ) -> Verdict<'a> {
        let visitor = Visitor::new(claim, &published.current);
        judge(self.policy, published, visitor, identity.unwrap_or(visitor.kind.unchecked_identity()), request, now)
    }

    fn is_exempt(self, request: &Request) -> bool {
        self.policy.exempts(request, &Target::new(request.target))
    }
}
