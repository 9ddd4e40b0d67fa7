//! Lines up two compiles, and finds where each function parts.
//!
//! Each function has a list of passes on each side, with a fingerprint of what each left. The
//! lists are lined up first where both the pass and its result agree, and between those places by
//! the pass alone. What is left over ran on one side only. The results are then compared in order.

use crate::ir::Ir;
use crate::ir::diff::{aligned, gaps};
use crate::step::{Function, MODULE, MOST_UNSEEN, Observer, Order, Step};
use crate::summary::Filter;
use rustc_hash::FxBuildHasher;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

/// Where a function first differs between two compiles.
pub struct Parting {
    /// The function's name.
    pub subgraph: Rc<str>,
    /// Why it differs.
    pub cause: Cause,
    /// The pass after which the two are the same again.
    pub meets_after: Option<Rc<str>>,
    /// The pass after which they part for the last time, if they met and end differently.
    pub parts_again_at: Option<Rc<str>>,
    /// Whether they are the same at the end.
    pub ends_the_same: bool,
    /// What [`Lookup`] finds each side's text by.
    pub fingerprints: [u64; 2],
    order: Order,
}

/// Why a function differs.
pub enum Cause {
    /// It differed before any pass.
    Inputs,
    /// Only the compile on this side has it, from the start.
    OnlyIn(usize),
    /// It differs in the first dumps that both have, which follow this pass.
    FirstDump(Rc<str>),
    /// It was the same, until this.
    Pass(Culprit),
}

/// The pass at which two compiles part.
#[derive(Clone)]
pub struct Culprit {
    /// The pass's name.
    pub pass: Rc<str>,
    /// Earlier passes whose results the log does not show.
    pub or_passes: Vec<Rc<str>>,
    /// What it did on each side.
    pub effects: [Effect; 2],
    order: Order,
}

/// What a pass did in one of two compiles.
#[derive(Clone, PartialEq)]
pub enum Effect {
    /// It ran, and changed the function.
    Changed,
    /// It ran, and left the function alone.
    Unchanged,
    /// That log has no dump of it there.
    Missing,
    /// This other pass changed the function there.
    Instead(Rc<str>),
}

impl Parting {
    /// The pass after which it differs, unless it differed before any.
    pub fn pass(&self) -> Option<&Rc<str>> {
        match &self.cause {
            Cause::Inputs | Cause::OnlyIn(_) => None,
            Cause::FirstDump(pass) | Cause::Pass(Culprit { pass, .. }) => Some(pass),
        }
    }

    /// Whether it may only follow from a function's parting, as the declaration of a new callee does.
    /// The log does not show when that appeared.
    fn is_an_echo(&self) -> bool {
        let is_vague = matches!(&self.cause, Cause::Pass(culprit) if !culprit.or_passes.is_empty());
        is_vague && *self.subgraph == *MODULE
    }
}

/// All that a comparison needs of one compile. It has no text.
#[derive(Default)]
pub struct Compile {
    filter: Filter,
    functions: BTreeMap<Rc<str>, History>,
}

#[derive(Default)]
struct History {
    input: Option<State>,
    moments: Vec<Moment>,
    /// The passes since the last whole text of whose results nothing was printed.
    unprinted: Vec<Rc<str>>,
}

/// A function after one pass.
struct Moment {
    pass: Rc<str>,
    unseen: Vec<Rc<str>>,
    order: Order,
    state: State,
    is_known_change: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Hash)]
struct State {
    /// The fingerprint of the last whole text.
    text: Option<u64>,
    /// A hash of the loops that were printed since, if a pass may have changed that text.
    since: Option<u64>,
}

impl State {
    fn of(ir: &Ir) -> Self {
        Self { text: Some(ir.fingerprint()), since: None }
    }

    fn whole(self) -> Option<u64> {
        self.text.filter(|_| self.since.is_none())
    }
}

impl Compile {
    /// One that has seen nothing.
    pub fn new(filter: Filter) -> Self {
        Self { filter, functions: BTreeMap::new() }
    }
}

impl Observer for Compile {
    fn input(&mut self, function: &Function, ir: &Rc<Ir>) {
        if self.filter.has_function(function) {
            self.functions.entry(function.name.clone()).or_default().input = Some(State::of(ir));
        }
    }

