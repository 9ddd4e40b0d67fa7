//! A loaded library or program, and its references to other libraries' functions.

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::slice;

const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const STB_WEAK: u8 = 2;

const IS_X86: bool = cfg!(target_arch = "x86_64");
/// The kinds of relocation that put a function's address in a word: in data, in the table of
/// addresses, and in the table of calls.
const IN_DATA: u32 = if IS_X86 { 1 } else { 257 };
const GLOB_DAT: u32 = if IS_X86 { 6 } else { 1025 };
const JUMP_SLOT: u32 = if IS_X86 { 7 } else { 1026 };

/// `Elf64_Rela`, on a little-endian machine.
#[repr(C)]
struct Relocation {
    offset: usize,
    kind: u32,
    symbol: u32,
    addend: i64,
}

/// Good only while it stays loaded.
#[derive(Clone, Copy)]
pub(crate) struct Library {
    base: usize,
    path: *const c_char,
    segments: &'static [Elf64_Phdr],
}

/// One word of a library, in which the loader puts the address of a function.
pub(crate) struct Reference {
    pub(crate) name: *const c_char,
    pub(crate) slot: *mut usize,
    pub(crate) is_weak: bool,
    is_call: bool,
    /// Where the library has a function of that name itself.
    own_function: Option<usize>,
    relocation: *mut Relocation,
}

