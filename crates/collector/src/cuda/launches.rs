//! What is remembered of calls until their work arrives, and the names of kernels.

use cpp_demangle::{DemangleOptions, Symbol};
use debugcaps::Link;
use debugcaps::backend::warn;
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
    is_awaited: bool,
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
    launched: u64,
    awaited: u64,
    names: FxHashMap<Box<str>, Names>,
}

static STATE: PerProcess<State> = PerProcess::new(std::mem::take);

pub(super) fn add(id: u32, correlation: u32, link: Link, is_awaited: bool) {
    let mut state = STATE.lock();
    if state.calls[0].len() >= REMEMBERED {
        state.calls.swap(0, 1);
        state.calls[0].clear();
    }
    state.calls[0].insert(id, Launch { correlation, link, is_awaited });
    state.launched += u64::from(is_awaited);
    state.awaited += u64::from(is_awaited);
}

/// Notes that a call has its work or will get none. Returns its outermost call's id, and its link.
pub(super) fn settle(id: u32) -> Option<(u32, Link)> {
    let State { calls, awaited, .. } = &mut *STATE.lock();
    let Launch { correlation, link, .. } = *calls.iter().find_map(|it| it.get(&id))?;
    if let Some(outer) = calls.iter_mut().find_map(|it| it.get_mut(&correlation)) {
        *awaited -= u64::from(std::mem::take(&mut outer.is_awaited));
    }
    Some((correlation, link))
}

pub(super) fn warn_of_missing() {
    let State { launched, awaited, .. } = *STATE.lock();
    if awaited > 0 {
        warn(format_args!(
            "{awaited} of {launched} CUDA launches have no record of their kernels. They were still \
             running at the exit, or another profiler such as torch.profiler has taken CUPTI"
        ));
    }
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
