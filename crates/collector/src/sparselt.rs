//! The functions of hipSPARSELt and cuSPARSELt, each recorded and passed on.
//!
//! All of their arguments are integers or pointers, and none has more than eleven, so each is
//! forwarded as eleven words whatever its version declares. `hipsparseLtGetGitRevision` takes a
//! structure by value, and is left alone.

use crate::hook::{Hook, Via};
use crate::system::Address;
use debugcaps::backend::{self, Site};
use debugcaps::{Range, Value};
use debugcaps_trace::journal::host::keeping_errno;
use std::cell::Cell;

const WORDS: usize = 11;

/// By value, from 1. Both libraries have the same, after their own prefix.
const ERRORS: [&str; 11] = [
    "NOT_INITIALIZED",
    "ALLOC_FAILED",
    "INVALID_VALUE",
    "ARCH_MISMATCH",
    "MAPPING_ERROR",
    "EXECUTION_FAILED",
    "INTERNAL_ERROR",
    "MATRIX_TYPE_NOT_SUPPORTED",
    "ZERO_PIVOT",
    "NOT_SUPPORTED",
    "INSUFFICIENT_RESOURCES",
];

/// The type of an argument. No pointer is followed.
#[derive(Clone, Copy)]
enum Type {
    Ptr,
    I32,
    I64,
}

struct Function {
    hook: Hook,
    site: Site,
    types: &'static [Type],
    has_status: bool,
}

/// Lists `$library$name` in `$table`, for each function.
macro_rules! functions {
    ($table:ident, $library:literal: $($name:ident($($key:ident: $type:ident),*) $(-> $status:ident)?;)+) => {
        static $table: &[&Function] = &[$({
            const NAME: &str = concat!($library, stringify!($name));
            static FUNCTION: Function = Function {
                hook: Hook::new(NAME, ours as _),
                site: Site::new($library, NAME, &[$(stringify!($key)),*]),
                types: &[$(Type::$type),*],
                has_status: !stringify!($($status)?).is_empty(),
            };

            extern "C-unwind" fn ours(
                a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
                g: usize, h: usize, i: usize, j: usize, k: usize, via: Via,
            ) -> usize {
                FUNCTION.call(&[a, b, c, d, e, f, g, h, i, j, k], via)
            }
            &FUNCTION
        }),+];
    };
}

/// Adds the functions that both libraries have.
macro_rules! library {
    ($($own:tt)+) => { functions! {
        $($own)+
        Init(handle: Ptr) -> status;
        Destroy(handle: Ptr) -> status;
        GetVersion(handle: Ptr) -> status;
        GetProperty(property: I32) -> status;
        DenseDescriptorInit(handle: Ptr, matrix: Ptr, rows: I64, cols: I64, ld: I64, alignment: I32, type: I32, order: I32) -> status;
        StructuredDescriptorInit(handle: Ptr, matrix: Ptr, rows: I64, cols: I64, ld: I64, alignment: I32, type: I32, order: I32, sparsity: I32) -> status;
        MatDescriptorDestroy(matrix: Ptr) -> status;
        MatDescSetAttribute(handle: Ptr, matrix: Ptr, attribute: I32) -> status;
        MatDescGetAttribute(handle: Ptr, matrix: Ptr, attribute: I32) -> status;
        MatmulDescriptorInit(handle: Ptr, matmul: Ptr, op_a: I32, op_b: I32, a: Ptr, b: Ptr, c: Ptr, d: Ptr, compute_type: I32) -> status;
        MatmulDescSetAttribute(handle: Ptr, matmul: Ptr, attribute: I32) -> status;
        MatmulDescGetAttribute(handle: Ptr, matmul: Ptr, attribute: I32) -> status;
        MatmulAlgSelectionInit(handle: Ptr, selection: Ptr, matmul: Ptr, algorithm: I32) -> status;
        MatmulAlgSelectionDestroy(selection: Ptr) -> status;
        MatmulAlgSetAttribute(handle: Ptr, selection: Ptr, attribute: I32) -> status;
        MatmulAlgGetAttribute(handle: Ptr, selection: Ptr, attribute: I32) -> status;
        MatmulGetWorkspace(handle: Ptr, plan: Ptr) -> status;
        MatmulPlanInit(handle: Ptr, plan: Ptr, matmul: Ptr, selection: Ptr) -> status;
        MatmulPlanDestroy(plan: Ptr) -> status;
        Matmul(handle: Ptr, plan: Ptr, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr, d: Ptr, workspace: Ptr, streams: Ptr, stream_count: I32) -> status;
        MatmulSearch(handle: Ptr, plan: Ptr, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr, d: Ptr, workspace: Ptr, streams: Ptr, stream_count: I32) -> status;
        SpMMAPrune(handle: Ptr, matmul: Ptr, input: Ptr, output: Ptr, algorithm: I32, stream: Ptr) -> status;
        SpMMAPruneCheck(handle: Ptr, matmul: Ptr, input: Ptr, valid: Ptr, stream: Ptr) -> status;
        SpMMAPrune2(handle: Ptr, matrix: Ptr, is_sparse_a: I32, op: I32, input: Ptr, output: Ptr, algorithm: I32, stream: Ptr) -> status;
        SpMMAPruneCheck2(handle: Ptr, matrix: Ptr, is_sparse_a: I32, op: I32, input: Ptr, valid: Ptr, stream: Ptr) -> status;
        SpMMACompressedSize(handle: Ptr, plan: Ptr) -> status;
        SpMMACompressedSize2(handle: Ptr, matrix: Ptr) -> status;
        SpMMACompress(handle: Ptr, plan: Ptr, dense: Ptr, compressed: Ptr, buffer: Ptr, stream: Ptr) -> status;
        SpMMACompress2(handle: Ptr, matrix: Ptr, is_sparse_a: I32, op: I32, dense: Ptr, compressed: Ptr, buffer: Ptr, stream: Ptr) -> status;
    }};
}

