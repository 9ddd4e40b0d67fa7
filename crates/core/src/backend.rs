//! What a backend needs beyond the macros. Ours use nothing else.
//!
//! The event functions here do what the macros do once their switch is on. They check no switch
//! themselves, and the first of them starts the recording.
//!
//! ```
//! use debugcaps::Value;
//! use debugcaps::backend::{self, Site};
//!
//! fn trace_allocation(function: &str, bytes: u64) -> debugcaps::Range {
//!     static CALL: Site = Site::new("mydriver", "call", &["bytes"]);
//!     backend::range(&CALL, Some(function), &[Value::Unsigned(bytes)])
//! }
//! ```

use crate::device::DeviceRange;
use crate::guard::{AsyncRange, Range};
use crate::recorder::{self, Origin};
use debugcaps_trace::{Point, Value};

pub use crate::files::{create_or_replace, create_unique, safe_file_name};
pub use crate::likeness::nearest;
pub use crate::message::{printable, say, warn};
pub use crate::prepared::Prepared;
pub use crate::value::formatted;
pub use debugcaps_trace::Site;
/// The names that the tool gives a meaning to. A backend needs them only to have findings there.
#[doc(hidden)]
pub use debugcaps_trace::schema;

/// Begins a range on this thread. `name` replaces the site's, and `values` follow its keys.
#[inline(always)]
pub fn range(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> Range {
    Range::new(recorder::begin(site, name, values, Origin::Marker))
}

/// Begins a range that belongs to no thread.
#[inline]
pub fn async_range(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> AsyncRange {
    AsyncRange::new(recorder::begin_async(site, name, values))
}

/// Describes work that is being launched on a device.
#[inline]
pub fn device_range(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> DeviceRange {
    DeviceRange::new(recorder::Launched::new(site, name, values))
}

/// Records an instant on this thread.
#[inline]
pub fn mark(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) {
    recorder::point(Point::Mark, site, name, values, Origin::Marker);
}

/// Records a sample of a counter. The site's one key names the series.
#[inline]
pub fn counter(site: &'static Site, name: Option<&str>, value: Value<'_>) {
    recorder::point(Point::Counter, site, name, &[value], Origin::Marker);
}

/// Whether a trace is being recorded at this moment. For events that should join a trace, but
/// never start one.
#[inline]
pub fn is_recording() -> bool {
    recorder::is_recording()
}

/// Runs `write`, in which a backend writes files or prints. A closed pipe or a file past `ulimit -f`
/// is then an error and no signal that kills the host, the host's `errno` is kept, and its
/// thread is not cancelled meanwhile.
pub fn writing<T>(write: impl FnOnce() -> T) -> T {
    crate::os::writing(write)
}

/// Runs `hook` when the process exits, before its trace is written: for a closing report. It is
/// not run after a crash, in a forked child, or in a build that does not record.
pub fn at_exit(hook: fn()) {
    recorder::at_exit(hook);
}
