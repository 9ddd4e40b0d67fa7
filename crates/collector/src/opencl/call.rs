//! One call of the program's, on its way to the driver.

use super::commands::{self, Shape};
use super::driver::Driver;
use super::{Function, errors};
use crate::keeping_errno;
use debugcaps::{Range, Value, backend};

/// No function has more arguments, and each is an integer or a pointer.
pub(super) type Words = [usize; 14];

/// Where a function gives its error.
#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Status,
    /// Through the argument at this place.
    ErrorAt(usize),
    NoStatus,
}

/// What we do about a function, beyond recording the call.
#[derive(Clone, Copy)]
pub(super) enum Job {
    Plain,
    /// With the place of its size.
    Allocation(usize),
    /// With the place of its event.
    Command(usize, Shape),
    Own(unsafe fn(&mut Call, &Range)),
}

impl Job {
    pub(super) const fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Allocation(_) => &["bytes"],
            Self::Command(..) => &["command", "command_id"],
            Self::Plain | Self::Own(_) => &[],
        }
    }
}

pub(super) struct Call {
    pub(super) function: &'static Function,
    pub(super) driver: &'static Driver,
    pub(super) words: Words,
    /// What the program will get, and the error in that or beside it.
    pub(super) result: usize,
    pub(super) error: i32,
}

#[inline(never)]
pub(super) fn record(function: &'static Function, loader: usize, words: Words) -> usize {
    keeping_errno(super::mend_the_list);
    let mut call = Call { function, driver: Driver::of(loader), words, result: 0, error: 0 };
    let begin = |values: &[Value<'_>]| backend::range(&function.site, None, values);
    // SAFETY: the words are the program's arguments for this function.
    let range = unsafe {
        match function.job {
            Job::Plain => call.forward_in(begin(&[])),
            Job::Allocation(size) => call.forward_in(begin(&[Value::Unsigned(words[size] as u64)])),
            Job::Command(event, shape) => commands::enqueue(&mut call, event, shape),
            Job::Own(job) => {
                let range = begin(&[]);
                job(&mut call, &range);
                range
            }
        }
    };
    if call.error != 0 {
        keeping_errno(|| range.record("error", &*errors::name(call.error)));
    }
    call.result
}

impl Call {
    /// # Safety
    ///
    /// Its words must be arguments that the function takes.
    #[inline]
    pub(super) unsafe fn forward(&mut self) {
        let (mut words, mut error) = (self.words, 0_i32);
        // SAFETY: the caller's promise. The place for an error is the program's, or our own.
        unsafe {
            if let Outcome::ErrorAt(place) = self.function.outcome
                && words[place] == 0
            {
                words[place] = &raw mut error as usize;
            }
            self.result = self.driver.call_with(self.function.slot, words);
            self.error = match self.function.outcome {
                Outcome::Status => self.result as i32,
                Outcome::ErrorAt(place) => *(words[place] as *const i32),
                Outcome::NoStatus => 0,
            };
        }
    }

    unsafe fn forward_in(&mut self, range: Range) -> Range {
        // SAFETY: the caller's promise, as for `forward`.
        unsafe { self.forward() };
        range
    }

    /// Answers in the driver's place.
    pub(super) fn end_with(&mut self, status: i32) {
        (self.result, self.error) = (status as usize, status);
    }
}
