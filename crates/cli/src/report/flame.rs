//! The call tree as data for the page's flame graphs, which `flame.js` draws.

use super::tables::title;
use crate::render::printable;
use debugcaps_analysis::Kind;
use debugcaps_analysis::report::tree::Tree;
use debugcaps_analysis::units::{duration, share};
use maud::{Markup, PreEscaped, html};
use rustc_hash::FxHashMap;
use serde_json::json;

/// A node with less of the time is left out, to keep the page small.
const SMALLEST_SHARE: f64 = 0.00002;

pub(super) fn section(tree: &Tree) -> Option<Markup> {
    let graphs: Vec<_> =
        Kind::ALL.into_iter().filter_map(|kind| Some((kind, data(tree, kind)?))).collect();
    (!graphs.is_empty()).then(|| {
        html! {
            section #flames {
                h2 { "Flame graph" }
                p.quiet {
                    "Width is time, and callees hang below their callers. Click a frame to zoom. "
                    "The arrow keys move between frames, Enter zooms, and Escape goes back."
                }
                @for (kind, data) in graphs {
                    div.flame.(kind.label()) data-tree=(data) {
                        h3 { (title(kind)) }
                        input type="search" placeholder="Search" aria-label="Search frames";
                        output {}
                        p.detail aria-live="polite" {}
                        div.path {}
                        div.frames {}
                    }
                }
                script { (PreEscaped(include_str!("flame.js"))) }
            }
        }
    })
}

/// Each name once, and each node as its depth, name, time, time in words and count.
fn data(tree: &Tree, kind: Kind) -> Option<String> {
    let (nodes, whole) = tree.of(kind);
    let (mut names, mut places) = (vec!["all".into()], FxHashMap::default());
    let mut rows = vec![json!([0, 0, whole, duration(whole), 1])];
    for node in nodes.filter(|node| share(node.total_ns, whole) >= SMALLEST_SHARE) {
        let name = *places.entry(&node.name).or_insert_with(|| {
            names.push(printable(&node.name));
            names.len() - 1
        });
        rows.push(json!([
            node.depth + 1,
            name,
            node.total_ns,
            duration(node.total_ns),
            node.count
        ]));
    }
    (rows.len() > 1).then(|| json!({ "names": names, "nodes": rows }).to_string())
}
