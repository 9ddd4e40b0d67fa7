//! The `roctx` sink, for AMD's profilers. The library is found at run time.
#![allow(unsafe_code)]

use super::sink::{OpenRange, Sink};
use super::text::c_message;
use crate::message::warn;
use debugcaps_trace::journal::Event;
use libloading::Library;
use std::ffi::{c_char, c_int, c_void};
use std::mem::transmute_copy;
use std::path::PathBuf;

/// The new library before the old: each generation of profilers sees only its own.
const LIBRARIES: [&str; 5] = [
    "librocprofiler-sdk-roctx.so.1",
    "librocprofiler-sdk-roctx.so.0",
    "librocprofiler-sdk-roctx.so",
    "libroctx64.so.4",
    "libroctx64.so",
];

/// What `rocprofv3`, `rocprof` and `rocprofiler-systems` put in their child's environment.
pub(super) fn profiler_is_attached() -> bool {
    let names = |variable, tool: &str| {
        std::env::var_os(variable).is_some_and(|value| value.to_string_lossy().contains(tool))
    };
    names("ROCP_TOOL_LIBRARIES", ".so")
        || ["LD_PRELOAD", "HSA_TOOLS_LIB"]
            .into_iter()
            .any(|variable| names(variable, "librocprof") || names(variable, "libroctracer"))
}

/// If it `passes_the_guest`, calls go straight to the library, and `debugcaps run` does not see them.
pub(super) fn load(passes_the_guest: bool) -> Option<Box<dyn Sink>> {
    let rocm =
        PathBuf::from(std::env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into())).join("lib");
    let paths = LIBRARIES.iter().flat_map(|name| [PathBuf::from(name), rocm.join(name)]);
    // SAFETY: these are AMD's marker libraries, whose constructors expect to be loaded by anyone.
    let opened = paths.filter_map(|path| unsafe { Library::new(path) }.ok());
    // The global scope first: a handle to the old library would bypass what rocprofv3 preloads.
    let mut libraries = global_scope().into_iter().chain(opened);
    let found = libraries.find_map(|library| Roctx::from(library, passes_the_guest));
    if found.is_none() && !passes_the_guest {
        warn(
            "the roctx sink is off: found neither librocprofiler-sdk-roctx.so nor libroctx64.so. Set ROCM_PATH or LD_LIBRARY_PATH",
        );
    }
    Some(Box::new(found?))
}

fn global_scope() -> Option<Library> {
    cfg_if::cfg_if! {
        if #[cfg(unix)] {
            Some(libloading::os::unix::Library::this().into())
        } else {
            None
        }
    }
}

/// The guest answers `dladdr` for the function that it stands in front of. `None` if there is none.
fn behind_the_guest(function: *mut c_void) -> Option<*mut c_void> {
    cfg_if::cfg_if! {
        if #[cfg(target_os = "linux")] {
            // SAFETY: the structure is valid as zeros, and the address is only looked up.
            let about = unsafe {
                let mut about: libc::Dl_info = std::mem::zeroed();
                libc::dladdr(function, &mut about);
                about
            };
            (!about.dli_saddr.is_null()).then_some(about.dli_saddr)
        } else {
            Some(function)
        }
    }
}

/// What push and pop return is ignored: some profilers always say -1.
#[derive(Clone, Copy)]
struct Roctx {
    mark: unsafe extern "C" fn(*const c_char),
    push: unsafe extern "C" fn(*const c_char) -> c_int,
    pop: extern "C" fn() -> c_int,
    start: unsafe extern "C" fn(*const c_char) -> u64,
    stop: extern "C" fn(u64),
}

impl Roctx {
    fn from(library: Library, passes_the_guest: bool) -> Option<Self> {
        let find = |name: &[u8]| {
            // SAFETY: it is taken only as an address.
            let function = *unsafe { library.get::<*mut c_void>(name) }.ok()?;
            if passes_the_guest { behind_the_guest(function) } else { Some(function) }
        };
        // SAFETY: the types are those of roctx.h, and the library is never closed.
        let functions = unsafe {
            Self {
                mark: transmute_copy(&find(b"roctxMarkA\0")?),
                push: transmute_copy(&find(b"roctxRangePushA\0")?),
                pop: transmute_copy(&find(b"roctxRangePop\0")?),
                start: transmute_copy(&find(b"roctxRangeStartA\0")?),
                stop: transmute_copy(&find(b"roctxRangeStop\0")?),
            }
        };
        std::mem::forget(library);
        Some(functions)
    }
}

impl Sink for Roctx {
    fn begin(&self, event: &Event<'_>, is_async: bool) -> Option<Box<dyn OpenRange>> {
        let (Self { pop, stop, .. }, message) = (*self, c_message(event, false));
        if is_async {
            // SAFETY: the message is a C string that outlives the call.
            let id = unsafe { (self.start)(message.as_ptr()) };
            return Some(Box::new(move || stop(id)));
        }
        // SAFETY: as above.
        unsafe { (self.push)(message.as_ptr()) };
        Some(Box::new(move || _ = pop()))
    }

    fn instant(&self, event: &Event<'_>) {
        // SAFETY: the message is a C string that outlives the call.
        unsafe { (self.mark)(c_message(event, true).as_ptr()) };
    }
}
