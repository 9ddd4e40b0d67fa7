//! Reads arguments out of the caller's memory.
#![allow(unsafe_code)]

use super::api::{self, Access, Count, ENUMS, Param, STRUCTS, STYPES, Struct, Type};
use super::os;
use debugcaps_core::Value;
use std::ffi::c_void;
use std::fmt::Write;

/// How much of an array, and of a chain of extensions, is shown.
const MAX_ITEMS: usize = 16;
const MAX_BYTES: usize = 64;
const MAX_EXTENSIONS: usize = 8;

/// A call's arguments, as the tracing layer gives them: a pointer to each.
#[derive(Clone, Copy)]
pub(super) struct Arguments {
    params: &'static [Param],
    places: *const *const u8,
}

impl Arguments {
    /// # Safety
    ///
    /// `places` is what the layer passed to a callback of the function that has these `params`,
    /// and the result is used only during that callback.
    pub(super) unsafe fn new(params: &'static [Param], places: *const c_void) -> Self {
        Self { params, places: places.cast() }
    }

    fn place(self, index: usize) -> *const u8 {
        assert!(index < self.params.len());
        // SAFETY: the layer has a pointer for each parameter.
        unsafe { self.places.add(index).read() }
    }

    /// The argument itself, which for a pointer is its address.
    #[inline]
    pub(super) fn value(self, index: usize) -> Value<'static> {
        let param = &self.params[index];
        let kind = if param.access == Access::Direct { param.kind } else { Type::Address };
        // SAFETY: the layer's copy of the argument is of that type.
        unsafe { scalar(kind, self.place(index)) }
    }

    /// An argument that is an unsigned integer, a pointer or a handle.
    pub(super) fn number(self, index: usize) -> u64 {
        number(self.value(index))
    }

    /// The integer or handle that an argument points to, or 0 for a null one. For an output, the
    /// call must have succeeded.
    pub(super) fn pointee(self, index: usize) -> u64 {
        match self.number(index) as *const u8 {
            at if at.is_null() => 0,
            // SAFETY: the API requires a pointer that is not null to point to its type.
            at => number(unsafe { scalar(self.params[index].kind, at) }),
        }
    }

    /// The size in bytes that a call asks for, whether as an argument or in a descriptor.
    pub(super) fn size(self) -> Option<u64> {
        self.params.iter().enumerate().find_map(|(index, param)| match param.kind {
            Type::U64 if param.name() == "size" => Some(self.number(index)),
            Type::Nested(place) if param.access == Access::In(Count::One) => {
                let size =
                    STRUCTS[usize::from(place)].members.iter().find(|it| it.name == "size")?;
                let descriptor =
                    Some(self.number(index) as *const u8).filter(|at| !at.is_null())?;
                // SAFETY: the API requires a descriptor that is not null to be of its type.
                Some(number(unsafe { scalar(size.kind, descriptor.add(size.offset.into())) }))
            }
            _ => None,
        })
    }

    /// The room that the caller has for an output array. The driver overwrites it with a count.
    pub(super) fn room(self) -> Option<(usize, u64)> {
        self.params.iter().find_map(|param| match param.access {
            Access::Out(Count::Pointee(index)) => Some((index.into(), self.pointee(index.into()))),
            _ => None,
        })
    }

    /// Gives `show` the inputs that [`Self::value`] does not tell, each with its key.
    #[inline]
    pub(super) fn inputs(self, mut show: impl FnMut(&'static str, Value<'_>)) {
        for (index, param) in self.params.iter().enumerate() {
            match (param.access, param.kind) {
                (Access::In(count), _) => self.follow(index, count, 0, &mut show),
                (Access::Direct, Type::Text | Type::Flags(_) | Type::Nested(_)) => {
                    let mut text = Text::new(true);
                    // SAFETY: the layer's copy of the argument is of that type.
                    unsafe { text.whole(param.kind, self.place(index), None) };
                    show(param.name(), Value::Text(&text.out));
                }
                _ => {}
            }
        }
    }

    /// Gives `show` what a call that succeeded wrote. `room` is from before the call.
    #[inline]
    pub(super) fn outputs(self, room: u64, mut show: impl FnMut(&'static str, Value<'_>)) {
        for (index, param) in self.params.iter().enumerate() {
            if let Access::Out(count) = param.access {
                self.follow(index, count, room, &mut show);
            }
        }
    }

    fn follow(
        self,
        index: usize,
        count: Count,
        room: u64,
        show: &mut impl FnMut(&'static str, Value<'_>),
    ) {
        let (param, at) = (&self.params[index], self.number(index) as *const u8);
        if at.is_null() {
            return;
        }
        let length = match count {
            Count::One => None,
            Count::Argument(index) => Some(self.number(index.into()) as usize),
            Count::Pointee(index) => Some(self.pointee(index.into()).min(room) as usize),
        };
        // SAFETY: the API requires a pointer that is not null to point to that many of its type,
        // in host memory. The generator leaves out those that may point to the device's.
        unsafe {
            match (param.kind, length) {
                (_, Some(0)) => {}
                (Type::Flags(_) | Type::Nested(_), _) | (_, Some(_)) => {
                    let mut text = Text::new(matches!(param.access, Access::In(_)));
                    text.whole(param.kind, at, length);
                    show(param.pointee, Value::Text(&text.out));
                }
                (kind, None) => show(param.pointee, scalar(kind, at)),
            }
        }
    }
}

