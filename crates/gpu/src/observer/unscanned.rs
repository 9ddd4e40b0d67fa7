//! Says at exit which models were to be searched for NaNs, and showed no float.

use super::common::lock;
use super::model::Model;
use debugcaps_core::backend::{self, printable};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, Once};

/// The variable that asked, by the model's name. A later inference may still show one.
static UNSCANNED: Mutex<BTreeMap<String, &str>> = Mutex::new(BTreeMap::new());

/// Takes in an inference that has ended with the search on.
pub(super) fn note(model: &Model, has_scanned: bool) {
    static HOOKED: Once = Once::new();
    if model.has_scanned.fetch_or(has_scanned, Relaxed) {
        return;
    }
    if has_scanned {
        lock(&UNSCANNED).remove(&model.name);
    } else {
        lock(&UNSCANNED).insert(model.name.clone(), model.switches.validate.variable());
        HOOKED.call_once(|| backend::at_exit(explain));
    }
}

fn explain() {
    for (model, variable) in &*lock(&UNSCANNED) {
        let model = printable(model);
        backend::warn(format_args!(
            "{variable} is set, but nothing was checked: {model} reported no float that can be read"
        ));
    }
}
