//! Tells a client why its request was not served: a page for a browser, and plain text for the rest.

use std::fmt::{self, Write};
use std::time::Duration;

use http::{HeaderName, HeaderValue, StatusCode, header};
use maud::Html;

use super::failure::Failure;
use super::reply::Reply;
use crate::challenge::{GO, Passes, Purpose, Token, query_of};
use crate::pages::{self, Occasion, Page, Pages, Words};
use crate::policy::{Cause, Identity, Outcome, Refusal, Request, wants_html};
use crate::sources::{LiveSite, Snapshot};
use crate::telemetry::{ChallengeResult, METRICS, Record};

const UNREACHABLE_RETRY_SECONDS: u64 = 60;
/// Of the 8 kB that nginx's snippet has for an answer's header. With more, it would serve the request.
const ROOM_IN_NGINX: usize = 7600;
const ROOM_FOR_QUERY_IN_NGINX: usize = 800;

/// What a request is shown when the shield has no place for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shed {
    /// For a stranger's page load.
    Challenge,
    /// For a known visitor's page load. It tries again by itself.
    BusyPage,
    Text,
}

/// How an answer reaches the visitor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Via {
    Proxy,
    /// Another proxy passes it on, and forwards the visitor's next request as it comes.
    ForwardAuth,
    /// The same, with the page in a header.
    Nginx,
}

/// What the answers to one request have in common.
struct Notice<'a> {
    status: StatusCode,
    retry_after: Option<u64>,
    request: &'a Request<'a>,
    pages: &'a Pages,
    via: Via,
}

impl Reply {
    pub(super) fn refusal(
        outcome: &Outcome,
        refusal: Refusal,
        request: &Request,
        snapshot: &Snapshot,
        live: &LiveSite,
        via: Via,
        record: &mut Record,
    ) -> Self {
        let (status, opening, retry_after) = match (refusal, outcome.cause()) {
            (Refusal::Block, Cause::Unreachable) => {
                // CloudFront caches a 503 whatever it says, and would serve it to people. It never caches a 429.
                let is_through_cloudfront =
                    request.header("x-amz-cf-id").or(request.header("cloudfront-forwarded-proto")).is_some();
                let status =
                    if is_through_cloudfront { StatusCode::TOO_MANY_REQUESTS } else { StatusCode::SERVICE_UNAVAILABLE };
                (status, "Try later.", Some(UNREACHABLE_RETRY_SECONDS))
            }
            (Refusal::Limit { retry_after }, _) => {
                (StatusCode::TOO_MANY_REQUESTS, "Too many requests.", Some(whole_seconds(retry_after)))
            }
            _ => (StatusCode::FORBIDDEN, "Refused.", None),
        };
        let notice = Notice { status, retry_after, request, pages: &live.site.pages, via };
        if let (Refusal::Challenge | Refusal::Ban { can_solve: true }, Some(passes)) = (refusal, &snapshot.passes) {
            return notice.challenge(passes, &outcome.explanation_for_people(), record);
        }
        if outcome.verdict.identity == Identity::Anonymous && wants_html(request) {
            return notice.page(Occasion::Refused, &outcome.explanation_for_people(), None, record);
        }
        notice.text(format_args!("{opening} {}", outcome.explanation()), record)
    }

    pub(super) fn shed(
        shown: Shed,
        route: &str,
        retry_after: Duration,
        request: &Request,
        snapshot: &Snapshot,
        live: &LiveSite,
        record: &mut Record,
    ) -> Self {
        let (status, retry_after) = (StatusCode::TOO_MANY_REQUESTS, Some(whole_seconds(retry_after)));
        let notice = Notice { status, retry_after, request, pages: &live.site.pages, via: Via::Proxy };
        let reason = format!("The site is busy with requests for {route}");
        match (shown, &snapshot.passes) {
            (Shed::Challenge, Some(passes)) => notice.challenge(passes, &reason, record),
            (Shed::BusyPage, Some(passes)) => notice.busy(passes, &reason, record),
            (Shed::Text, _) | (_, None) => notice.text(reason, record),
        }
    }

