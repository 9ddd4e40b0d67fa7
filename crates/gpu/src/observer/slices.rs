//! The slice of each layer, and what is remembered of it for the next inference.
//!
//! Between two layers a model streams its weights through the cache, so a marker pays for each line
//! of code and data that it touches. A layer that is as it was in the last inference therefore
//! formats nothing, and has the journal refer to what it has been told already.

use super::names::Identity;
use super::values;
use super::vector::prefetch;
use crate::tensor::Tensor;
use debugcaps_core::backend::schema::category::GPU as CATEGORY;
use debugcaps_core::backend::{self, Prepared, Site};
use debugcaps_core::{Range, Value};
use smallvec::SmallVec;

pub(super) type Tensors<'a, 't> = &'a mut dyn Iterator<Item = Tensor<'t>>;

/// Of these, only `iteration` differs between inferences. A running layer gets the last three as notes.
const KEYS: &[&str] =
    &["type", "network", "call", "inputs", "iteration", "outputs", "dumps", "bad_values"];
static LAYER: Site = Site::new(CATEGORY, "layer", KEYS.split_at(5).0);
static OUTPUTS: Site = Site::new(CATEGORY, "layer", &["outputs"]);
pub(super) static PAST_LAYER: Site = Site::new(CATEGORY, "layer", KEYS);

/// Later layers of an inference share one place. A loop may run millions, and each place takes
/// up to a kilobyte.
const PLACES: u64 = 8192;

/// A layer's call, as its slice shows it.
pub(super) struct Heading<'a> {
    pub(super) id: &'a str,
    pub(super) kind: &'a str,
    pub(super) network: u64,
    pub(super) call: u64,
    pub(super) iteration: u64,
}

impl<'a> Heading<'a> {
    /// The values of the first five keys.
    pub(super) fn values(&self, inputs: &'a str) -> [Value<'a>; 5] {
        [
            Value::Text(self.kind),
            Value::Unsigned(self.network),
            if self.call > 1 { Value::Unsigned(self.call) } else { Value::Absent },
            Value::Text(inputs),
            Value::Unsigned(self.iteration),
        ]
    }
}

/// The layers of a model's last inference, in the order in which they began.
#[derive(Default)]
pub(super) struct Slices(Vec<Slice>);

#[derive(Default)]
struct Slice {
    identity: Identity,
    inputs: Shapes,
    outputs: Shapes,
    /// All but the shapes, for when those change, as they do with the length of a request.
    heading: Option<Prepared>,
}

impl Slices {
    /// `order` is the layer's place in its inference.
    #[inline]
    pub(super) fn begin(
        &mut self,
        order: u64,
        identity: Identity,
        heading: &Heading<'_>,
        inputs: Tensors<'_, '_>,
    ) -> Range {
        // It arrives while this layer runs.
        if let Some(next) = self.0.get(order as usize + 1) {
            prefetch(next);
        }
        let slice = self.at(order);
        let is_same_layer = std::mem::replace(&mut slice.identity, identity) == identity;
        let has_same_inputs = slice.inputs.update(inputs);
        let Shapes { prepared, text, .. } = &mut slice.inputs;
        // Nothing is prepared until it has come twice in a row.
        if !is_same_layer {
            *prepared = None;
            slice.heading = None;
            return begin_in_full(heading, text);
        }
        if !has_same_inputs {
            *prepared = None;
            let prepared = slice.heading.get_or_insert_with(|| prepare_heading(heading));
            return prepared.range(&[Value::Text(text), Value::Unsigned(heading.iteration)]);
        }
        let prepared = prepared.get_or_insert_with(|| prepare_inputs(heading, text));
        prepared.range(&[Value::Unsigned(heading.iteration)])
    }

    #[inline]
    pub(super) fn end(&mut self, order: u64, range: Range, outputs: Tensors<'_, '_>) {
        let shapes = &mut self.at(order).outputs;
        if shapes.update(outputs) {
            shapes.prepared.get_or_insert_with(|| prepare_outputs(&shapes.text)).end(range);
        } else {
            shapes.prepared = None;
            range.record("outputs", &shapes.text);
        }
    }

    #[inline]
    fn at(&mut self, order: u64) -> &mut Slice {
        let place = order.min(PLACES) as usize;
        if place >= self.0.len() {
            self.grow_to(place);
        }
        &mut self.0[place]
    }

    #[cold]
    fn grow_to(&mut self, place: usize) {
        self.0.resize_with(place + 1, Slice::default);
    }
}

