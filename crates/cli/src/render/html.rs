//! Sections as HTML. `maud` escapes every string.

use super::{Block, Cell, Change, Section, Table, Tone, lines, printable};
use debugcaps_analysis::units::counted;
use maud::{Markup, html};

/// A longer table makes the page too large to attach and too slow to sort.
pub(crate) const MAX_ROWS: usize = 2000;
/// A table this short is taken in at a glance, and needs no filter.
const UNFILTERED_ROWS: usize = 5;
/// So few folded items are shown open.
const UNFOLDED_ITEMS: usize = 10;

pub(crate) fn section(section: &Section, id: &str) -> Markup {
    let tone = match section.tone {
        Tone::Error => "error",
        Tone::Warning => "warning",
        Tone::Info => "info",
    };
    html! {
        section id=(id) class=(tone) {
            h2 { (printable(&section.title)) }
            @for content in &section.blocks { (block(content)) }
        }
    }
}

fn block(block: &Block) -> Markup {
    html! {
        @match block {
            Block::Text(text) => p { (printable(text)) },
            Block::Lines { caption, text } => figure {
                figcaption { (printable(caption)) }
                (preformatted(text))
            },
            Block::Folded(items) => @for (caption, text) in items {
                details open[items.len() <= UNFOLDED_ITEMS] {
                    summary { (printable(caption)) }
                    (preformatted(text))
                }
            },
            Block::Facts(facts) => dl {
                @for (label, value) in facts { dt { (printable(label)) } dd { (printable(value)) } }
            },
            Block::Table(content) => (table(content)),
        }
    }
}

fn preformatted(text: &str) -> Markup {
    html! {
        pre {
            @for (change, line) in lines(text) {
                @match change {
                    Change::Added => ins { (line) },
                    Change::Removed => del { (line) },
                    Change::Unchanged => (line),
                }
                "\n"
            }
        }
    }
}

fn table(table: &Table) -> Markup {
    let hidden = table.rows.len().saturating_sub(MAX_ROWS) + table.omitted;
    html! {
        div.table {
            @if table.rows.len() > UNFILTERED_ROWS {
                input type="search" placeholder="Filter" aria-label="Filter rows";
                output {}
            }
            div.scroll {
                table {
                    thead { tr {
                        @for (column, title) in table.columns.iter().enumerate() {
                            th.number[table.is_numeric(column)] { button { (title) } }
                        }
                    } }
                    tbody {
                        @for row in table.rows.iter().take(MAX_ROWS) {
                            tr { @for content in row { (cell(content)) } }
                        }
                    }
                }
            }
            @if hidden > 0 {
                p.quiet { (counted(hidden as u64, "more row")) " in the output of --json." }
            }
        }
    }
}

fn cell(cell: &Cell) -> Markup {
    let bar = match cell {
        Cell::Share(share) => Some(format!("--share:{:.1}%", share * 100.0)),
        _ => None,
    };
    html! {
        @match cell.value() {
            Some(value) => td.number data-value=(value) style=[bar] { (cell.shown()) },
            None => td { div { (cell.shown()) } },
        }
    }
}