    /// `None` if there is no one to tell. `asked` is the request and its site, if it got as far as having one.
    pub(super) fn failure(failure: &Failure, asked: Option<(&Request, &LiveSite)>, record: &Record) -> Option<Self> {
        if let Failure::Rejected(rejection) = failure {
            METRICS.rejected.with_label_values(&[<&str>::from(rejection)]).inc();
        }
        let (status, words) = failure.words()?;
        Some(match asked {
            Some((request, live)) if wants_html(request) => {
                let notice = Notice { status, retry_after: None, request, pages: &live.site.pages, via: Via::Proxy };
                notice.page(Occasion::Error, words, None, record)
            }
            _ => Self::text(status, plain_text(words, None, record)),
        })
    }
}

impl Notice<'_> {
    fn challenge(&self, passes: &Passes, reason: &str, record: &mut Record) -> Reply {
        let (request, now) = (self.request, record.time);
        let token = match self.via {
            Via::Proxy => Token::new(Purpose::Challenge, request, passes, now),
            Via::ForwardAuth | Via::Nginx => Token::bare(Purpose::Challenge, request, now),
        };
        let (ticket, sealed) = (passes.ticket(token.id, request, now), token.seal(request, passes));
        let has_button = self.via != Via::Nginx || pages::button_fits(request.target, ROOM_FOR_QUERY_IN_NGINX);
        let button = has_button.then_some((request.target, &*sealed));
        let carried = if token.first.is_some() { &sealed } else { "" };
        record.challenge = Some(ChallengeResult::Served);
        let widget = pages::challenge_widget(self.words(), &ticket, button, carried);
        self.page(Occasion::Challenge, reason, Some(widget), record)
    }

    fn busy(&self, passes: &Passes, reason: &str, record: &Record) -> Reply {
        let token = Token::new(Purpose::Retry, self.request, passes, record.time);
        let (sealed, seconds) = (token.seal(self.request, passes), self.retry_after.unwrap_or_default());
        let mut refresh = seconds.to_string();
        // Without a script the token can travel only in the address, where it shows. It goes there only
        // if the origin would otherwise take another site's request for its own.
        if token.first.as_ref().is_some_and(|first| first.may_be_foreign()) {
            let query = crate::text::printable(query_of(self.request.target), usize::MAX).to_string();
            _ = write!(refresh, "; url={query}{}{GO}={sealed}", if query.is_empty() { '?' } else { '&' });
        }
        let page = self.page(Occasion::Busy, reason, Some(pages::retry_widget(&sealed, seconds)), record);
        page.with(header::REFRESH, refresh.try_into().unwrap_or(seconds.into()))
    }

    fn page(&self, occasion: Occasion, reason: &str, widget: Option<Html>, record: &Record) -> Reply {
        let page = Page {
            occasion,
            status: self.status,
            words: self.words(),
            reason,
            request_id: record.id.to_str().unwrap_or_default(),
            host: self.request.host,
            path: &String::from_utf8_lossy(self.request.target),
            retry_after: self.retry_after,
            widget,
        };
        let reply = match self.pages.own(&page) {
            Some(html) if self.via != Via::Nginx || html.len() <= ROOM_IN_NGINX => self.reply(html),
            _ => self
                .reply(self.pages.built_in(&page))
                .with(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(pages::CONTENT_POLICY)),
        };
        reply
            .with(header::CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"))
            .with(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"))
            .with(HeaderName::from_static("x-robots-tag"), HeaderValue::from_static("noindex"))
    }

    fn text(&self, words: impl fmt::Display, record: &Record) -> Reply {
        self.reply(plain_text(words, self.pages.contact.as_deref(), record))
    }

    fn reply(&self, body: String) -> Reply {
        let mut reply = Reply::text(self.status, body);
        reply.headers.extend(self.retry_after.map(|seconds| (header::RETRY_AFTER, seconds.into())));
        reply
    }

    fn words(&self) -> &'static Words {
        Words::for_reader_of(self.request.header("accept-language").unwrap_or_default())
    }
}

/// It ends with the id by which the operator can find the request.
fn plain_text(words: impl fmt::Display, contact: Option<&str>, record: &Record) -> String {
    let mut text = String::with_capacity(192);
    _ = writeln!(text, "{words}");
    if let Some(contact) = contact {
        text.extend([contact, "\n"]);
    }
    text.extend(["Request id: ", record.id.to_str().unwrap_or_default(), "\n"]);
    text
}

fn whole_seconds(wait: Duration) -> u64 {
    wait.as_secs_f64().ceil() as u64
}