    fn step(&mut self, step: &Step) {
        if !self.filter.has_function(step.function) {
            return;
        }
        let history = self.functions.entry(step.function.name.clone()).or_default();
        if history.moments.is_empty() {
            history.input = step.before.map(|ir| State::of(ir));
        }
        let last = history.state_before(history.moments.len());
        let state = match step.after {
            Some(ir) => State::of(ir),
            None if step.changed == Some(false) => last,
            None => {
                let part = step.part.map(|part| part.fingerprint());
                State { since: Some(FxBuildHasher.hash_one((last.since, part))), ..last }
            }
        };
        let unseen = if state == last {
            Vec::new()
        } else if last.since.is_none() {
            step.or_passes()
        } else {
            // A pass that printed a loop would have shown a difference by itself.
            history.unprinted.iter().filter(|&pass| pass != step.pass).cloned().collect()
        };
        let is_unprinted = step.part.is_none() && step.changed != Some(false);
        if step.after.is_some() {
            history.unprinted.clear();
        } else if is_unprinted
            && history.unprinted.len() < MOST_UNSEEN
            && !history.unprinted.contains(step.pass)
        {
            history.unprinted.push(step.pass.clone());
        }
        history.moments.push(Moment {
            pass: step.pass.clone(),
            unseen,
            order: step.order,
            state,
            is_known_change: step.changed == Some(true),
        });
    }
}

impl History {
    fn state_before(&self, moment: usize) -> State {
        moment
            .checked_sub(1)
            .map_or(self.input.unwrap_or_default(), |last| self.moments[last].state)
    }

    /// The first of these moments that changed the function.
    fn first_change(&self, mut moments: Range<usize>) -> Option<&Moment> {
        let at = moments.find(|&at| self.moments[at].state != self.state_before(at))?;
        Some(&self.moments[at])
    }
}

/// The outcome of comparing two compiles.
pub struct Comparison {
    /// How many functions either has, apart from [`MODULE`].
    pub functions: usize,
    /// Those that differ at some point, the earliest first.
    pub partings: Vec<Parting>,
}

/// Compares every function.
pub fn compare(compiles: [&Compile; 2]) -> Comparison {
    let names: BTreeSet<_> = compiles.iter().flat_map(|compile| compile.functions.keys()).collect();
    let absent = History { input: Some(State::of(&Ir::absent())), ..History::default() };
    let mut partings = Vec::new();
    for &name in &names {
        let found = compiles.map(|compile| compile.functions.get(name));
        let Some(mut parting) =
            Walk::new(name, found.map(|history| history.unwrap_or(&absent))).finish()
        else {
            continue;
        };
        if let (Cause::Inputs | Cause::FirstDump(_), Some(lacking)) =
            (&parting.cause, found.iter().position(Option::is_none))
        {
            parting.cause = Cause::OnlyIn(1 - lacking);
        }
        partings.push(parting);
    }
    partings
        .sort_by_key(|parting| (parting.is_an_echo(), parting.order, *parting.subgraph == *MODULE));
    Comparison { functions: names.iter().filter(|name| ****name != *MODULE).count(), partings }
}

/// Goes through one function's passes on both sides.
struct Walk<'a> {
    name: &'a Rc<str>,
    sides: [&'a History; 2],
    /// Whether the two were the same when both were last shown whole.
    are_same: Option<bool>,
    /// The first pass since then whose results differ, as far as the log shows them.
    suspect: Option<(Culprit, bool)>,
    parting: Option<Parting>,
}

