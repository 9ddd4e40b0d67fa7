//! Tells the layer that produced a NaN or an infinity from those that pass it on.
//!
//! NaN and +inf are always bad. A -inf may be an attention mask, so the layer that makes one is
//! only a suspect: it is cleared if a later layer turns that tensor into finite values, and blamed
//! if the tensor turns into NaN or +inf, or lasts to the end of the inference. A tensor can do both,
//! on two branches. Then the suspect is blamed if its inputs were large enough to overflow.

use super::names::Call;
use super::scan::Summary;
use super::source::{BadInput, Seen, Source, summaries};
use crate::tensor::INPUT;
use debugcaps_core::backend::printable;
use std::sync::Arc;

/// How many of the layers that passed a value on are named.
const CARRIERS_NAMED: usize = 5;
/// Bounds the work for each layer: the most suspects, and tensors of each, that are followed.
const MAX_SUSPECTS: usize = 64;

/// What is known of the bad values in one inference.
#[derive(Default)]
pub(super) struct Blame {
    /// Of the layers that were blamed, the one that began last.
    latest_source: Option<Call>,
    suspects: Vec<Suspect>,
    /// Layers that have been blamed, and wait to be announced.
    pub(super) convicted: Vec<Source>,
    pub(super) carriers: Carriers,
}

struct Suspect {
    source: Source,
    /// The tensors that hold its -inf. A summary is as good as a fingerprint.
    tensors: Vec<Summary>,
    /// Whether a later layer has made finite values of one.
    is_absorbed: bool,
    carriers: Carriers,
}

/// The layers that passed bad values on.
#[derive(Default)]
pub(super) struct Carriers {
    pub(super) count: usize,
    pub(super) first: Vec<String>,
}

impl Carriers {
    fn add(&mut self, id: &str) {
        self.count += 1;
        if self.first.len() < CARRIERS_NAMED {
            self.first.push(printable(id).into_owned());
        }
    }
}

impl Blame {
    /// Takes in a layer that has ended, and says what it has to do with bad values.
    pub(super) fn judge(
        &mut self,
        call: &Call,
        inputs: Vec<Seen>,
        outputs: &[Seen],
        outer_bad_input: Option<Arc<BadInput>>,
    ) -> Option<&'static str> {
        let is_input =
            |suspect: &Suspect| summaries(&inputs).any(|input| suspect.tensors.contains(input));
        let is_from_body = |suspect: &Suspect| {
            suspect.source.call.ran_inside(call)
                && summaries(outputs).any(|output| suspect.tensors.contains(output))
        };
        let carried = self.suspects.iter().position(|it| is_input(it) || is_from_body(it));
        let find = |is_wanted: fn(&Summary) -> bool| {
            let wanted =
                |(port, output): (_, &Seen)| Some((port, output.summary.filter(is_wanted)?));
            outputs.iter().enumerate().find_map(wanted)
        };
        let Some((port, summary)) = find(Summary::is_surely_bad).or(find(|it| !it.is_clean()))
        else {
            if summaries(outputs).next().is_some() {
                self.suspects.retain_mut(|suspect| {
                    // Tensors that are only watched do not show what they were made from.
                    let is_watched = suspect.source.inputs.is_empty() && inputs.is_empty();
                    suspect.is_absorbed |= is_input(suspect) || (is_watched && call.kind != INPUT);
                    !suspect.is_absorbed || suspect.source.could_overflow()
                });
            }
            return None;
        };
        let has_bad_input = summaries(&inputs).any(Summary::is_surely_bad);
        // Bad values may also come by a way that the runtime does not show.
        let has_hidden_input = inputs.is_empty() || inputs.iter().any(|it| it.summary.is_none());
        let could_be_carried = has_hidden_input || summaries(&inputs).any(|it| !it.is_clean());
        let is_passed_on =
            self.latest_source.as_ref().is_some_and(|it| could_be_carried || it.ran_inside(call));
        let is_mask = !has_bad_input && summary.is_masked(&inputs);
        let entry = outer_bad_input.filter(|_| has_bad_input || has_hidden_input);
        let output = outputs[port].clone();
        let source = Source { call: call.clone(), port, output, summary, inputs, entry };

        if let Some(place) = carried.filter(|_| !has_bad_input) {
            if summary.is_surely_bad() {
                let suspect = self.suspects.remove(place);
                self.convict(suspect);
                self.carriers.add(&call.id);
            } else {
                let Suspect { tensors, carriers, .. } = &mut self.suspects[place];
                tensors.truncate(MAX_SUSPECTS - 1);
                tensors.push(summary);
                carriers.add(&call.id);
            }
        } else if is_mask && !summary.is_surely_bad() {
            return Some("mask");
        } else if is_passed_on {
            self.carriers.add(&call.id);
        } else if summary.is_surely_bad() || has_bad_input {
            let verdict = source.verdict();
            self.blame(source);
            return Some(verdict);
        } else {
            if self.suspects.len() < MAX_SUSPECTS {
                self.suspects.push(Suspect {
                    source,
                    tensors: vec![summary],
                    is_absorbed: false,
                    carriers: Carriers::default(),
                });
            }
            return Some("produced -inf");
        }
        Some("passed on")
    }

    /// Ends the inference.
    pub(super) fn conclude(&mut self) {
        for suspect in std::mem::take(&mut self.suspects).into_iter().filter(|it| !it.is_absorbed) {
            self.convict(suspect);
        }
    }

    fn convict(&mut self, suspect: Suspect) {
        self.blame(suspect.source);
        self.carriers.count += suspect.carriers.count;
        self.carriers.first.extend(suspect.carriers.first);
        self.carriers.first.truncate(CARRIERS_NAMED);
    }

    fn blame(&mut self, source: Source) {
        if self.latest_source.as_ref().is_none_or(|it| it.order < source.call.order) {
            self.latest_source = Some(source.call.clone());
        }
        self.convicted.push(source);
    }
}
