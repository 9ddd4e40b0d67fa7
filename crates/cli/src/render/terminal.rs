//! Sections as text. `output::print` removes the colours unless they go to a terminal.

use super::{Block, Change, Section, Table, Tone, lines, plot, printable};
use anstyle::{AnsiColor, Style};
use console::{Alignment, measure_text_width, pad_str, truncate_str};
use debugcaps_analysis::units::counted;

const DIM: Style = Style::new().dimmed();
/// Text is never cut shorter than this, however narrow the terminal.
const NARROWEST_COLUMN: usize = 24;

/// `sections`, with at most `top` rows of each table.
pub(crate) fn render(sections: &[Section], top: usize) -> String {
    // In a file or a pipe, names stay whole for `grep`.
    let width = console::Term::stdout().size_checked().map(|(_, columns)| usize::from(columns));
    let mut out = Vec::new();
    for section in sections {
        let style = match section.tone {
            Tone::Error => AnsiColor::Red.on_default(),
            Tone::Warning => AnsiColor::Yellow.on_default(),
            Tone::Info => Style::new(),
        };
        out.push(painted(style.bold(), &printable(&section.title)));
        for block in &section.blocks {
            out.extend(block_lines(block, top, width).iter().map(|line| format!("  {line}")));
        }
        out.push(String::new());
    }
    out.join("\n")
}

fn painted(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

fn block_lines(block: &Block, top: usize, width: Option<usize>) -> Vec<String> {
    match block {
        Block::Text(text) | Block::Hint(text) => vec![printable(text).into_owned()],
        Block::Lines { caption, text } => {
            let body = lines(text).map(|(change, line)| match change {
                Change::Added => painted(AnsiColor::Green.on_default(), &format!("  {line}")),
                Change::Removed => painted(AnsiColor::Red.on_default(), &format!("  {line}")),
                Change::Unchanged => format!("  {line}"),
            });
            std::iter::once(printable(caption).into_owned()).chain(body).collect()
        }
        Block::Folded(items) => {
            let captions =
                items.iter().take(top).map(|(caption, _)| printable(caption).into_owned());
            let more = if items.len() > top { "… and more. " } else { "" };
            captions.chain([painted(DIM, &format!("{more}--html shows each in full"))]).collect()
        }
        Block::Facts(facts) => {
            let widths = facts.iter().map(|(label, _)| measure_text_width(&printable(label)));
            let widest = widths.max().unwrap_or(0).min(40);
            let line = |(label, value): &(String, String)| {
                let label = pad_str(&printable(label), widest, Alignment::Left, None).into_owned();
                format!("{}  {}", painted(DIM, &label), printable(value))
            };
            facts.iter().map(line).collect()
        }
        Block::Table(table) => table_lines(table, top, width),
        Block::Plot(caption, content) => plot::lines(caption, content),
        Block::More(_) | Block::Moment(_) | Block::Overview(_) => Vec::new(),
    }
}

fn table_lines(table: &Table, top: usize, width: Option<usize>) -> Vec<String> {
    let header = table.columns.iter().map(|title| printable(title)).collect();
    let body = table.rows.iter().take(top).map(|row| row.iter().map(|c| c.shown()).collect());
    let rows: Vec<Vec<_>> = std::iter::once(header).chain(body).collect();
    let numeric: Vec<_> = (0..table.columns.len()).map(|column| table.is_numeric(column)).collect();
    let mut widths = vec![0; numeric.len()];
    for row in &rows {
        for (widest, cell) in widths.iter_mut().zip(row) {
            *widest = measure_text_width(cell).max(*widest);
        }
    }
    if let Some(width) = width {
        let needed = widths.iter().map(|column| column + 2).sum::<usize>();
        if let Some(widest) = widths.iter_mut().max().filter(|w| **w > NARROWEST_COLUMN) {
            *widest = widest.saturating_sub(needed.saturating_sub(width)).max(NARROWEST_COLUMN);
        }
    }
    let mut out = Vec::new();
    for row in &rows {
        let cells = row.iter().zip(&widths).zip(&numeric).map(|((cell, &width), &numeric)| {
            let alignment = if numeric { Alignment::Right } else { Alignment::Left };
            if measure_text_width(cell) > width {
                truncate_str(cell, width, "…")
            } else {
                pad_str(cell, width, alignment, None)
            }
        });
        let line = cells.collect::<Vec<_>>().join("  ");
        out.push(painted(if out.is_empty() { DIM } else { Style::new() }, line.trim_end()));
    }
    let hidden = table.rows.len().saturating_sub(top) + table.omitted;
    if hidden > 0 {
        let more = counted(hidden as u64, "more row");
        out.push(painted(DIM, &format!("… {more} (--top 0 shows all)")));
    }
    out
}
