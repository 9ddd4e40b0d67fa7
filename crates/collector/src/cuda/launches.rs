//! What is remembered of calls until their work arrives, and the names of kernels.

use cpp_demangle::{DemangleOptions, Symbol};
use debugcaps::Link;
use debugcaps_core::__private::guest::PerProcess;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Between this many and twice as many calls are remembered. None is forgotten when its work comes,
/// since one launch of a graph has many kernels.
const REMEMBERED: usize = 100_000;
/// A launch is written with no more of its kernel's name.
const SHORT_NAME: usize = 100;

#[derive(Clone, Copy)]
struct Launch {
    /// That of the outermost call.
    correlation: u32,
    link: Link,
    fate: Fate,
}

/// What is known of a launch's kernels.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fate {
    /// CUPTI has given no record.
    Unseen,
    /// It has given one with no times, as it does at the end for a kernel that is still running.
    Running,
    /// They have finished, or there are none to wait for.
    Over,
}

#[derive(Clone)]
pub(super) struct Names {
    /// With no parameters or return type.
    pub(super) short: Arc<str>,
    pub(super) full: Arc<str>,
}

#[derive(Default)]
struct State {
    /// By correlation id: the newer, and the older.
    calls: [FxHashMap<u32, Launch>; 2],
    names: FxHashMap<Box<str>, Names>,
}

static STATE: PerProcess<State> = PerProcess::new(std::mem::take);

pub(super) fn add(id: u32, correlation: u32, link: Link, fate: Fate) {
    let mut state = STATE.lock();
    if state.calls[0].len() >= REMEMBERED {
        state.calls.swap(0, 1);
        state.calls[0].clear();
    }
    state.calls[0].insert(id, Launch { correlation, link, fate });
}

/// Notes what has become of a call's work. Returns its outermost call's id, and its link.
pub(super) fn settle(id: u32, fate: Fate) -> Option<(u32, Link)> {
    let calls = &mut STATE.lock().calls;
    let Launch { correlation, link, .. } = *calls.iter().find_map(|calls| calls.get(&id))?;
    if let Some(outer) = calls.iter_mut().find_map(|calls| calls.get_mut(&correlation)) {
        outer.fate = outer.fate.max(fate);
    }
    Some((correlation, link))
}

/// The ids of the remembered launches that have got no further than `fate`.
pub(super) fn no_further_than(fate: Fate) -> Vec<u32> {
    let state = STATE.lock();
    let launches = state.calls.iter().flat_map(FxHashMap::values);
    launches.filter(|launch| launch.fate <= fate).map(|launch| launch.correlation).collect()
}

pub(super) fn names(mangled: &str) -> Names {
    if let Some(known) = STATE.lock().names.get(mangled) {
        return known.clone();
    }
    let symbol = mangled.starts_with("_Z").then(|| Symbol::new(mangled).ok()).flatten();
    let spelt = |options| {
        symbol
            .as_ref()
            .and_then(|it| it.demangle_with_options(&options).ok())
            .unwrap_or_else(|| mangled.into())
    };
    let short = spelt(DemangleOptions::new().no_params().no_return_type());
    let names = Names {
        short: short[..short.floor_char_boundary(SHORT_NAME)].into(),
        full: spelt(DemangleOptions::new()).into(),
    };
    STATE.lock().names.insert(mangled.into(), names.clone());
    names
}
