//! Without Cranelift's `timing` feature there are no timers to record.

pub(crate) struct Timers;

impl Timers {
    /// Reached only if another crate has turned on `debugcaps/snippets-debug`.
    pub(crate) fn install() -> Self {
        debugcaps::backend::warn(
            "Cranelift's own timers are left out of the trace. Rebuild with \
             `--features debugcaps-cranelift/snippets-debug`",
        );
        Self
    }
}
