//! What a live sink is.

use crate::recorder::token::Origin;
use debugcaps_trace::Value;
use debugcaps_trace::journal::Event;

pub(in crate::recorder) trait Sink: Send + Sync {
    /// `None` if the sink has no use for the range.
    fn begin(&self, event: &Event<'_>, is_async: bool) -> Option<Box<dyn OpenRange>>;

    /// A mark, or a sample of a counter.
    fn instant(&self, event: &Event<'_>);

    fn accepts(&self, _: Origin) -> bool {
        true
    }

    fn finish(&self) {}
}

pub(in crate::recorder) trait OpenRange: Send {
    fn note(&mut self, _key: &str, _value: &Value<'_>) {}

    fn end(self: Box<Self>);
}

/// For a sink that only has to be told of the end.
impl<F: FnOnce() + Send> OpenRange for F {
    fn end(self: Box<Self>) {
        self();
    }
}
