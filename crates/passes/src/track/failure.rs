//! Finds the pass to blame when a compiler says that it has failed.

use super::Tracker;
use super::functions::Slot;
use crate::dump::{Content, Dump, Side, Target};
use crate::step::Failure;

/// What the compiler said as it failed.
#[derive(Default)]
pub(crate) struct Trouble {
    pub(crate) pass: Option<String>,
    pub(crate) function: Option<String>,
    pub(crate) message: String,
    /// Whether a verifier spoke, and so the pass has ended.
    pub(crate) is_after_the_pass: bool,
}

impl Tracker<'_> {
    /// Notes a failure, unless there was one already.
    pub(crate) fn fail(&mut self, trouble: Trouble) {
        if self.ending.failure.is_none() {
            self.ending.failure = Some(self.blame(trouble));
        }
    }

    /// Notes that the pass of `dump` failed. What it left is not worth comparing.
    pub(crate) fn fail_in(&mut self, dump: Dump, message: String) {
        let pass = Some(dump.pass.to_owned());
        self.dump(&Dump { content: Content::default(), ..dump });
        self.fail(Trouble { pass, message, is_after_the_pass: true, function: None });
    }

    /// Notes an error that more dumps follow. When a pass fails on one function, MLIR still takes
    /// the others through their passes. So it is a failure unless a pass on the module comes after it.
    pub(crate) fn hear_error(&mut self, trouble: Trouble) {
        let running = self.last.as_ref().filter(|last| last.side == Side::Before);
        if let Some(function) = running.and_then(|last| last.function)
            && self.error.is_none()
        {
            self.error = Some((self.blame(trouble), function));
        }
    }

    /// A pass has run on `target`, which is `function` if it is one.
    pub(super) fn reconsider_error(&mut self, target: &Target, function: Option<Slot>) {
        if matches!(target, Target::Module) {
            self.error = None;
        }
        // The blamed function went on, so the error came from another thread.
        if let Some((failure, blamed)) = &mut self.error
            && function == Some(*blamed)
        {
            *failure =
                Failure { message: std::mem::take(&mut failure.message), ..Failure::default() };
        }
    }

    fn blame(&mut self, trouble: Trouble) -> Failure {
        let named = trouble.function.and_then(|name| self.functions.named(&name).first().copied());
        let said = trouble.pass.map(|pass| self.intern(&pass));
        let blamed = self.last.as_ref().filter(|last| match &said {
            Some(pass) if trouble.is_after_the_pass => last.run.pass.contains(&**pass),
            None if trouble.is_after_the_pass => false,
            _ => last.side == Side::Before && named.is_none_or(|slot| Some(slot) == last.function),
        });
        let function = blamed.map_or(named, |last| last.function);
        let is_guess = said.is_none() && function.is_some();
        Failure {
            may_be_another_thread: is_guess && self.are_functions_apart && self.functions.len() > 2,
            input: blamed.map_or_else(|| self.input(function), |last| last.input.clone()),
            pass: blamed.map(|last| last.run.pass.clone()).or(said),
            function: function.map(|slot| self.functions[slot].function.name.clone()),
            last_pass: self.last.as_ref().map(|last| last.run.pass.clone()),
            message: trouble.message,
        }
    }
}
