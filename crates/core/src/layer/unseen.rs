//! Explains why the layer saw nothing.
//!
//! A filter that is added to a subscriber as a layer of its own hides spans from all the others.

use super::filter;
use crate::message::warn;
use crate::recorder;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tracing::level_filters::LevelFilter;

const CURE: &str = "Put the filter on the layer that it is meant for, as in \
    `.with(fmt::layer().with_filter(filter)).with(debugcaps::layer())`";

static HAS_SEEN: AtomicBool = AtomicBool::new(false);

#[inline]
pub(super) fn saw_something() {
    if !HAS_SEEN.load(Relaxed) {
        HAS_SEEN.store(true, Relaxed);
    }
}

pub(super) fn start_over() {
    HAS_SEEN.store(false, Relaxed);
}

/// The complaint, if the layer saw nothing and the subscriber stops at a level above the layer's.
pub(super) fn hiding_filter() -> Option<String> {
    let most = LevelFilter::current();
    (!HAS_SEEN.load(Relaxed) && most < filter::most_verbose()).then(|| {
        format!(
            "`debugcaps::layer()` saw no span or event. The subscriber has a global filter, which \
             hides all below the level `{most}` from every layer. {CURE}"
        )
    })
}

pub(super) fn explain_at_exit() {
    recorder::at_exit(|| match hiding_filter() {
        Some(complaint) => warn(complaint),
        None if !HAS_SEEN.load(Relaxed) && !recorder::is_recording() => warn(format_args!(
            "`debugcaps::layer()` saw no span or event. Either none ran that DEBUGCAPS_FILTER admits, \
             or the subscriber has a global filter, which hides them from every layer. {CURE}"
        )),
        None => {}
    });
}
