//! Tells the layer that produced a NaN or an infinity from those that pass it on.
//!
//! NaN and +inf are always bad, and so is a -inf that `masks` calls an overflow. Where that cannot
//! tell, the layer is only a suspect: it is cleared if a later layer turns that tensor into finite
//! values, and blamed if the tensor turns into NaN or +inf, or lasts to the end of the inference. A
//! tensor can do both, on two branches. Then the suspect is blamed if its inputs were large enough
//! to overflow.

use super::call::Call;
use super::masks::{Origin, origin};
use super::source::{BadInput, Source};
use super::summary::{Seen, Summary, summaries};
use crate::tensor::{INPUT, OUTPUT};
use debugcaps_core::backend::printable;
use std::sync::Arc;

/// How many of the layers that passed a value on are named.
const CARRIERS_NAMED: usize = 5;
/// Bounds the work for each layer: the most suspects, masks, and tensors of one layer that are followed.
const MAX_FOLLOWED: usize = 64;

/// What is known of the bad values in one inference.
#[derive(Default)]
pub struct Blame {
    /// Of the layers that were blamed, the one that began last.
    latest_source: Option<Call>,
    suspects: Vec<Suspect>,
    /// The latest tensors that hold a mask, each with the layer that made it.
    masks: Vec<(Call, Summary)>,
    /// The latest tensors that hold the -inf of a layer that was blamed.
    spoilt: Vec<Summary>,
    /// Layers that have been blamed, and wait to be announced.
    pub convicted: Vec<Source>,
    /// The layers that passed their values on.
    pub carriers: Carriers,
}

struct Suspect {
    source: Source,
    /// The tensors that hold its -inf. A summary is as good as a fingerprint.
    tensors: Vec<Summary>,
    /// Whether a later layer has made finite values of one.
    is_absorbed: bool,
    /// Whether one is an output of the model, so that no other tensor can clear it.
    is_returned: bool,
    carriers: Carriers,
}

/// The layers that passed bad values on.
#[derive(Default)]
pub struct Carriers {
    /// How many there are.
    pub count: usize,
    /// The ids of the first few.
    pub first: Vec<String>,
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
    /// `outer_bad_input` is that of the outermost layer around it that had one.
    pub fn judge(
        &mut self,
        call: &Call,
        inputs: Vec<Seen>,
        outputs: &[Seen],
        outer_bad_input: Option<Arc<BadInput>>,
    ) -> Option<&'static str> {
        let Some((port, summary, origin)) = self.worst_output(call, &inputs, outputs) else {
            if summaries(outputs).next().is_some() {
                self.absorb(call, &inputs);
            }
            return None;
        };
        let has_bad_input = summaries(&inputs).any(Summary::is_surely_bad);
        // Bad values may also come by a way that the runtime does not show.
        let has_hidden_input =
            inputs.is_empty() || inputs.iter().any(|input| input.summary.is_none());
        let could_be_carried = has_hidden_input || !summaries(&inputs).all(Summary::is_clean);
        let is_passed_on = (self.latest_source.as_ref())
            .is_some_and(|source| could_be_carried || source.ran_inside(call));
        let is_spoilt = has_bad_input || comes_from(&self.spoilt, &inputs, &summary);
        let carried = self.suspects.iter().position(|suspect| {
            let is_from_body = suspect.source.call.ran_inside(call)
                && summaries(outputs).any(|output| suspect.tensors.contains(output));
            is_from_body || comes_from(&suspect.tensors, &inputs, &summary)
        });
        let is_output = call.kind.eq_ignore_ascii_case(OUTPUT);
        let entry = outer_bad_input.filter(|_| has_bad_input || has_hidden_input);
        let output = outputs[port].clone();
        let source = Source { call: call.clone(), port, output, summary, inputs, entry };

        if let Some(place) = carried.filter(|_| !has_bad_input && origin != Some(Origin::Overflow))
        {
            if summary.is_surely_bad() {
                let suspect = self.suspects.remove(place);
                self.convict(suspect);
                self.carriers.add(&call.id);
            } else {
                let Suspect { tensors, carriers, is_returned, .. } = &mut self.suspects[place];
                *is_returned |= is_output;
                keep_latest(tensors, summary);
                carriers.add(&call.id);
            }
        } else if origin == Some(Origin::Mask) && !is_spoilt {
            keep_latest(&mut self.masks, (source.call, summary));
            return Some("mask");
        } else if is_passed_on {
            keep_latest(&mut self.spoilt, summary);
            self.carriers.add(&call.id);
        } else if origin != Some(Origin::Unknown) || has_bad_input {
            let verdict = source.verdict();
            self.blame(source);
            return Some(verdict);
        } else {
            if self.suspects.len() < MAX_FOLLOWED {
                self.suspects.push(Suspect {
                    source,
                    tensors: vec![summary],
                    is_absorbed: false,
                    is_returned: is_output,
                    carriers: Carriers::default(),
                });
            }
            return Some("produced -inf");
        }
        Some("passed on")
    }

    /// The port that is most surely at fault. It has an origin if it holds only -inf.
    fn worst_output(
        &self,
        call: &Call,
        inputs: &[Seen],
        outputs: &[Seen],
    ) -> Option<(usize, Summary, Option<Origin>)> {
        let judged = outputs.iter().enumerate().filter_map(|(port, output)| {
            let summary = output.summary.filter(|summary| !summary.is_clean())?;
            let is_known_mask = |(maker, mask): &(Call, Summary)| {
                (inputs.is_empty() || maker.ran_inside(call)) && mask.is_masked_like(&summary)
            };
            let origin = if summary.is_surely_bad() {
                None
            } else if self.masks.iter().any(is_known_mask) {
                Some(Origin::Mask)
            } else {
                Some(origin(&call.kind, inputs, output))
            };
            Some((port, summary, origin))
        });
        judged.min_by_key(|(_, _, origin)| match origin {
            None => 0,
            Some(Origin::Overflow) => 1,
            Some(Origin::Unknown) => 2,
            Some(Origin::Mask) => 3,
        })
    }

    /// Clears the suspects of whose tensors a layer has made finite values.
    fn absorb(&mut self, call: &Call, inputs: &[Seen]) {
        self.suspects.retain_mut(|suspect| {
            // Tensors that are only watched do not show what they were made from.
            let is_watched = suspect.source.inputs.is_empty() && inputs.is_empty();
            let is_input = summaries(inputs).any(|input| suspect.tensors.contains(input));
            suspect.is_absorbed |=
                is_input || is_watched && call.kind != INPUT && !suspect.is_returned;
            !suspect.is_absorbed || suspect.source.could_overflow()
        });
    }

    /// Ends the inference.
    pub fn conclude(&mut self) {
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
        keep_latest(&mut self.spoilt, source.summary);
        self.convicted.push(source);
    }
}

/// Whether a layer took one of `tensors`. One that shows no inputs is judged by its `output`.
fn comes_from(tensors: &[Summary], inputs: &[Seen], output: &Summary) -> bool {
    if inputs.is_empty() {
        !output.is_surely_bad() && tensors.iter().any(|tensor| tensor.is_masked_like(output))
    } else {
        summaries(inputs).any(|input| tensors.contains(input))
    }
}

/// The first stays, since a model makes its mask once and uses it in every block.
fn keep_latest<T>(list: &mut Vec<T>, item: T) {
    if list.len() == MAX_FOLLOWED {
        list.remove(1);
    }
    list.push(item);
}
