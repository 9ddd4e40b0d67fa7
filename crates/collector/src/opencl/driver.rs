//! What lies behind our layer: further layers, and then the drivers.

use crate::system::Address;
use std::ffi::c_void;
use std::sync::OnceLock;

/// A process may have the system's loader and those that its packages bring, each with its own table.
pub(super) const MAX_LOADERS: usize = 3;

pub(super) const INVALID_VALUE: i32 = -30;

/// No function has more arguments, and each is an integer or a pointer.
pub(super) type Words = [usize; 14];

/// As of OpenCL 3.0.
pub(super) const SLOTS: usize = 149;
/// The slots of the functions that we call for ourselves.
pub(super) const GET_DEVICE_INFO: usize = 3;
pub(super) const GET_QUEUE_INFO: usize = 12;
pub(super) const GET_PROGRAM_INFO: usize = 32;
pub(super) const GET_BUILD_INFO: usize = 33;
pub(super) const GET_KERNEL_INFO: usize = 39;
pub(super) const GET_EVENT_INFO: usize = 42;
pub(super) const RETAIN_EVENT: usize = 43;
pub(super) const RELEASE_EVENT: usize = 44;
pub(super) const GET_PROFILING_INFO: usize = 45;
pub(super) const SET_EVENT_CALLBACK: usize = 81;
const INVALID_OPERATION: i32 = -59;

static DRIVERS: [OnceLock<Driver>; MAX_LOADERS] = [const { OnceLock::new() }; _];

/// One loader's table.
pub(super) struct Driver([usize; SLOTS]);

impl Driver {
    /// Returns its number, unless there are too many.
    pub(super) fn add(table: &[Address]) -> Option<usize> {
        let driver =
            || Self(std::array::from_fn(|slot| table.get(slot).map_or(0, |it| *it as usize)));
        DRIVERS.iter().position(|place| place.set(driver()).is_ok())
    }

    #[inline]
    pub(super) fn of(loader: usize) -> &'static Self {
        DRIVERS[loader].wait()
    }

    /// # Safety
    ///
    /// `words` must begin with good arguments for the function in that slot.
    #[inline]
    pub(super) unsafe fn call_with(&self, slot: usize, words: Words) -> usize {
        #[rustfmt::skip]
        type Function = unsafe extern "C" fn(
            usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
        ) -> usize;
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = words;
        // SAFETY: all arguments are words, and on our two architectures a function ignores those
        // past its own.
        unsafe {
            let function = std::mem::transmute::<usize, Option<Function>>(self.0[slot]);
            function.map_or(INVALID_OPERATION as usize, |it| {
                it(a, b, c, d, e, f, g, h, i, j, k, l, m, n)
            })
        }
    }

    /// # Safety
    ///
    /// As for [`call_with`](Self::call_with).
    #[inline]
    pub(super) unsafe fn call<const N: usize>(&self, slot: usize, arguments: [usize; N]) -> i32 {
        let words = std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
        // SAFETY: the caller's promise.
        unsafe { self.call_with(slot, words) as i32 }
    }

    /// A number or a handle from one of the `clGet…Info` functions.
    ///
    /// # Safety
    ///
    /// `object` must be of that function's kind.
    #[inline]
    pub(super) unsafe fn word(&self, slot: usize, object: usize, name: usize) -> Result<u64, i32> {
        let mut word = 0_u64;
        // SAFETY: the caller's promise, and the word has room for the answer.
        let status = unsafe { self.call(slot, [object, name, 8, &raw mut word as usize, 0]) };
        if status == 0 { Ok(word) } else { Err(status) }
    }

    /// As [`word`](Self::word), for an answer of any length. `asked` are the objects and the name.
    pub(super) unsafe fn bytes(&self, slot: usize, asked: &[usize]) -> Vec<u8> {
        let (mut bytes, mut size) = (vec![0_u8; 96], 0_usize);
        let mut ask = |room: usize, out: usize| {
            let mut words = Words::default();
            words[..asked.len()].copy_from_slice(asked);
            words[asked.len()..][..3].copy_from_slice(&[room, out, &raw mut size as usize]);
            // SAFETY: the caller's promise, and `out` has that much room.
            (unsafe { self.call_with(slot, words) } as i32 == 0).then_some(size)
        };
        // Most answers are short, and take one call.
        let length = ask(bytes.len(), bytes.as_mut_ptr() as usize).or_else(|| {
            bytes.resize(ask(0, 0)?, 0);
            ask(bytes.len(), bytes.as_mut_ptr() as usize)
        });
        bytes.truncate(length.unwrap_or(0));
        bytes
    }

    /// As [`bytes`](Self::bytes), for text.
    pub(super) unsafe fn text(&self, slot: usize, asked: &[usize]) -> String {
        // SAFETY: the caller's promise.
        let mut bytes = unsafe { self.bytes(slot, asked) };
        bytes.truncate(bytes.iter().position(|byte| *byte == 0).unwrap_or(bytes.len()));
        String::from_utf8(bytes).unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into())
    }
}

/// Answers a query as a driver would.
///
/// # Safety
///
/// `out` is null, or has `room`.
pub(super) unsafe fn answer(
    bytes: &[u8],
    room: usize,
    out: *mut c_void,
    size: Option<&mut usize>,
) -> i32 {
    if !out.is_null() {
        if room < bytes.len() {
            return INVALID_VALUE;
        }
        // SAFETY: the caller's promise.
        unsafe { out.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len()) };
    }
    if let Some(size) = size {
        *size = bytes.len();
    }
    0
}
