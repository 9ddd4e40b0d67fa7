//! A program that depends on the core alone, and has a collection of its own in `inventory`.
#![deny(warnings)]
#![forbid(unsafe_code)]

debugcaps::switch! {
    /// Mark every layer.
    static MARKERS: bool = env("MYLIB_ENABLE_MARKER"), feature("marker");
}

debugcaps::channel! {
    /// Which layers run.
    static LAYERS = name("layers"), feature("marker");
}

struct Layer(&'static str);
inventory::collect!(Layer);
inventory::submit!(Layer("relu"));

fn main() {
    debugcaps::init();
    let model = debugcaps::async_range!(MARKERS, "model");
    for Layer(name) in inventory::iter::<Layer> {
        debugcaps::range!(MARKERS, name, %name).follow(model.link());
        debugcaps::mark!(MARKERS, "ran", name);
        debugcaps::counter!(MARKERS, "layers", 1);
        debugcaps::debug!(LAYERS, "{name}");
    }
}
