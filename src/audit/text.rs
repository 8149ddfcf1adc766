//! The report for a terminal.

use std::fmt::{self, Display, Formatter};

use indicatif::{DecimalBytes, HumanCount};

use super::Report;
use super::report::percent;
use super::top::Ranked;

const MOST_ROWS: usize = 25;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { total, refused, .. } = self;
        let period = self.period().map(|period| format!(", {period}")).unwrap_or_default();
        writeln!(f, "{} lines{period}, {} unparsed", HumanCount(self.lines), HumanCount(self.unparsed))?;
        if let Some(first) = &self.first_unparsed {
            writeln!(f, "  the first, at {}:{}: {}", first.file, first.line, first.text)?;
        }
        writeln!(
            f,
            "Enforcement would have refused {} requests ({}) and saved {} ({}).",
            HumanCount(refused.requests),
            percent(refused.requests, total.requests),
            DecimalBytes(refused.bytes),
            percent(refused.bytes, total.bytes),
        )?;

        let count = |number| HumanCount(number).to_string();
        let size = |bytes| DecimalBytes(bytes).to_string();
        let agents = self.agents.iter().map(|row| {
            let purpose = row.purpose.clone().unwrap_or_default();
            [
                count(row.total.requests),
                count(row.disallowed),
                count(row.refused.requests),
                size(row.total.bytes),
                row.agent.clone(),
                row.identity.into(),
                purpose,
            ]
        });
        table(
            f,
            "Who came",
            ["requests", "disallowed", "refused", "bytes", "agent", "identity", "purpose"],
            4,
            agents,
        )?;
        let broken = self.broken_rules().into_iter().map(|(agent, row)| {
            [
                count(row.volume.requests),
                size(row.volume.bytes),
                row.line.to_string(),
                format!("{:.60}", row.rule),
                format!("{} ({})", agent.agent, agent.identity),
            ]
        });
        table(f, "Rules that bots broke", ["requests", "bytes", "line", "rule", "agent"], 3, broken)?;
        let ranked = |row: &Ranked| [count(row.requests), format!("{:.110}", row.text)];
        table(
            f,
            "The bots behind `named` and `other`",
            ["requests", "User-Agent"],
            1,
            self.unlisted_bots.iter().take(10).map(ranked),
        )?;
        let by_browsers = self.browser_rules.iter().map(|row| {
            [count(row.volume.requests), size(row.volume.bytes), row.line.to_string(), format!("{:.60}", row.rule)]
        });
        table(
            f,
            "Rules that browser-like clients broke (they are not bound by default)",
            ["requests", "bytes", "line", "rule"],
            3,
            by_browsers,
        )?;
        table(
            f,
            "The disallowed paths that they fetched most",
            ["requests", "path"],
            1,
            self.browser_paths.iter().take(10).map(ranked),
        )?;
        self.notes.iter().try_for_each(|note| write!(f, "\nNote: {note}\n"))
    }
}

/// The first `numeric` columns are set to the right.
fn table<const N: usize>(
    f: &mut Formatter,
    title: &str,
    heads: [&str; N],
    numeric: usize,
    mut rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let shown = Vec::from_iter(std::iter::once(heads.map(String::from)).chain(rows.by_ref().take(MOST_ROWS)));
    if shown.len() == 1 {
        return Ok(());
    }
    writeln!(f, "\n{title}")?;
    let widths: [usize; N] = std::array::from_fn(|column| shown.iter().map(|row| row[column].len()).max().unwrap_or(0));
    for row in &shown {
        let cell = |(column, (text, &width)): (usize, (&String, &usize))| match column < numeric {
            true => format!("  {text:>width$}"),
            false => format!("  {text:<width$}"),
        };
        writeln!(f, "{}", String::from_iter(row.iter().zip(&widths).enumerate().map(cell)).trim_end())?;
    }
    match rows.count() {
        0 => Ok(()),
        more => writeln!(f, "  and {more} more, which --format json lists"),
    }
}
