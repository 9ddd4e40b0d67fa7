//! The call tree: slices merged by the names that lead to them.

use super::times::walk;
use crate::timeline::{Kind, Name, Timeline};
use crate::units::Nanos;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;

/// Past either limit, a slice's time counts as its parent's own. Names that never repeat would
/// otherwise make a tree as large as the trace.
const MAX_NODES: usize = 100_000;
const MAX_DEPTH: u32 = 200;

#[derive(Serialize)]
pub(super) struct Node<'a> {
    pub(super) name: &'a str,
    pub(super) track: Kind,
    /// 0 for a slice with no parent.
    pub(super) depth: u32,
    pub(super) count: u64,
    pub(super) total_ns: Nanos,
    pub(super) self_ns: Nanos,
}

pub(super) struct Tree<'a> {
    /// Each is followed by its children, the longest first.
    pub(super) nodes: Vec<Node<'a>>,
    /// Slices that are in no node because of the limits.
    pub(super) omitted: u64,
}

impl<'a> Tree<'a> {
    pub(super) fn new(timeline: &'a Timeline) -> Self {
        let mut tree = Self { nodes: Vec::new(), omitted: 0 };
        Kind::ALL.into_iter().for_each(|kind| tree.add(timeline, kind));
        tree
    }

    fn add(&mut self, timeline: &'a Timeline, kind: Kind) {
        let mut nodes: Vec<Node> = Vec::new();
        let mut places = FxHashMap::<(Option<usize>, Name), usize>::default();
        for track in timeline.tracks.iter().filter(|track| track.kind == kind) {
            walk(track, |slice, parent: Option<(Option<usize>, Nanos)>| {
                let outer = parent.and_then(|(place, _)| place);
                let depth = outer.map_or(0, |outer| nodes[outer].depth + 1);
                let place = match places.get(&(outer, slice.name)) {
                    _ if parent.is_some() && outer.is_none() => None,
                    Some(&place) => Some(place),
                    None if depth >= MAX_DEPTH || nodes.len() >= MAX_NODES => None,
                    None => {
                        let (name, track) = (timeline.name(slice.name), kind);
                        places.insert((outer, slice.name), nodes.len());
                        nodes.push(Node { name, track, depth, count: 0, total_ns: 0, self_ns: 0 });
                        Some(nodes.len() - 1)
                    }
                };
                self.omitted += u64::from(place.is_none());
                let node = &mut nodes[place?];
                node.count += 1;
                node.total_ns = node.total_ns.saturating_add(slice.duration());
                node.self_ns = node.self_ns.saturating_add(slice.duration());
                if let Some((Some(outer), covered)) = parent {
                    nodes[outer].self_ns -= covered;
                }
                place
            });
        }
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
    pub(super) fn of(&self, kind: Kind) -> (impl Iterator<Item = &Node<'a>>, Nanos) {
        let nodes = self.nodes.iter().filter(move |node| node.track == kind);
        let roots = nodes.clone().filter(|node| node.depth == 0);
        (nodes, roots.fold(0, |sum, root| root.total_ns.saturating_add(sum)))
    }
}
