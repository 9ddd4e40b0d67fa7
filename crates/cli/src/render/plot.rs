//! Pictures. On the page they are boxes, so that they follow its width and its colours.

use super::printable;
use debugcaps_analysis::content::{Bar, Plot};
use debugcaps_analysis::units::percent;
use maud::{Markup, html};

const PAGE_BARS: usize = 400;
const TEXT_BARS: usize = 72;
const TEXT_ROWS: usize = 4;

/// At most `most` bars, each the highest of those that it stands for.
fn fitted(bars: &[Bar], most: usize) -> impl Iterator<Item = &Bar> {
    let chunks = bars.chunks(bars.len().div_ceil(most).max(1));
    chunks.filter_map(|bars| bars.iter().max_by(|a, b| a.value.total_cmp(&b.value)))
}

/// Text has only bars. A caret points to the first that stands out.
pub(super) fn lines(caption: &str, plot: &Plot) -> Vec<String> {
    let Plot::Bars { bars, .. } = plot else { return Vec::new() };
    let row = |row: usize| {
        let eighths = |bar: &Bar| (bar.value * 8.0 * TEXT_ROWS as f64).ceil() as usize;
        let part = |bar| {
            [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█']
                [eighths(bar).saturating_sub(8 * row).min(8)]
        };
        format!("│{}", fitted(bars, TEXT_BARS).map(part).collect::<String>().trim_end())
    };
    let marked = bars.iter().position(|bar| bar.is_marked);
    let caret =
        marked.map(|place| format!(" {}^", " ".repeat(place / bars.len().div_ceil(TEXT_BARS))));
    std::iter::once(format!("{}:", printable(caption)))
        .chain((0..TEXT_ROWS).rev().map(row))
        .chain(caret)
        .collect()
}

pub(super) fn figure(caption: &str, plot: &Plot) -> Markup {
    html! {
        figure.plot {
            figcaption { (printable(caption)) }
            @match plot {
                Plot::Strips { rows, ends } => div.rows {
                    @for (label, cells) in rows {
                        span.label { (printable(label)) }
                        div.strip role="img" aria-label=(printable(label)) {
                            @for value in cells { i style={ "opacity:" (format!("{value:.2}")) } {} }
                        }
                    }
                    span {} (axis(ends))
                },
                Plot::Parts { legend, rows } => {
                    div.rows {
                        @for (label, parts) in rows {
                            span.label { (printable(label)) }
                            div.parts {
                                @for (name, part) in legend.iter().zip(parts) {
                                    i style={ "flex:" (part) } title={ (name) ": " (percent(*part)) } {}
                                }
                            }
                        }
                    }
                    ul.legend { @for name in legend { li { (name) } } }
                },
                Plot::Bars { bars, ends } => {
                    div.bars {
                        @for bar in fitted(bars, PAGE_BARS) {
                            i.marked[bar.is_marked] title=(printable(&bar.label))
                                style={ "height:" (format!("{:.1}%", bar.value * 100.0)) } {}
                        }
                    }
                    (axis(ends))
                },
            }
        }
    }
}

fn axis(ends: &[String; 2]) -> Markup {
    html! { div.axis { @for end in ends { span { (printable(end)) } } } }
}
