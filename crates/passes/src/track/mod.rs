//! Turns dumps into steps.
//!
//! A log may have a dump before each pass, after it, or both, and a dump may hold a module, a
//! function, a loop or nothing. One rule serves them all: a header *opens* a pass on some functions,
//! and the next text of each *closes* it. A dump before a pass closes first and then opens, and a
//! dump after one opens first and then closes.
//!
//! A pass that closes with no whole text stays a suspect. The next change that is seen is then
//! the work of any of the suspects, and is reported so.

mod failure;
mod functions;
mod state;

pub(crate) use failure::Trouble;

use crate::dump::{Content, Dump, Piece, Side, Target};
use crate::ir::{Ir, Syntax};
use crate::step::{Ending, Failure, Input, MODULE, Observer, Order};
use functions::{Functions, Slot};
use rustc_hash::FxHashSet;
use state::Run;
use std::rc::Rc;

/// Stands for a pass when a function changed between two dumps, and no pass was open on it.
const NOT_PRINTED: &str = "(a pass that was not printed)";
/// In LLVM such a pass may add a global or remove a function, and its dump does not show that.
const ON_A_FUNCTION: &str = "a pass on a function";
const BEFORE_MACHINE_CODE: &str = "an IR pass of the code generator";

pub(crate) struct Tracker<'a> {
    observer: &'a mut dyn Observer,
    functions: Functions,
    passes: FxHashSet<Rc<str>>,
    /// Whether functions may be compiled on several threads, and cannot touch each other.
    are_functions_apart: bool,
    runs: u64,
    stage: u64,
    /// The last dump of the whole module, until a pass changes anything.
    module: Option<Rc<[u8]>>,
    /// The functions in the last dump of the whole module, and those first seen since.
    living: Vec<Slot>,
    has_seen_module: bool,
    /// The last function that a pass ran on.
    last_function: Option<Slot>,
    last: Option<Last>,
    has_both_sides: bool,
    /// An error after which only passes on functions have run, and the function that it followed.
    error: Option<(Failure, Slot)>,
    ending: Ending,
}

/// The last pass that has a dump.
struct Last {
    run: Run,
    side: Side,
    function: Option<Slot>,
    input: Option<Input>,
}

impl<'a> Tracker<'a> {
    pub(crate) fn new(observer: &'a mut dyn Observer) -> Self {
        Self {
            observer,
            functions: Functions::default(),
            passes: FxHashSet::default(),
            are_functions_apart: false,
            runs: 0,
            stage: 0,
            module: None,
            living: Vec::new(),
            has_seen_module: false,
            last_function: None,
            last: None,
            has_both_sides: false,
            error: None,
            ending: Ending::default(),
        }
    }

    pub(crate) fn dump(&mut self, dump: &Dump) {
        self.ending.dumps += 1;
        if let Some(piece) = dump.content.pieces.last() {
            self.are_functions_apart =
                matches!(piece.syntax, Syntax::Mlir | Syntax::Rust | Syntax::Plain);
        }
        let shown = self.place(&dump.content);
        if dump.side == Side::Between {
            return self.close(dump, &shown, None);
        }
        let targets = self.targets(dump, &shown);
        let function = targets
            .first()
            .copied()
            .filter(|_| !matches!(dump.target, Target::Module | Target::Part));
        self.last_function = function.or(self.last_function);
        self.reconsider_error(&dump.target, function);
        let pass = self.intern(dump.pass);
        let (run, input);
        if dump.side == Side::Before {
            self.close(dump, &shown, None);
            if let Some((part, slot)) = dump.content.part.zip(function) {
                self.enter_loop(slot, &pass, part);
            }
            input = self.input(function);
            run = self.open(&pass, &dump.target, &targets);
            if function.is_none() {
                // It may change functions that no dump shows for a long while.
                self.module = None;
            }
        } else {
            let opened = targets.iter().find_map(|&slot| self.functions[slot].open.clone());
            let opened = opened.filter(|run| run.pass == pass);
            self.has_both_sides |= opened.is_some();
            let was_opened = opened.is_some();
            let is_its_start =
                |last: &&Last| opened.as_ref().is_some_and(|run| run.number == last.run.number);
            let start = self.last.as_ref().filter(is_its_start);
            input = start.map_or_else(|| self.input(function), |start| start.input.clone());
            run = opened.unwrap_or_else(|| self.open(&pass, &dump.target, &targets));
            self.close(dump, &shown, Some(&run));
            self.close_unseen(dump, &targets, was_opened);
        }
        self.last = Some(Last { run, side: dump.side, function, input });
    }

