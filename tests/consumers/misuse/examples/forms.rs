use debugcaps::{counter, mark, range, switch, Options};
use library::MARKERS;

switch! { static NO_RECORD: bool = env("A"), feature("forgetful"); }
switch! { static NO_FEATURE: bool = env("A"); }

#[debugcaps::marker]
fn no_switch() {}

#[debugcaps::marker(MARKERS, field(a))]
fn unknown_argument() {}

#[debugcaps::marker(MARKERS)]
const fn constant() {}

#[debugcaps::marker(MARKERS)]
struct NotAFunction;

trait Declared {
    #[debugcaps::marker(MARKERS)]
    fn no_body();
}

#[derive(Clone, Default, Options)]
struct Unnamed(u8);

#[derive(Clone, Options)]
enum WithData {
    Level(u8),
}

fn main() {
    range!("no switch");
    mark!(MARKERS, "name", 1 + 2);
    counter!(MARKERS, "no value");
}
