//! Reports, when the process exits, each pass that was asked for and never ran.

use debugcaps_core::backend::{at_exit, nearest, say};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

#[derive(Default)]
struct Names {
    wanted: BTreeSet<String>,
    seen: BTreeSet<String>,
}

type ByVariable = BTreeMap<&'static str, Names>;

pub(super) fn same_name(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

pub(super) fn expect(variable: &'static str, passes: &[String]) {
    let Some(mut census) = census() else { return };
    if census.is_empty() {
        at_exit(report);
    }
    let named = passes.iter().filter(|name| !same_name(name, "all"));
    census.entry(variable).or_default().wanted.extend(named.cloned());
}

pub(super) fn saw(variable: &'static str, pass: &str) {
    let mut census = census();
    let Some(names) = census.as_mut().and_then(|census| census.get_mut(variable)) else { return };
    if !names.wanted.is_empty() && !names.seen.contains(pass) {
        names.seen.insert(pass.into());
    }
}

fn report() {
    let census = census().map(|mut census| std::mem::take(&mut *census));
    for (variable, Names { wanted, seen }) in census.into_iter().flatten() {
        for name in wanted.iter().filter(|name| !seen.iter().any(|pass| same_name(name, pass))) {
            let advice = match nearest(name, seen.iter().map(String::as_str)).as_slice() {
                [] => "No pass ran at all".into(),
                names => format!("The nearest that did: {}", names.join(", ")),
            };
            say(format_args!("{variable} names the pass {name:?}, which never ran. {advice}"));
        }
    }
}

/// Never waits for good: a forked child may have inherited the lock shut.
fn census() -> Option<MutexGuard<'static, ByVariable>> {
    static CENSUS: Mutex<ByVariable> = Mutex::new(BTreeMap::new());
    (0..1000).find_map(|_| {
        CENSUS
            .try_lock()
            .inspect_err(|_| std::thread::sleep(std::time::Duration::from_micros(50)))
            .ok()
    })
}
