//! A call tree as a flame graph.

use super::sections::share;
use crate::render::printable;
use anyhow::Result;
use debugcaps_analysis::Kind;
use debugcaps_analysis::timeline::tree::Tree;
use debugcaps_analysis::units::Nanos;
use inferno::flamegraph::color::{BackgroundColor, BasicPalette, Color, Palette};
use inferno::flamegraph::{self, Direction, Options, TextTruncateDirection};

/// A node with less of the time is thinner than a pixel, and counts as its parent's own.
const SMALLEST_SHARE: f64 = 0.0003;
/// C++ kernel names run to kilobytes, and each line of the graph's input repeats its ancestors.
const NAME_CHARS: usize = 160;
const ROW_PIXELS: usize = 20;
/// The space that the graph leaves for its search box and its status line.
const MARGIN_PIXELS: usize = 90;

pub(super) struct Flame {
    /// An SVG image with a script for zoom and search.
    pub(super) svg: String,
    pub(super) height: usize,
}

pub(super) fn draw(tree: &Tree, kind: Kind) -> Result<Option<Flame>> {
    let (nodes, whole) = tree.of(kind);
    // For each node that is drawn: its path, and the time that is not in a child that is drawn.
    let mut stacks: Vec<(String, Nanos)> = Vec::new();
    let (mut ancestors, mut rows) = (Vec::<usize>::new(), 0);
    for node in nodes.filter(|node| share(node.total_ns, whole) >= SMALLEST_SHARE) {
        ancestors.truncate(node.depth as usize);
        let mut path = String::new();
        if let Some(&parent) = ancestors.last() {
            stacks[parent].1 = (stacks[parent].1 - node.total_ns).max(0);
            path = format!("{};", stacks[parent].0);
        }
        ancestors.push(stacks.len());
        rows = rows.max(ancestors.len() + 1);
        stacks.push((path + &frame(node.name), node.total_ns));
    }
    if stacks.is_empty() {
        return Ok(None);
    }
    // The graph sums whole numbers, and shows them with this unit.
    let (unit, nanos) = if whole < 10_000_000 { ("ns", 1) } else { ("µs", 1000) };
    let lines: Vec<_> =
        stacks.iter().map(|(path, time)| format!("{path} {}", time / nanos)).collect();
    let mut options = Options::default();
    options.title = String::new();
    options.count_name = unit.to_owned();
    options.name_type = String::new();
    options.direction = Direction::Inverted;
    options.text_truncate_direction = TextTruncateDirection::Right;
    options.frame_height = ROW_PIXELS;
    options.deterministic = true;
    options.min_width = 0.0;
    options.bgcolors = Some(BackgroundColor::Flat(Color { r: 255, g: 255, b: 255 }));
    options.colors = Palette::Basic(match kind {
        Kind::Host => BasicPalette::Orange,
        Kind::Device => BasicPalette::Aqua,
        Kind::Async => BasicPalette::Green,
    });
    let mut svg = Vec::new();
    flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)?;
    Ok(Some(Flame { svg: String::from_utf8(svg)?, height: rows * ROW_PIXELS + MARGIN_PIXELS }))
}

/// A name that means nothing special in the graph's input. There, `;` separates frames, a leading
/// `#` starts a comment, and a trailing number or `_[k]` is a count or a note.
fn frame(name: &str) -> String {
    let name = printable(name).replace(';', "\u{37e}");
    let name = console::truncate_str(&name, NAME_CHARS, "…");
    let guard = |needed: bool| if needed { "\u{200b}" } else { "" };
    let starts_oddly = name.is_empty() || name.starts_with(['#', ' ', '-']);
    let ends_oddly = name.ends_with(|c: char| c.is_ascii_digit() || "] .".contains(c));
    format!("{}{name}{}", guard(starts_oddly), guard(ends_oddly))
}
