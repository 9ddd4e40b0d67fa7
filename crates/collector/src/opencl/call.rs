//! One call of the program's, on its way to the driver.

use super::driver::{Driver, Words};
use debugcaps::Range;
use debugcaps::backend::Site;
use debugcaps_trace::schema::category;

pub(super) const CATEGORY: &str = category::OPENCL;

pub(super) struct Function {
    pub(super) slot: usize,
    pub(super) site: Site,
    pub(super) outcome: Outcome,
    pub(super) job: Job,
}

/// What an enqueue's arguments say of its command. A number is the place of one.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Kernel,
    Task,
    Native,
    Bytes(usize),
    Rectangle(usize),
    Unsized,
}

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

    pub(super) unsafe fn forward_in(&mut self, range: Range) -> Range {
        // SAFETY: the caller's promise, as for `forward`.
        unsafe { self.forward() };
        range
    }

    /// Answers in the driver's place.
    pub(super) fn end_with(&mut self, status: i32) {
        (self.result, self.error) = (status as usize, status);
    }
}
