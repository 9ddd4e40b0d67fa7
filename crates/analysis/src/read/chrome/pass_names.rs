//! LLVM and MLIR give many passes one name, and say in an argument which pass it was.

use crate::json::{member, utf8};
use std::borrow::Cow;

/// The name of an event, from the JSON of its `name` and its `args`.
///
/// MLIR's end events have no arguments and keep their name. Each still ends the innermost slice.
#[inline(always)]
pub(super) fn real_name<'a>(name: &'a [u8], args: &'a [u8]) -> Cow<'a, [u8]> {
    let pass = match name {
        br#""RunPass""# | br#""RunLoopPass""# => of_llvm(args),
        br#""pass-execution""# => of_mlir(args),
        _ => None,
    };
    pass.unwrap_or_else(|| utf8(name))
}

/// `{"detail": "Greedy Register Allocator"}`
#[cold]
fn of_llvm(args: &[u8]) -> Option<Cow<'_, [u8]>> {
    Some(utf8(member(args, "detail")?)).filter(|pass| !pass.is_empty())
}

/// ``{"desc": "`pass-execution` running `CSE` on Operation `func.func`"}``
#[cold]
fn of_mlir(args: &[u8]) -> Option<Cow<'_, [u8]>> {
    let description = utf8(member(args, "desc")?);
    let rest = description.strip_prefix(b"`pass-execution` running `")?;
    let length = rest.iter().position(|&byte| byte == b'`')?;
    Some(rest[..length].to_vec().into())
}