    /// What follows is of another compile, whose functions may have the same names.
    pub(crate) fn begin_compile(&mut self) {
        if let Some((failure, _)) = self.error.take() {
            self.ending.failure.get_or_insert(failure);
        }
        for slot in self.functions.slots() {
            self.abandon(slot);
        }
        self.functions.begin_compile();
        self.living.clear();
        self.has_seen_module = false;
        self.module = None;
        self.last_function = None;
        self.last = None;
    }

    /// Takes `text` for the function's, and blames no pass for how it came to be.
    pub(crate) fn reset(&mut self, name: &str, text: &[u8], syntax: Syntax) {
        let slot = self.functions.find_or_add(name);
        let state = &mut self.functions[slot];
        if state.text.is_some() {
            state.replace(Rc::new(Ir::new(text, syntax, None)));
        }
    }

    /// Whether a function of this compile has that name.
    pub(crate) fn knows(&self, name: &str) -> bool {
        !self.functions.named(name).is_empty()
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.ending.notes.contains(&note) {
            self.ending.notes.push(note);
        }
    }

    /// How many passes of different names there are, unless each has a dump on both sides.
    pub(crate) fn passes_with_one_side(&self) -> Option<usize> {
        let is_real = |pass: &&Rc<str>| ![NOT_PRINTED, ON_A_FUNCTION].contains(&&***pass);
        (!self.has_both_sides).then(|| self.passes.iter().filter(is_real).count())
    }

    /// No more dumps follow of what has been read so far.
    pub(crate) fn end_dumps(&mut self) {
        if self.has_both_sides && self.last.as_ref().is_some_and(|last| last.side == Side::Before) {
            let message =
                "The dumps end before this pass does: it crashed or hung, or the log is cut.";
            self.fail(Trouble { message: message.into(), ..Trouble::default() });
        }
        self.begin_compile();
    }

    pub(crate) fn finish(mut self) -> Ending {
        self.end_dumps();
        self.ending
    }

    /// The function of each piece, or `None` if several have its name and none has its text.
    fn place(&mut self, content: &Content) -> Vec<Option<Slot>> {
        let dump = self.ending.dumps;
        let mut place = |piece: &Piece| {
            let functions = &mut self.functions;
            let namesakes = functions.named(&piece.name);
            let mut unshown =
                namesakes.iter().copied().filter(|&slot| functions[slot].shown_in != dump);
            let slot = if namesakes.len() > 1 && content.module.is_none() {
                let ir = Ir::new(&piece.text, piece.syntax, content.aliases.clone());
                unshown.find(|&slot| {
                    functions[slot].current().is_some_and(|text| text.is_same_as(&ir))
                })?
            } else {
                unshown.next().unwrap_or_else(|| functions.add(&piece.name))
            };
            let state = &mut functions[slot];
            state.shown_in = dump;
            if state.text.as_ref().is_none_or(|text| text.is_absent()) {
                self.living.push(slot);
            }
            Some(slot)
        };
        content.pieces.iter().map(&mut place).collect()
    }

    fn targets(&mut self, dump: &Dump, shown: &[Option<Slot>]) -> Vec<Slot> {
        let shown_functions = shown.iter().flatten().copied();
        match &dump.target {
            Target::Module if dump.content.module.is_some() => shown_functions.collect(),
            Target::Module | Target::Part if dump.content.module.is_none() => {
                [self.functions.find_or_add(MODULE)].into_iter().chain(shown_functions).collect()
            }
            Target::Module | Target::Part => vec![self.functions.find_or_add(MODULE)],
            Target::Loop(Some(name)) => vec![self.functions.find_or_add(name)],
            Target::Loop(None) => {
                vec![self.last_function.unwrap_or_else(|| self.functions.find_or_add(MODULE))]
            }
            Target::Functions(names) => {
                let mut targets = Vec::new();
                for name in names {
                    self.functions.find_or_add(name);
                    let namesakes = self.functions.named(name).iter().copied();
                    let is_shown =
                        |slot: &Slot| self.functions[*slot].shown_in == self.ending.dumps;
                    // If it is not known which of several it was, it may have been any.
                    let has_shown = namesakes.clone().any(|slot| is_shown(&slot));
                    targets.extend(namesakes.filter(|slot| !has_shown || is_shown(slot)));
                }
                targets
            }
        }
    }

