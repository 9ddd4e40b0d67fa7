//! The `nvtx` sink, for NVIDIA's profilers.
//!
//! NVTX has no library to call. A profiler names its own in `NVTX_INJECTION64_PATH`, and the client
//! lets it fill tables of function pointers. This is that client. NVIDIA's crate would do the same,
//! but needs libclang to build.
#![allow(unsafe_code)]

use super::sink::{OpenRange, Sink};
use super::text::c_message;
use crate::message::warn;
use debugcaps_trace::journal::Event;
use libloading::Library;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::mem::transmute;
use std::path::PathBuf;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::Acquire};

const NVTX_VERSION: u32 = 3;
/// The number of callback ids of each module, from 1: core, CUDA, OpenCL, CUDA runtime, domains, sync.
const MODULE_SIZES: [usize; 6] = [16, 9, 15, 7, 16, 7];
const MAX_IDS: usize = 16;
// Callback ids of the core module.
const MARK: usize = 2;
const RANGE_START: usize = 5;
const RANGE_END: usize = 7;
const RANGE_PUSH: usize = 9;
const RANGE_POP: usize = 11;

type Slot = AtomicPtr<c_void>;

/// The profiler writes its functions here. We call only the core module's, but offer all, as the C
/// header does, since a profiler may give up on a client that lacks one.
static SLOTS: [[Slot; MAX_IDS]; 6] = [const { [const { Slot::new(ptr::null_mut()) }; MAX_IDS] }; 6];

/// For each module, pointers to its slots. Id 0 is unused, and a null ends the table.
static TABLES: [[Option<&Slot>; MAX_IDS + 1]; 6] = {
    let mut tables = [[None; MAX_IDS + 1]; 6];
    let mut index = 0;
    while index < 6 * MAX_IDS {
        let (module, id) = (index / MAX_IDS, index % MAX_IDS);
        if id > 0 && id < MODULE_SIZES[module] {
            tables[module][id] = Some(&SLOTS[module][id]);
        }
        index += 1;
    }
    tables
};

#[repr(C)]
struct Callbacks {
    size: usize,
    module_table:
        extern "C" fn(c_int, Option<&mut *const Option<&Slot>>, Option<&mut c_uint>) -> c_int,
}

#[repr(C)]
struct VersionInfo {
    size: usize,
    version: u32,
    reserved: u32,
    set_injection_version: extern "C" fn(u32),
}

extern "C" fn export_table(id: u32) -> *const c_void {
    extern "C" fn ignore(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks { size: size_of::<Callbacks>(), module_table };
    static VERSION: VersionInfo = VersionInfo {
        size: size_of::<VersionInfo>(),
        version: NVTX_VERSION,
        reserved: 0,
        set_injection_version: ignore,
    };
    match id {
        1 => ptr::from_ref(&CALLBACKS).cast(),
        3 => ptr::from_ref(&VERSION).cast(),
        _ => ptr::null(),
    }
}

extern "C" fn module_table(
    module: c_int,
    table: Option<&mut *const Option<&Slot>>,
    size: Option<&mut c_uint>,
) -> c_int {
    let Some(index) = (module as usize).checked_sub(1).filter(|&index| index < TABLES.len()) else {
        return 0;
    };
    table.into_iter().for_each(|table| *table = TABLES[index].as_ptr());
    size.into_iter().for_each(|size| *size = MODULE_SIZES[index] as c_uint);
    1
}

fn injection_path() -> Option<PathBuf> {
    std::env::var_os("NVTX_INJECTION64_PATH").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Our own collector gets our events from the journal, and must not get them twice.
pub(super) fn profiler_is_attached() -> bool {
    injection_path().is_some_and(|path| {
        !path.file_name().unwrap_or_default().to_string_lossy().contains("debugcaps")
    })
}

pub(super) fn load() -> Option<Box<dyn Sink>> {
    static IS_ATTACHED: OnceLock<bool> = OnceLock::new();
    // Not inside the cell: the loader's lock must not be taken while another thread may wait on us.
    let is_attached = IS_ATTACHED.get().copied().unwrap_or_else(|| {
        let attached =
            attach().inspect_err(|reason| warn(format_args!("the nvtx sink is off: {reason}")));
        *IS_ATTACHED.get_or_init(|| attached.is_ok())
    });
    is_attached.then(|| Box::new(Nvtx) as _)
}

fn attach() -> Result<(), String> {
    type Initialize = extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
    let path = injection_path()
        .ok_or("no profiler is attached. Run the program under `nsys` or `ncu --nvtx`")?;
    let unusable =
        |error: libloading::Error| format!("NVTX_INJECTION64_PATH names no NVTX profiler: {error}");
    // SAFETY: the variable names a library that asks to be loaded so, with this entry point.
    let initialize = unsafe {
        let library = Box::leak(Box::new(Library::new(&path).map_err(unusable)?));
        *library.get::<Initialize>(b"InitializeInjectionNvtx2\0").map_err(unusable)?
    };
    if initialize(export_table) == 0 {
        Err(format!("{} declined to attach", path.display()))
    } else {
        Ok(())
    }
}

struct Nvtx;

/// The core module's function `$id`, if the profiler gave one.
macro_rules! core_function {
    ($id:expr, $type:ty) => {
        // SAFETY: the slot holds null or a function of the type that nvToolsExt.h gives this id.
        unsafe { transmute::<*mut c_void, Option<$type>>(SLOTS[0][$id].load(Acquire)) }
    };
}

/// What push and pop return is ignored: Nsight Systems always says -1.
impl Sink for Nvtx {
    fn begin(&self, event: &Event<'_>, is_async: bool) -> Option<Box<dyn OpenRange>> {
        let message = c_message(event, false);
        if is_async {
            let end = core_function!(RANGE_END, extern "C" fn(u64))?;
            let id =
                core_function!(RANGE_START, extern "C" fn(*const c_char) -> u64)?(message.as_ptr());
            return Some(Box::new(move || end(id)));
        }
        let pop = core_function!(RANGE_POP, extern "C" fn() -> c_int)?;
        core_function!(RANGE_PUSH, extern "C" fn(*const c_char) -> c_int)?(message.as_ptr());
        Some(Box::new(move || _ = pop()))
    }

    fn instant(&self, event: &Event<'_>) {
        if let Some(mark) = core_function!(MARK, extern "C" fn(*const c_char)) {
            mark(c_message(event, true).as_ptr());
        }
    }
}
