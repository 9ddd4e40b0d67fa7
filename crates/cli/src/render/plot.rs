//! Pictures for the page. They are boxes, so that they follow its width and its colours.

use super::printable;
use debugcaps_analysis::content::Plot;
use debugcaps_analysis::units::percent;
use maud::{Markup, html};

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
                        @for bar in bars {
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
