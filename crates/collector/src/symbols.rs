//! Finding a function among the loaded libraries without `dlsym`, which would discard a `dlerror`
//! that the program has yet to read.

use libc::{Elf64_Sym, dl_phdr_info};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::slice;

const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_VERSYM: u64 = 0x6fff_fff0;
const STT_FUNC: u8 = 2;
/// Marks a version that only programs which were linked against it get.
const OLD_VERSION: u16 = 0x8000;

struct Search<'a> {
    name: &'a CStr,
    ours: usize,
    is_past_ours: bool,
    found: Option<usize>,
}

/// The first function of that name in a library that was loaded after the one that holds `ours`.
/// Unlike `RTLD_NEXT`, this sees libraries that were loaded privately, as Python's extensions are.
pub(crate) fn find_after(ours: *mut c_void, name: &CStr) -> Option<*mut c_void> {
    unsafe extern "C" fn visit(library: *mut dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader passes a library that stays loaded meanwhile, and the `Search` below.
        unsafe {
            let search = &mut *search.cast::<Search<'_>>();
            let found = Library::new(&*library).and_then(|library| library.function(search.name));
            search.found = found.filter(|_| search.is_past_ours);
            search.is_past_ours |= found == Some(search.ours);
            search.found.is_some().into()
        }
    }
    let mut search = Search { name, ours: ours as usize, is_past_ours: false, found: None };
    // SAFETY: the search outlives the call, and is of the type that `visit` expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.found.map(|address| address as *mut c_void)
}

struct Library {
    base: u64,
    /// Pairs of a tag and a value, up to a tag of 0.
    dynamic: *const [u64; 2],
}

impl Library {
    /// # Safety
    ///
    /// It must stay loaded while the result is used.
    unsafe fn new(library: &dl_phdr_info) -> Option<Self> {
        // SAFETY: the loader gives that many headers.
        let segments =
            unsafe { slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()) };
        let dynamic = segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC)?;
        Some(Self {
            base: library.dlpi_addr,
            dynamic: library.dlpi_addr.wrapping_add(dynamic.p_vaddr) as _,
        })
    }

    fn table<T>(&self, tag: u64) -> Option<*const T> {
        // SAFETY: the reading stops at the section's last entry.
        let entries = (0..).map(|at| unsafe { *self.dynamic.add(at) });
        let [_, address] =
            entries.take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag)?;
        // The loader adds the base to these, unless it cannot write there.
        Some(if address < self.base { address.wrapping_add(self.base) } else { address } as _)
    }

    fn function(&self, name: &CStr) -> Option<usize> {
        let (symbols, names) =
            (self.table::<Elf64_Sym>(DT_SYMTAB)?, self.table::<c_char>(DT_STRTAB)?);
        let versions = self.table::<u16>(DT_VERSYM);
        // SAFETY: each index comes from the library's own hash table, so it is within its tables.
        self.candidates(name)?.find_map(|index| unsafe {
            let symbol = &*symbols.add(index);
            let is_wanted = symbol.st_shndx != 0
                && symbol.st_info & 0xf == STT_FUNC
                && versions.is_none_or(|versions| *versions.add(index) & OLD_VERSION == 0)
                && CStr::from_ptr(names.add(symbol.st_name as usize)) == name;
            is_wanted.then_some(self.base.wrapping_add(symbol.st_value) as usize)
        })
    }

    /// The symbols that may have that name.
    fn candidates(&self, name: &CStr) -> Option<std::ops::Range<usize>> {
        let Some(table) = self.table::<u32>(DT_GNU_HASH) else {
            // SAFETY: the second word of the older table is the number of symbols.
            return Some(0..unsafe { *self.table::<u32>(DT_HASH)?.add(1) } as usize);
        };
        let hash = name
            .to_bytes()
            .iter()
            .fold(5381_u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        // SAFETY: four words are followed by a filter of 64-bit words, the buckets, and a word for
        // each hashed symbol. That word is odd for the last symbol of a bucket.
        unsafe {
            let word = |at: usize| *table.add(at) as usize;
            let (bucket_count, first_hashed, buckets) = (word(0), word(1), 4 + 2 * word(2));
            let first = word(buckets + (hash as usize).checked_rem(bucket_count)?);
            let chain =
                buckets + bucket_count + first.checked_sub(first_hashed).filter(|_| first != 0)?;
            Some(first..first + (0..).find(|step| word(chain + step) % 2 == 1)? + 1)
        }
    }
}
