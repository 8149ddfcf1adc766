//! Decides which agent, if any, a header's products amount to.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::catalogue::Known;
use super::products::{Product, Products, Traits, has_bot_word, with_lowercase};
use super::{Agent, AgentId, Catalogue, is_use_signal};

/// Words of software that fetches for someone: feeds, monitoring, checks, previews and hooks.
/// The first is a decoy that outmatches `feed` in crawlers' contact addresses.
const ERRAND_WORDS: &[&str] = &[
    "feedback",
    "feed",
    "rss",
    "podcast",
    "reader",
    "subscriber",
    "monitor",
    "uptime",
    "downtime",
    "status",
    "synthetic",
    "pinger",
    "pingbot",
    "health",
    "check",
    "validat",
    "preview",
    "unfurl",
    "embed",
    "hook",
];

#[derive(Clone, Copy, Debug)]
pub enum Claim<'a, 'h> {
    Listed(&'a Agent),
    /// Not in the catalogue, so what it is depends on the names in a site's robots.txt.
    Unlisted(Unlisted<'a, 'h>),
    /// A browser, or an app within one.
    Person,
}

#[derive(Clone, Copy, Debug)]
pub struct Unlisted<'a, 'h> {
    catalogue: &'a Catalogue,
    header: &'h [u8],
    traits: Traits,
    /// It calls itself a bot, crawler or spider, and speaks of no errand.
    pub is_bot: bool,
}

/// A claim that borrows nothing.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    Listed(AgentId),
    Unlisted { traits: Traits, is_bot: bool },
    Person,
}

impl Catalogue {
    pub fn claim<'h>(&self, header: &'h [u8]) -> Claim<'_, 'h> {
        match self.memo.recall_or(header, || self.read(header)) {
            Reading::Listed(id) => Claim::Listed(&self.agents()[id.0]),
            Reading::Unlisted { traits, is_bot } => {
                Claim::Unlisted(Unlisted { catalogue: self, header, traits, is_bot })
            }
            Reading::Person => Claim::Person,
        }
    }

    fn read(&self, header: &[u8]) -> Reading {
        let mut products = Products::new(header);
        let mut listed = None;
        let (mut declares, mut bot_word, mut explicit_bot_word) = (false, false, false);
        for product in products.by_ref().filter(|product| !product.is_device_model()) {
            match self.recognise(&product) {
                Some(Known::PersonalDevice) => return Reading::Person,
                Some(Known::Agent(id)) => listed = listed.or(Some((&self.agents()[id.0], product.offset))),
                _ if product.has_bot_word => {
                    bot_word = true;
                    explicit_bot_word |= product.declared || product.versioned;
                }
                _ => declares |= product.declared,
            }
        }
        // Feed readers append `Googlebot` to be let in, which does not make them fakes of it.
        if let Some((agent, offset)) = listed
            && (agent.purpose.is_service() || !leads_with_errand(&header[..offset]))
        {
            return Reading::Listed(agent.id);
        }
        let traits = products.traits;
        // Apps repeat a phone's make and model anywhere, so a bare word there proves nothing.
        let bot_word = bot_word && (!traits.device || traits.contact || explicit_bot_word);
        if traits.browser && !(bot_word || declares || traits.contact) {
            return Reading::Person;
        }
        Reading::Unlisted { traits, is_bot: bot_word && !speaks_of_errand(header) }
    }

    /// The longest known product with which the name starts, else one of its later words that is
    /// unmistakably a bot's.
    fn recognise(&self, product: &Product) -> Option<Known> {
        let name = product.name;
        let is_claim = |known: &Known| *known != Known::NeverBound;
        if self.may_open_product(product.first_word) {
            let mut ends = std::iter::once(name.len()).chain(memchr::memrchr_iter(b' ', name));
            if let Some(known) = ends.find_map(|end| self.product(&name[..end]).filter(is_claim)) {
                return Some(known);
            }
        }
        if !product.has_bot_word {
            return None;
        }
        let later_words = name.split(|&byte| byte == b' ').skip(1);
        later_words.filter(|word| has_bot_word(word)).find_map(|word| self.product(word).filter(is_claim))
    }
}

impl Unlisted<'_, '_> {
    /// Offers `look_up` each product, in lower case, that a robots.txt may bind by naming it.
    pub fn find_name<T>(&self, mut look_up: impl FnMut(&[u8]) -> Option<T>) -> Option<T> {
        let Traits { browser, device, contact } = self.traits;
        let stands_for_itself = |product: &Product| {
            let is_bot = product.has_bot_word && (product.versioned || !device);
            let is_app = (browser || device) && !(product.declared || contact || is_bot);
            !is_app && !product.is_device_model() && !is_use_signal(product.name)
        };
        Products::new(self.header)
            .filter(stands_for_itself)
            .filter(|product| self.catalogue.product(product.name).is_none())
            .find_map(|product| with_lowercase(product.name, &mut look_up))
    }
}

impl Claim<'_, '_> {
    /// Whether any robots.txt could bind it.
    pub fn can_be_bound(&self) -> bool {
        match self {
            Self::Listed(_) => true,
            Self::Unlisted(unlisted) => unlisted.is_bot || unlisted.find_name(|_| Some(())).is_some(),
            Self::Person => false,
        }
    }
}

impl Product<'_> {
    fn is_device_model(&self) -> bool {
        self.beside_device && !self.declared && !self.versioned
    }
}

fn leads_with_errand(start: &[u8]) -> bool {
    !start.is_empty() && !start.starts_with(b"Mozilla/") && speaks_of_errand(start)
}

/// Whether a header speaks of feeds, monitoring, checks, previews or hooks.
pub fn speaks_of_errand(text: &[u8]) -> bool {
    static WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostFirst);
        builder.build(ERRAND_WORDS).expect("a few short words")
    });
    WORDS.find_iter(text).any(|word| word.pattern().as_usize() > 0)
}
