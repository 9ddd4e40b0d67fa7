//! What each question implements, and gives.

use super::subject::Subject;
use crate::findings::Finding;

/// A finding that leads a report.
pub struct Answer {
    /// The heading of its details.
    pub topic: &'static str,
    /// Its headline is a sentence that stands alone.
    pub finding: Finding,
}

pub(super) trait Question: Send {
    /// Keeps what it needs of one file. Files come in no order.
    fn look(&mut self, subject: &Subject);

    /// Nothing, for a job that it does not concern.
    fn answer(self: Box<Self>) -> Vec<Answer>;
}
