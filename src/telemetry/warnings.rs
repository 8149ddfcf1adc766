//! Signs, in traffic and in the config, of a set-up that keeps robotgate from doing its job.

use std::net::IpAddr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use strum::{EnumCount, VariantArray};

use super::METRICS;
use crate::clock::{self, AtomicTime};
use crate::config::Config;
use crate::policy::{Action, Identity, PolicyRule};

/// A warning clears when its sign has not been seen for this long.
const QUIET: Duration = Duration::from_secs(10 * 60);
/// Fewer could all be one script's.
const QUESTIONS_TO_SUSPECT: u32 = 10;

static SIGNS: LazyLock<Signs> = LazyLock::new(Signs::default);

#[derive(Default)]
struct Signs {
    each: [Sign; Warning::COUNT],
    /// Keeps a gauge in step with its flag.
    changing: Mutex<()>,
    last_user_agent: AtomicTime,
    questions_without: AtomicU32,
}

#[derive(Default)]
struct Sign {
    is_raised: AtomicBool,
    last_seen: AtomicTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumCount, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Warning {
    UntrustedProxy,
    HiddenAddress,
    PresetNotLoaded,
    CloudfrontUserAgent,
    UntrustedPeer,
    IncompleteForwardAuth,
    NoUserAgent,
    ChallengeSkipped,
    ConnectionLimit,
    HostFlood,
}

impl Warning {
    /// Logs it and sets its gauge, unless it is already raised. `peer` is who showed the sign.
    pub fn raise(self, peer: Option<IpAddr>) {
        SIGNS.raise(self, peer, clock::now());
    }

    pub fn raised() -> impl Iterator<Item = Self> {
        SIGNS.raised()
    }

    /// Notes whether a forward-auth question carried a User-Agent.
    pub fn note_question(has_user_agent: bool, peer: Option<IpAddr>) {
        SIGNS.note_question(has_user_agent, peer, clock::now());
    }

    pub fn clear_quiet(now: SystemTime) {
        SIGNS.clear_quiet(now);
    }

    /// For each config that comes into force. It may be the remedy, and if not, the signs will recur.
    pub fn start_afresh(config: &Config) {
        Self::VARIANTS.iter().for_each(|&warning| SIGNS.clear(warning));
        if let Some(advice) = trusted_proxies_advice(config) {
            tracing::warn!("{advice}");
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::UntrustedProxy => {
                "a peer sends a client-address header, which is ignored, so crawlers cannot be verified. If the peer \
                 is your own proxy or CDN, add it to `trusted_proxies`; if clients connect directly, set that to []"
            }
            Self::HiddenAddress => {
                "a crawler came from a private, CDN or unknown address, so it cannot be verified. Whatever stands in \
                 front (a proxy, or NAT such as Docker's) must pass on the client's own address"
            }
            Self::PresetNotLoaded => "a CDN preset's list has not loaded, so no crawler can be called an impersonator",
            Self::CloudfrontUserAgent => {
                "the User-Agent is `Amazon CloudFront`, which hides every bot. Forward the viewer's User-Agent in the \
                 distribution's origin request policy"
            }
            Self::UntrustedPeer => {
                "a peer outside `trusted_proxies` used a forward-auth or PROXY protocol listener, and was not believed"
            }
            Self::IncompleteForwardAuth => {
                "a forward-auth request lacks the visitor's URI, and was allowed. Check that the listener's \
                 `forward_auth` names the proxy that asks, and compare that proxy's config with the one in deploy/"
            }
            Self::NoUserAgent => {
                "forward-auth questions never carry a User-Agent, so every bot passes. Have the proxy send it: list \
                 it in Envoy's `allowed_headers`, or Envoy Gateway's `headersToExtAuth`, as the configs in deploy/ do"
            }
            Self::ChallengeSkipped => {
                "ingress-nginx cannot show the challenge page, so a request that was to be challenged was allowed. \
                 Use `limit` in place of `challenge`, or put robotgate before the application as a proxy"
            }
            Self::HostFlood => {
                "requests name new hosts faster than their robots.txt can be fetched, so a new host may have no rules \
                 at first. Hosts in use keep theirs. List the real ones in `hosts`, and the rest get 421"
            }
            Self::ConnectionLimit => {
                "connections are being turned away; raise `limits.connections` or the limit on open files"
            }
        }
    }
}

impl Signs {
    fn raise(&self, warning: Warning, peer: Option<IpAddr>, now: SystemTime) {
        self.each[warning as usize].last_seen.set(now);
        if self.set(warning, true) {
            tracing::warn!(peer = peer.map(tracing::field::display), "{}", warning.advice());
        }
    }

