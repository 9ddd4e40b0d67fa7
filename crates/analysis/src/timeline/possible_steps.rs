//! The slices that may mark steps, gathered before it is known which producer wrote the trace.
//!
//! Every producer is asked about the first slices of a label. After those, only the ones that have
//! answered are, which for most labels is none.

use super::slice::Slice;
use crate::intake::{Catalog, Row};
use crate::producers::{Producers, Step};
use debugcaps_trace::model::{Event, Kind, Role};
use std::cell::Cell;
use std::cmp::Reverse;

const TRIALS: u8 = 32;

/// Who is asked about the slices of one label.
#[derive(Default)]
pub(super) struct Askers {
    tried: Cell<u8>,
    answered: Cell<Producers>,
}

impl Askers {
    #[inline]
    pub(super) fn are_left(&self) -> bool {
        self.tried.get() < TRIALS || !self.answered.get().is_empty()
    }

    fn next(&self) -> Producers {
        let tried = self.tried.replace(self.tried.get().saturating_add(1));
        if tried < TRIALS { Producers::EVERY } else { self.answered.get() }
    }
}

/// What a slice says of steps, if one of `producers` wrote it.
#[derive(Clone, Copy)]
pub(super) struct PossibleStep {
    pub(super) track: u32,
    pub(super) slice: Slice,
    pub(super) step: Step,
    pub(super) producers: Producers,
}

#[derive(Default)]
pub(super) struct PossibleSteps {
    all: Vec<PossibleStep>,
    any_thread: Row,
}

impl PossibleSteps {
    pub(super) fn add(&mut self, event: &Event, row: usize, slice: &Slice, askers: &Askers) {
        let (asked, first) = (askers.next(), self.all.len());
        if slice.role() != Role::Range || event.is_async {
            return;
        }
        let mut answered = askers.answered.get();
        for (step, producers) in asked.possible_steps(event, &self.any_thread) {
            answered.add(producers);
            match self.all[first..].last_mut().filter(|last| last.step == step) {
                Some(last) => last.producers.add(producers),
                None => self.all.push(PossibleStep {
                    track: row as u32,
                    slice: *slice,
                    step,
                    producers,
                }),
            }
        }
        askers.answered.set(answered);
    }

    /// What the trace's own producers say of its threads' slices, by start.
    pub(super) fn settle(self, catalog: &Catalog) -> Vec<PossibleStep> {
        let mut steps = self.all;
        steps.retain_mut(|it| {
            let home = catalog.rows[it.track as usize].home;
            it.track = home as u32;
            catalog.producers.has_any_of(it.producers)
                && catalog.rows[home].facts.kind == Kind::Host
        });
        steps.dedup_by_key(|it| (it.track, it.slice.key()));
        sort(&mut steps);
        steps
    }
}

pub(super) fn sort(steps: &mut [PossibleStep]) {
    steps.sort_by_key(|it| (it.slice.start, Reverse(it.slice.end)));
}
