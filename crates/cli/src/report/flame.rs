//! The call tree as data for the page's flame graphs, which `flame.js` draws.

use super::tables::title;
use crate::render::{html::MAX_ROWS, printable};
use debugcaps_analysis::Kind;
use debugcaps_analysis::report::Report;
use debugcaps_analysis::report::tree::Node;
use maud::{Markup, PreEscaped, html};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;
use std::cmp::Reverse;

/// About this many of the widest frames keep the page small.
const FRAMES: usize = 20_000;

pub(super) fn section(report: &Report) -> Option<Markup> {
    let graphs: Vec<_> =
        Kind::ALL.into_iter().filter_map(|kind| Some((kind, data(report, kind)?))).collect();
    (!graphs.is_empty()).then(|| {
        html! {
            section #flames {
                style { (PreEscaped(include_str!("flame.css"))) }
                h2 { "Flame graph" }
                p.quiet {
                    "Width is time, and callees hang below their callers. Click a frame to zoom. "
                    "The arrow keys move between frames, Enter zooms, and Escape goes back."
                }
                @for (kind, data) in graphs {
                    div.flame.(kind.label()) id={ "flame-" (kind.label()) } data-tree=(data) {
                        h3 { (title(kind)) }
                        div.controls {
                            button.all { "All" }
                            button.out { "Zoom out" }
                            input type="search" placeholder="Search" aria-label="Search frames";
                            button.previous { "Previous" }
                            button.next { "Next" }
                            output aria-live="polite" {}
                        }
                        p.readout {}
                        div.path {}
                        div.frames {}
                    }
                }
                script { (PreEscaped(include_str!("flame.js"))) }
            }
        }
    })
}

/// Each name once, and each node as its depth, name, time and count.
fn data(report: &Report, kind: Kind) -> Option<String> {
    let (nodes, whole) = report.tree.of(kind);
    let nodes: Vec<_> = nodes.collect();
    let rows = report.names.iter().filter(|row| row.track == kind).take(MAX_ROWS);
    let mut listed: FxHashSet<_> = rows.map(|row| &*row.name).collect();
    let mut names = vec!["all".into()];
    let mut places = FxHashMap::default();
    let mut frames = vec![json!([0, 0, whole, 1])];
    for node in drawn(&nodes, &mut listed) {
        let name = *places.entry(&node.name).or_insert_with(|| {
            names.push(printable(&node.name));
            names.len() - 1
        });
        frames.push(json!([node.depth + 1, name, node.total_ns, node.count]));
    }
    let mut beyond: Vec<_> = listed.into_iter().map(printable).collect();
    beyond.sort_unstable();
    (frames.len() > 1)
        .then(|| json!({ "names": names, "nodes": frames, "beyond": beyond }).to_string())
}

/// The widest nodes, and one for each name that a table lists, with all that lead to them.
/// The names that get one are taken out of `listed`.
fn drawn<'a>(nodes: &[&'a Node], listed: &mut FxHashSet<&str>) -> Vec<&'a Node> {
    let mut by_width: Vec<_> = (0..nodes.len()).collect();
    by_width.sort_by_key(|place| Reverse(nodes[*place].total_ns));
    let mut is_drawn = vec![false; nodes.len()];
    for (wider, place) in by_width.into_iter().enumerate() {
        is_drawn[place] = listed.remove(&*nodes[place].name) || wider < FRAMES;
    }
    // A node's parent is the last one before it that is less deep.
    let mut next_depth = 0;
    for (node, is_drawn) in nodes.iter().zip(&mut is_drawn).rev() {
        *is_drawn |= node.depth < next_depth;
        if *is_drawn {
            next_depth = node.depth;
        }
    }
    nodes.iter().zip(is_drawn).filter_map(|(node, is_drawn)| is_drawn.then_some(*node)).collect()
}