    fn open(&mut self, pass: &Rc<str>, target: &Target, targets: &[Slot]) -> Run {
        self.runs += 1;
        self.stage += u64::from(matches!(target, Target::Module));
        let earlier = targets.iter().map(|&slot| self.functions[slot].order).max();
        let earlier = earlier.filter(|order| order.stage == self.stage).unwrap_or_default();
        let within = match target {
            Target::Module => 0,
            _ if self.are_functions_apart => earlier.within + 1,
            _ => self.runs,
        };
        let run = Run {
            number: self.runs,
            order: Order { stage: self.stage, within },
            pass: pass.clone(),
        };
        for &slot in targets {
            self.abandon(slot);
            self.functions[slot].order = run.order;
            self.functions[slot].open = Some(run.clone());
        }
        run
    }

    /// Closes the pass that is open on a function, of whose result nothing is known.
    fn abandon(&mut self, slot: Slot) {
        let state = &mut self.functions[slot];
        if let Some(run) = state.open.take() {
            state.finish_unseen(&run, None, None, self.observer);
            self.note_change_in(slot);
        }
    }

    /// Takes the loop that `pass` is given, which may close the pass before it.
    fn enter_loop(&mut self, slot: Slot, pass: &Rc<str>, part: &[u8]) {
        let part = Rc::new(Ir::new(part, Syntax::Llvm, None));
        let state = &mut self.functions[slot];
        if let Some(changed) = state.enter_loop(pass, &part)
            && let Some(run) = state.open.take()
        {
            state.finish_unseen(&run, Some(changed), Some(part), self.observer);
            if changed {
                self.note_change_in(slot);
            }
        }
    }

    /// Closes the passes on the functions that `dump` shows. `ended` is the pass that it follows.
    fn close(&mut self, dump: &Dump, shown: &[Option<Slot>], ended: Option<&Run>) {
        let content = &dump.content;
        let module = content.module.and(shown.first().copied().flatten());
        // What changed, made or removed a function on which no pass is open.
        let begun = self.last.as_ref().filter(|last| module.is_some() && last.side == Side::Before);
        let module_run = module.and_then(|slot| self.functions[slot].open.clone());
        let module_run = module_run.or(ended.cloned()).or(begun.map(|last| last.run.clone()));
        let mut suspects = module.map_or(Vec::new(), |slot| self.functions[slot].unseen.clone());
        let follows_function_pass = match ended {
            Some(_) => !matches!(dump.target, Target::Module),
            None => begun.is_some_and(|last| last.function.is_some()),
        };
        if follows_function_pass && !self.are_functions_apart {
            // LLVM removes the functions that it has inlined between two passes.
            suspects.push(self.intern(NOT_PRINTED));
        }
        for (piece, slot) in content.pieces.iter().zip(shown) {
            let Some(slot) = *slot else { continue };
            if self.functions[slot].text.is_none() && module.is_some() && self.has_seen_module {
                self.functions[slot].replace(Rc::new(Ir::absent()));
                self.functions[slot].unseen.clone_from(&suspects);
            }
            self.show(slot, piece, dump, module_run.as_ref());
        }
        let Some(text) = content.module else { return };
        let dump_number = self.ending.dumps;
        for slot in std::mem::replace(&mut self.living, shown.iter().flatten().copied().collect()) {
            let state = &self.functions[slot];
            if state.shown_in != dump_number
                && state.text.as_ref().is_some_and(|text| !text.is_absent())
            {
                let run = self.functions[slot].open.take().or(module_run.clone());
                let run = run.unwrap_or_else(|| self.not_printed());
                let state = &mut self.functions[slot];
                suspects.iter().for_each(|pass| state.suspect(pass));
                state.finish_with_text(&run, Rc::new(Ir::absent()), dump.is_changed, self.observer);
            }
        }
        self.has_seen_module = true;
        if self.module.as_deref() != Some(text) {
            self.module = Some(text.into());
        }
    }

