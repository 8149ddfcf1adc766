//! `robotgate check`

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::IpAddr;
use std::time::SystemTime;

use anyhow::{bail, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use super::{Status, rules};
use crate::clock;
use crate::config::Config;
use crate::gate::Explainer;
use crate::net::normalise_host;
use crate::policy::{Action, Cause, Identity, Kind, Mode, Request, Signature, Verdict, Visitor, judge};
use crate::robots::target_of_url;
use crate::text::without_bom;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rules: rules::Args,
    /// A whole User-Agent header, or just a crawler's name
    #[arg(long, short = 'A', value_name = "UA", default_value = "ExampleBot/1.0")]
    user_agent: String,
    /// The client's address. Without one, no crawler can be verified
    #[arg(long)]
    ip: Option<IpAddr>,
    /// Another header, such as `Sec-Fetch-Dest: image` or those of a signature
    #[arg(long, short = 'H', value_name = "NAME: VALUE", value_parser = header)]
    header: Vec<(HeaderName, HeaderValue)>,
    /// Read JSON lines of {"url", "user_agent", "ip"?} or {"url", "token"}, and write a line for each
    #[arg(long, conflicts_with_all = ["paths", "user_agent", "ip", "header"])]
    stdin: bool,
    /// Paths or URLs
    #[arg(value_name = "PATH", required_unless_present = "stdin")]
    paths: Vec<String>,
}

#[derive(Deserialize)]
struct Question<'a> {
    #[serde(borrow)]
    url: Cow<'a, str>,
    user_agent: Option<Cow<'a, str>>,
    /// A bare RFC 9309 product token, matched with no help from the catalogue.
    token: Option<Cow<'a, str>>,
    ip: Option<IpAddr>,
    #[serde(skip)]
    headers: Option<&'a HeaderMap>,
}

#[derive(Serialize)]
struct Answer<'a> {
    allowed: bool,
    agent: &'a str,
    identity: &'a str,
    action: &'a str,
    line: Option<u32>,
    rule: Option<&'a str>,
}

pub async fn run(args: Args) -> anyhow::Result<Status> {
    let mut explainer = args.rules.explainer().await?;
    let config = explainer.config.clone();
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    if args.stdin {
        return answer_lines(&mut explainer, &config, &mut out).await;
    }
    let (headers, mut refused) = (HeaderMap::from_iter(args.header), false);
    for path in &args.paths {
        let question = Question {
            url: path.into(),
            user_agent: Some((&args.user_agent).into()),
            token: None,
            ip: args.ip,
            headers: Some(&headers),
        };
        let (verdict, mode) = ask(&mut explainer, &config, &question, clock::now()).await;
        refused |= is_refused(&verdict);
        let observed = if mode == Mode::Observe && verdict.action != Action::Allow { " (observed only)" } else { "" };
        let action = if let Action::Limit(_) = verdict.action {
            verdict.action.to_string()
        } else {
            verdict.action_name().into()
        };
        writeln!(out, "{action}{observed}  {}\n  {}", path.escape_debug(), verdict.explanation(verdict.cause))?;
        if let Some(delay) = verdict.delay {
            writeln!(out, "  {}", verdict.explanation(Cause::CrawlDelay(delay)))?;
        }
    }
    out.flush()?;
    Ok(Status::flagged_if(refused))
}

async fn answer_lines(explainer: &mut Explainer, config: &Config, out: &mut impl Write) -> anyhow::Result<Status> {
    let mut input = BufReader::with_capacity(64 << 10, io::stdin().lock());
    let (mut line, mut refused, mut first_fault, now) = (Vec::new(), false, None, clock::now());
    for number in 1.. {
        // A program that asks one line at a time needs each answer before it goes on.
        if input.buffer().is_empty() {
            out.flush()?;
        }
        line.clear();
        if input.read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let text = without_bom(&line).trim_ascii();
        if text.is_empty() {
            continue;
        }
        match Question::parse(text) {
            Ok(question) => {
                let (verdict, _) = ask(explainer, config, &question, now).await;
                refused |= is_refused(&verdict);
                serde_json::to_writer(&mut *out, &Answer::new(&verdict, &question)).map_err(io::Error::from)?;
            }
            // Answering it too keeps the later answers in step with their questions.
            Err(error) => {
                let fault = format!("line {number} of the input: {}", error.to_string().replace("at line 1 ", "at "));
                write!(out, "{}", serde_json::json!({ "error": fault }))?;
                first_fault.get_or_insert(fault);
            }
        }
        out.write_all(b"\n")?;
    }
    out.flush()?;
    match first_fault {
        Some(fault) => bail!(fault),
        None => Ok(Status::flagged_if(refused)),
    }
}

async fn ask<'a>(
    explainer: &'a mut Explainer,
    config: &'a Config,
    question: &'a Question<'a>,
    now: SystemTime,
) -> (Verdict<'a>, Mode) {
    let user_agent = question.user_agent.as_deref().unwrap_or_default().as_bytes();
    if question.ip.is_some() {
        explainer.gather_evidence(config.catalogue.claim(user_agent)).await;
    }
    let (authority, target) = target_of_url(&question.url);
    let authority = authority.unwrap_or_default().as_bytes();
    let host = normalise_host(authority).unwrap_or_default();
    let request = Request {
        authority,
        headers: question.headers,
        is_https: question.url.starts_with("https:"),
        has_authorization: question.headers.is_some_and(|headers| headers.contains_key(http::header::AUTHORIZATION)),
        ..Request::get(&host, target.as_bytes(), user_agent, explainer.client(question.ip))
    };
    if let Some(signature) = Signature::of(&request, now) {
        explainer.gather_keys(&signature.signer).await;
    }
    let (site, published) = (explainer.site(&host), &explainer.published);
    let verdict = match &question.token {
        Some(token) => {
            let visitor = Visitor {
                kind: Kind::Other,
                own_group: published.current.group(&token.as_bytes().to_ascii_lowercase()),
            };
            judge(&site.policy, published, visitor, Identity::Unverified, &request, now)
        }
        None => explainer.examiner(site).explain(published, &request, now).await.foreseen(&request),
    };
    (verdict, site.policy.mode)
}

fn header(line: &str) -> anyhow::Result<(HeaderName, HeaderValue)> {
    let Some((name, value)) = line.split_once(':') else { bail!("write NAME: VALUE") };
    Ok((name.parse()?, value.trim().parse()?))
}

fn is_refused(verdict: &Verdict) -> bool {
    matches!(verdict.action, Action::Block | Action::Challenge)
}

impl<'a> Question<'a> {
    fn parse(line: &'a [u8]) -> anyhow::Result<Self> {
        let question: Self = serde_json::from_slice(line)?;
        ensure!(question.user_agent.is_some() != question.token.is_some(), "give either `user_agent` or `token`");
        Ok(question)
    }
}

impl<'a> Answer<'a> {
    fn new(verdict: &'a Verdict, question: &'a Question) -> Self {
        Self {
            allowed: verdict.allowed,
            agent: question.token.as_deref().unwrap_or(verdict.kind.name()),
            identity: verdict.identity.name(),
            action: verdict.action_name(),
            line: verdict.rule.as_ref().map(|(_, rule)| rule.line),
            rule: verdict.rule.as_ref().map(|(_, rule)| &*rule.text),
        }
    }
}