library! {
    HIP, "hipsparseLt":
    Initialize();
    GetArchName() -> status;
}

library! {
    CUDA, "cusparseLt":
    GetErrorName(of: I32);
    GetErrorString(of: I32);
}

thread_local!(static CURRENT: Cell<Option<&'static Function>> = const { Cell::new(None) });

impl Function {
    fn call(&'static self, words: &[usize; WORDS], via: Via) -> usize {
        type W = usize;
        type Theirs = extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, Via) -> W;
        // SAFETY: on our two architectures, a function ignores words past its own arguments.
        let theirs = unsafe { std::mem::transmute::<Address, Theirs>(via.theirs()) };
        // A library that only wraps another calls us again, and that is not a second call.
        let is_repeat = CURRENT.get().is_some_and(|current| std::ptr::eq(current, self));
        let mut call = (!is_repeat).then(|| self.begin(words));
        let [a, b, c, d, e, f, g, h, i, j, k] = *words;
        let result = theirs(a, b, c, d, e, f, g, h, i, j, k, via);
        call.iter_mut().for_each(|call| call.result = Some(result));
        result
    }

    fn begin(&'static self, words: &[usize; WORDS]) -> Call {
        let values: [_; WORDS] = std::array::from_fn(|at| match self.types.get(at) {
            Some(Type::Ptr) => Value::Address(words[at] as u64),
            Some(Type::I32) => Value::Signed((words[at] as i32).into()),
            Some(Type::I64) => Value::Signed(words[at] as i64),
            None => Value::Absent,
        });
        let range = keeping_errno(|| backend::range(&self.site, None, &values[..self.types.len()]));
        Call { range, function: self, outer: CURRENT.replace(Some(self)), result: None }
    }
}

/// Ends its range when the function returns, or when a C++ exception passes through.
struct Call {
    range: Range,
    function: &'static Function,
    outer: Option<&'static Function>,
    result: Option<usize>,
}

impl Drop for Call {
    fn drop(&mut self) {
        CURRENT.set(self.outer);
        let range = std::mem::take(&mut self.range);
        keeping_errno(move || match self.result.map(|word| word as i32) {
            None => range.record("threw", true),
            Some(status) if self.function.has_status => {
                range.record("status", status);
                if let Some(error) = ERRORS.get((status as usize).wrapping_sub(1)) {
                    range.record("error", error);
                }
            }
            Some(_) => {}
        });
    }
}

/// Whether `marker` is the library's own for the call that we are recording already. One of
/// hipSPARSELt's has an `s` after the function's name.
#[inline]
pub(crate) fn is_marker_of_current_call(marker: &str) -> bool {
    let rest = CURRENT.get().and_then(|function| marker.strip_prefix(function.site.name()));
    matches!(rest, Some("" | "s"))
}

pub(crate) fn hook(name: &str) -> Option<&'static Hook> {
    HIP.iter().chain(CUDA).map(|function| &function.hook).find(|hook| hook.name == name)
}
