//! Faults in how the file is served.

use super::finding::quote;
use super::{Code, Finding};
use crate::robots::Robots;

/// A record of one fetch.
#[derive(Clone, Debug)]
pub enum Served {
    Answer { status: u16, content_type: Option<String>, final_path: String },
    TooManyRedirects,
}

impl Served {
    /// Whether crawlers take the body for the file.
    pub fn has_rules(&self) -> bool {
        matches!(self, Self::Answer { status: 200..300, .. })
    }

    pub fn finding(&self, robots: &Robots) -> Option<Finding> {
        let (consequence, fix) = match self {
            Self::TooManyRedirects => (
                "It redirects more than five times. Crawlers give up and take the site to have no rules.".into(),
                "Serve the file directly, or through one redirect.",
            ),
            Self::Answer { status: status @ (429 | 500..), .. } => (
                format!(
                    "It answers {status}. Crawlers take that to disallow everything, and Google stops crawling the site."
                ),
                "Answer 200 with the file, even an empty one.",
            ),
            Self::Answer { status: status @ (..200 | 300..), .. } => (
                format!("It answers {status}. Crawlers take the site to have no rules, whatever the body says."),
                "Answer 200 with the file, to anyone and without a login.",
            ),
            Self::Answer { final_path, .. } if robots.is_html() && !final_path.ends_with("robots.txt") => (
                format!("It leads to the page {}, in which crawlers find no rules.", quote(final_path.as_bytes())),
                "Leave /robots.txt out of that redirect.",
            ),
            Self::Answer { content_type: Some(kind), .. } if !kind.to_ascii_lowercase().starts_with("text/plain") => (
                format!(
                    "Its Content-Type is {}. RFC 9309 requires text/plain, and strict crawlers ignore the file.",
                    quote(kind.as_bytes())
                ),
                "Serve it as `text/plain; charset=utf-8`.",
            ),
            Self::Answer { .. } => return None,
        };
        Some(Finding { line: None, ..Code::BadResponse.at(0, consequence, fix) })
    }
}
