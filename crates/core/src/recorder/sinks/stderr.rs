//! The `stderr` sink: an indented live log.

use super::sink::{OpenRange, Sink};
use super::text::{argument_text, arguments_text};
use crate::message::printable;
use crate::os;
use debugcaps_trace::Value;
use debugcaps_trace::journal::Event;
use std::cell::Cell;
use std::time::Instant;

/// Deeper ranges are not indented further, so that the log stays linear in the events.
const MAX_INDENT: usize = 40;

thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });

#[derive(Clone, Copy)]
pub(super) struct Log {
    start: Instant,
}

impl Log {
    pub(super) fn new() -> Self {
        Self { start: Instant::now() }
    }

    fn line(&self, text: &str) {
        let (seconds, thread) = (self.start.elapsed().as_secs_f64(), os::thread_id());
        let indent = "  ".repeat(DEPTH.get().min(MAX_INDENT));
        os::write_stderr(&format!("[{seconds:11.6} {thread}] {indent}{}\n", printable(text)));
    }
}

impl Sink for Log {
    fn begin(&self, event: &Event<'_>, is_async: bool) -> Option<Box<dyn OpenRange>> {
        let name = if is_async { format!("async {}", event.name()) } else { event.name().into() };
        self.line(&format!("> {name}{}", arguments_text(event)));
        let levels = usize::from(!is_async);
        DEPTH.set(DEPTH.get() + levels);
        Some(Box::new(Open { log: *self, closing: name, start: Instant::now(), levels }))
    }

    fn instant(&self, event: &Event<'_>) {
        self.line(&format!("* {}{}", event.name(), arguments_text(event)));
    }
}

struct Open {
    log: Log,
    closing: String,
    start: Instant,
    levels: usize,
}

impl OpenRange for Open {
    fn note(&mut self, key: &str, value: &Value<'_>) {
        self.closing += &argument_text(key, value);
    }

    fn end(self: Box<Self>) {
        DEPTH.set(DEPTH.get().saturating_sub(self.levels));
        self.log.line(&format!("< {} ({:.1?})", self.closing, self.start.elapsed()));
    }
}