fn number(value: Value<'_>) -> u64 {
    match value {
        Value::Unsigned(number) | Value::Address(number) => number,
        _ => 0,
    }
}

/// # Safety
///
/// `at` points to a `T`.
#[inline(always)]
unsafe fn read<T>(at: *const u8) -> T {
    // SAFETY: the caller's promise.
    unsafe { at.cast::<T>().read_unaligned() }
}

/// A value that takes no formatting. It follows no pointer.
///
/// # Safety
///
/// `at` points to a `kind`.
#[inline]
unsafe fn scalar(kind: Type, at: *const u8) -> Value<'static> {
    // SAFETY: the caller's promise.
    unsafe {
        match kind {
            Type::Address | Type::Text => Value::Address(read(at)),
            Type::U64 => Value::Unsigned(read(at)),
            Type::U32 | Type::Flags(_) => Value::Unsigned(read::<u32>(at).into()),
            Type::U8 | Type::Char => Value::Unsigned(read::<u8>(at).into()),
            Type::F32 => Value::F32(read(at)),
            Type::I32 => Value::Signed(read::<i32>(at).into()),
            Type::I64 => Value::Signed(read(at)),
            Type::Bool => Value::Bool(read::<u8>(at) != 0),
            Type::Enum(place) => api::enumerator(place, read(at))
                .map_or(Value::Unsigned(read::<u32>(at).into()), Value::Text),
            Type::Nested(_) => Value::Absent,
        }
    }
}

/// Values as text. Each `unsafe` method needs `at` to point to what it is told is there.
struct Text {
    out: String,
    /// Strings are followed only in what the caller wrote.
    is_input: bool,
    extensions: usize,
}

impl Text {
    fn new(is_input: bool) -> Self {
        Self { out: String::with_capacity(256), is_input, extensions: 0 }
    }

    /// As [`Self::items`], but a string that stands alone needs no quotes.
    unsafe fn whole(&mut self, kind: Type, at: *const u8, length: Option<usize>) {
        // SAFETY: the caller's promise.
        unsafe {
            match (kind, length) {
                (Type::Char, Some(length)) => self.out = c_string(at, length),
                (Type::Text, None) if read::<usize>(at) != 0 => {
                    self.out = c_string(read(at), usize::MAX);
                }
                _ => self.items(kind, at, length),
            }
        }
    }

