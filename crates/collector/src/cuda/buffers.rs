//! The buffers that CUPTI fills with records.
//!
//! CUPTI keeps a buffer for as long as one of its kernels is running, which in a hang is for ever. A
//! forced flush would free it, but would cost a kernel that is only slow its times. So buffers are
//! small, and the finished records of one that has come to rest are read where they lie.

use super::cupti::Cupti;
use super::records::Record;
use super::session::CUPTI;
use crate::system::Address;
use debugcaps::backend::warn;
use debugcaps_core::__private::guest::PerProcess;
use debugcaps_trace::journal::host::unnoticed;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Some 300 kernels. CUPTI zeroes each new buffer on the launching thread, which at this size takes
/// less time than one launch.
const WORDS: usize = 8 << 10;
const SIZE: usize = WORDS * size_of::<u64>();

/// A buffer that CUPTI has.
#[derive(Default)]
struct Lent {
    /// A hash of its bytes at the last look.
    seen: u64,
    /// The same, when it was last read.
    read: u64,
    /// The offsets of the records that are in the journal already.
    written: FxHashSet<usize>,
}

/// By address. One is freed only once it has left here.
static LENT: PerProcess<FxHashMap<usize, Lent>> = PerProcess::new(|_| FxHashMap::default());
static DROPPED: AtomicU64 = AtomicU64::new(0);

pub(super) extern "C" fn request(buffer: &mut *mut u8, size: &mut usize, most_records: &mut usize) {
    unnoticed(|| {
        // SAFETY: it takes no pointer, and aligns enough for any record.
        *buffer = unsafe { libc::calloc(SIZE, 1) }.cast();
        (*size, *most_records) = (0, 0);
        if !buffer.is_null() {
            *size = SIZE;
            LENT.lock().insert(*buffer as usize, Lent::default());
        }
    });
}

pub(super) unsafe extern "C" fn complete(
    context: Address,
    stream: u32,
    buffer: *mut u8,
    _: usize,
    length: usize,
) {
    unnoticed(|| {
        // One that is not here is another profiler's.
        let Some(mut lent) = LENT.lock().remove(&(buffer as usize)) else { return };
        let Some(cupti) = CUPTI.get() else { return };
        // SAFETY: this is a buffer from `request` that CUPTI has filled, and is done with.
        let dropped = unsafe {
            lent.write_new(cupti, buffer, length);
            libc::free(buffer.cast());
            cupti.dropped(context, stream)
        };
        if dropped > 0 {
            let all = dropped + DROPPED.fetch_add(dropped, Relaxed);
            debugcaps::metadata("cuda_dropped_records", all);
        }
    });
}

/// Writes the finished records of each buffer that has not changed since the last call.
pub(super) fn read_those_at_rest(cupti: &Cupti) {
    let addresses: Vec<usize> = LENT.lock().keys().copied().collect();
    for address in addresses {
        // One at a time, so that a launch which needs a buffer never waits for all.
        let mut all = LENT.lock();
        let Some(lent) = all.get_mut(&address) else { continue };
        // SAFETY: the buffer is not freed under this lock. CUPTI may be writing to it, so the copy is
        // used only if it is the same as the last, which a half-written record is not.
        let word = |at| unsafe { (address as *const u64).add(at).read_volatile() };
        let mut copy: Vec<u64> = (0..WORDS).map(word).collect();
        let hash = FxBuildHasher.hash_one(&copy);
        if std::mem::replace(&mut lent.seen, hash) == hash && lent.read != hash {
            lent.read = hash;
            // SAFETY: it holds CUPTI's records and then zeros, at which CUPTI stops.
            unsafe { lent.write_new(cupti, copy.as_mut_ptr().cast(), SIZE) };
        }
    }
}

impl Lent {
    /// # Safety
    ///
    /// As for [`Cupti::records`].
    unsafe fn write_new(&mut self, cupti: &Cupti, buffer: *mut u8, length: usize) {
        // SAFETY: the caller's promise.
        for start in unsafe { cupti.records(buffer, length) } {
            let offset = start as usize - buffer as usize;
            // SAFETY: CUPTI has just given it.
            if !self.written.contains(&offset) && unsafe { Record::new(start) }.write().is_some() {
                self.written.insert(offset);
            }
        }
    }
}

pub(super) fn warn_of_dropped() {
    if let count @ 1.. = DROPPED.load(Relaxed) {
        warn(format_args!(
            "CUPTI dropped {count} records, so the device's counts and times are too low"
        ));
    }
}
