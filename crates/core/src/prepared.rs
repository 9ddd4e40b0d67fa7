//! Ranges that come again and again with the same name and arguments.

use crate::guard::Range;
use crate::recorder;
use debugcaps_trace::{Site, Value};
use std::fmt;

/// A name and arguments that many ranges share, such as those of a model's layer in each inference.
///
/// The journal states them once for thousands of ranges, and each range refers to that. The trace is
/// the same as from [`range`](crate::backend::range) and [`record`](Range::record). Making one
/// allocates, so it pays only for what is used several times.
///
/// ```no_run
/// use debugcaps::Value;
/// use debugcaps::backend::{Prepared, Site};
///
/// static NODE: Site = Site::new("myruntime", "node", &["shape", "iteration"]);
/// static RESULT: Site = Site::new("myruntime", "result", &["outputs"]);
///
/// let mut node = Prepared::new(&NODE, Some("conv1"), &[Value::Text("1x3x224x224")]);
/// let mut result = Prepared::new(&RESULT, None, &[Value::Text("1x64x112x112")]);
/// for iteration in 0..100 {
///     let range = node.range(&[Value::Unsigned(iteration)]);
///     result.end(range);
/// }
/// ```
pub struct Prepared(recorder::Prepared);

impl Prepared {
    /// Copies `name`, which replaces the site's, and `values`, which are for its first keys.
    #[inline]
    pub fn new(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> Self {
        Self(recorder::prepare(site, name, values))
    }

    /// Begins a range on this thread. `values` are for the keys that have none yet.
    #[inline]
    pub fn range(&mut self, values: &[Value<'_>]) -> Range {
        Range::new(recorder::begin_prepared(&mut self.0, values))
    }

    /// Adds these arguments to `range`, and ends it.
    #[inline]
    pub fn end(&mut self, range: Range) {
        if range.is_on() {
            recorder::end_prepared(range.into_token(), &mut self.0);
        }
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Prepared").finish_non_exhaustive()
    }
}
