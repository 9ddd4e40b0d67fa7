//! Whether a file is a library's, by the same rule as for samples.

use crate::text::{Foreign, Narrow};
use debugcaps_interfaces::libraries::Libraries;
use std::cell::RefCell;
use std::path::Path;

/// The length in bytes of the end of `file` that is its path in a library, or 0 if it is the user's.
#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_library_path_length(file: Narrow) -> u64 {
    thread_local! {
        /// A lock would be inherited by a forked worker, perhaps while it is held.
        static LIBRARIES: RefCell<Libraries> = RefCell::default();
    }
    let file = file.name();
    let path = LIBRARIES.try_with(|known| known.borrow_mut().path_of(&file, Path::new(".")));
    path.ok().flatten().map_or(0, |path| path.len() as u64)
}
