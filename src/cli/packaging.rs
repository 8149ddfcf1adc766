//! `robotgate completions` and `robotgate man`, which packages are built from.

use std::io::Write;
use std::path::Path;

use clap::CommandFactory;

use super::{Cli, Status};

pub fn completions(shell: clap_complete::Shell) -> anyhow::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "robotgate", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Status::Fine)
}

pub fn man(folder: &Path) -> anyhow::Result<Status> {
    clap_mangen::generate_to(Cli::command(), folder)?;
    Ok(Status::Fine)
}
