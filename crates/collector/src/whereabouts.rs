//! `dladdr`, by which a library finds the files beside it, from the address of one of its functions.
//! That address may be our stub's, and the answer must still be the vendor's library.

use crate::hook::behind;
use crate::system::{Address, Next};
use std::ffi::c_int;
use std::mem::transmute;

pub(crate) static NEXT: [Next; 2] = [Next::new(c"dladdr"), Next::new(c"dladdr1")];

#[unsafe(no_mangle)]
unsafe extern "C" fn dladdr(address: Address, about: Address) -> c_int {
    type Theirs = unsafe extern "C" fn(Address, Address) -> c_int;
    // SAFETY: the function of that name has this type, and these are its caller's arguments.
    unsafe { transmute::<Address, Theirs>(NEXT[0].get())(behind(address), about) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dladdr1(
    address: Address,
    about: Address,
    extra: Address,
    flags: c_int,
) -> c_int {
    type Theirs = unsafe extern "C" fn(Address, Address, Address, c_int) -> c_int;
    // SAFETY: as above.
    unsafe { transmute::<Address, Theirs>(NEXT[1].get())(behind(address), about, extra, flags) }
}
