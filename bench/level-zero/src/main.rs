//! The cost of a traced Level Zero call, beside the loader's own logging.
//!
//! The loader is conda-forge's, and the driver is the tests', whose calls do next to nothing. Logs
//! go to a file, as stderr does in a batch job.

mod calls;

use harness::{Results, print_at_most, this_program};
use test_support::level_zero::Loader;

const CALLS: [&str; 3] = ["copy", "launch", "alloc"];
const SUBJECTS: [(&str, &[(&str, &str)]); 7] = [
    ("nothing", &[]),
    ("tracing layer alone", &[("ZE_ENABLE_TRACING_LAYER", "1")]),
    ("DEBUGCAPS_L0=trace", &[("DEBUGCAPS_L0", "trace")]),
    ("DEBUGCAPS_L0=trace,leaks", &[("DEBUGCAPS_L0", "trace,leaks")]),
    ("DEBUGCAPS_L0=log", &[("DEBUGCAPS_L0", "log")]),
    ("loader's log, names only", &[("UR_L0_DEBUG", "1"), ("ZE_ENABLE_TRACING_LAYER", "0")]),
    (
        "loader's log with values",
        &[
            ("UR_L0_DEBUG", "1"),
            ("ZE_ENABLE_TRACING_LAYER", "0"),
            ("ZEL_LOADER_LOGGING_ENABLE_SUCCESS_PRINT", "1"),
        ],
    ),
];

fn main() {
    if std::env::args().nth(1).as_deref() == Some("subject") {
        return calls::measure();
    }
    let mut subjects = SUBJECTS.map(|(name, variables)| {
        let mut command = this_program(&["subject"]);
        Loader::CondaForge.serve(&mut command).envs(variables.iter().copied());
        (name.to_owned(), command)
    });
    let results = Results::measure(7, &mut subjects);
    println!("{:<28}{}", "ns a call", CALLS.map(|call| format!("{call:>9}")).concat());
    for (subject, _) in SUBJECTS {
        let row = CALLS.map(|call| format!("{:>9.0}", results.median(subject, call)));
        println!("{subject:<28}{}", row.concat());
    }
    println!();
    for peer in ["loader's log, names only", "loader's log with values"] {
        for call in CALLS {
            let added = |subject| results.median(subject, call) - results.median("nothing", call);
            let ratio = added("DEBUGCAPS_L0=trace") / added(peer);
            print_at_most(&format!("{call}: added by trace / by {peer}"), ratio, 0.25);
        }
    }
}
