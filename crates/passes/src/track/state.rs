//! What is known of one function while a log is read.

use crate::ir::{Ir, Syntax};
use crate::step::{Function, MOST_UNSEEN, Observer, Order, Step};
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// A pass that has begun.
#[derive(Clone)]
pub(super) struct Run {
    pub(super) number: u64,
    pub(super) order: Order,
    pub(super) pass: Rc<str>,
}

pub(super) struct State {
    pub(super) function: Function,
    /// Its last whole text.
    pub(super) text: Option<Rc<Ir>>,
    /// The passes that may have changed it since.
    pub(super) unseen: Vec<Rc<str>>,
    /// The last of those.
    pub(super) last_unseen: Option<Run>,
    /// The pass whose result the next dump shows.
    pub(super) open: Option<Run>,
    /// The place of its last pass.
    pub(super) order: Order,
    /// The number of the last dump that showed it.
    pub(super) shown_in: u64,
    loops: Option<Loops>,
}

/// What the loop passes since the last whole text have shown. LLVM runs a row of them on one loop,
/// and then the same row on the next.
struct Loops {
    first_pass: Rc<str>,
    last_part: Option<Rc<Ir>>,
    /// The blocks of the last whole text.
    blocks: Option<FxHashSet<u64>>,
}

impl State {
    pub(super) fn new(function: Function) -> Self {
        let order = Order::default();
        Self {
            function,
            text: None,
            unseen: Vec::new(),
            last_unseen: None,
            open: None,
            order,
            shown_in: 0,
            loops: None,
        }
    }

    /// Its text, unless a pass may have changed that unseen.
    pub(super) fn current(&self) -> Option<&Rc<Ir>> {
        self.text.as_ref().filter(|_| self.unseen.is_empty())
    }

    pub(super) fn is_machine_code(&self) -> bool {
        self.text.as_ref().is_some_and(|text| text.syntax() == Syntax::Machine)
    }

    pub(super) fn suspect(&mut self, pass: &Rc<str>) {
        if self.unseen.len() < MOST_UNSEEN && !self.unseen.contains(pass) {
            self.unseen.push(pass.clone());
        }
    }

    /// `run` left `text`. `is_changed` is the compiler's own word. Gives whether `run` changed it.
    pub(super) fn finish_with_text(
        &mut self,
        run: &Run,
        text: Rc<Ir>,
        is_changed: Option<bool>,
        observer: &mut dyn Observer,
    ) -> Option<bool> {
        let differs = self.text.as_ref().map(|before| !before.is_same_as(&text));
        let changed = match differs {
            Some(_) if self.unseen.is_empty() => differs,
            Some(false) => is_changed.or(differs),
            _ => is_changed,
        };
        observer.step(&Step { changed, after: Some(&text), ..self.step(run) });
        self.replace(text);
        changed
    }

    /// `run` has ended, and no whole text shows its result.
    pub(super) fn finish_unseen(
        &mut self,
        run: &Run,
        changed: Option<bool>,
        part: Option<Rc<Ir>>,
        observer: &mut dyn Observer,
    ) {
        let after = self.current().filter(|_| changed == Some(false));
        let before = self.text.as_ref();
        observer.step(&Step { changed, before, after, part: part.as_ref(), ..self.step(run) });
        if changed != Some(false) {
            self.suspect(&run.pass);
            self.last_unseen = Some(run.clone());
        }
    }

    pub(super) fn replace(&mut self, text: Rc<Ir>) {
        self.text = Some(text);
        self.unseen.clear();
        self.last_unseen = None;
        self.loops = None;
    }

    /// Notes the loop that `pass` is about to run on. Inside a row, that is also the result of the
    /// pass before it. Gives whether that changed the loop, if it can be told.
    pub(super) fn enter_loop(&mut self, pass: &Rc<str>, part: &Rc<Ir>) -> Option<bool> {
        let loops = Loops { first_pass: pass.clone(), last_part: None, blocks: None };
        let loops = self.loops.get_or_insert(loops);
        let last_part = loops.last_part.replace(part.clone())?;
        (loops.first_pass != *pass).then(|| !last_part.is_same_as(part))
    }

    /// Whether `pass` changed the loop that it left as `part`, if that can be told.
    pub(super) fn leave_loop(
        &mut self,
        pass: &Rc<str>,
        part: &Rc<Ir>,
        was_entered: bool,
    ) -> Option<bool> {
        let current = self.current().cloned();
        let loops = Loops { first_pass: pass.clone(), last_part: None, blocks: None };
        let loops = self.loops.get_or_insert(loops);
        let last_part = loops.last_part.replace(part.clone());
        if let Some(last_part) = last_part.filter(|_| was_entered || loops.first_pass != *pass) {
            return Some(last_part.text() != part.text() && !last_part.is_same_as(part));
        }
        let current = current?;
        let known = loops.blocks.get_or_insert_with(|| current.blocks().into_iter().collect());
        Some(!part.blocks().iter().all(|block| known.contains(block)))
    }

    fn step<'a>(&'a self, run: &'a Run) -> Step<'a> {
        Step {
            run: run.number,
            order: run.order,
            pass: &run.pass,
            function: &self.function,
            changed: None,
            before: self.text.as_ref(),
            unseen: &self.unseen,
            after: None,
            part: None,
        }
    }
}
