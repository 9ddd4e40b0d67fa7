//! A program with every switch of debugcaps in it, for `DEBUGCAPS_HELP=1` to list.

fn main() {
    debugcaps::init();
}
