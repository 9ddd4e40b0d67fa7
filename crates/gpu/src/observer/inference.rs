//! One inference with some switch on.

use super::checks::Checks;
use super::common::lock;
use super::dump::Dumper;
use super::model::{Model, Scratch};
use super::names::Graph;
use super::{profile, unscanned};
use crate::blame::{Blame, Carriers, joined};
use crate::settings::{Listing, Validation};
use crate::tensor::Tensor;
use debugcaps_core::backend::schema::category::GPU as CATEGORY;
use debugcaps_core::backend::schema::event;
use debugcaps_core::backend::{self, Site, printable};
use debugcaps_core::{AsyncRange, Value};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

pub(super) struct Inference {
    pub(super) model: Arc<Model>,
    /// The model's number, copied so that a layer's marker reads one line less.
    pub(super) network: u64,
    pub(super) iteration: u64,
    pub(super) marks: bool,
    pub(super) validates: bool,
    panics: bool,
    /// Whether a float was scanned, and whether one could not be.
    pub(super) has_scanned: AtomicBool,
    pub(super) has_missed: AtomicBool,
    has_named_a_source: AtomicBool,
    checks: Checks,
    pub(super) profiles: bool,
    prints_shapes: bool,
    /// Present if this iteration is dumped.
    pub(super) dumper: Option<Arc<Dumper>>,
    pub(super) state: Mutex<State>,
    slice: AsyncRange,
}

/// What changes as layers run. They may do so on several threads.
#[derive(Default)]
pub(super) struct State {
    pub(super) scratch: Scratch,
    pub(super) layers_begun: u64,
    pub(super) has_failed: bool,
    /// The layers so far, if they are to be listed at the end.
    pub(super) list: Option<(Listing, Graph)>,
    pub(super) blame: Blame,
    /// The model's inputs, as `PRINT_INPUT_DATA_SHAPES` and as the profile write them.
    input_shapes: Vec<String>,
    pub(super) input_layouts: Vec<String>,
}

impl Inference {
    #[cold]
    pub(super) fn begin(model: &Arc<Model>, iteration: u64, checks: Checks) -> Arc<Self> {
        static INFERENCE: Site = Site::new(CATEGORY, event::INFERENCE, &["network", "iteration"]);
        let switches = model.switches;
        let mut state =
            State { scratch: lock(&model.spare).pop().unwrap_or_default(), ..State::default() };
        if switches.list_layers.is_on() && !model.is_listed.swap(true, Relaxed) {
            let listing = switches.list_layers.get();
            match &*lock(&model.graph) {
                Some(graph) => list(model, graph, listing),
                None => state.list = Some((listing, Graph::default())),
            }
        }
        let (marks, profiles) = (switches.markers.is_on(), switches.profile_path.is_on());
        if profiles {
            model.start_profile();
        }
        let values = [Value::Text(&model.name), Value::Unsigned(iteration)];
        Arc::new(Self {
            model: model.clone(),
            network: model.number,
            iteration,
            marks,
            validates: switches.validate.is_on(),
            panics: switches.validate.get() == Validation::Panic,
            has_scanned: false.into(),
            has_missed: false.into(),
            has_named_a_source: false.into(),
            checks,
            profiles,
            prints_shapes: switches.print_shapes.is_on(),
            dumper: switches.dump_path.is_on().then(|| Dumper::of(model, iteration)).flatten(),
            state: Mutex::new(state),
            slice: if marks {
                backend::async_range(&INFERENCE, None, &values)
            } else {
                AsyncRange::default()
            },
        })
    }

    pub(super) fn reads_tensors(&self) -> bool {
        self.validates || self.dumper.is_some()
    }

    pub(super) fn note_input(&self, name: &str, tensor: &Tensor<'_>) {
        if self.prints_shapes {
            let shape = format!("{}[{}]", printable(name), joined(tensor.shape, ","));
            lock(&self.state).input_shapes.push(shape);
        }
        if self.profiles {
            lock(&self.state).input_layouts.push(profile::layout(tensor));
        }
    }

    /// Tells of the layers that have been blamed since the last call, and panics if that is asked for.
    pub(super) fn announce_bad_values(&self) {
        let (model, convicted) =
            (&self.model, std::mem::take(&mut lock(&self.state).blame.convicted));
        for source in convicted {
            let value = source.to_value(&model.name, self.iteration);
            source.mark(model.number, self.iteration);
            self.checks.found(&value);
            if lock(&model.mentioned).insert(value.layer.clone()) {
                self.has_named_a_source.store(true, Relaxed);
                model.log().say(&value);
            }
            if self.panics && !std::thread::panicking() {
                let (variable, layer) =
                    (model.switches.validate.variable(), printable(&value.layer));
                panic!("{layer} gave a NaN or an infinity, and {variable}=panic stops there");
            }
        }
    }

    fn announce_carriers(&self, Carriers { count, first }: Carriers) {
        static SPREAD: Site = Site::new(
            CATEGORY,
            event::BAD_VALUES_PASSED_ON,
            &["network", "iteration", "count", "layers"],
        );
        if count == 0 || !self.has_named_a_source.load(Relaxed) {
            return;
        }
        let layers = first.join(", ") + if count > first.len() { ", …" } else { "" };
        let (noun, iteration) = (if count == 1 { "layer" } else { "layers" }, self.iteration);
        self.model.log().say(format_args!(
            "{count} later {noun} of iteration {iteration} passed bad values on: {layers}"
        ));
        let [network, iteration, count] =
            [self.model.number, iteration, count as u64].map(Value::Unsigned);
        backend::mark(&SPREAD, None, &[network, iteration, count, Value::Text(&layers)]);
    }
}

impl Drop for Inference {
    fn drop(&mut self) {
        drop(std::mem::take(&mut self.slice));
        lock(&self.state).blame.conclude();
        self.announce_bad_values();
        let mut state = std::mem::take(&mut *lock(&self.state));
        let (model, iteration) = (&self.model, self.iteration);
        state.scratch.namer.reset();
        lock(&model.spare).push(state.scratch);
        self.announce_carriers(state.blame.carriers);
        if self.has_scanned.load(Relaxed) && !self.has_missed.load(Relaxed) && !state.has_failed {
            self.checks.wholly_checked();
        }
        if self.validates {
            unscanned::note(model, self.has_scanned.load(Relaxed));
        }
        if let Some(dumper) = &self.dumper {
            dumper.inference_ended();
        }
        if self.prints_shapes {
            let (number, shapes) = (model.number, state.input_shapes.join(","));
            model.log().print(&format!(
                "[program:{number:>2}|network:{number:>2}|iter:{iteration:>4}] \
                 benchmark_app cmd:  -data_shape {shapes}\n"
            ));
        }
        match state.list {
            // Exiting with 0 would hide the failure.
            Some((_, graph)) if state.has_failed || std::thread::panicking() => {
                list(model, &graph, Listing::Continue);
                model.log().say("the inference failed, so the list of layers ends where it did");
            }
            Some((listing, graph)) => list(model, &graph, listing),
            None => {}
        }
    }
}

fn list(model: &Model, graph: &Graph, listing: Listing) {
    model.log().print(&graph.text);
    if listing == Listing::Exit {
        let (variable, name) = (model.switches.list_layers.variable(), printable(&model.name));
        backend::say(format_args!(
            "listed the {} layers of {name}, and exiting as {variable} asks. \
             {variable}=continue lists them and goes on",
            graph.count
        ));
        std::process::exit(0);
    }
}
