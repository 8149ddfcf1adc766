//! One crawler or service.

use serde::Deserialize;

use super::DnsDomain;

/// A place in [`Catalogue::agents`](super::Catalogue::agents).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AgentId(pub usize);

/// A place in [`Catalogue::lists`](super::Catalogue::lists).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListId(pub usize);

#[derive(Debug)]
pub struct Agent {
    pub id: AgentId,
    pub name: String,
    pub purpose: Purpose,
    pub operator: Option<String>,
    /// The robots.txt groups that it looks for, in order and in lower case.
    pub tokens: Vec<Box<[u8]>>,
    /// The lists that should hold its addresses.
    pub own_lists: Vec<ListId>,
    /// Those, then its operator's others: genuine bots do come from a sibling's addresses.
    pub operator_lists: Vec<ListId>,
    pub reverse_dns: Vec<DnsDomain>,
    /// The directory of the keys that it signs requests with.
    pub keys: Option<ListId>,
    /// It also comes from addresses that nothing vouches for, so a failed check proves nothing.
    pub other_addresses: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Purpose {
    Search,
    AiTraining,
    AiSearch,
    AiUser,
    Seo,
    Archive,
    Ads,
    Preview,
    Monitor,
    Feed,
    Service,
}

impl Purpose {
    /// A service is bound only by a group that names it. A crawler falls back on `*`.
    pub fn is_service(self) -> bool {
        matches!(self, Self::Ads | Self::Preview | Self::Monitor | Self::Feed | Self::Service)
    }
}

/// An agent as the catalogue and `crawlers:` write it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentEntry {
    pub name: String,
    pub purpose: Option<Purpose>,
    pub operator: Option<String>,
    /// Its names in a header, besides `name`.
    pub aliases: Option<Vec<String>>,
    pub tokens: Option<Vec<String>>,
    pub ranges: Option<Vec<String>>,
    pub reverse_dns: Option<Vec<DnsDomain>>,
    /// The origin that it names in `Signature-Agent`.
    pub signature_agent: Option<url::Url>,
    pub other_addresses: Option<bool>,
}

impl AgentEntry {
    /// The id of its key directory.
    pub(super) fn signer(&self) -> Option<String> {
        Some(self.signature_agent.as_ref()?.origin().ascii_serialization())
    }

    /// This entry, with the keys that it leaves out taken from `base`.
    pub(super) fn over(self, base: Self) -> Self {
        Self {
            name: base.name,
            purpose: self.purpose.or(base.purpose),
            operator: self.operator.or(base.operator),
            aliases: self.aliases.or(base.aliases),
            tokens: self.tokens.or(base.tokens),
            ranges: self.ranges.or(base.ranges),
            reverse_dns: self.reverse_dns.or(base.reverse_dns),
            signature_agent: self.signature_agent.or(base.signature_agent),
            other_addresses: self.other_addresses.or(base.other_addresses),
        }
    }
}