#[inline(never)]
pub(super) fn begin_in_full(heading: &Heading<'_>, inputs: &str) -> Range {
    backend::range(&LAYER, Some(heading.id), &heading.values(inputs))
}

#[cold]
fn prepare_heading(heading: &Heading<'_>) -> Prepared {
    let [shared @ .., _inputs, _iteration] = heading.values("");
    Prepared::new(&LAYER, Some(heading.id), &shared)
}

#[cold]
fn prepare_inputs(heading: &Heading<'_>, inputs: &str) -> Prepared {
    let [shared @ .., _iteration] = heading.values(inputs);
    Prepared::new(&LAYER, Some(heading.id), &shared)
}

#[cold]
fn prepare_outputs(outputs: &str) -> Prepared {
    Prepared::new(&OUTPUTS, None, &[Value::Text(outputs)])
}

/// The types and shapes of a layer's inputs, or of its outputs.
#[derive(Default)]
struct Shapes {
    /// For each tensor, its [`summary`] and then its lengths. Three tensors of rank 3 fit in place.
    words: SmallVec<[usize; 12]>,
    /// Present once the same have come twice in a row.
    prepared: Option<Prepared>,
    /// As in `f32[1,8,384] i64[8]`.
    text: String,
}

impl Shapes {
    /// Makes them those of `tensors`, and says whether they were that already.
    #[inline(never)]
    fn update(&mut self, tensors: Tensors<'_, '_>) -> bool {
        let mut rest = self.words.as_slice();
        let mut same = 0;
        while let Some(tensor) = tensors.next() {
            let Some(later) = after(rest, &tensor) else {
                self.truncate(same, rest.len());
                self.push(&tensor);
                tensors.for_each(|tensor| self.push(&tensor));
                return false;
            };
            rest = later;
            same += 1;
        }
        if rest.is_empty() {
            return true;
        }
        self.truncate(same, rest.len());
        false
    }

    /// Keeps `count` tensors, after which there are `other_words`.
    #[inline(never)]
    fn truncate(&mut self, count: usize, other_words: usize) {
        let last_kept =
            count.checked_sub(1).and_then(|last| self.text.match_indices(']').nth(last));
        self.text.truncate(last_kept.map_or(0, |(at, _)| at + 1));
        self.words.truncate(self.words.len() - other_words);
    }

    #[inline(never)]
    fn push(&mut self, tensor: &Tensor<'_>) {
        self.words.push(summary(tensor));
        self.words.extend_from_slice(tensor.shape);
        values::describe_next(&mut self.text, tensor);
    }
}

/// The rest of `words`, if they start with those of `tensor`.
#[inline(always)]
fn after<'a>(words: &'a [usize], tensor: &Tensor<'_>) -> Option<&'a [usize]> {
    let (first, rest) = words.split_first()?;
    let (lengths, rest) = rest.split_at_checked(tensor.shape.len())?;
    // `==` on slices would call the C library, whose code is as cold as ours.
    (*first == summary(tensor) && lengths.iter().eq(tensor.shape)).then_some(rest)
}

/// A tensor's rank and type.
#[inline(always)]
fn summary(tensor: &Tensor<'_>) -> usize {
    tensor.shape.len() << u8::BITS | tensor.dtype as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::DType;

    #[test]
    fn every_length_is_written_in_decimal() {
        for length in (0..1100).chain([usize::MAX]) {
            let text = values::describe(&[Tensor::opaque(DType::F16, &[length, 7])]);
            assert_eq!(text, format!("f16[{length},7]"));
        }
    }

    #[test]
    fn shapes_are_described_as_if_nothing_was_remembered() {
        let choices: [&[usize]; 5] = [&[], &[1], &[1, 1], &[257], &[2, usize::MAX]];
        let mut random = fastrand::Rng::with_seed(1);
        let mut shapes = Shapes::default();
        let mut repeats = 0;
        for _ in 0..5000 {
            let count = random.usize(..4);
            let mut any = || {
                let dtype = random.choice([DType::F32, DType::F64]).unwrap();
                Tensor::opaque(dtype, random.choice(choices).unwrap())
            };
            let tensors: Vec<_> = (0..count).map(|_| any()).collect();
            let before = shapes.text.clone();
            let is_same = shapes.update(&mut tensors.iter().copied());
            assert_eq!(shapes.text, values::describe(&tensors));
            assert_eq!(is_same, shapes.text == before);
            repeats += usize::from(is_same && count > 0);
        }
        assert!(repeats > 10);
    }
}
