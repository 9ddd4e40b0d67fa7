//! ITT's metadata, which becomes arguments of the task or region that it names.

use super::handles::{DomainHandle, Id, StringHandle};
use crate::domain::{Domain, ITT};
use crate::text::{Foreign, Narrow, UNNAMED};
use crate::{shared, stacks};
use debugcaps::Value;
use debugcaps::backend::{self, Site};
use debugcaps_interfaces::Interface;
use debugcaps_trace::journal::host::keeping_errno;
use std::borrow::Cow;
use std::ffi::{CString, c_int, c_void};
use std::ptr;
use std::sync::atomic::Ordering;

/// `__itt_scope_task`.
const TASK_SCOPE: c_int = 4;
/// The most numbers of an array that are kept.
const MAX_NUMBERS: usize = 256;
/// The most values that a format may take.
const MAX_CONVERSIONS: usize = 8;

/// `id` is `None` for a scope wider than a task. What belongs to no open range is an instant.
fn add(domain: DomainHandle, id: Option<Id>, key: &str, value: Value<'_>) {
    static LOOSE: Site = Site::new("itt", "metadata", &["value"]);
    // OpenMP sends these for each loop, as numbers that only VTune gives a meaning.
    if key.starts_with("omp_metadata_") {
        return;
    }
    let domain = domain_of(domain);
    let add_to = |id: Id| {
        stacks::find(domain, id.short(), |task| task.record(key, value)).or_else(|| {
            let open = shared::with(|it| it.itt.open.get(&(domain.index, id))?.last().cloned());
            open.map(|range| range.record(key, value))
        })
    };
    keeping_errno(|| {
        id.and_then(add_to).unwrap_or_else(|| backend::mark(&LOOSE, Some(key), &[value]))
    });
}

fn id_of_scope(scope: c_int) -> Option<Id> {
    (scope == TASK_SCOPE).then(Id::default)
}

pub(super) extern "C" fn add_text(
    domain: DomainHandle,
    id: Id,
    key: StringHandle,
    text: Narrow,
    length: usize,
) {
    text_to(domain, Some(id), key, text, length);
}

pub(super) extern "C" fn add_text_in_scope(
    domain: DomainHandle,
    scope: c_int,
    key: StringHandle,
    text: Narrow,
    length: usize,
) {
    text_to(domain, id_of_scope(scope), key, text, length);
}

/// A length of 0 or -1 means that the text ends in a zero.
fn text_to(domain: DomainHandle, id: Option<Id>, key: StringHandle, text: Narrow, length: usize) {
    if let Some(text) = text.prefix(if length == 0 { usize::MAX } else { length }) {
        add(domain, id, &text_of(key), Value::Text(&text));
    }
}

pub(super) unsafe extern "C" fn add_numbers(
    domain: DomainHandle,
    id: Id,
    key: StringHandle,
    kind: c_int,
    count: usize,
    data: *const c_void,
) {
    // SAFETY: the program passes `count` numbers of that kind.
    unsafe { numbers_to(domain, Some(id), key, kind, count, data) }
}

pub(super) unsafe extern "C" fn add_numbers_in_scope(
    domain: DomainHandle,
    scope: c_int,
    key: StringHandle,
    kind: c_int,
    count: usize,
    data: *const c_void,
) {
    // SAFETY: as above.
    unsafe { numbers_to(domain, id_of_scope(scope), key, kind, count, data) }
}

/// One number keeps its type, and more become a list in text. A count of 0 means one.
unsafe fn numbers_to(
    domain: DomainHandle,
    id: Option<Id>,
    key: StringHandle,
    kind: c_int,
    count: usize,
    data: *const c_void,
) {
    macro_rules! read {
        ($type:ty, $at:expr) => {
            // SAFETY: the caller passes `count` numbers of this type, and `$at` is less.
            unsafe { data.cast::<$type>().add($at).read_unaligned() }.into()
        };
    }
    let number = |at| match kind {
        _ if data.is_null() => None,
        1 => Some(Value::Unsigned(read!(u64, at))),
        2 => Some(Value::Signed(read!(i64, at))),
        3 => Some(Value::Unsigned(read!(u32, at))),
        4 => Some(Value::Signed(read!(i32, at))),
        5 => Some(Value::Unsigned(read!(u16, at))),
        6 => Some(Value::Signed(read!(i16, at))),
        7 => Some(Value::F32(read!(f32, at))),
        8 => Some(Value::F64(read!(f64, at))),
        _ => None,
    };
    let Some(first) = number(0) else { return };
    if count <= 1 {
        return add(domain, id, &text_of(key), first);
    }
    let kept: Vec<_> =
        (0..count.min(MAX_NUMBERS)).filter_map(number).map(|it| it.to_string()).collect();
    let cut = if count > MAX_NUMBERS { ", …[cut]" } else { "" };
    add(domain, id, &text_of(key), Value::Text(&format!("[{}{cut}]", kept.join(", "))));
}

/// This one is variadic in C. On our two architectures, integers and floats travel in separate
/// registers whether or not a function is variadic, so eight of each can be handed to `snprintf`.
pub(super) extern "C" fn add_formatted(
    domain: DomainHandle,
    format: StringHandle,
    i0: usize,
    i1: usize,
    i2: usize,
    i3: usize,
    i4: usize,
    i5: usize,
    i6: usize,
    i7: usize,
    f0: f64,
    f1: f64,
    f2: f64,
    f3: f64,
    f4: f64,
    f5: f64,
    f6: f64,
    f7: f64,
) {
    let format = text_of(format);
    let mut filled = [0_u8; 4096];
    let text = match CString::new(&*format) {
        // SAFETY: the format takes no more than these values and writes to none, the program passed
        // those that it does take, and the buffer keeps its last zero.
        Ok(c_format) if is_plain(&format) => keeping_errno(|| unsafe {
            let (out, room) = (filled.as_mut_ptr().cast(), filled.len() - 1);
            libc::snprintf(
                out,
                room,
                c_format.as_ptr(),
                i0,
                i1,
                i2,
                i3,
                i4,
                i5,
                i6,
                i7,
                f0,
                f1,
                f2,
                f3,
                f4,
                f5,
                f6,
                f7,
            );
            Narrow::new(out).name().into_owned()
        }),
        _ => format.into_owned(),
    };
    add(domain, Some(Id::default()), "metadata", Value::Text(&text));
}

/// Whether each conversion takes exactly one integer, pointer or double, and there are few enough.
fn is_plain(format: &str) -> bool {
    let format = format.replace("%%", "");
    let is_simple = |rest: &str| {
        let kind = rest.trim_start_matches(|c| "0123456789.-+#hlz".contains(c));
        kind.starts_with(|c| "sdiuxXpfge".contains(c))
    };
    format.matches('%').count() <= MAX_CONVERSIONS && format.split('%').skip(1).all(is_simple)
}

#[inline]
pub(super) fn domain_of(handle: DomainHandle) -> &'static Domain {
    let Some(handle) = handle else { return &ITT };
    // SAFETY: the field starts null, and we store only domains that are never freed.
    unsafe { handle.ours.load(Ordering::Acquire).as_ref() }.unwrap_or_else(|| {
        let ours = handle.name.text().map_or(&ITT, |name| Domain::named(Interface::Itt, &name));
        handle.ours.store(ptr::from_ref(ours).cast_mut(), Ordering::Release);
        ours
    })
}

#[inline]
pub(super) fn text_of(handle: StringHandle) -> Cow<'static, str> {
    handle.map_or(UNNAMED.into(), |handle| handle.text.name())
}
