//! The questions that a GPU engineer comes with, answered for a whole job.
//!
//! To add one, implement `Question` in a file of its own and list it in `Questions::new`.

mod devices;
mod ops;
mod question;
mod ranks;
mod steps;
mod stuck;
mod subject;

pub use question::Answer;
pub use subject::Member;
pub(crate) use subject::Subject;

use question::Question;
use std::sync::{Mutex, PoisonError};

pub(crate) struct Questions(Vec<Mutex<Box<dyn Question>>>);

impl Questions {
    /// Answers of one tone are shown in this order.
    pub(crate) fn new() -> Self {
        let all: [Box<dyn Question>; _] = [
            Box::<stuck::Stuck>::default(),
            Box::<ranks::Ranks>::default(),
            Box::<devices::Devices>::default(),
            Box::<ops::Ops>::default(),
            Box::<steps::Steps>::default(),
        ];
        Self(all.into_iter().map(Mutex::new).collect())
    }

    pub(crate) fn look(&self, subject: &Subject) {
        for question in &self.0 {
            question.lock().unwrap_or_else(PoisonError::into_inner).look(subject);
        }
    }

    pub(crate) fn answers(self) -> Vec<Answer> {
        let questions = self.0.into_iter().flat_map(Mutex::into_inner);
        let mut answers: Vec<_> = questions.flat_map(|question| question.answer()).collect();
        answers.sort_by_key(|answer| answer.finding.tone);
        answers
    }
}
