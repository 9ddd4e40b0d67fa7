//! Builds, with their options, and their logs if they fail.

use super::call::Call;
use super::driver::{GET_BUILD_INFO, GET_PROGRAM_INFO};
use crate::text::{Foreign, Narrow};
use debugcaps::Range;
use debugcaps_trace::journal::host::keeping_errno;

const PROGRAM_DEVICES: usize = 0x1163;
const BUILD_LOG: usize = 0x1183;
/// Of building, compiling and linking. After any other error the program may be no program.
const FAILURES: [i32; 3] = [-11, -15, -17];

/// `clBuildProgram` and `clCompileProgram`.
pub(super) unsafe fn build(call: &mut Call, range: &Range) {
    // SAFETY: these are that function's arguments, and the first is the program.
    unsafe {
        call.forward();
        describe(call, call.words[0], range);
    }
}

pub(super) unsafe fn link(call: &mut Call, range: &Range) {
    // SAFETY: these are that function's arguments, and it returns a program or null.
    unsafe {
        call.forward();
        describe(call, call.result, range);
    }
}

unsafe fn describe(call: &Call, program: usize, range: &Range) {
    // SAFETY: all three functions have their options fourth, and the driver has taken the program.
    keeping_errno(|| unsafe {
        range.record(
            "options",
            Narrow::new(call.words[3] as _).text().as_deref().filter(|it| !it.is_empty()),
        );
        if program != 0 && FAILURES.contains(&call.error) {
            let devices = call.driver.bytes(GET_PROGRAM_INFO, &[program, PROGRAM_DEVICES]);
            let devices = devices.as_chunks().0.iter().map(|it| usize::from_ne_bytes(*it));
            let mut logs: Vec<_> = devices
                .map(|it| call.driver.text(GET_BUILD_INFO, &[program, it, BUILD_LOG]))
                .collect();
            logs.dedup();
            range.record("log", logs.join("\n").trim());
        }
    });
}