    fn clear(&self, warning: Warning) {
        self.set(warning, false);
    }

    /// Returns whether that is a change.
    fn set(&self, warning: Warning, to: bool) -> bool {
        let is_raised = &self.each[warning as usize].is_raised;
        if is_raised.load(Ordering::Relaxed) == to {
            return false;
        }
        let _turn = self.changing.lock();
        METRICS.warnings.with_label_values(&[<&str>::from(warning)]).set(to.into());
        is_raised.swap(to, Ordering::Relaxed) != to
    }

    fn raised(&self) -> impl Iterator<Item = Warning> {
        Warning::VARIANTS
            .iter()
            .copied()
            .filter(|&warning| self.each[warning as usize].is_raised.load(Ordering::Relaxed))
    }

    fn clear_quiet(&self, now: SystemTime) {
        for warning in self.raised() {
            if self.each[warning as usize].last_seen.get() + QUIET < now {
                self.clear(warning);
            }
        }
    }

    fn note_question(&self, has_user_agent: bool, peer: Option<IpAddr>, now: SystemTime) {
        if has_user_agent {
            self.last_user_agent.set(now);
            if self.questions_without.load(Ordering::Relaxed) != 0 {
                self.questions_without.store(0, Ordering::Relaxed);
                self.clear(Warning::NoUserAgent);
            }
        } else if self.last_user_agent.get() + QUIET < now
            && self.questions_without.fetch_add(1, Ordering::Relaxed) >= QUESTIONS_TO_SUSPECT - 1
        {
            self.raise(Warning::NoUserAgent, peer, now);
        }
    }
}

/// What to set, if the config tells clients apart by address and does not say whose word to take for it.
pub fn trusted_proxies_advice(config: &Config) -> Option<&'static str> {
    // A challenge has budgets by address too.
    let limits_anonymous = |rule: &PolicyRule| {
        let is_budget = |action| matches!(action, Some(Action::Limit(_) | Action::Challenge));
        rule.identities.contains(&Identity::Anonymous) && (is_budget(rule.allowed) || is_budget(rule.disallowed))
    };
    let goes_by_address = config.sites.iter().any(|site| {
        site.shield.is_some()
            || !site.policy.traps.is_empty()
            || site.policy.rules.iter().any(|rule| limits_anonymous(rule))
    });
    (goes_by_address && config.trusted_proxies.is_none()).then_some(
        "`trusted_proxies` is unset, so any client can escape traps' bans and budgets by address by sending a \
         client-address header such as X-Forwarded-For. Set it to the proxies in front, or to [] if clients connect \
         directly",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minute(count: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000 + count * 60)
    }

    #[test]
    fn a_warning_lasts_while_its_sign_is_seen() {
        let signs = Signs::default();
        signs.raise(Warning::HostFlood, None, minute(0));
        signs.raise(Warning::HiddenAddress, None, minute(0));
        signs.raise(Warning::HostFlood, None, minute(5));
        signs.clear_quiet(minute(11));
        assert_eq!(Vec::from_iter(signs.raised()), [Warning::HostFlood]);
        signs.clear_quiet(minute(16));
        assert_eq!(signs.raised().count(), 0);
    }

    #[test]
    fn a_run_of_bare_questions_is_suspect_only_when_none_has_had_a_user_agent_for_long() {
        let signs = Signs::default();
        let ask = |count, has_user_agent, at| {
            (0..count).for_each(|_| signs.note_question(has_user_agent, None, minute(at)));
            signs.raised().count()
        };
        let steps = [(9, false, 0), (1, false, 0), (1, true, 1), (99, false, 5), (9, false, 12), (1, false, 12)];
        assert_eq!(steps.map(|(count, has_user_agent, at)| ask(count, has_user_agent, at)), [0, 1, 0, 0, 0, 1]);
    }
}
