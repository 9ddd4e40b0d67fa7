//! What reading a compiler's dumps gives.

use crate::ir::Ir;
use std::rc::Rc;

/// The name under which all that stands outside functions is followed, such as globals.
pub const MODULE: &str = "[module]";

/// A longer list of suspects helps nobody, and a log must not make it grow without end.
pub(crate) const MOST_UNSEEN: usize = 32;

/// Sees the steps of a log, in the order in which they become known.
pub trait Observer {
    /// A function as it was before any pass, if the log shows that.
    fn input(&mut self, function: &Function, ir: &Rc<Ir>);

    /// One pass on one function.
    fn step(&mut self, step: &Step);
}

/// Two observers of one reading, of which the second may be missing.
impl<First: Observer, Second: Observer> Observer for (First, Option<Second>) {
    fn input(&mut self, function: &Function, ir: &Rc<Ir>) {
        self.0.input(function, ir);
        self.1.iter_mut().for_each(|second| second.input(function, ir));
    }

    fn step(&mut self, step: &Step) {
        self.0.step(step);
        self.1.iter_mut().for_each(|second| second.step(step));
    }
}

/// A function of one compile, or [`MODULE`].
#[derive(Clone)]
pub struct Function {
    /// Counts from 0 across the log.
    pub index: usize,
    /// From the second function of a name on, it ends in ` #2`, ` #3`…
    pub name: Rc<str>,
}

/// A place in the pipeline, which does not depend on the order in which threads wrote.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order {
    /// How many passes on a whole module had begun.
    pub(crate) stage: u64,
    /// The place among the passes on functions since then.
    pub(crate) within: u64,
}

/// One pass on one function.
pub struct Step<'a> {
    /// The steps of a pass that ran on several functions at once have the same number.
    pub run: u64,
    /// Where it stands in the pipeline.
    pub order: Order,
    /// The pass's name.
    pub pass: &'a Rc<str>,
    /// What it ran on.
    pub function: &'a Function,
    /// Whether this pass changed the function, or `None` if the log cannot tell.
    pub changed: Option<bool>,
    /// The last whole text of the function before the pass.
    pub before: Option<&'a Rc<Ir>>,
    /// The passes that may have changed it since `before`, and of which no whole text was printed.
    pub unseen: &'a [Rc<str>],
    /// The whole text after the pass. It is empty if the function is gone.
    pub after: Option<&'a Rc<Ir>>,
    /// Instead of that, the loop which a loop pass printed.
    pub part: Option<&'a Rc<Ir>>,
}

impl<'a> Step<'a> {
    /// The other passes that may have made its [`change`](Self::change).
    pub fn or_passes(&self) -> Vec<Rc<str>> {
        self.unseen.iter().filter(|&pass| pass != self.pass).cloned().collect()
    }

    /// The two texts, if both are known and they differ. It is the work of this pass, or of the
    /// [`unseen`](Self::unseen).
    pub fn change(&self) -> Option<[&'a Rc<Ir>; 2]> {
        let (before, after) = self.before.zip(self.after)?;
        (!before.is_same_as(after)).then_some([before, after])
    }
}

/// What is known once all is read.
#[derive(Default)]
pub struct Ending {
    /// How many dumps there were.
    pub dumps: u64,
    /// The first crash or failed verifier.
    pub failure: Option<Failure>,
    /// What was wrong with the log, or limits what it can tell, each as a sentence.
    pub notes: Vec<String>,
}

/// A crash, a failed pass or a failed verifier.
#[derive(Default)]
pub struct Failure {
    /// The pass, if the log shows which it was.
    pub pass: Option<Rc<str>>,
    /// The function that it ran on, unless it ran on a module.
    pub function: Option<Rc<str>>,
    /// The last pass that has a dump.
    pub last_pass: Option<Rc<str>>,
    /// Whether passes on other functions may have been running on other threads.
    pub may_be_another_thread: bool,
    /// What the compiler said.
    pub message: String,
    /// What the pass was given.
    pub input: Option<Input>,
}

/// The IR that a pass was given.
#[derive(Clone)]
pub enum Input {
    /// All of the module, as the compiler's own tools read it.
    Module(Rc<[u8]>),
    /// One function, since no dump of the whole module is that recent.
    Function(Rc<Ir>),
}
