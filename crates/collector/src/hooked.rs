//! Which functions we stand in front of, by their names.

use crate::choice::is_collected;
use crate::hook::Hook;
use crate::{cuda, level_zero, roctx, sparselt};
use debugcaps_interfaces::Interface;
use std::ffi::{CStr, c_char};

/// The functions of one interface whose names begin alike.
struct Family {
    prefix: &'static [u8],
    interface: Interface,
    hook: fn(&str) -> Option<&'static Hook>,
}

const FAMILIES: [Family; 5] = [
    Family { prefix: b"roctx", interface: Interface::Roctx, hook: roctx::hook },
    Family { prefix: b"hipsparseLt", interface: Interface::Sparselt, hook: sparselt::hook },
    Family { prefix: b"cusparseLt", interface: Interface::Sparselt, hook: sparselt::hook },
    Family { prefix: b"zeInit", interface: Interface::L0, hook: level_zero::hook },
    Family { prefix: b"cupti", interface: Interface::Cuda, hook: cuda::hook },
];

/// A name in a family that is collected.
pub(crate) struct Wanted<'a> {
    pub(crate) name: &'a str,
    pub(crate) interface: Interface,
    pub(crate) hook: Option<&'static Hook>,
}

/// Allocators and sanitizers use the loader while they set themselves up, so for other names than
/// ours this calls nothing that they could have replaced.
///
/// # Safety
///
/// `name` is a C string that outlives the result.
#[inline]
pub(crate) unsafe fn wanted<'a>(name: *const c_char) -> Option<Wanted<'a>> {
    // SAFETY: the string's zero differs from every byte of a prefix, so the reading stops there.
    let has = |(at, byte): (usize, &u8)| unsafe { *name.cast::<u8>().add(at) } == *byte;
    let family = FAMILIES.iter().find(|family| family.prefix.iter().enumerate().all(has))?;
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(name) }.to_str().ok()?;
    let interface = family.interface;
    is_collected(interface).then(|| Wanted { name, interface, hook: (family.hook)(name) })
}
