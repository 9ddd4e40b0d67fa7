//! Adds an item to an `inventory` collection before `main`.
//!
//! This stands in for `inventory::submit!`, whose expansion names `target_os = "qnx"`. Rust 1.95
//! warns of that in the user's crate, and no `allow` short of one on that whole crate silences it.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;

/// An item with its place in the collection's list.
pub struct Submission(inventory::Node);

impl Submission {
    /// For the static in `__submit!`.
    pub const fn new<T: inventory::Collect>(item: &'static T) -> Self {
        Self(inventory::Node {
            value: item,
            next: UnsafeCell::new(None),
            #[cfg(target_family = "wasm")]
            initialized: std::sync::atomic::AtomicBool::new(false),
        })
    }

    /// # Safety
    ///
    /// It must be called at most once.
    pub unsafe fn submit(&'static self) {
        // SAFETY: the node holds this very value, and the caller adds it only once.
        unsafe { self.0.value.submit(&self.0) }
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __submit {
    ($item:expr) => {
        const _: () = {
            static SUBMISSION: $crate::__private::Submission =
                $crate::__private::Submission::new(&$item);

            extern "C" fn construct() {
                // SAFETY: only the loader can name this function, and it calls it once.
                unsafe { SUBMISSION.submit() }
            }

            #[used]
            #[cfg_attr(
                target_vendor = "apple",
                unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs")
            )]
            #[cfg_attr(
                all(unix, not(target_vendor = "apple")),
                unsafe(link_section = ".init_array")
            )]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            static CONSTRUCTOR: extern "C" fn() = construct;
        };
    };
}
