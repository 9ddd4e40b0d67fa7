use debugcaps::{mark, range};
use library::MARKERS;

fn needs_send(_: impl Send) {}

fn main() {
    let tokens = vec![1];
    mark!(MARKERS, "misspelt", count = tokns.len());
    mark!(MARKERS, "not a value", tokens);
    mark!(MARKERS, "no display", %tokens);
    needs_send(range!(MARKERS, "stays on its thread"));
}
