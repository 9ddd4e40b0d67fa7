//! The layouts of NVTX's structured payloads. Numbers and strings are read, and no other member.

use super::field::{Field, Kind};
use super::handle::Handle;
use crate::domain::{Domain, NVTX};
use crate::shared;
use crate::text::{Foreign, Narrow, UNNAMED};
use debugcaps::Value;
use std::sync::Arc;

/// Bits of a schema's `fieldMask`, which says which of its fields are set.
const HAS_ENTRIES: u64 = 1 << 4;
const HAS_COUNT: u64 = 1 << 5;
const HAS_ALIGNMENT: u64 = 1 << 7;
const HAS_ID: u64 = 1 << 8;
const STATIC: u64 = 1;
const FIRST_GIVEN_ID: u64 = 1 << 32;
/// An entry's flags.
const IS_HIDDEN: u64 = 1 << 9;
const IS_MESSAGE: u64 = 1 << 10;
const IS_INDIRECT: u64 = 0xfe;

/// The start of `nvtxPayloadSchemaAttr_t`.
#[repr(C)]
pub(super) struct Attributes {
    mask: u64,
    name: Narrow,
    kind: u64,
    flags: u64,
    entries: *const Entry,
    count: usize,
    size: usize,
    alignment: usize,
    id: u64,
}

/// `nvtxPayloadSchemaEntry_t`.
#[repr(C)]
struct Entry {
    flags: u64,
    kind: u64,
    name: Narrow,
    description: Narrow,
    length: u64,
    offset: u64,
    rest: [usize; 2],
}

impl Entry {
    /// With its size.
    fn kind(&self) -> Option<(Kind, usize)> {
        let sign = if self.kind % 2 == 1 { Kind::Signed } else { Kind::Unsigned };
        let plain = match self.kind {
            // C's integers, and then those of fixed size, each signed and unsigned.
            kind @ 1..=18 => (sign, [1, 2, 4, 8, 8, 1, 2, 4, 8][(kind as usize - 1) / 2]),
            19 | 43 => (Kind::Float, 4),
            20 | 44 => (Kind::Float, 8),
            22 => (Kind::Unsigned, 8),
            23 => (Kind::Address, 8),
            // With a length, the text lies in the payload itself.
            75 | 76 if self.length == 0 => {
                return (self.flags & IS_INDIRECT <= 2).then_some((Kind::CString, 8));
            }
            80 => (Kind::Registered, 8),
            _ => return None,
        };
        (self.flags & IS_INDIRECT == 0).then_some(plain)
    }
}

pub(super) extern "C" fn register(domain: Handle, schema: Option<&Attributes>) -> u64 {
    let Some(schema) = schema else { return 0 };
    let has = |field| schema.mask & field != 0;
    let is_readable = schema.kind == STATIC && has(HAS_ENTRIES) && !schema.entries.is_null();
    let count = if has(HAS_COUNT) && schema.count > 0 { schema.count } else { usize::MAX };
    let packing = if has(HAS_ALIGNMENT) && schema.alignment > 0 { schema.alignment } else { 8 };
    // SAFETY: the list has that many entries, or ends with one of the type 0.
    let entries =
        (0..if is_readable { count } else { 0 }).map(|at| unsafe { &*schema.entries.add(at) });
    let (mut fields, mut end) = (Vec::new(), Some(0_usize));
    for entry in entries.take_while(|entry| entry.kind != 0) {
        // After a member of unknown size, only an offset that is given can be trusted.
        let placed = entry.kind().and_then(|(kind, size)| {
            let offset = if entry.offset > 0 {
                entry.offset as usize
            } else {
                end?.checked_next_multiple_of(size.min(packing))?
            };
            Some(Field {
                name: entry.name.name().into(),
                kind,
                size,
                offset,
                is_message: entry.flags & (3 << 10) == IS_MESSAGE,
            })
        });
        end = placed.as_ref().and_then(|field| field.offset.checked_add(field.size));
        fields.extend(placed.filter(|it| it.is_message || entry.flags & IS_HIDDEN == 0));
    }
    shared::with(|shared| {
        let id = if has(HAS_ID) && schema.id > 0 {
            schema.id
        } else {
            FIRST_GIVEN_ID + shared.schemas.len() as u64
        };
        shared.schemas.insert((domain.unwrap_or(&NVTX).index, id), fields.into());
        id
    })
}

/// `nvtxPayloadData_t`.
#[repr(C)]
struct Data {
    schema: u64,
    size: usize,
    bytes: *const u8,
}

/// A pointer to several. Only C makes one, and passes their count with it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Payloads(*const Data);

impl Payloads {
    pub(super) fn name(self, domain: &Domain, count: usize) -> String {
        let mut name = UNNAMED.to_owned();
        self.each(domain, count, |field, value| {
            if let (true, Value::Text(text)) = (field.is_message, value) {
                name = text.into();
            }
        });
        name
    }

    pub(super) fn each_value(
        self,
        domain: &Domain,
        count: usize,
        mut take: impl FnMut(&str, Value<'_>),
    ) {
        self.each(domain, count, |field, value| {
            if !field.is_message {
                take(&field.name, value);
            }
        });
    }

    fn each(self, domain: &Domain, count: usize, mut take: impl FnMut(&Field, Value<'_>)) {
        // SAFETY: the program passed that many.
        let all =
            (0..if self.0.is_null() { 0 } else { count }).map(|at| unsafe { &*self.0.add(at) });
        for data in all.filter(|data| !data.bytes.is_null()) {
            let fields =
                shared::with(|it| it.schemas.get(&(domain.index, data.schema)).map(Arc::clone));
            for field in fields
                .iter()
                .flat_map(|it| it.iter())
                .filter(|it| it.offset.saturating_add(it.size) <= data.size)
            {
                let mut word = [0; 8];
                // SAFETY: the field lies within the payload's size, and is of the type that its schema gives.
                unsafe {
                    data.bytes.add(field.offset).copy_to(word.as_mut_ptr(), field.size);
                    field.read(u64::from_le_bytes(word), |value| take(field, value));
                }
            }
        }
    }
}

impl Field {
    /// # Safety
    ///
    /// `word` is of its kind.
    unsafe fn read(&self, word: u64, take: impl FnOnce(Value<'_>)) {
        let unused = 64 - 8 * self.size;
        match self.kind {
            Kind::Signed => take(Value::Signed((word << unused) as i64 >> unused)),
            Kind::Unsigned => take(Value::Unsigned(word)),
            Kind::Float if self.size == 4 => take(Value::F32(f32::from_bits(word as u32))),
            Kind::Float => take(Value::F64(f64::from_bits(word))),
            Kind::Address => take(Value::Address(word)),
            // SAFETY: the caller's promise.
            Kind::CString => take(Value::Text(&unsafe { Narrow::new(word as _) }.name())),
            // SAFETY: the same. A handle is one of our interned strings, which are never freed.
            Kind::Registered => take(Value::Text(
                unsafe { (word as *const String).as_ref() }.map_or(UNNAMED, |it| it),
            )),
        }
    }
}
