//! A program with every switch of debugcaps in it, for `DEBUGCAPS_HELP=all` to list.

use debugcaps_opencl as _;
use debugcaps_wgpu as _;

fn main() {
    debugcaps::init();
}
