//! The reverse-DNS names that vouch for an agent.

use serde::Deserialize;

/// `example.com` admits that name and all below it. `crawl-*.example.com` admits only names
/// directly below that start so, for domains whose other hosts fetch what anyone asks.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct DnsDomain {
    host_prefix: Option<String>,
    domain: String,
}

impl DnsDomain {
    pub fn admits(&self, name: &str) -> bool {
        let name = name.trim_end_matches('.').to_ascii_lowercase();
        let Some(host) = name.strip_suffix(&self.domain) else { return false };
        match (&self.host_prefix, host.strip_suffix('.')) {
            (Some(prefix), Some(label)) => label.starts_with(prefix) && !label.contains('.'),
            (None, below) => below.is_some() || host.is_empty(),
            (Some(_), None) => false,
        }
    }
}

impl TryFrom<String> for DnsDomain {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let lower = text.trim_matches('.').to_ascii_lowercase();
        let (prefix, domain) = lower.split_once("*.").unwrap_or(("", &lower));
        let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        if !domain.contains('.') || !domain.bytes().chain(prefix.bytes()).all(in_name) {
            return Err(format!("{text:?} is not a domain such as crawl.example.com"));
        }
        Ok(Self { host_prefix: (!prefix.is_empty()).then(|| prefix.into()), domain: domain.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_labels_are_compared() {
        let domain = DnsDomain::try_from("googlebot.com".to_owned()).unwrap();
        assert!(domain.admits("Crawl-1.GoogleBot.com."));
        assert!(!domain.admits("crawl.notgooglebot.com"));
        assert!(!domain.admits("googlebot.com.example"));

        let hosts = DnsDomain::try_from("rate-limited-proxy-*.google.com".to_owned()).unwrap();
        assert!(hosts.admits("rate-limited-proxy-66-249-90-77.google.com"));
        assert!(!hosts.admits("google-proxy-66-249-90-77.google.com"));
        assert!(!hosts.admits("rate-limited-proxy-1.sites.google.com"));
    }
}
