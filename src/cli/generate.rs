//! `robotgate generate`

use std::io::Write;

use anyhow::{anyhow, bail, ensure};

use super::Status;
use super::lint::write_findings;
use crate::agents::Catalogue;
use crate::generate::{Intent, Selector};
use crate::lint::{Severity, fold, lint};
use crate::robots::Robots;

const EXAMPLES: &str = "\
Purposes: search, ai-training, ai-search, ai-user, seo, archive, ads, preview, monitor, feed, service.
`ai` is the three AI purposes, and `all` is every crawler. The narrower of two choices wins.

Examples:
  No training, but stay in answers   robotgate generate --block ai-training --use-signals
  No AI at all                       robotgate generate --block ai --use-signals
  AI only in /docs/                  robotgate generate --block ai --allow /docs/
  Everyone, but not junk URLs        robotgate generate --disallow /search --disallow '/*?sort='";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Purposes or agents to shut out
    #[arg(long, value_name = "WHO", value_delimiter = ',')]
    block: Vec<String>,
    /// Purposes or agents to spare, or a path that stays open to those blocked
    #[arg(long, value_name = "WHO|PATH")]
    allow: Vec<String>,
    /// A path closed to every crawler
    #[arg(long, value_name = "PATH")]
    disallow: Vec<String>,
    #[arg(long, value_name = "URL")]
    sitemap: Vec<url::Url>,
    /// Also state the choice through Google-Extended, Applebot-Extended and Content-Signal
    #[arg(long)]
    use_signals: bool,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let catalogue = Catalogue::built_in();
    let file = intent(args, &catalogue)?.write(&catalogue);
    std::io::stdout().write_all(file.as_bytes())?;

    // What was asked for may itself be a mistake, such as blocking search engines.
    let robots = Robots::parse(file);
    let mut findings = fold(lint(&robots, &catalogue), false);
    findings.retain(|finding| finding.severity != Severity::Note);
    write_findings(&mut anstream::stderr(), "robots.txt", &robots, &findings)?;
    Ok(Status::flagged_if(!findings.is_empty()))
}

fn intent(args: Args, catalogue: &Catalogue) -> anyhow::Result<Intent> {
    let selectors = |lists: &[String]| -> anyhow::Result<Vec<Selector>> {
        let names = lists.iter().flat_map(|list| list.split(','));
        names.map(|name| Selector::parse(name.trim(), catalogue).map_err(|error| anyhow!(error))).collect()
    };
    let (open_paths, allow): (Vec<_>, Vec<_>) = args.allow.into_iter().partition(|value| value.starts_with(['/', '*']));
    let intent = Intent {
        block: selectors(&args.block)?,
        allow: selectors(&allow)?,
        closed_paths: args.disallow.iter().map(|path| pattern(path)).collect::<Result<_, _>>()?,
        open_paths: open_paths.iter().map(|path| pattern(path)).collect::<Result<_, _>>()?,
        sitemaps: args.sitemap,
        use_signals: args.use_signals,
    };
    ensure!(
        !intent.block.iter().any(|who| intent.allow.contains(who)),
        "--block and --allow name the same purpose or agent"
    );
    ensure!(
        intent.open_paths.is_empty() || !intent.block.is_empty(),
        "--allow PATH opens a path to those blocked, so it needs --block"
    );
    for open in &intent.open_paths {
        if let Some(closed) = intent.closed_paths.iter().find(|closed| open.starts_with(*closed)) {
            bail!("--allow {open} lies within --disallow {closed}, which closes it to everyone");
        }
    }
    Ok(intent)
}

fn pattern(path: &str) -> anyhow::Result<String> {
    ensure!(path.starts_with(['/', '*']), "{path:?} would never match: a path starts with / or *");
    ensure!(
        !path.contains('#') && !path.contains(char::is_control),
        "{path:?} holds a # or a control character, which would end the rule"
    );
    // A final `*` matches nothing more, yet would lengthen the rule and change which one wins.
    let trimmed = path.trim_end_matches('*').replace(' ', "%20");
    Ok(if trimmed.is_empty() { "/".into() } else { trimmed })
}
