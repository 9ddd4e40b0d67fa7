//! The part of the page that steps through a function's passes.

use crate::render::printable;
use debugcaps_analysis::passes::caption;
use debugcaps_analysis::units::counted;
use debugcaps_passes::MODULE;
use debugcaps_passes::summary::Summary;
use maud::{Markup, PreEscaped, html};
use serde::Serialize;
use std::collections::BTreeMap;

/// What `steps.js` shows of one function.
#[derive(Serialize)]
struct Function {
    name: String,
    /// The first is its text before any change, and has no diff.
    steps: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    caption: String,
    diff: String,
    text: String,
}

pub(super) fn section(summary: &Summary) -> Markup {
    let mut by_name = BTreeMap::<&str, Vec<Step>>::new();
    let mut left_out = 0;
    for change in &summary.changes {
        let Some([before, after]) = &change.texts else {
            left_out += 1;
            continue;
        };
        let first = || {
            vec![Step {
                caption: "Before the first change".into(),
                diff: String::new(),
                text: before.shown(),
            }]
        };
        by_name.entry(&change.subgraph).or_insert_with(first).push(Step {
            caption: printable(&caption(change)).into_owned(),
            diff: change.diff.splitn(3, '\n').last().unwrap_or_default().into(),
            text: after.shown(),
        });
    }
    let named = |(name, steps)| Function { name: printable(name).into_owned(), steps };
    let mut functions: Vec<_> = by_name.into_iter().map(named).collect();
    functions.sort_by_key(|function| {
        (function.name.starts_with(MODULE), std::cmp::Reverse(function.steps.len()))
    });
    let data = serde_json::to_string(&functions).unwrap_or_default();
    html! {
        @if !functions.is_empty() {
            section #steps data-functions=(data) {
                style { (PreEscaped(include_str!("steps.css"))) }
                h2 { "Passes made " (counted(summary.changes.len() as u64, "change")) " to the IR" }
                @if left_out > 0 {
                    p { "The last " (counted(left_out, "change")) " did not fit. Choose a function with --function." }
                }
                div.controls {
                    select.function aria-label="Function" {}
                    button.previous { "Previous" }
                    button.next { "Next" }
                    label { input.whole type="checkbox"; "Whole IR" }
                }
                div.panes {
                    select.passes size="2" aria-label="Pass" {}
                    div { p.caption aria-live="polite" {} pre {} }
                }
                script { (PreEscaped(include_str!("steps.js"))) }
            }
        }
    }
}
