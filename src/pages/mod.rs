//! The pages that robotgate shows to people: its own, or the operator's.

mod built_in;
mod template;
mod widget;
mod words;

use std::sync::Arc;

use http::StatusCode;
use maud::Html;
pub use template::{Template, TemplateError};
pub use widget::{button_fits, challenge_widget, retry_widget};
pub use words::Words;

/// For the built-in pages. An operator's own may load whatever they like.
pub const CONTENT_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// One site's `pages` and `contact`.
#[derive(Clone, Debug, Default)]
pub struct Pages {
    pub refused: Option<Arc<Template>>,
    pub challenge: Option<Arc<Template>>,
    pub busy: Option<Arc<Template>>,
    pub error: Option<Arc<Template>>,
    pub contact: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    Refused,
    Challenge,
    Busy,
    Error,
}

/// All that one page says.
pub struct Page<'a> {
    pub occasion: Occasion,
    pub status: StatusCode,
    pub words: &'a Words,
    /// The cause, in English.
    pub reason: &'a str,
    pub request_id: &'a str,
    pub host: &'a str,
    /// With its query.
    pub path: &'a str,
    /// In seconds.
    pub retry_after: Option<u64>,
    /// What takes the visitor on to the page that they asked for.
    pub widget: Option<Html>,
}

impl Pages {
    /// `None` if the operator has no template for this page, or it fails on it.
    pub fn own(&self, page: &Page) -> Option<String> {
        let template = match page.occasion {
            Occasion::Refused => &self.refused,
            Occasion::Challenge => &self.challenge,
            Occasion::Busy => &self.busy,
            Occasion::Error => &self.error,
        };
        template.as_ref()?.render(page, self.contact.as_deref())
    }

    pub fn built_in(&self, page: &Page) -> String {
        built_in::render(page, self.contact.as_deref())
    }
}

impl Page<'_> {
    fn title(&self) -> &str {
        match self.occasion {
            Occasion::Refused => &self.words.refused_title,
            Occasion::Challenge => &self.words.challenge_title,
            Occasion::Busy => &self.words.busy_title,
            Occasion::Error => &self.words.error_title,
        }
    }

    fn message(&self) -> &str {
        match self.occasion {
            Occasion::Refused if self.retry_after.is_some() => &self.words.limited,
            Occasion::Refused => &self.words.refused,
            Occasion::Challenge => &self.words.challenge,
            Occasion::Busy => &self.words.busy,
            Occasion::Error => &self.words.error,
        }
    }
}
