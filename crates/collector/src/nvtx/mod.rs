//! NVTX, NVIDIA's markers. Each client finds us through `NVTX_INJECTION64_PATH`, and lets us fill
//! its tables of function pointers.

pub(crate) mod field;
mod handle;
mod payload;
mod schema;

use crate::choice::is_collected;
use crate::domain::{self, Domain, NVTX};
use crate::system::Address;
use crate::text::{Foreign, Narrow, UNNAMED, Wide};
use crate::{shared, stacks};
use debugcaps::Value;
use debugcaps::backend::{self, Site};
use debugcaps_core::__private::guest;
use debugcaps_interfaces::Interface;
use debugcaps_trace::journal::host::keeping_errno;
use handle::Handle;
use std::ffi::{c_int, c_uint};
use std::ptr;

const CALLBACKS_TABLE: u32 = 1;
const CORE_MODULE: c_int = 1;
const DOMAINS_MODULE: c_int = 5;

#[repr(C)]
struct Callbacks {
    size: usize,
    module_table: extern "C" fn(c_int, &mut *const *mut Address, &mut c_uint) -> c_int,
}

/// Called once by each program or library that has the NVTX header compiled in.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjectionNvtx2(
    table: extern "C" fn(u32) -> Option<&'static Callbacks>,
) -> c_int {
    let is_usable =
        |it: &&Callbacks| it.size >= size_of::<Callbacks>() && is_collected(Interface::Nvtx);
    let Some(callbacks) = table(CALLBACKS_TABLE).filter(is_usable) else { return 0 };
    // By callback id.
    let core = [
        (1, mark::<Attributed> as Address),
        (2, mark::<Narrow> as _),
        (3, mark::<Wide> as _),
        (4, start::<Attributed> as _),
        (5, start::<Narrow> as _),
        (6, start::<Wide> as _),
        (7, end as _),
        (8, push::<Attributed> as _),
        (9, push::<Narrow> as _),
        (10, push::<Wide> as _),
        (11, pop as _),
        (12, name_category::<Narrow> as _),
        (13, name_category::<Wide> as _),
        (14, name_thread::<Narrow> as _),
        (15, name_thread::<Wide> as _),
    ];
    let domains = [
        (1, mark_in::<Attributed> as Address),
        (2, start_in::<Attributed> as _),
        (3, end_in as _),
        (4, push_in::<Attributed> as _),
        (5, pop_in as _),
        (8, name_category_in::<Narrow> as _),
        (9, name_category_in::<Wide> as _),
        (10, register::<Narrow> as _),
        (11, register::<Wide> as _),
        (12, create_domain::<Narrow> as _),
        (13, create_domain::<Wide> as _),
    ];
    (callbacks.fill(CORE_MODULE, &core) | callbacks.fill(DOMAINS_MODULE, &domains)).into()
}

impl Callbacks {
    fn fill(&self, module: c_int, functions: &[(c_uint, Address)]) -> bool {
        let (mut slots, mut count) = (ptr::null(), 0);
        if (self.module_table)(module, &mut slots, &mut count) == 0 || slots.is_null() {
            return false;
        }
        for &(id, function) in functions.iter().filter(|(id, _)| *id < count) {
            // SAFETY: the table has `count` entries, each null or a slot that is ours to write.
            if let Some(slot) = unsafe { (*slots.add(id as usize)).as_mut() } {
                *slot = function;
            }
        }
        true
    }
}

/// `nvtxEventAttributes_t`.
#[repr(C)]
struct Attributes {
    version: u16,
    size: u16,
    category: u32,
    color_type: i32,
    color: u32,
    payload_type: i32,
    reserved: i32,
    payload: Payload,
    message_type: i32,
    message: AnyText,
}

#[repr(C)]
union Payload {
    u64: u64,
    i64: i64,
    f64: f64,
    u32: u32,
    i32: i32,
    f32: f32,
}

#[repr(C)]
union AnyText {
    narrow: Narrow,
    wide: Wide,
    registered: Option<&'static String>,
}

type Attributed = Option<&'static Attributes>;

