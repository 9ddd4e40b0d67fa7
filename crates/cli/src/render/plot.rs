//! Pictures. On the page they are boxes, so that they follow its width and its colours.

use super::printable;
use debugcaps_analysis::content::{Bar, Bars, Plot};
use debugcaps_analysis::units::percent;
use maud::{Markup, html};

const PAGE_BARS: usize = 400;
const TEXT_BARS: usize = 72;
const TEXT_ROWS: usize = 4;

/// One that is drawn.
struct Fitted<'a> {
    bar: &'a Bar,
    is_blamed: bool,
}

/// At most `most` bars. Each is the blamed one among those that it stands for, or else the highest.
fn fitted(plot: &Bars, most: usize) -> Vec<Fitted<'_>> {
    let width = plot.bars.len().div_ceil(most).max(1);
    let choose = |(place, bars): (usize, &'_ [Bar])| {
        let blamed = plot.blamed.filter(|blamed| blamed / width == place);
        let highest = (0..bars.len()).max_by(|a, b| bars[*a].value.total_cmp(&bars[*b].value));
        let chosen = blamed.unwrap_or(place * width + highest.unwrap_or(0));
        Fitted { bar: &plot.bars[chosen], is_blamed: blamed.is_some() }
    };
    plot.bars.chunks(width).enumerate().map(choose).collect()
}

/// Text has only bars. A caret points to the one that is blamed.
pub(super) fn lines(caption: &str, plot: &Plot) -> Vec<String> {
    let Plot::Bars(plot) = plot else { return Vec::new() };
    let bars = fitted(plot, TEXT_BARS);
    let row = |row: usize| {
        let part = |Fitted { bar, .. }: &Fitted| {
            let eighths = (bar.value * 8.0 * TEXT_ROWS as f64).ceil() as usize;
            [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][eighths.saturating_sub(8 * row).min(8)]
        };
        format!("│{}", bars.iter().map(part).collect::<String>().trim_end())
    };
    let blamed = bars.iter().position(|bar| bar.is_blamed);
    let [base, top] = &plot.scale;
    std::iter::once(format!("{}, from {base} to {top}:", printable(caption)))
        .chain((0..TEXT_ROWS).rev().map(row))
        .chain(blamed.map(|place| format!(" {}^", " ".repeat(place))))
        .collect()
}

pub(super) fn figure(caption: &str, plot: &Plot) -> Markup {
    let caption = printable(caption);
    html! {
        figure.plot {
            figcaption { (caption) }
            div.area tabindex="0" role="group" aria-label={ (caption) ". The arrow keys give each value" } {
                @match plot {
                    Plot::Parts { legend, rows } => (parts(legend, rows)),
                    Plot::Bars(plot) => (bars(plot)),
                }
            }
            @if let Plot::Parts { legend, .. } = plot { (key(legend)) }
            p.readout aria-live="polite" {}
        }
    }
}

/// What each colour stands for. The style sheet has one for each name.
pub(crate) fn key(names: &[&str]) -> Markup {
    html! { ul.legend { @for name in names { li style={ "--part:var(--" (name) ")" } { (name) } } } }
}

fn parts(legend: &[&str], rows: &[(String, Vec<f64>)]) -> Markup {
    html! {
        @for (label, shares) in rows {
            span.label { (printable(label)) }
            div.parts {
                @for (name, share) in legend.iter().zip(shares).filter(|(_, share)| **share > 0.0) {
                    i style={ "width:" (share * 100.0) "%;--part:var(--" (name) ")" }
                        data-label={ (printable(label)) ": " (name) " " (percent(*share)) } {}
                }
            }
        }
        (axis(&["0%", "50%", "100%"]))
    }
}

fn bars(plot: &Bars) -> Markup {
    let [base, top] = &plot.scale;
    html! {
        div.scale { span { (top) } span { (base) } }
        div.bars {
            @for Fitted { bar, is_blamed } in fitted(plot, PAGE_BARS) {
                i.marked[bar.is_marked].blamed[is_blamed] data-label=(printable(&bar.label))
                    style={ "--height:" (format!("{:.1}%", bar.value * 100.0)) } {}
            }
        }
        (axis(&plot.ends.each_ref().map(String::as_str)))
    }
}

fn axis(ticks: &[&str]) -> Markup {
    html! { div.axis { @for tick in ticks { span { (printable(tick)) } } } }
}
