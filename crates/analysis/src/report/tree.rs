//! The call tree: slices merged by the names that lead to them.

use crate::sorting::Arrange;
use crate::timeline::{Name, Timeline, Track};
use crate::units::Nanos;
use debugcaps_trace::model::Kind;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;
use string_interner::DefaultStringInterner;

/// Past either limit, a slice's time counts as its parent's own. Names that never repeat would
/// otherwise make a tree as large as the trace.
const MAX_NODES: usize = 100_000;
const MAX_DEPTH: u32 = 200;

/// The slices that one path of names leads to. Those with no parent have the depth 0.
#[derive(Clone, Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct Node {
    pub name: String,
    pub track: Kind,
    pub depth: u32,
    pub count: u64,
    pub total_ns: Nanos,
    pub self_ns: Nanos,
}

/// The nodes of all kinds of track.
#[derive(Default)]
pub struct Tree {
    /// Each is followed by its children, the longest first.
    pub nodes: Vec<Node>,
    /// Slices that are in no node because of the limits.
    pub omitted: u64,
}

impl Tree {
    /// The nodes of one kind of track, and the time of those with no parent.
    pub fn of(&self, kind: Kind) -> (impl Iterator<Item = &Node>, Nanos) {
        let nodes = self.nodes.iter().filter(move |node| node.track == kind);
        let roots = nodes.clone().filter(|node| node.depth == 0);
        (nodes, roots.fold(0, |sum, root| root.total_ns.saturating_add(sum)))
    }
}

/// A tree that takes one timeline after another.
#[derive(Default)]
pub(crate) struct Growing {
    /// By kind of track.
    nodes: [Vec<Node>; 3],
    names: DefaultStringInterner,
    /// By kind, parent and name.
    places: FxHashMap<(Kind, Option<usize>, Name), usize>,
    omitted: u64,
}

/// The node that gets a slice's self time.
#[derive(Clone, Copy)]
struct Counted {
    place: Option<usize>,
    /// Whether that is an ancestor's, since the slice has no node.
    is_omitted: bool,
}

impl Growing {
    pub(crate) fn add(&mut self, tracks: &[Track], timeline: &Timeline) {
        let names: FxHashMap<_, _> = timeline
            .names
            .iter()
            .map(|(name, text)| (name, self.names.get_or_intern(text)))
            .collect();
        for track in tracks {
            let open = |tree: &mut Self, index: usize, parent: Option<&Counted>| {
                let slice = &track.slices[index];
                tree.open(track.kind, names[&timeline.name_id(slice)], slice.duration(), parent)
            };
            track.walk(0..track.slices.len(), self, open, |tree, counted, own| {
                if let Some(place) = counted.place {
                    let node = &mut tree.nodes[track.kind as usize][place];
                    node.self_ns = node.self_ns.saturating_add(own);
                }
            });
        }
    }

    fn open(&mut self, kind: Kind, name: Name, time: Nanos, parent: Option<&Counted>) -> Counted {
        let nodes = &mut self.nodes[kind as usize];
        let outer = parent.and_then(|parent| parent.place);
        let depth = outer.map_or(0, |outer| nodes[outer].depth + 1);
        let known = self.places.get(&(kind, outer, name)).copied();
        let is_full = depth >= MAX_DEPTH || nodes.len() >= MAX_NODES;
        if parent.is_some_and(|parent| parent.is_omitted) || (known.is_none() && is_full) {
            self.omitted += 1;
            return Counted { place: outer, is_omitted: true };
        }
        let place = known.unwrap_or_else(|| {
            self.places.insert((kind, outer, name), nodes.len());
            let name = self.names.resolve(name).unwrap_or_default().into();
            nodes.push(Node { name, track: kind, depth, count: 0, total_ns: 0, self_ns: 0 });
            nodes.len() - 1
        });
        let node = &mut nodes[place];
        node.count += 1;
        node.total_ns = node.total_ns.saturating_add(time);
        Counted { place: Some(place), is_omitted: false }
    }

    pub(crate) fn finish(self) -> Tree {
        let mut tree = Tree { nodes: Vec::new(), omitted: self.omitted };
        for (kind, nodes) in Kind::ALL.into_iter().zip(&self.nodes) {
            // The children of each node lie together, the shortest first, as a stack wants them.
            let edges = self.places.iter().filter(|(key, _)| key.0 == kind);
            let mut edges: Vec<_> = edges.map(|((_, outer, _), at)| (*outer, *at)).collect();
            edges.arrange_by_key(|&(outer, at)| {
                (outer, nodes[at].total_ns, Reverse(&nodes[at].name))
            });
            let children = |outer: Option<usize>| {
                let later = &edges[edges.partition_point(|edge| edge.0 < outer)..];
                later.iter().take_while(move |edge| edge.0 == outer).map(|edge| edge.1)
            };
            let mut pending: Vec<_> = children(None).collect();
            while let Some(place) = pending.pop() {
                tree.nodes.push(nodes[place].clone());
                pending.extend(children(Some(place)));
            }
        }
        tree
    }
}