impl Library {
    /// Shows `visit` each one, the program first, until it returns true.
    pub(crate) fn any(mut visit: impl FnMut(Self) -> bool) {
        type Visit<'a> = &'a mut dyn FnMut(Library) -> bool;
        unsafe extern "C" fn each(about: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
            // SAFETY: the loader passes a library with that many headers, and the closure below.
            unsafe {
                let (about, visit) = (&*about, &mut *visit.cast::<Visit<'_>>());
                let segments = slice::from_raw_parts(about.dlpi_phdr, about.dlpi_phnum.into());
                visit(Library { base: about.dlpi_addr as usize, path: about.dlpi_name, segments })
                    .into()
            }
        }
        let mut visit: Visit<'_> = &mut visit;
        // SAFETY: the closure outlives the call, and is of the type that `each` expects.
        unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
    }

    /// The one whose code is at `address`.
    pub(crate) fn holding(address: usize) -> Option<Self> {
        let mut found = None;
        Self::any(|library| {
            found = library.segment(libc::PT_LOAD, address).map(|_| library);
            found.is_some()
        });
        found
    }

    /// `None` for the program.
    pub(crate) fn path(&self) -> Option<&CStr> {
        // SAFETY: the loader gives a C string, which lasts as long as the library.
        Some(unsafe { CStr::from_ptr(self.path) }).filter(|path| !path.is_empty())
    }

    /// Those that take an address come before those that only call.
    pub(crate) fn references(&self) -> impl Iterator<Item = Reference> {
        // The first of the general table, which are most of it, name no symbol.
        let nameless = self.entry(DT_RELACOUNT).unwrap_or(0);
        let general = self.relocations(DT_RELA, DT_RELASZ).skip(nameless);
        let symbols = self.table::<Elf64_Sym>(DT_SYMTAB);
        let names = self.table::<c_char>(DT_STRTAB);
        let base = self.base;
        general.chain(self.relocations(DT_JMPREL, DT_PLTRELSZ)).filter_map(move |relocation| {
            // SAFETY: the loader has used this relocation, its symbol and the symbol's name.
            unsafe {
                let Relocation { offset, kind, symbol, addend } = relocation.read();
                if ![IN_DATA, GLOB_DAT, JUMP_SLOT].contains(&kind) || addend != 0 {
                    return None;
                }
                let symbol = &*symbols?.add(symbol as usize);
                Some(Reference {
                    name: names?.add(symbol.st_name as usize),
                    slot: base.wrapping_add(offset) as _,
                    is_weak: symbol.st_info >> 4 == STB_WEAK,
                    is_call: kind == JUMP_SLOT,
                    own_function: (symbol.st_shndx != 0).then(|| base + symbol.st_value as usize),
                    relocation,
                })
            }
        })
    }

    /// What `reference` holds. `None` once it has been [diverted](Self::divert).
    pub(crate) fn target(&self, reference: &Reference) -> Option<usize> {
        self.segment(libc::PT_LOAD, reference.slot as usize)?;
        // SAFETY: it is a word of this library.
        Some(unsafe { reference.slot.read_unaligned() })
    }

    /// Whether `target` is only the library's own way into the loader, which binds it at its first call.
    pub(crate) fn is_unbound(&self, reference: &Reference, target: usize) -> bool {
        reference.is_call
            && reference.own_function != Some(target)
            && self.segment(libc::PT_LOAD, target).is_some()
    }

    /// Has the loader write to `answer`, and not to the reference's slot, when it binds that.
    pub(crate) fn divert(&self, reference: &Reference, answer: usize) -> std::io::Result<()> {
        self.write(reference.relocation.cast(), answer.wrapping_sub(self.base))
    }

    /// Sets one of its words, even if that is read-only.
    pub(crate) fn write(&self, word: *mut usize, value: usize) -> std::io::Result<()> {
        // SAFETY: the call takes no pointer.
        let page_size = unsafe { libc::getauxval(libc::AT_PAGESZ) } as usize;
        let page = word as usize / page_size * page_size;
        let access = self.access(word as usize, page_size);
        let allow = |access| {
            let length = word as usize + size_of::<usize>() - page;
            // SAFETY: the pages are this library's, and they lose no access that they had.
            let has_failed = unsafe { libc::mprotect(page as _, length, access) } != 0;
            if has_failed { Err(std::io::Error::last_os_error()) } else { Ok(()) }
        };
        let is_read_only = access & libc::PROT_WRITE == 0;
        if is_read_only {
            allow(access | libc::PROT_WRITE)?;
        }
        // SAFETY: the word is this library's, and can be written now.
        unsafe { word.write_unaligned(value) };
        if is_read_only {
            let _ = allow(access);
        }
        Ok(())
    }

    /// What the loader has left the page of `address` open to.
    fn access(&self, address: usize, page_size: usize) -> c_int {
        // It seals only the pages that end within this segment.
        let is_sealed = |segment: &Elf64_Phdr| {
            let Range { start, end } = self.extent(segment);
            segment.p_type == libc::PT_GNU_RELRO
                && (start / page_size..end / page_size).contains(&(address / page_size))
        };
        if self.segments.iter().any(is_sealed) {
            return libc::PROT_READ;
        }
        let flags = self.segment(libc::PT_LOAD, address).map_or(0, |segment| segment.p_flags);
        let granted = |flag, access| if flags & flag == 0 { 0 } else { access };
        libc::PROT_READ
            | granted(libc::PF_W, libc::PROT_WRITE)
            | granted(libc::PF_X, libc::PROT_EXEC)
    }

    fn extent(&self, segment: &Elf64_Phdr) -> Range<usize> {
        let start = self.base.wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    }

    fn segment(&self, kind: u32, address: usize) -> Option<&Elf64_Phdr> {
        let mut of_kind = self.segments.iter().filter(|segment| segment.p_type == kind);
        of_kind.find(|segment| self.extent(segment).contains(&address))
    }

    /// The value of `tag` in the dynamic section, which is pairs of those up to a tag of 0.
    fn entry(&self, tag: u64) -> Option<usize> {
        let section = self.segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC)?;
        let pairs = self.extent(section).start as *const [u64; 2];
        // SAFETY: the reading stops at the section's last entry.
        let entries = (0..).map(|at| unsafe { *pairs.add(at) });
        let [_, value] = entries.take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag)?;
        Some(value as usize)
    }

    fn table<T>(&self, tag: u64) -> Option<*mut T> {
        let address = self.entry(tag).filter(|address| *address != 0)?;
        // The loader adds the base to these, unless it cannot write there.
        Some(if address < self.base { address.wrapping_add(self.base) } else { address } as _)
    }

    fn relocations(&self, table: u64, size: u64) -> impl Iterator<Item = *mut Relocation> + use<> {
        let first = self.table::<Relocation>(table);
        let bytes = first.and(self.entry(size)).unwrap_or(0);
        let first = first.unwrap_or_default();
        (0..bytes / size_of::<Relocation>()).map(move |index| first.wrapping_add(index))
    }
}
