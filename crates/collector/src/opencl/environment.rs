//! Keeps `OPENCL_LAYERS` whole for the program's children.

use debugcaps_interfaces::COPY_OF;
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::sync::Once;

/// Debian's loader cuts the list of layers at its first colon, in the environment itself. That is
/// after ours, so the program's children would lose the user's layer.
pub(super) fn mend_the_list() {
    static MENDED: Once = Once::new();
    MENDED.call_once(|| {
        let [now, whole] = ["", COPY_OF].map(|it| {
            std::env::var_os(format!("{it}OPENCL_LAYERS")).unwrap_or_default().into_vec()
        });
        let is_cut =
            !now.is_empty() && whole.strip_prefix(&*now).is_some_and(|rest| rest.starts_with(b":"));
        if let (true, Ok(whole)) = (is_cut, CString::new(whole)) {
            // SAFETY: for a variable that exists, glibc only replaces one pointer and frees nothing.
            unsafe { libc::setenv(c"OPENCL_LAYERS".as_ptr(), whole.as_ptr(), 1) };
        }
    });
}