    unsafe fn items(&mut self, kind: Type, at: *const u8, length: Option<usize>) {
        // SAFETY: the caller's promise.
        unsafe {
            match (kind, length) {
                (_, None) => self.item(kind, at),
                (Type::Char, Some(length)) => _ = write!(self.out, "{:?}", c_string(at, length)),
                (Type::U8, Some(length)) => {
                    self.bytes(std::slice::from_raw_parts(at, length.min(MAX_BYTES)), length)
                }
                (_, Some(length)) => {
                    self.out.push('[');
                    for index in 0..length.min(MAX_ITEMS) {
                        self.separate();
                        self.extensions = 0;
                        self.item(kind, at.add(index * kind.size()));
                    }
                    if length > MAX_ITEMS {
                        _ = write!(self.out, ", … {} more", length - MAX_ITEMS);
                    }
                    self.out.push(']');
                }
            }
        }
    }

    unsafe fn item(&mut self, kind: Type, at: *const u8) {
        // SAFETY: the caller's promise, and the API's that an input's strings are terminated.
        unsafe {
            match kind {
                Type::Nested(place) => self.structure(&STRUCTS[usize::from(place)], at),
                Type::Flags(place) => self.flags(place, read(at)),
                Type::Text if self.is_input && read::<usize>(at) != 0 => {
                    _ = write!(self.out, "{:?}", c_string(read(at), usize::MAX));
                }
                _ => self.plain(scalar(kind, at)),
            }
        }
    }

    unsafe fn structure(&mut self, layout: &Struct, at: *const u8) {
        self.out.push('{');
        for member in layout.members {
            // SAFETY: the caller's promise. The C compiler has checked the offsets.
            unsafe {
                let at = at.add(member.offset.into());
                match member.name {
                    // Shown only when they are news.
                    "stype" if layout.stypes.contains(&read(at)) => {}
                    "pNext" => self.extension(read(at)),
                    // With a program of several modules in `pNext`, it need not be initialised.
                    "pBuildFlags" if self.extensions > 0 => {
                        self.key(member.name);
                        self.plain(scalar(member.kind, at));
                    }
                    // An IPC handle, which is declared as characters.
                    "data" => {
                        self.key(member.name);
                        self.items(Type::U8, at, Some(member.length.into()));
                    }
                    name => {
                        self.key(name);
                        let length = (member.length > 1).then_some(member.length.into());
                        self.items(member.kind, at, length);
                    }
                }
            }
        }
        self.out.push('}');
    }

    /// Programs leave `pNext` uninitialised where their driver ignores it, so it is not trusted.
    fn extension(&mut self, at: *const u8) {
        if at.is_null() {
            return;
        }
        self.key("pNext");
        self.extensions += 1;
        if self.extensions > MAX_EXTENSIONS || !os::is_readable(at, 16) {
            return self.plain(Value::Address(at as u64));
        }
        // SAFETY: those bytes are readable, and every extension starts with these two.
        let (stype, next) = unsafe { (read::<u32>(at), read(at.add(8))) };
        let known = STRUCTS.iter().find(|layout| layout.stypes.contains(&stype));
        if let Some(layout) = known.filter(|layout| os::is_readable(at, layout.size)) {
            self.out.push_str(layout.name);
            let is_input = std::mem::replace(&mut self.is_input, false);
            // SAFETY: all of it is readable, and none of its strings is followed.
            unsafe { self.structure(layout, at) };
            self.is_input = is_input;
        } else {
            match api::enumerator(STYPES, stype) {
                Some(name) => _ = write!(self.out, "{{stype={name}"),
                None => _ = write!(self.out, "{{stype={stype:#x}"),
            }
            self.extension(next);
            self.out.push('}');
        }
    }

    fn flags(&mut self, place: u16, flags: u32) {
        if flags == 0 {
            return self.out.push('0');
        }
        let mut rest = flags;
        for &(bit, name) in ENUMS[usize::from(place)] {
            if bit != 0 && rest & bit == bit {
                self.out.push_str(if rest == flags { "" } else { "|" });
                self.out.push_str(name);
                rest &= !bit;
            }
        }
        if rest != 0 {
            _ = write!(self.out, "{}{rest:#x}", if rest == flags { "" } else { "|" });
        }
    }

