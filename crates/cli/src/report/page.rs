//! The report as a page.

use super::answers::{Answer, NO_STEPS, Sentence, take_moment};
use super::args::Args;
use super::sections::{self, Verdicts};
use super::{flame, overview, tables};
use crate::render::{Block, Section, Tone, html, printable};
use debugcaps_analysis::Kind;
use debugcaps_analysis::json::plain;
use debugcaps_analysis::overview::{Moment, Overview};
use debugcaps_analysis::report::Report;
use debugcaps_analysis::units::{duration, grouped};
use maud::{Markup, html};
use serde_json::json;

const METADATA_CHARS: usize = 400;

pub(super) fn render(mut report: Report, args: &Args) -> String {
    let Verdicts { mut alarms, answers, remarks } = Verdicts::take(&mut report, args);
    let damage: Vec<_> = report.damage.messages().into_iter().map(Block::Text).collect();
    if !damage.is_empty() {
        alarms.push(Section {
            title: "The file is damaged".into(),
            tone: Tone::Warning,
            blocks: damage,
        });
    }
    let evidence = Evidence { overview: &report.overview };
    let alarms = alarms.iter_mut().enumerate().map(|(place, alarm)| {
        let id = format!("alarm-{place}");
        let title = html! { (printable(&alarm.title)) };
        let link = take_moment(&mut alarm.blocks)
            .and_then(|moment| evidence.link(&alarm.title, &moment, &id));
        html::section_headed(alarm, &id, link.unwrap_or(title))
    });
    let alarms: Vec<_> = alarms.collect();
    let sentences = evidence.sentences(&answers);
    let details = answers.into_iter().map(|answer| Section::plain(answer.topic, answer.details));
    let mut above: Vec<_> = details.collect();
    above.extend(report.slowest.iter().map(sections::instance));
    let mut below = tables::sections(&report, args, html::MAX_ROWS);
    below.extend(args.tree.then(|| sections::trees(&report.tree, false)).into_iter().flatten());
    below.extend(remarks);
    let run = sections::description(&report);
    below.extend((!run.is_empty()).then(|| Section::plain("Run", run)));
    below.extend(metadata(&report));
    let over_time = evidence.is_drawn().then(|| overview::section(&report.overview, &args.files));
    let flames = flame::section(&report);
    let each = |prefix: &str, sections: &[Section], show: fn(&Section, &str) -> Markup| {
        let shown = sections.iter().enumerate().filter(|(_, section)| !section.blocks.is_empty());
        html! { @for (place, section) in shown { (show(section, &format!("{prefix}-{place}"))) } }
    };
    let body = html! {
        nav {
            @if over_time.is_some() { a href="#overview" { "Over time" } }
            (each("above", &above, html::link_to))
            @if flames.is_some() { a href="#flames" { "Flame graph" } }
            (each("below", &below, html::link_to))
        }
        main {
            @for alarm in alarms { (alarm) }
            (sentences)
            @if let Some(over_time) = over_time { (over_time) }
            (each("above", &above, html::section))
            @if let Some(flames) = flames { (flames) }
            (figures(&report))
            (each("below", &below, html::section))
        }
    };
    html::page("report", &args.title(&report), body)
}

/// Makes each sentence a link.
struct Evidence<'a> {
    overview: &'a Overview,
}

impl Evidence<'_> {
    fn is_drawn(&self) -> bool {
        !self.overview.lanes.is_empty()
    }

    /// `overview.js` shows the moment when the address ends in `#at-ID`.
    fn link(&self, text: &str, moment: &Moment, id: &str) -> Option<Markup> {
        let zero = self.overview.file_starts.get(moment.file).filter(|_| self.is_drawn())?;
        let members: Vec<_> = moment.members.iter().map(ToString::to_string).collect();
        let data =
            json!({ "start": zero + moment.start, "end": zero + moment.end, "members": members });
        Some(html! { a.evidence href={ "#at-" (id) } data-moment=(data) { (printable(text)) } })
    }

    /// A sentence with no moment leads to its answer's details.
    fn sentences(&self, answers: &[Answer]) -> Markup {
        let mut items = Vec::new();
        for (place, answer) in answers.iter().enumerate() {
            for Sentence { text, moment } in &answer.sentences {
                let id = format!("sentence-{}", items.len());
                let to_details = html! {
                    @if answer.details.is_empty() || text == NO_STEPS { (printable(text)) }
                    @else { a.evidence href={ "#above-" (place) } { (printable(text)) } }
                };
                items.push(
                    moment
                        .as_ref()
                        .and_then(|moment| self.link(text, moment, &id))
                        .unwrap_or(to_details),
                );
            }
        }
        html! { @if !items.is_empty() { section #answers { ul { @for item in items { li { (item) } } } } } }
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