impl<'a> Walk<'a> {
    fn new(name: &'a Rc<str>, sides: [&'a History; 2]) -> Self {
        Self { name, sides, are_same: None, suspect: None, parting: None }
    }

    fn finish(mut self) -> Option<Parting> {
        self.advance([0..0, 0..0]);
        for stretch in line_up(self.sides) {
            self.advance(stretch);
        }
        // The last that is known of it is a loop that differs.
        if let Some((culprit, true)) = self.suspect.take() {
            let texts =
                self.sides.map(|side| side.state_before(side.moments.len()).text.unwrap_or(0));
            self.part(Cause::Pass(culprit), texts);
        }
        self.parting
    }

    /// Passes these moments of each side, which are one pass on both or else have nothing in common.
    fn advance(&mut self, stretch: [Range<usize>; 2]) {
        let states = [0, 1].map(|side| self.sides[side].state_before(stretch[side].end));
        if self.are_same == Some(true) && self.suspect.is_none() && states[0] != states[1] {
            self.suspect = self.blame(&stretch);
        }
        let [Some(first), Some(second)] = states.map(State::whole) else { return };
        let last = (0..2).find_map(|side| self.sides[side].moments[stretch[side].clone()].last());
        let suspect = self.suspect.take();
        match (self.are_same.replace(first == second), first == second) {
            (None, false) => {
                let cause =
                    last.map_or(Cause::Inputs, |moment| Cause::FirstDump(moment.pass.clone()));
                self.part(cause, [first, second]);
                if let (Some(parting), Some(moment)) = (&mut self.parting, last) {
                    parting.order = moment.order;
                }
            }
            (Some(true), false) => {
                if let Some((culprit, _)) = suspect {
                    self.part(Cause::Pass(culprit), [first, second]);
                }
            }
            (Some(false), true) => {
                let meeting = self.blame(&stretch).map(|(culprit, _)| culprit.pass);
                if let Some(parting) = &mut self.parting {
                    parting.meets_after = parting.meets_after.take().or(meeting);
                    parting.parts_again_at = None;
                    parting.ends_the_same = true;
                }
            }
            _ => {}
        }
    }

    fn part(&mut self, cause: Cause, fingerprints: [u64; 2]) {
        let culprit = if let Cause::Pass(culprit) = &cause { Some(culprit) } else { None };
        if let Some(parting) = &mut self.parting {
            parting.parts_again_at = culprit.map(|culprit| culprit.pass.clone());
            parting.ends_the_same = false;
            return;
        }
        self.parting = Some(Parting {
            subgraph: self.name.clone(),
            order: culprit.map(|culprit| culprit.order).unwrap_or_default(),
            cause,
            meets_after: None,
            parts_again_at: None,
            ends_the_same: false,
            fingerprints,
        });
    }

    /// The first pass of `stretch` that changed the function, and whether the log says that it did.
    fn blame(&self, stretch: &[Range<usize>; 2]) -> Option<(Culprit, bool)> {
        let changes = [0, 1].map(|side| self.sides[side].first_change(stretch[side].clone()));
        let first = changes[0].or(changes[1])?;
        let is_it = |moment: &Moment| key(&moment.pass) == key(&first.pass);
        let effects = [0, 1].map(|side| match changes[side] {
            Some(moment) if is_it(moment) => Effect::Changed,
            Some(moment) => Effect::Instead(moment.pass.clone()),
            None if self.sides[side].moments[stretch[side].clone()].iter().any(is_it) => {
                Effect::Unchanged
            }
            None => Effect::Missing,
        });
        // Places are compared across functions, so they must all be of one side if they can.
        let nearest = self.sides[0].moments.get(stretch[0].start).filter(|_| changes[0].is_none());
        let order = nearest.unwrap_or(first).order;
        let culprit =
            Culprit { pass: first.pass.clone(), or_passes: first.unseen.clone(), effects, order };
        Some((culprit, first.is_known_change))
    }
}

/// The moments of both sides, cut into stretches that belong together.
fn line_up(sides: [&History; 2]) -> Vec<[Range<usize>; 2]> {
    let with_result = |moment: &Moment| FxBuildHasher.hash_one((key(&moment.pass), moment.state));
    let lengths = sides.map(|side| side.moments.len());
    let mut pairs = aligned(sides.map(|side| side.moments.iter().map(with_result)));
    for gap in gaps(&pairs, lengths) {
        let passes = [0, 1].map(|side| {
            sides[side].moments[gap[side].clone()].iter().map(|moment| key(&moment.pass))
        });
        pairs.extend(
            aligned(passes)
                .into_iter()
                .map(|[first, second]| [gap[0].start + first, gap[1].start + second]),
        );
    }
    pairs.sort_unstable();
    let mut stretches = gaps(&pairs, lengths);
    stretches.extend(pairs.iter().map(|pair| pair.map(|at| at..at + 1)));
    stretches.sort_by_key(|[first, second]| (first.end, second.end));
    stretches
}

/// What a pass is known by. Its flag, in brackets, changes less between releases than its class.
fn key(pass: &str) -> u64 {
    let flag = pass.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).map(|(_, flag)| flag);
    FxBuildHasher.hash_one(flag.unwrap_or(pass))
}

/// Finds one text in a second reading of a log.
pub struct Lookup {
    function: Rc<str>,
    fingerprint: u64,
    /// The text, or an empty one if the log does not have it.
    pub found: Rc<Ir>,
}

impl Lookup {
    /// For the text that differs, on that `side`.
    pub fn new(parting: &Parting, side: usize) -> Self {
        let fingerprint = parting.fingerprints[side];
        Self { function: parting.subgraph.clone(), fingerprint, found: Rc::new(Ir::absent()) }
    }
}

impl Observer for Lookup {
    fn input(&mut self, function: &Function, ir: &Rc<Ir>) {
        if self.found.is_absent()
            && function.name == self.function
            && ir.fingerprint() == self.fingerprint
        {
            self.found = ir.clone();
        }
    }

    fn step(&mut self, step: &Step) {
        for ir in step.before.into_iter().chain(step.after) {
            self.input(step.function, ir);
        }
    }
}
