//! The report as a page.

use super::answers::Answer;
use super::args::Args;
use super::sections::{self, Verdicts};
use super::{flame, tables};
use crate::render::{Block, Section, Tone, html, printable};
use debugcaps_analysis::Kind;
use debugcaps_analysis::json::plain;
use debugcaps_analysis::report::Report;
use debugcaps_analysis::units::{duration, grouped};
use maud::{Markup, html};

const METADATA_CHARS: usize = 400;

pub(super) fn render(mut report: Report, args: &Args) -> String {
    let Verdicts { mut alarms, mut answers, remarks } = Verdicts::take(&mut report, args);
    let damage: Vec<_> = report.damage.messages().into_iter().map(Block::Text).collect();
    if !damage.is_empty() {
        alarms.push(Section {
            title: "The file is damaged".into(),
            tone: Tone::Warning,
            blocks: damage,
        });
    }
    let overview = overview(&mut answers);
    let mut above: Vec<_> = report.slowest.iter().map(sections::instance).collect();
    above.extend(answers.into_iter().map(|answer| Section::plain(answer.topic, answer.details)));
    above.retain(|section| !section.blocks.is_empty());
    let mut below = tables::sections(&report, args, html::MAX_ROWS);
    below.extend(args.tree.then(|| sections::trees(&report.tree, false)).into_iter().flatten());
    below.extend(remarks);
    let run = sections::description(&report);
    below.extend((!run.is_empty()).then(|| Section::plain("Run", run)));
    below.extend(metadata(&report));
    let flames = flame::section(&report.tree);
    let links = |prefix: &str, sections: &[Section]| {
        html! {
            @for (place, section) in sections.iter().enumerate() {
                a href={ "#" (prefix) "-" (place) } { (printable(&section.title)) }
            }
        }
    };
    let all = |prefix: &str, sections: &[Section]| {
        html! {
            @for (place, section) in sections.iter().enumerate() {
                (html::section(section, &format!("{prefix}-{place}")))
            }
        }
    };
    let body = html! {
        nav {
            (links("above", &above))
            @if flames.is_some() { a href="#flames" { "Flame graph" } }
            (links("below", &below))
        }
        main {
            (all("alarm", &alarms))
            (overview)
            (figures(&report))
            (all("above", &above))
            @if let Some(flames) = flames { (flames) }
            (all("below", &below))
        }
    };
    html::page("report", &args.title(&report), body)
}

/// Each answer's sentence, and their pictures, which are taken out of the details.
fn overview(answers: &mut [Answer]) -> Markup {
    let mut plots = Vec::new();
    for blocks in answers.iter_mut().map(|answer| &mut answer.details) {
        if let [Block::More(more)] = &mut blocks[..] {
            *blocks = std::mem::take(more);
        }
        plots.extend(blocks.extract_if(.., |block| matches!(block, Block::Plot(..))));
    }
    html! {
        @if !answers.is_empty() {
            section #answers {
                ul { @for sentence in answers.iter().flat_map(|answer| &answer.sentences) { li { (printable(sentence)) } } }
                div.plots { @for plot in &plots { (html::block(plot)) } }
            }
        }
    }
}

fn figures(report: &Report) -> Markup {
    let mut figures = vec![("Duration".to_owned(), duration(report.duration_ns))];
    for (kind, time) in Kind::ALL.map(|kind| (kind, tables::busy(report, kind))) {
        figures.extend(
            (time > 0)
                .then(|| (format!("{} time, all tracks", tables::title(kind)), duration(time))),
        );
    }
    figures.push(("Slices".to_owned(), grouped(report.slices)));
    figures.push(("Tracks".to_owned(), grouped(report.tracks)));
    figures.push(("Events dropped".to_owned(), grouped(report.dropped)));
    html! {
        ul.figures { @for (label, value) in figures { li { strong { (value) } span { (label) } } } }
    }
}

fn metadata(report: &Report) -> Option<Section> {
    let fact = |(key, value): (&String, _)| {
        (key.clone(), console::truncate_str(&plain(value), METADATA_CHARS, "…").into_owned())
    };
    let facts: Vec<_> = report.metadata.iter().map(fact).collect();
    (!facts.is_empty()).then(|| Section::plain("Metadata", vec![Block::Facts(facts)]))
}
