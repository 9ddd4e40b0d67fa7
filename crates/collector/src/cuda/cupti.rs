//! The functions of CUPTI that we call. All are the same from CUDA 11.8 to 13.

use crate::system::{Address, symbol};
use crate::text::{Foreign, Narrow};
use std::ffi::{CStr, CString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

const MULTIPLE_SUBSCRIBERS: u32 = 39;

pub(super) type Callback = unsafe extern "C" fn(Address, u32, u32, Address);
pub(super) type Request = extern "C" fn(&mut *mut u8, &mut usize, &mut usize);
pub(super) type Complete = unsafe extern "C" fn(Address, u32, *mut u8, usize, usize);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Subscriber(usize);

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)+) => {
        #[expect(non_snake_case, reason = "these are CUPTI's names")]
        pub(super) struct Cupti { $($name: unsafe extern "C" fn($($argument),*) -> u32),+ }

        impl Cupti {
            /// A library that is loaded already is not loaded again.
            pub(super) fn open(path: &Path) -> Result<Self, String> {
                let file = CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
                // SAFETY: all are C strings, the library is never closed, and these are its functions' types.
                unsafe {
                    let why = || format!("cannot load CUPTI: {}", Narrow::new(libc::dlerror()).name());
                    let library = libc::dlopen(file.as_ptr(), libc::RTLD_LAZY);
                    if library.is_null() {
                        return Err(why());
                    }
                    Ok(Self { $($name: {
                        // Not by our own `dlsym`, which would take us for another profiler.
                        let found = symbol(library, CStr::from_ptr(concat!(stringify!($name), "\0").as_ptr().cast()));
                        std::mem::transmute::<Address, Option<unsafe extern "C" fn($($argument),*) -> u32>>(found).ok_or_else(why)?
                    }),+ })
                }
            }
        }
    };
}

functions! {
    cuptiGetResultString(u32, &mut *const c_char);
    cuptiSubscribe(&mut Subscriber, Callback, Address);
    cuptiUnsubscribe(Subscriber);
    cuptiGetCallbackName(u32, u32, &mut *const c_char);
    cuptiEnableCallback(u32, Subscriber, u32, u32);
    cuptiActivityRegisterTimestampCallback(extern "C" fn() -> u64);
    cuptiActivityRegisterCallbacks(Request, Complete);
    cuptiActivityEnable(u32);
    cuptiActivityDisable(u32);
    cuptiActivityFlushAll(u32);
    cuptiActivityGetNextRecord(*mut u8, usize, &mut *const u8);
    cuptiActivityGetNumDroppedRecords(Address, u32, &mut usize);
}

impl Cupti {
    fn check(&self, doing: &str, status: u32) -> Result<(), String> {
        let mut name = ptr::null();
        match status {
            0 => Ok(()),
            MULTIPLE_SUBSCRIBERS => {
                Err("another profiler has CUPTI, which serves only one. Run without that, \
                or leave cuda out of --collect and merge the two traces"
                    .into())
            }
            // SAFETY: it gives a C string that lasts, or leaves the null.
            _ => Err(unsafe {
                (self.cuptiGetResultString)(status, &mut name);
                let name = Narrow::new(name);
                format!(
                    "CUPTI failed to {doing}, with {} ({status}). Check that it is no newer than the driver",
                    name.name()
                )
            }),
        }
    }

    pub(super) fn subscribe(&self, callback: Callback) -> Result<Subscriber, String> {
        let mut subscriber = Subscriber(0);
        // SAFETY: the callback has the type that this takes, and needs no data.
        let status = unsafe { (self.cuptiSubscribe)(&mut subscriber, callback, ptr::null_mut()) };
        self.check("subscribe", status).map(|()| subscriber)
    }

    pub(super) fn unsubscribe(&self, subscriber: Subscriber) {
        // SAFETY: it came from `subscribe`.
        unsafe { (self.cuptiUnsubscribe)(subscriber) };
    }

    /// Asks for the callbacks of a function if `is_wanted` takes its name.
    pub(super) fn watch(
        &self,
        subscriber: Subscriber,
        domain: u32,
        id: u32,
        is_wanted: impl Fn(&str) -> bool,
    ) {
        let mut name = ptr::null();
        // SAFETY: it gives a C string that lasts, and the subscriber came from `subscribe`.
        unsafe {
            if (self.cuptiGetCallbackName)(domain, id, &mut name) == 0
                && is_wanted(&Narrow::new(name).name())
            {
                (self.cuptiEnableCallback)(1, subscriber, domain, id);
            }
        }
    }

    /// The clock must be given before any kind is enabled.
    pub(super) fn record(
        &self,
        kinds: &[u32],
        clock: extern "C" fn() -> u64,
        request: Request,
        complete: Complete,
    ) -> Result<(), String> {
        // SAFETY: the callbacks have the types that these take.
        unsafe {
            self.check("take our clock", (self.cuptiActivityRegisterTimestampCallback)(clock))?;
            self.check(
                "take our buffers",
                (self.cuptiActivityRegisterCallbacks)(request, complete),
            )?;
            kinds.iter().try_for_each(|kind| self.check("start", (self.cuptiActivityEnable)(*kind)))
        }
    }

    pub(super) fn stop_recording(&self, kinds: &[u32]) {
        for kind in kinds {
            // SAFETY: it takes no pointer.
            unsafe { (self.cuptiActivityDisable)(*kind) };
        }
    }

    /// Only a forced one takes the buffers that hold a running kernel, whose times are then lost.
    /// Not for a buffer's callback.
    pub(super) fn flush(&self, is_forced: bool) {
        // SAFETY: it takes no pointer.
        unsafe { (self.cuptiActivityFlushAll)(is_forced.into()) };
    }

    /// # Safety
    ///
    /// CUPTI has filled `length` bytes of `buffer`, which outlives the iterator.
    pub(super) unsafe fn records(
        &self,
        buffer: *mut u8,
        length: usize,
    ) -> impl Iterator<Item = *const u8> {
        let mut record = ptr::null();
        std::iter::from_fn(move || {
            // SAFETY: the caller's promise, and `record` is null or the last that it gave.
            (unsafe { (self.cuptiActivityGetNextRecord)(buffer, length, &mut record) } == 0)
                .then_some(record)
        })
    }

    /// Since it was last asked.
    ///
    /// # Safety
    ///
    /// `context` and `stream` are those of a buffer's callback.
    pub(super) unsafe fn dropped(&self, context: Address, stream: u32) -> u64 {
        let mut count = 0;
        // SAFETY: the caller's promise.
        unsafe { (self.cuptiActivityGetNumDroppedRecords)(context, stream, &mut count) };
        count as u64
    }
}