/// What a call says of its event: a name, or attributes.
trait Message {
    fn record<T>(
        self,
        domain: &'static Domain,
        event: impl FnOnce(&'static Site, Option<&str>, &[Value<'_>]) -> T,
    ) -> T;
}

impl<Text: Foreign> Message for Text {
    #[inline(always)]
    fn record<T>(
        self,
        domain: &'static Domain,
        event: impl FnOnce(&'static Site, Option<&str>, &[Value<'_>]) -> T,
    ) -> T {
        event(&domain.plain, Some(&self.name()), &[])
    }
}

impl Message for Attributed {
    #[inline(always)]
    fn record<T>(
        self,
        domain: &'static Domain,
        event: impl FnOnce(&'static Site, Option<&str>, &[Value<'_>]) -> T,
    ) -> T {
        let Some(it) = self else { return event(&domain.plain, Some(UNNAMED), &[]) };
        // SAFETY: each union is read as the type that the field before it names.
        let (name, payload) = unsafe {
            let name = match it.message_type {
                1 => it.message.narrow.name(),
                2 => it.message.wide.name(),
                3 => it.message.registered.map_or(UNNAMED, String::as_str).into(),
                _ => UNNAMED.into(),
            };
            let payload = match it.payload_type {
                1 => Value::Unsigned(it.payload.u64),
                2 => Value::Signed(it.payload.i64),
                3 => Value::F64(it.payload.f64),
                4 => Value::Unsigned(it.payload.u32.into()),
                5 => Value::Signed(it.payload.i32.into()),
                6 => Value::F32(it.payload.f32),
                _ => Value::Absent,
            };
            (name, payload)
        };
        if it.payload_type == 0 && it.category == 0 && it.color_type == 0 {
            return event(&domain.plain, Some(&name), &[]);
        }
        let category = if it.category == 0 { Value::Absent } else { domain.category(it.category) };
        let color =
            if it.color_type == 1 { Value::Address(it.color.into()) } else { Value::Absent };
        event(&domain.attributed, Some(&name), &[payload, category, color])
    }
}

extern "C" fn mark<M: Message>(message: M) {
    mark_in(None, message);
}

extern "C" fn mark_in<M: Message>(domain: Handle, message: M) {
    keeping_errno(|| message.record(domain.unwrap_or(&NVTX), backend::mark));
}

extern "C" fn push<M: Message>(message: M) -> c_int {
    push_in(None, message)
}

extern "C" fn push_in<M: Message>(domain: Handle, message: M) -> c_int {
    let domain = domain.unwrap_or(&NVTX);
    stacks::push(domain, 0, || message.record(domain, backend::range))
}

extern "C" fn pop() -> c_int {
    stacks::pop(&NVTX)
}

extern "C" fn pop_in(domain: Handle) -> c_int {
    stacks::pop(domain.unwrap_or(&NVTX))
}

extern "C" fn start<M: Message>(message: M) -> u64 {
    start_in(None, message)
}

extern "C" fn start_in<M: Message>(domain: Handle, message: M) -> u64 {
    keeping_errno(|| message.record(domain.unwrap_or(&NVTX), guest::begin_numbered))
}

extern "C" fn end(id: u64) {
    guest::end_numbered(id);
}

extern "C" fn end_in(_: Handle, id: u64) {
    end(id);
}

extern "C" fn name_category<Text: Foreign>(number: u32, name: Text) {
    name_category_in(None, number, name);
}

extern "C" fn name_category_in<Text: Foreign>(domain: Handle, number: u32, name: Text) {
    domain.unwrap_or(&NVTX).name_category(number, &name.name());
}

extern "C" fn name_thread<Text: Foreign>(tid: u32, name: Text) {
    domain::name_thread(&name.name(), Some(tid));
}

extern "C" fn register<Text: Foreign>(_: Handle, text: Text) -> &'static String {
    shared::with(|shared| shared.intern(&text.name()))
}

extern "C" fn create_domain<Text: Foreign>(name: Text) -> Handle {
    name.text().map(|name| Domain::named(Interface::Nvtx, &name))
}
