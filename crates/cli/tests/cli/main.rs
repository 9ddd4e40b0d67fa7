//! Runs the `debugcaps` tool as a user would, and reads its output back.

mod answers;
mod bisect;
mod command_line;
mod diff;
mod export;
mod formats;
mod interop;
mod journals;
mod layers;
mod level_zero;
mod logs;
mod merge;
mod passes;
mod producers;
mod reading;
mod repairs;
mod report;
mod rounding;
#[cfg(has_collector)]
mod run;
mod select;
mod tensors;
mod tool;
mod training;
mod trim;
mod tuning;
mod view;
