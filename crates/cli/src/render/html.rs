//! Sections as HTML. `maud` escapes every string.

use super::{Block, Cell, Change, Section, Table, Tone, lines, plot, printable};
use debugcaps_analysis::units::counted;
use maud::{DOCTYPE, Markup, PreEscaped, html};

/// A longer table makes the page too large to attach and too slow to sort.
pub(crate) const MAX_ROWS: usize = 2000;
/// A table this short is taken in at a glance, and needs no filter.
const UNFILTERED_ROWS: usize = 5;
/// A longer name would take more than two lines on a wide screen.
const FOLDED_FROM: usize = 160;
/// So few folded items are shown open.
const UNFOLDED_ITEMS: usize = 10;

/// Even a mistake in escaping could not send a trace's contents anywhere.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// One file that needs no network, for the output of `debugcaps COMMAND`.
pub(crate) fn page(command: &str, title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (printable(title)) " – debugcaps " (command) }
                style { (PreEscaped(include_str!("page.css"))) }
                script { (PreEscaped(include_str!("common.js"))) }
            }
            body {
                header {
                    p.quiet { "debugcaps " (command) }
                    h1 { (printable(title)) }
                }
                (body)
                footer.quiet { "Made by debugcaps " (env!("CARGO_PKG_VERSION")) "." }
                script { (PreEscaped(include_str!("tables.js"))) (PreEscaped(include_str!("plots.js"))) }
            }
        }
    };
    page.into_string()
}

/// A page that is only these sections. Each heading has its evidence under it.
pub(crate) fn page_of(command: &str, title: &str, sections: &[Section]) -> String {
    let id = |place: usize| format!("part-{place}");
    let body = html! {
        @if sections.len() > 1 {
            nav { @for (place, section) in sections.iter().enumerate() { (link_to(section, &id(place))) } }
        }
        main { @for (place, content) in sections.iter().enumerate() { (section(content, &id(place))) } }
    };
    page(command, title, body)
}

pub(crate) fn link_to(section: &Section, id: &str) -> Markup {
    html! { a href={ "#" (id) } { (printable(&section.title)) } }
}

pub(crate) fn section(section: &Section, id: &str) -> Markup {
    section_headed(section, id, html! { (printable(&section.title)) })
}

pub(crate) fn section_headed(section: &Section, id: &str, heading: Markup) -> Markup {
    let tone = match section.tone {
        Tone::Error => "error",
        Tone::Warning => "warning",
        Tone::Info => "info",
    };
    html! {
        section id=(id) class=(tone) tabindex="-1" {
            h2 { (heading) }
            @for content in &section.blocks { (block(content)) }
        }
    }
}

fn block(shown: &Block) -> Markup {
    html! {
        @match shown {
            Block::Text(text) => p { (printable(text)) },
            Block::Hint(_) | Block::Moment(_) | Block::Overview(_) => {},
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
            Block::Plot(caption, content) => (plot::figure(caption, content)),
            Block::More(blocks) => @for content in blocks { (block(content)) },
        }
    }
}

fn preformatted(text: &str) -> Markup {
    html! {
        pre tabindex="0" {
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
                div.controls {
                    input type="search" placeholder="Filter" aria-label="Filter rows";
                    output aria-live="polite" {}
                }
            }
            div.scroll {
                table {
                    thead { tr {
                        @for (column, title) in table.columns.iter().enumerate() {
                            th.number[table.is_numeric(column)] data-title=(printable(title)) { button { (printable(title)) } }
                        }
                    } }
                    tbody {
                        @for row in table.rows.iter().take(MAX_ROWS) {
                            tr { @for (content, title) in row.iter().zip(&table.columns) { (cell(content, title)) } }
                        }
                    }
                }
            }
            @if hidden > 0 {
                p.quiet { (counted(hidden as u64, "more row")) " did not fit on this page. The JSON report has all." }
            }
        }
    }
}

/// A narrow screen has no room for columns, so each cell carries its heading.
fn cell(cell: &Cell, title: &str) -> Markup {
    let bar = match cell {
        Cell::Share(share) => Some(format!("--share:{:.1}%", share * 100.0)),
        _ => None,
    };
    html! {
        @match cell.value() {
            Some(value) => td.number data-title=(title) data-value=(value) style=[bar] { (cell.shown()) },
            None => {
                @let is_long = cell.shown().chars().nth(FOLDED_FROM).is_some();
                td.long[is_long] data-title=(title) {
                    div { (cell.shown()) }
                    @if is_long { button aria-expanded="false" { "More" } }
                }
            },
        }
    }
}
