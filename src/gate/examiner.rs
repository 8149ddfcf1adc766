//! The steps of a decision that change nothing, so they also serve to explain one.

use std::time::SystemTime;

use crate::agents::{Catalogue, Claim};
use crate::policy::{
    DnsAnswer, Evidence, Identity, Published, Ranges, Request, Signature, SitePolicy, Verdict, Visitor, exposure,
    judge, weigh,
};
use crate::robots::Target;
use crate::sources::{LiveSite, ReverseDns, Snapshot};

#[derive(Clone, Copy)]
pub struct Examiner<'a> {
    pub catalogue: &'a Catalogue,
    pub policy: &'a SitePolicy,
    pub ranges: &'a Ranges,
    pub dns: Option<&'a ReverseDns>,
}

impl<'a> Examiner<'a> {
    pub fn of(snapshot: &'a Snapshot, live: &'a LiveSite) -> Self {
        Self {
            catalogue: &snapshot.config.catalogue,
            policy: &live.site.policy,
            ranges: &snapshot.ranges,
            dns: snapshot.dns.as_deref(),
        }
    }

    pub async fn explain(self, published: &Published, request: &Request<'_>, now: SystemTime) -> Verdict<'a> {
        let (claim, is_signed) = self.claim(request, now);
        let identity = if is_signed { Some(Identity::Verified) } else { self.identify(claim, request, now).await };
        self.judge(published, claim, identity, request, now)
    }

    /// Who it claims to be, and whether a signature proves that. A bad one proves nothing.
    pub(super) fn claim<'h>(self, request: &Request<'h>, now: SystemTime) -> (Claim<'a, 'h>, bool) {
        let claim = self.catalogue.claim(request.user_agent);
        let signer = || {
            let signature = Signature::of(request, now)?;
            let directory = self.catalogue.list_named(&signature.signer)?;
            self.ranges.get(directory).filter(|list| list.is_fresh(now) && signature.is_made_by(&list.keys))?;
            // Several agents may share a directory, and then the header says which this is.
            match claim {
                Claim::Listed(agent) if agent.keys == Some(directory) => Some(agent),
                _ => self.catalogue.agents().iter().find(|agent| agent.keys == Some(directory)),
            }
        };
        request.is_signed().then(signer).flatten().map_or((claim, false), |agent| (Claim::Listed(agent), true))
    }

    /// A quick test, which clears browsers.
    pub fn could_bind(self, claim: Claim) -> bool {
        !matches!(claim, Claim::Person) || self.policy.touches_anonymous()
    }

    pub(super) fn could_refuse(self, claim: Claim, request: &Request) -> bool {
        (claim.can_be_bound() || self.policy.touches_anonymous()) && !self.is_exempt(request)
    }

    /// `None` outside the catalogue, where there is nothing to check.
    pub async fn identify(self, claim: Claim<'_, '_>, request: &Request<'_>, now: SystemTime) -> Option<Identity> {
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
        claim: Claim<'a, '_>,
        identity: Option<Identity>,
        request: &Request,
        now: SystemTime,
    ) -> Verdict<'a> {
        let visitor = Visitor::new(claim, &published.current);
        let identity = identity.unwrap_or(visitor.kind.unchecked_identity());
        let exposure = exposure(self.policy, published, claim, identity, request, now);
        Verdict { exposure, ..judge(self.policy, published, visitor, identity, request, now) }
    }

    fn is_exempt(self, request: &Request) -> bool {
        self.policy.exempts(request, &Target::new(request.target))
    }
}
