//! NVTX's payload extension. NCCL pushes a range in the usual way, and pops it through this.

use super::handle::Handle;
use super::schema::{self, Payloads};
use crate::choice::is_collected;
use crate::domain::NVTX;
use crate::stacks;
use crate::system::Address;
use debugcaps::backend;
use debugcaps_core::__private::guest;
use debugcaps_interfaces::Interface;
use debugcaps_trace::journal::host::keeping_errno;
use std::ffi::c_int;

const MODULE: u16 = 2;
/// The high byte of its `compatId`, which rises when a function's type changes.
const MAJOR_VERSION: u16 = 1;

/// The start of `nvtxExtModuleInfo_t`.
#[repr(C)]
struct Module {
    nvtx_version: u16,
    size: u16,
    id: u16,
    compatibility: u16,
    segment_count: usize,
    segments: Option<&'static Segment>,
}

#[repr(C)]
struct Segment {
    id: usize,
    slot_count: usize,
    slots: *mut Address,
}

/// Called once for each extension by each client. One that we leave alone does nothing.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjectionNvtxExtension(module: &Module) -> c_int {
    let is_ours = module.id == MODULE && module.compatibility >> 8 == MAJOR_VERSION;
    let has_slots = is_ours && module.segment_count > 0 && is_collected(Interface::Nvtx);
    if let Some(segment) = module.segments.filter(|_| has_slots) {
        let functions = [
            (0, schema::register as Address),
            (2, mark as _),
            (3, push as _),
            (4, pop as _),
            (5, start as _),
            (6, end as _),
            (7, is_enabled as _),
        ];
        for (slot, function) in functions.into_iter().filter(|(slot, _)| *slot < segment.slot_count)
        {
            // SAFETY: the segment has that many slots, which are ours to write.
            unsafe { *segment.slots.add(slot) = function };
        }
    }
    1
}

extern "C" fn mark(domain: Handle, payloads: Payloads, count: usize) {
    let domain = domain.unwrap_or(&NVTX);
    keeping_errno(|| backend::mark(&domain.plain, Some(&payloads.name(domain, count)), &[]));
}

extern "C" fn push(domain: Handle, payloads: Payloads, count: usize) -> c_int {
    let domain = domain.unwrap_or(&NVTX);
    keeping_errno(|| {
        stacks::push(domain, 0, || {
            let range = backend::range(&domain.plain, Some(&payloads.name(domain, count)), &[]);
            payloads.each_value(domain, count, |key, value| range.record(key, value));
            range
        })
    })
}

extern "C" fn pop(domain: Handle, payloads: Payloads, count: usize) -> c_int {
    let domain = domain.unwrap_or(&NVTX);
    stacks::find(domain, 0, |range| {
        payloads.each_value(domain, count, |key, value| range.record(key, value))
    });
    stacks::pop(domain)
}

extern "C" fn start(domain: Handle, payloads: Payloads, count: usize) -> u64 {
    let domain = domain.unwrap_or(&NVTX);
    keeping_errno(|| guest::begin_numbered(&domain.plain, Some(&payloads.name(domain, count)), &[]))
}

extern "C" fn end(_: Handle, id: u64, _: Payloads, _: usize) {
    guest::end_numbered(id);
}

extern "C" fn is_enabled(_: Handle) -> u8 {
    1
}
