//! Fetches one robots.txt, and says what the answer means.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderValue, StatusCode, header};
use url::{Position, Url};

use super::{Bodies, Plan};
use crate::config::RobotsSource;
use crate::lint::Served;
use crate::net::normalise_host;
use crate::robots::{MAX_SIZE, Robots};
use crate::sources::fetch::{Answer, Fetched, Route, Validator, WebRoute, follow};
use crate::sources::{Pool, Web};

/// For a host that no URL can hold, such as `x.1`. An origin may still serve it, under its rules.
const STAND_IN: &str = "robotgate.invalid";
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub enum Load {
    Rules(Arc<Robots>, Option<Validator>),
    Unchanged(Validator),
    /// The site has no robots.txt.
    Absent(String),
    /// Crawlers will read this as no rules, but it is more likely a fault that will be mended.
    Rejected(String),
    Unreachable(String),
}

struct OriginRoute<'a> {
    plan: &'a Plan,
    pool: &'a Pool,
    host: &'a str,
    /// For redirects away from the site. `None` when a client chose the first host.
    elsewhere: Option<WebRoute<'a>>,
}

pub async fn load(
    plan: &Plan,
    host: &str,
    https: bool,
    validator: Option<Validator>,
    web: &Web,
    bodies: &Arc<Bodies>,
) -> Load {
    let to_web = |start| WebRoute { web, start: Some(start), offline: plan.config.offline, limit: MAX_SIZE };
    let fetched = match (&plan.site().robots, &plan.pool) {
        (RobotsSource::Url(url), _) => follow(&to_web(url), url, validator, TIMEOUT).await,
        (_, Some(pool)) => {
            let scheme = if https { "https" } else { "http" };
            let url_for = |host| Url::parse(&format!("{scheme}://{host}/robots.txt"));
            let url = url_for(host).or_else(|_| url_for(STAND_IN)).expect("the stand-in is a valid host");
            let elsewhere = plan.spells_out(host).then(|| to_web(&url));
            follow(&OriginRoute { plan, pool, host, elsewhere }, &url, validator, TIMEOUT).await
        }
        (_, None) => return Load::Absent("the site has no upstream".into()),
    };
    interpret(fetched, bodies).await
}

/// One fetch, for commands. An answer that means no rules gives none, and the reason.
pub async fn fetch_robots(web: &Web, url: &Url, offline: bool) -> anyhow::Result<(Arc<Robots>, Option<String>)> {
    let fetched = follow(&WebRoute { web, start: Some(url), offline, limit: MAX_SIZE }, url, None, TIMEOUT).await;
    match interpret(fetched, &Arc::default()).await {
        Load::Rules(robots, _) => Ok((robots, None)),
        Load::Absent(why) | Load::Rejected(why) => Ok((Arc::default(), Some(why))),
        Load::Unreachable(why) => anyhow::bail!(why),
        Load::Unchanged(_) => anyhow::bail!("the answer was 304 to a request with no condition"),
    }
}

/// One fetch, for `lint`: what crawlers would read, and how it was served.
pub async fn fetch_as_served(web: &Web, url: &Url, offline: bool) -> anyhow::Result<(Robots, Served)> {
    let route = WebRoute { web, start: Some(url), offline, limit: MAX_SIZE };
    let Fetched::Answer(answer, _) = follow(&route, url, None, TIMEOUT).await? else {
        return Ok((Robots::default(), Served::TooManyRedirects));
    };
    let content_type =
        answer.headers.get(header::CONTENT_TYPE).map(|kind| String::from_utf8_lossy(kind.as_bytes()).into());
    let served = Served::Answer { status: answer.status.as_u16(), content_type, final_path: answer.path };
    Ok((if served.has_rules() { Robots::parse(answer.body) } else { Robots::default() }, served))
}

/// A site's own URL stands for its robots.txt.
pub fn robots_url(url: &Url) -> Url {
    url.join("/robots.txt").ok().filter(|_| url.path() == "/").unwrap_or_else(|| url.clone())
}

async fn interpret(fetched: anyhow::Result<Fetched>, bodies: &Arc<Bodies>) -> Load {
    let (answer, validator) = match fetched {
        Ok(Fetched::Answer(answer, validator)) => (answer, validator),
        Ok(Fetched::NotModified(validator)) => return Load::Unchanged(validator),
        Ok(Fetched::Abandoned(why)) => return Load::Absent(why),
        Err(error) => return Load::Unreachable(format!("{error:#}")),
    };
    let why = format!("the answer was {}", answer.status);
    match answer.status {
        StatusCode::NOT_FOUND | StatusCode::GONE => return Load::Absent(why),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::PARTIAL_CONTENT => return Load::Unreachable(why),
        status if status.is_client_error() => return Load::Rejected(why),
        status if !status.is_success() => return Load::Unreachable(why),
        _ => {}
    }
    if let Some(encoding) = answer.headers.get(header::CONTENT_ENCODING).filter(|&name| name != "identity") {
        return Load::Rejected(format!("the answer has Content-Encoding {encoding:?}, which was not asked for"));
    }
    let bodies = bodies.clone();
    match tokio::task::spawn_blocking(move || bodies.compile(answer.body)).await {
        Ok(robots) if robots.is_html() => Load::Rejected("the answer is an HTML page".into()),
        Ok(robots) => Load::Rules(robots, validator),
        Err(error) => Load::Unreachable(error.to_string()),
    }
}

impl Route for OriginRoute<'_> {
    async fn get(&self, url: &Url, mut headers: HeaderMap) -> anyhow::Result<Option<Answer>> {
        let authority = Some(&url[Position::BeforeHost..Position::AfterPort])
            .filter(|&named| named != STAND_IN)
            .unwrap_or(self.host);
        let host = normalise_host(authority.as_bytes());
        if !host.is_some_and(|host| self.plan.serves(&host)) {
            return match &self.elsewhere {
                Some(web) => web.get(url, headers).await,
                None => Ok(None),
            };
        }
        headers.insert("x-forwarded-proto", HeaderValue::from_str(url.scheme())?);
        headers.insert("x-forwarded-host", HeaderValue::from_str(authority)?);
        self.pool.get(authority, &url[Position::BeforePath..Position::AfterQuery], &headers, MAX_SIZE).await.map(Some)
    }
}