    /// The start of `length` bytes, in the order of memory.
    fn bytes(&mut self, start: &[u8], length: usize) {
        self.out.push('<');
        self.out.extend(
            start.iter().flat_map(|&byte| [byte >> 4, byte]).map(|it| hex_digit(it.into())),
        );
        self.out.push_str(if length > start.len() { "…>" } else { ">" });
    }

    fn plain(&mut self, value: Value<'_>) {
        match value {
            Value::Text(name) => self.out.push_str(name),
            // Not `write!`, which is slow for what most members are.
            Value::Unsigned(number) => self.out.push_str(itoa::Buffer::new().format(number)),
            Value::Address(address) => {
                self.out.push_str("0x");
                let places = (0..=(address | 1).ilog2() / 4).rev();
                self.out.extend(places.map(|place| hex_digit(address >> (4 * place))));
            }
            _ => _ = write!(self.out, "{value}"),
        }
    }

    fn key(&mut self, name: &str) {
        self.separate();
        self.out.push_str(name);
        self.out.push('=');
    }

    fn separate(&mut self) {
        if !self.out.ends_with(['{', '[']) {
            self.out.push_str(", ");
        }
    }
}

/// That of the lowest four bits.
fn hex_digit(bits: u64) -> char {
    b"0123456789abcdef"[bits as usize & 15].into()
}

/// # Safety
///
/// `at` points to `room` bytes, or to fewer that end with a null one.
unsafe fn c_string(at: *const u8, room: usize) -> String {
    // SAFETY: the caller's promise. One byte more than is kept has the recorder mark the cut.
    let bytes = unsafe {
        std::slice::from_raw_parts(at, libc::strnlen(at.cast(), room.min(Value::MAX_TEXT + 1)))
    };
    String::from_utf8_lossy(bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn build_flags_that_an_extension_overrides_are_not_followed() {
        let named = |name| STRUCTS.iter().find(|layout| layout.name == name).unwrap();
        let (module, program) = (named("ze_module_desc_t"), named("ze_module_program_exp_desc_t"));
        let extension: [u64; 8] = [program.stypes[0].into(), 0, 0, 0, 0, 0, 0, 0];
        let descriptor = [module.stypes[0].into(), extension.as_ptr() as u64, 0, 0, 0, 0xbad, 0];
        let mut text = Text::new(true);
        // SAFETY: that is a descriptor as the API allows it.
        unsafe { text.structure(module, descriptor.as_ptr().cast()) };
        assert!(text.out.contains("pBuildFlags=0xbad"), "{}", text.out);
    }

    /// Any bytes stand for an output, whose pointers are followed only where they are readable.
    #[test]
    fn every_structure_is_shown_whatever_it_holds() {
        let mut random = fastrand::Rng::with_seed(8);
        let stypes: Vec<_> = STRUCTS.iter().flat_map(|layout| layout.stypes).collect();
        for layout in STRUCTS.iter().cycle().take(20 * STRUCTS.len()) {
            let mut memory: Vec<u64> =
                (0..128).map(|_| random.u64(..) >> random.u32(..64)).collect();
            if random.bool() {
                memory[0] = (**random.choice(&stypes).unwrap()).into();
                memory[1] = memory.as_ptr() as u64;
            }
            let mut text = Text::new(false);
            // SAFETY: no structure is larger than the memory.
            unsafe { text.structure(layout, memory.as_ptr().cast()) };
            assert!(layout.size <= 1024 && text.out.ends_with('}'), "{}", layout.name);
            for member in layout.members.iter().filter(|it| !["stype", "pNext"].contains(&it.name))
            {
                assert!(text.out.contains(&format!("{}=", member.name)), "{}", text.out);
            }
        }
    }
}
