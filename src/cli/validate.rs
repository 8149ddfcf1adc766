//! `robotgate validate`

use std::io::Write;
use std::path::PathBuf;

use super::Status;
use crate::config::{Flags, Input, RobotsSource};
use crate::sources::{Bodies, Documents};

#[derive(clap::Args)]
pub struct Args {
    /// The YAML config
    #[arg(long, short, env = "ROBOTGATE_CONFIG", value_name = "FILE")]
    config: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let config = Input { file: Some(args.config.clone()), flags: Flags::default() }.load()?;
    let documents = Documents::read(&config, &Documents::default(), &Bodies::default())?;
    let mut out = std::io::stdout().lock();
    writeln!(out, "{} is valid", args.config.display())?;
    for site in &config.sites {
        write!(out, "  site {}: robots.txt from {}", site.name, site.robots)?;
        if let RobotsSource::File(path) = &site.robots
            && let Some(robots) = documents.robots(path)
        {
            match robots.rule_count() {
                0 => write!(out, ", which enforces nothing: {}", robots.why_no_rules())?,
                count => write!(out, ", {count} rules")?,
            }
            for pattern in site.unread_noindex(robots) {
                write!(
                    out,
                    "\n    warning: no crawler will read the noindex on {pattern}, which robots.txt disallows"
                )?;
            }
        }
        writeln!(out)?;
    }
    Ok(Status::Fine)
}