    /// Takes a function's text. If it has changed and no pass is open on it, `otherwise` did that.
    fn show(&mut self, slot: Slot, piece: &Piece, dump: &Dump, otherwise: Option<&Run>) {
        let aliases = dump.content.aliases.as_ref();
        let state = &mut self.functions[slot];
        let open = state.open.take();
        if state.is_machine_code() && piece.syntax == Syntax::Llvm {
            // The IR lives on beside the machine code that was made from it.
            return;
        }
        let kept = state.text.clone().filter(|text| text.is_printed_as(&piece.text, aliases));
        let text =
            kept.unwrap_or_else(|| Rc::new(Ir::new(&piece.text, piece.syntax, aliases.cloned())));
        let differs = || state.text.as_ref().is_some_and(|before| !before.is_same_as(&text));
        // The compiler's word is on all that the pass ran on.
        let is_changed = dump.is_changed.filter(|_| match &dump.target {
            Target::Functions(names) => names.len() == 1 && open.is_some(),
            Target::Loop(_) => open.is_some(),
            Target::Module | Target::Part => piece.syntax == Syntax::LlvmGlobals && differs(),
        });
        let run = match (open, &state.text) {
            (Some(run), _) => run,
            (None, Some(_)) if differs() => {
                let blamed =
                    state.last_unseen.as_ref().filter(|_| dump.side != Side::After).or(otherwise);
                blamed.cloned().unwrap_or_else(|| self.not_printed())
            }
            (None, before) => {
                if before.is_none() {
                    self.observer.input(&state.function, &text);
                }
                return state.replace(text);
            }
        };
        if is_changed.is_some()
            && piece.syntax == Syntax::Machine
            && !self.functions[slot].is_machine_code()
        {
            // `-print-changed` leaves those out.
            let hidden = self.intern(BEFORE_MACHINE_CODE);
            self.functions[slot].suspect(&hidden);
        }
        let state = &mut self.functions[slot];
        let changed = state.finish_with_text(&run, text, is_changed, self.observer);
        if changed != Some(false) && dump.content.module.is_none() {
            self.note_change_in(slot);
        }
    }

    /// Closes the pass of `dump` on those of its `targets` that it does not show whole.
    fn close_unseen(&mut self, dump: &Dump, targets: &[Slot], was_opened: bool) {
        let part = dump.content.part.map(|text| Rc::new(Ir::new(text, Syntax::Llvm, None)));
        for &slot in targets {
            let state = &mut self.functions[slot];
            let Some(run) = state.open.take() else { continue };
            let judged =
                part.as_ref().and_then(|part| state.leave_loop(&run.pass, part, was_opened));
            let changed = dump.is_changed.or(judged);
            state.finish_unseen(&run, changed, part.clone(), self.observer);
            if changed != Some(false) {
                self.note_change_in(slot);
            }
        }
    }

    /// A function may have changed since the last dump of the whole module.
    fn note_change_in(&mut self, slot: Slot) {
        self.module = None;
        if let (&[module], false) = (self.functions.named(MODULE), self.are_functions_apart)
            && module != slot
        {
            let suspect = self.intern(ON_A_FUNCTION);
            self.functions[module].suspect(&suspect);
        }
    }

    fn input(&self, function: Option<Slot>) -> Option<Input> {
        let text = || self.functions[function?].current().cloned().map(Input::Function);
        self.module.clone().map(Input::Module).or_else(text)
    }

    fn not_printed(&mut self) -> Run {
        self.runs += 1;
        let order = Order { stage: self.stage, within: self.runs };
        Run { number: self.runs, order, pass: self.intern(NOT_PRINTED) }
    }

    fn intern(&mut self, pass: &str) -> Rc<str> {
        self.passes.get(pass).cloned().unwrap_or_else(|| {
            let pass = Rc::<str>::from(pass);
            self.passes.insert(pass.clone());
            pass
        })
    }
}
