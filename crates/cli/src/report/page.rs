//! The report as one page that needs no network.

use super::{Report, flame, sections};
use crate::render::{Block, Section, Tone, html, printable};
use anyhow::Result;
use debugcaps_analysis::Kind;
use debugcaps_analysis::json::plain;
use debugcaps_analysis::timeline::{Timeline, tree::Tree};
use debugcaps_analysis::units::{duration, grouped};
use maud::{DOCTYPE, Markup, PreEscaped, html};

/// Even a mistake in escaping could not send a trace's contents anywhere.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// The graph keeps its zoom in the address, which a frame made from text may not change.
const FRAME_PRELUDE: &str = "<!DOCTYPE html><script>history.replaceState=()=>{}</script>\
    <style>body{margin:0}svg{display:block;width:100%}#frames rect{fill-opacity:.6}\
    svg #search{opacity:.7}</style>";
const FLAME_NOTICE: &str =
    "The flame graph's script is from the inferno crate, under the CDDL-1.0.";
const METADATA_CHARS: usize = 400;

pub(super) fn render(
    mut report: Report,
    timeline: &Timeline,
    tree: &Tree,
    with_trees: bool,
) -> Result<String> {
    let (mut above, findings) = report.take_findings();
    let damage = report.damage.messages();
    if !damage.is_empty() {
        let blocks = damage.into_iter().map(Block::Text).collect();
        above.push(Section {
            title: "The file is damaged".to_owned(),
            tone: Tone::Warning,
            blocks,
        });
    }
    let run = sections::description(&report);
    above.extend((!run.is_empty()).then(|| Section::plain("Run", run)));
    let mut below = sections::tables(&report, html::MAX_ROWS);
    if with_trees {
        below.extend(sections::trees(tree, false));
    }
    below.extend(findings);
    below.extend(metadata(&report));
    let mut flames = Vec::new();
    for kind in Kind::ALL {
        flames.extend(flame::draw(tree, kind)?.map(|flame| (sections::title(kind), flame)));
    }
    let file = printable(&report.file);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (file) " – debugcaps report" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    p.quiet { "debugcaps report" }
                    h1 { (file) }
                    (figures(&report, timeline))
                }
                nav {
                    @if !flames.is_empty() { a href="#flames" { "Flame graph" } }
                    @for (place, section) in below.iter().enumerate() {
                        a href={ "#below-" (place) } { (printable(&section.title)) }
                    }
                }
                main {
                    @for (place, section) in above.iter().enumerate() {
                        (html::section(section, &format!("above-{place}")))
                    }
                    @if !flames.is_empty() { (flame_section(&flames)) }
                    @for (place, section) in below.iter().enumerate() {
                        (html::section(section, &format!("below-{place}")))
                    }
                }
                footer.quiet {
                    "Made by debugcaps " (env!("CARGO_PKG_VERSION")) "."
                    @if !flames.is_empty() { " " (FLAME_NOTICE) }
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    Ok(page.into_string())
}

fn figures(report: &Report, timeline: &Timeline) -> Markup {
    let mut figures = vec![("Duration".to_owned(), duration(report.duration_ns))];
    for (&kind, &time) in &report.busy_ns {
        figures.push((format!("{} time, all tracks", sections::title(kind)), duration(time)));
    }
    figures.push(("Slices".to_owned(), grouped(report.slices)));
    figures.push(("Tracks".to_owned(), grouped(timeline.track_count())));
    figures.push(("Events dropped".to_owned(), grouped(report.dropped)));
    html! {
        ul.figures { @for (label, value) in figures { li { strong { (value) } span { (label) } } } }
    }
}

fn flame_section(flames: &[(&str, flame::Flame)]) -> Markup {
    html! {
        section #flames {
            h2 { "Flame graph" }
            p.quiet { "Width is time, and callees hang below their callers. Click a frame to zoom." }
            @for (title, flame) in flames {
                h3 { (title) }
                div.flame {
                    iframe title={ (title) " flame graph" } height=(flame.height)
                        sandbox="allow-scripts allow-modals" srcdoc={ (FRAME_PRELUDE) (flame.svg) } {}
                }
            }
        }
    }
}

fn metadata(report: &Report) -> Option<Section> {
    let fact = |(key, value): (&&str, _)| {
        let text = console::truncate_str(&plain(value), METADATA_CHARS, "…").into_owned();
        (key.to_string(), text)
    };
    let facts: Vec<_> = report.metadata.iter().map(fact).collect();
    (!facts.is_empty()).then(|| Section::plain("Metadata", vec![Block::Facts(facts)]))
}
