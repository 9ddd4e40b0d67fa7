//! What the event macros call. It picks the quickest way for the types of their arguments.
//!
//! An optimised build makes that choice as it compiles the call site, which is then left with one
//! store for each argument, and one call. A debug build gets one copy of this for all its sites.

use crate::backend;
use crate::device::DeviceRange;
use crate::guard::{AsyncRange, Range};
use crate::recorder::{self, Origin};
use debugcaps_trace::{Point, Site, Split, Value};

/// The arguments of a call site.
#[derive(Debug)]
pub struct Arguments<'a, const N: usize> {
    /// One for each of its keys.
    pub values: &'a [Value<'a>; N],
    /// Whether each will be of the same variant next time, as that of an `Option` may not.
    pub have_fixed_types: bool,
}

impl<'a, const N: usize> Arguments<'a, N> {
    #[inline(always)]
    fn split(&self) -> Option<Split<'a, N>> {
        if self.have_fixed_types { Split::of(self.values) } else { None }
    }
}

/// For [`range!`](crate::range).
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn range<const N: usize>(
    site: &'static Site,
    name: Option<&str>,
    arguments: Arguments<'_, N>,
) -> Range {
    Range::new(match arguments.split() {
        Some(split) => recorder::begin_split(site, name, split),
        None => recorder::begin(site, name, arguments.values, Origin::Marker),
    })
}

/// For [`mark!`](crate::mark).
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn mark<const N: usize>(site: &'static Site, name: Option<&str>, arguments: Arguments<'_, N>) {
    point(Point::Mark, site, name, arguments);
}

/// For [`counter!`](crate::counter).
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn counter(site: &'static Site, name: Option<&str>, arguments: Arguments<'_, 1>) {
    point(Point::Counter, site, name, arguments);
}

/// For [`async_range!`](crate::async_range).
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn async_range<const N: usize>(
    site: &'static Site,
    name: Option<&str>,
    arguments: Arguments<'_, N>,
) -> AsyncRange {
    backend::async_range(site, name, arguments.values)
}

/// For [`device_range!`](crate::device_range).
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn device_range<const N: usize>(
    site: &'static Site,
    name: Option<&str>,
    arguments: Arguments<'_, N>,
) -> DeviceRange {
    backend::device_range(site, name, arguments.values)
}

#[inline(always)]
fn point<const N: usize>(
    sort: Point,
    site: &'static Site,
    name: Option<&str>,
    arguments: Arguments<'_, N>,
) {
    match (name, arguments.split()) {
        (None, Some(Split { layout, words, text })) => {
            recorder::point_split(sort, site, words, layout, text)
        }
        _ => recorder::point(sort, site, name, arguments.values, Origin::Marker),
    }
}
