//! The call tree: slices merged by the names that lead to them.

use super::{Name, Slice, Timeline};
use crate::units::Nanos;
use debugcaps_trace::model::Kind;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;

/// Past either limit, a slice's time counts as its parent's own. Names that never repeat would
/// otherwise make a tree as large as the trace.
const MAX_NODES: usize = 100_000;
const MAX_DEPTH: u32 = 200;

/// The slices that one path of names leads to. Those with no parent have the depth 0.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Node<'a> {
    pub name: &'a str,
    pub track: Kind,
    pub depth: u32,
    pub count: u64,
    pub total_ns: Nanos,
    pub self_ns: Nanos,
}

/// The nodes of all kinds of track.
pub struct Tree<'a> {
    /// Each is followed by its children, the longest first.
    pub nodes: Vec<Node<'a>>,
    /// Slices that are in no node because of the limits.
    pub omitted: u64,
}

impl<'a> Tree<'a> {
    /// Of the work in `timeline`.
    pub fn new(timeline: &'a Timeline) -> Self {
        let mut tree = Self { nodes: Vec::new(), omitted: 0 };
        for kind in Kind::ALL {
            tree.add(timeline, kind);
        }
        tree
    }

    fn add(&mut self, timeline: &'a Timeline, kind: Kind) {
        let mut growing =
            Growing { timeline, kind, nodes: Vec::new(), places: FxHashMap::default(), omitted: 0 };
        for track in timeline.tracks.iter().filter(|track| track.kind == kind) {
            track.walk(&mut growing, Growing::open, |growing, counted: Counted, own| {
                if let Some(node) = counted.place.map(|place| &mut growing.nodes[place]) {
                    node.self_ns = node.self_ns.saturating_add(own);
                }
            });
        }
        let Growing { nodes, places, omitted, .. } = growing;
        self.omitted += omitted;
        // The children of each node lie together, the shortest first, as a stack wants them.
        let mut edges: Vec<_> = places.into_iter().map(|((outer, _), at)| (outer, at)).collect();
        edges.sort_by_key(|&(outer, at)| (outer, nodes[at].total_ns, Reverse(nodes[at].name)));
        let children = |outer: Option<usize>| {
            let later = &edges[edges.partition_point(|edge| edge.0 < outer)..];
            later.iter().take_while(move |edge| edge.0 == outer).map(|edge| edge.1)
        };
        let mut pending: Vec<_> = children(None).collect();
        while let Some(place) = pending.pop() {
            self.nodes.push(Node { ..nodes[place] });
            pending.extend(children(Some(place)));
        }
    }

    /// The nodes of one kind of track, and the time of those with no parent.
    pub fn of(&self, kind: Kind) -> (impl Iterator<Item = &Node<'a>>, Nanos) {
        let nodes = self.nodes.iter().filter(move |node| node.track == kind);
        let roots = nodes.clone().filter(|node| node.depth == 0);
        (nodes, roots.fold(0, |sum, root| root.total_ns.saturating_add(sum)))
    }
}

struct Growing<'a> {
    timeline: &'a Timeline,
    kind: Kind,
    nodes: Vec<Node<'a>>,
    /// By parent and name.
    places: FxHashMap<(Option<usize>, Name), usize>,
    omitted: u64,
}

/// The node that gets a slice's self time.
#[derive(Clone, Copy)]
struct Counted {
    place: Option<usize>,
    /// Whether that is an ancestor's, since the slice has no node.
    is_omitted: bool,
}

impl Growing<'_> {
    fn open(&mut self, slice: &Slice, parent: Option<&Counted>) -> Counted {
        let outer = parent.and_then(|parent| parent.place);
        let depth = outer.map_or(0, |outer| self.nodes[outer].depth + 1);
        let known = self.places.get(&(outer, slice.name)).copied();
        let is_full = depth >= MAX_DEPTH || self.nodes.len() >= MAX_NODES;
        if parent.is_some_and(|parent| parent.is_omitted) || (known.is_none() && is_full) {
            self.omitted += 1;
            return Counted { place: outer, is_omitted: true };
        }
        let place = known.unwrap_or_else(|| {
            let (name, track) = (self.timeline.name(slice.name), self.kind);
            self.places.insert((outer, slice.name), self.nodes.len());
            self.nodes.push(Node { name, track, depth, count: 0, total_ns: 0, self_ns: 0 });
            self.nodes.len() - 1
        });
        let node = &mut self.nodes[place];
        (node.count, node.total_ns) =
            (node.count + 1, node.total_ns.saturating_add(slice.duration()));
        Counted { place: Some(place), is_omitted: false }
    }
}
