//! The Level Zero loader, opened at run time.
#![allow(unsafe_code)]

use super::api::{FUNCTIONS, Status};
use super::os;
use crate::error::AttachError;
use libloading::Library;
use std::collections::BTreeSet;
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::ptr;

/// Takes the arguments, the result, the tracer's data, and a slot for the call.
pub(super) type Callback = unsafe extern "C" fn(*const c_void, usize, *mut c_void, *mut c_void);
type Register = unsafe extern "C" fn(Tracer, u32, Callback) -> Status;

/// Never closed: the drivers stay initialised for the program.
pub(super) struct Loader(ManuallyDrop<Library>);

/// A `zel_tracer_handle_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Tracer(*mut c_void);

/// A function that the loader can trace.
pub(super) struct Traceable {
    pub(super) name: String,
    register: Register,
}

impl Loader {
    pub(super) fn open() -> Result<Self, AttachError> {
        // SAFETY: the loader's constructors are those that the program would run itself.
        let library = unsafe { Library::new("libze_loader.so.1") };
        let library = library.map_err(|error| AttachError::NoLoader(error.to_string()))?;
        Ok(Self(ManuallyDrop::new(library)))
    }

    pub(super) fn init(&self) -> Result<(), String> {
        // SAFETY: that is its type, and 0 asks for drivers of every kind.
        unsafe { self.function::<unsafe extern "C" fn(u32) -> Status>("zeInit")?(0).ok() }
    }

    /// # Safety
    ///
    /// `F` is the function's type.
    unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, String> {
        // SAFETY: the caller's promise.
        unsafe { self.0.get(name.as_bytes()) }
            .map(|found| *found)
            .map_err(|error| error.to_string())
    }

    fn address(&self, name: &str) -> Option<*const c_void> {
        // SAFETY: any symbol is an address.
        unsafe { self.function(name) }.ok()
    }

    /// Its major, minor and patch numbers. One too old to tell has zeros.
    pub(super) fn version(&self) -> [i32; 3] {
        #[derive(Clone, Copy)]
        #[repr(C)]
        struct Component {
            name: [u8; 64],
            spec_version: u32,
            version: [i32; 3],
        }
        type GetVersions = unsafe extern "C" fn(*mut usize, *mut Component) -> Status;
        let mut components = Vec::new();
        // SAFETY: that is its type. It gives the count, and then fills that many.
        unsafe {
            if let Ok(get_versions) = self.function::<GetVersions>("zelLoaderGetVersions") {
                let mut count = 0;
                get_versions(&mut count, ptr::null_mut());
                components.resize(count, std::mem::zeroed());
                get_versions(&mut count, components.as_mut_ptr());
            }
        }
        let own =
            components.iter().find(|it| CStr::from_bytes_until_nul(&it.name) == Ok(c"loader"));
        own.map_or([0; 3], |component| component.version)
    }

    /// The API has no list of these, so those newer than our tables are found among the names in
    /// the loader's file.
    pub(super) fn traceable(&self) -> Vec<Traceable> {
        let path = self.address("zeDriverGet").and_then(os::library_of);
        let file = path.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
        let named = file.split(|&byte| byte == 0).filter_map(|name| {
            std::str::from_utf8(name.strip_prefix(b"zelTracer")?.strip_suffix(b"RegisterCallback")?)
                .ok()
        });
        let stems: BTreeSet<_> =
            FUNCTIONS.iter().map(|(name, _)| &name[2..]).chain(named).collect();
        let traceable = |stem| {
            // What matches no function, as `DriverExtension`, registers in some other way.
            let mut names = ["ze", "zer"].into_iter().map(|prefix| format!("{prefix}{stem}"));
            let name = names.find(|name| self.address(name).is_some())?;
            // SAFETY: the registration of every function has that type.
            let register = unsafe { self.function(&format!("zelTracer{stem}RegisterCallback")) };
            Some(Traceable { name, register: register.ok()? })
        };
        stems.into_iter().filter_map(traceable).collect()
    }

    /// A tracer that is not yet enabled. There is none before the first `zeInit`.
    pub(super) fn create_tracer(&self) -> Result<Tracer, String> {
        #[repr(C)]
        struct Descriptor {
            stype: u32,
            next: *const c_void,
            user_data: *const c_void,
        }
        type Create = unsafe extern "C" fn(*const Descriptor, *mut Tracer) -> Status;
        let descriptor = Descriptor { stype: 1, next: ptr::null(), user_data: ptr::dangling() };
        let mut tracer = Tracer(ptr::null_mut());
        // SAFETY: that is its type. The layer only passes the user data on.
        unsafe { self.function::<Create>("zelTracerCreate")?(&descriptor, &mut tracer).ok()? };
        Ok(tracer)
    }

    pub(super) fn destroy(&self, tracer: Tracer) {
        type Destroy = unsafe extern "C" fn(Tracer) -> Status;
        // SAFETY: that is its type, and the tracer is live and was never enabled.
        unsafe { self.function::<Destroy>("zelTracerDestroy").map(|destroy| destroy(tracer)).ok() };
    }

    pub(super) fn enable(&self, tracer: Tracer) -> Result<(), String> {
        type SetEnabled = unsafe extern "C" fn(Tracer, u8) -> Status;
        // SAFETY: those are their types, and the tracer is live.
        unsafe {
            // Before 1.15, only ZE_ENABLE_TRACING_LAYER switches the layer on.
            if let Ok(enable) = self.function::<extern "C" fn() -> Status>("zelEnableTracingLayer")
            {
                enable();
            }
            self.function::<SetEnabled>("zelTracerSetEnabled")?(tracer, 1).ok()
        }
    }
}

impl Traceable {
    /// # Safety
    ///
    /// The callbacks must expect this function's arguments.
    pub(super) unsafe fn register(
        &self,
        tracer: Tracer,
        before: Callback,
        after: Callback,
    ) -> Result<(), String> {
        // SAFETY: the tracer is live, and the rest is the caller's promise.
        unsafe {
            (self.register)(tracer, 0, before).ok().and((self.register)(tracer, 1, after).ok())
        }
    }
}
