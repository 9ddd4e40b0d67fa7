//! ITT, Intel's markers. Each client's static stub finds us through `INTEL_LIBITTNOTIFY64`, and
//! lets us fill its table of function pointers.

pub(crate) mod handles;
mod metadata;

use crate::choice::is_collected;
use crate::system::Address;
use crate::text::{Foreign, Narrow};
use crate::{domain, shared, stacks};
use debugcaps::backend;
use debugcaps_interfaces::Interface;
use debugcaps_trace::journal::host::keeping_errno;
use handles::{DomainHandle, Id, IttDomain, IttString, StringHandle};
use metadata::{domain_of, text_of};
use std::ffi::{CStr, CString, c_char, c_int, c_long};
use std::sync::atomic::{AtomicI32, AtomicPtr, Ordering};

/// The start of `__itt_global`.
#[repr(C)]
struct Stub {
    magic: [u8; 8],
    versions_and_flags: [c_long; 6],
    mutex: libc::pthread_mutex_t,
    library_handler_and_path: [Address; 3],
    functions: *const Entry,
    next_and_threads: [Address; 2],
    domains: Option<&'static IttDomain>,
}

/// `__itt_api_info`.
#[repr(C)]
struct Entry {
    name: *const c_char,
    slot: *mut Address,
    at_first_use: Address,
    when_absent: Address,
    group: c_int,
}

/// Called once by each program or library that has the stub linked in.
#[unsafe(no_mangle)]
unsafe extern "C" fn __itt_api_init(stub: *const Stub, _groups: c_int) {
    let is_collected = is_collected(Interface::Itt);
    // SAFETY: the stub passes its own description and holds its lock. A null name ends its table.
    unsafe {
        let mut entry = (*stub).functions;
        while !(*entry).name.is_null() {
            let ours = handler(CStr::from_ptr((*entry).name)).filter(|_| is_collected);
            *(*entry).slot = ours.unwrap_or((*entry).when_absent);
            entry = entry.add(1);
        }
        std::iter::successors((*stub).domains, |domain| domain.next)
            .for_each(|domain| domain.flags.store(1, Ordering::Relaxed));
    }
}

fn handler(name: &CStr) -> Option<Address> {
    Some(match name.to_bytes().strip_prefix(b"__itt_")? {
        b"domain_create" => create_domain as _,
        b"string_handle_create" => create_string as _,
        b"thread_set_name" => name_thread as _,
        b"task_begin" => begin_task as _,
        b"task_begin_ex" => begin_task_at as _,
        b"task_begin_fn" => begin_function as _,
        b"task_begin_fn_ex" => begin_function_at as _,
        b"task_end" | b"task_end_ex" => end_task as _,
        b"region_begin" | b"task_begin_overlapped" => begin_overlapped as _,
        b"task_begin_overlapped_ex" => begin_overlapped_at as _,
        b"region_end" | b"task_end_overlapped" => end_overlapped as _,
        b"task_end_overlapped_ex" => end_overlapped_at as _,
        b"marker" => mark as _,
        b"marker_ex" => mark_at as _,
        b"metadata_add" => metadata::add_numbers as _,
        b"metadata_add_with_scope" => metadata::add_numbers_in_scope as _,
        b"metadata_str_add" => metadata::add_text as _,
        b"metadata_str_add_with_scope" => metadata::add_text_in_scope as _,
        b"formatted_metadata_add" => metadata::add_formatted as _,
        _ => return None,
    })
}

/// A copy of `text` for C, which is never freed.
fn leak(text: &str) -> Narrow {
    // SAFETY: a `CString` ends in a zero.
    unsafe { Narrow::new(CString::new(text).unwrap_or_default().into_raw()) }
}

extern "C" fn create_domain(name: Narrow) -> DomainHandle {
    let name = name.text()?;
    Some(shared::with(|shared| {
        let name = shared.intern(&name);
        *shared.itt.domains.entry(name).or_insert_with(|| {
            let (flags, ours) = (AtomicI32::new(1), AtomicPtr::default());
            let name = leak(name);
            Box::leak(Box::new(IttDomain {
                flags,
                name,
                wide_name: 0,
                reserved: 0,
                ours,
                next: None,
            }))
        })
    }))
}

extern "C" fn create_string(text: Narrow) -> StringHandle {
    let text = text.text()?;
    Some(shared::with(|shared| {
        let text = shared.intern(&text);
        let create = || &*Box::leak(Box::new(IttString { text: leak(text), reserved: [0; 4] }));
        *shared.itt.strings.entry(text).or_insert_with(create)
    }))
}

extern "C" fn name_thread(name: Narrow) {
    domain::name_thread(&name.name(), None);
}

fn push(domain: DomainHandle, id: Id, name: &str) {
    let domain = domain_of(domain);
    stacks::push(domain, id.short(), || backend::range(&domain.plain, Some(name), &[]));
}

extern "C" fn begin_task(domain: DomainHandle, id: Id, _parent: Id, name: StringHandle) {
    push(domain, id, &text_of(name));
}

extern "C" fn begin_function(domain: DomainHandle, id: Id, _parent: Id, function: Address) {
    push(domain, id, &format!("function at {function:p}"));
}

extern "C" fn end_task(domain: DomainHandle) {
    stacks::pop(domain_of(domain));
}

extern "C" fn begin_overlapped(domain: DomainHandle, id: Id, _parent: Id, name: StringHandle) {
    let domain = domain_of(domain);
    keeping_errno(|| {
        let range = backend::async_range(&domain.plain, Some(&text_of(name)), &[]);
        shared::with(|it| it.itt.open.entry((domain.index, id)).or_default().push(range.into()));
    });
}

extern "C" fn end_overlapped(domain: DomainHandle, id: Id) {
    let key = (domain_of(domain).index, id);
    keeping_errno(|| {
        drop(shared::with(|shared| {
            let open = shared.itt.open.get_mut(&key)?;
            if open.len() > 1 { open.pop() } else { shared.itt.open.remove(&key)?.pop() }
        }));
    });
}

extern "C" fn mark(domain: DomainHandle, _: Id, name: StringHandle, _scope: c_int) {
    keeping_errno(|| backend::mark(&domain_of(domain).plain, Some(&text_of(name)), &[]));
}

/// The `_ex` forms bring a time from a clock of the program's own. We use the time of the call.
macro_rules! at_time_of_call {
    ($($timed:ident => $plain:ident($($argument:ident: $type:ty),+);)+) => {$(
        extern "C" fn $timed(domain: DomainHandle, _clock: Address, _time: u64, $($argument: $type),+) {
            $plain(domain, $($argument),+);
        }
    )+};
}

at_time_of_call! {
    begin_task_at => begin_task(id: Id, parent: Id, name: StringHandle);
    begin_function_at => begin_function(id: Id, parent: Id, function: Address);
    begin_overlapped_at => begin_overlapped(id: Id, parent: Id, name: StringHandle);
    end_overlapped_at => end_overlapped(id: Id);
    mark_at => mark(id: Id, name: StringHandle, scope: c_int);
}
