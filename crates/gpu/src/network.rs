//! What a runtime calls. Each type forwards to the observer, which is real or empty.

use crate::observer;
use crate::switches::{SWITCHES, Switches};
use crate::tensor::{INPUT, OUTPUT, Tensor};
use crate::verdict::Verdict;
use std::fmt::{self, Display};
use std::ops::Range;
use std::time::Instant;

/// A model, which counts its inferences. Threads share it by reference.
#[must_use = "it does nothing until inferences are reported to it"]
pub struct Network(pub(crate) observer::Network);

impl Network {
    /// A model that obeys the `OV_GPU_` variables. `name` is for messages and traces.
    #[inline(always)]
    pub fn new(name: impl fmt::Display) -> Self {
        SWITCHES.network(name)
    }

    /// Declares the layers in execution order, so that they can be listed before any runs.
    ///
    /// This is optional. Compiled out, `describe` is not called.
    ///
    /// ```
    /// let network = debugcaps::gpu::Network::new("rnn").with_graph(|graph| {
    ///     graph.input("x");
    ///     graph.layer("Loop", "steps");
    ///     graph.body(|body| body.layer("Add", "sum"));
    /// });
    /// ```
    #[inline(always)]
    pub fn with_graph(self, describe: impl FnOnce(&mut Graph)) -> Self {
        if self.0.is_compiled_in() {
            let mut graph = Graph(observer::Graph::default());
            describe(&mut graph);
            self.0.declare(graph.0);
        }
        self
    }

    /// Begins an inference, and gives it the next iteration number.
    #[inline(always)]
    pub fn step(&self) -> Step {
        Step(self.0.step())
    }
}

/// The layers of a model, for [`Network::with_graph`].
pub struct Graph(observer::Graph);

impl Graph {
    /// Adds an input of the model, as [`Step::input`] reports it.
    #[inline(always)]
    pub fn input(&mut self, name: &str) {
        self.layer(INPUT, name);
    }

    /// Adds an output of the model, as [`Step::output`] reports it.
    #[inline(always)]
    pub fn output(&mut self, name: &str) {
        self.layer(OUTPUT, name);
    }

    /// Adds a layer, as [`Step::layer`] reports it.
    #[inline(always)]
    pub fn layer(&mut self, kind: &str, name: &str) {
        self.0.layer(kind, name);
    }

    /// Adds the layers inside the last one, such as the body of a loop.
    #[inline(always)]
    pub fn body(&mut self, describe: impl FnOnce(&mut Self)) {
        self.0.enter();
        describe(self);
        self.0.leave();
    }

    /// As [`Graph::body`], for one of several under a heading, such as `Branch_True`.
    #[inline(always)]
    pub fn branch(&mut self, heading: &str, describe: impl FnOnce(&mut Self)) {
        self.0.heading(heading);
        self.body(describe);
    }
}

/// One inference, which ends when this is dropped. Concurrent requests each have their own, and it
/// may move between threads.
#[must_use = "the inference ends when this is dropped"]
pub struct Step(observer::Step);

impl Step {
    /// Whether any switch wants to hear of layers: for skipping work, such as formatting names.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.0.is_on()
    }

    /// Whether tensors may be dumped or scanned: for skipping work that only their values need.
    #[inline(always)]
    pub fn reads_tensors(&self) -> bool {
        self.0.reads_tensors()
    }

    /// Runs `work` with this as the thread's current inference, to which [`layer`] reports.
    #[inline(always)]
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let _current = self.0.enter();
        work()
    }

    /// Reports an input of the model, as the output of a layer `parameter:<name>`.
    #[inline(always)]
    pub fn input(&self, name: &str, tensor: Tensor<'_>) {
        self.0.note_input(name, &tensor);
        self.layer(INPUT, name, []).finish([tensor]);
    }

    /// Reports a result of the model, as the output of a layer `result:<name>`. `debugcaps diff`
    /// pairs it by that name, whatever the last layer is called.
    #[inline(always)]
    pub fn output(&self, name: &str, tensor: Tensor<'_>) {
        self.layer(OUTPUT, name, []).finish([tensor]);
    }

    /// Reports a layer that is about to run. Its id is `<kind in lower case>:<name>`, with `#2`
    /// added for the second call in this step, and so on.
    ///
    /// The inputs are read now, so the layer may overwrite them. With every switch off, the
    /// iterator is not advanced.
    #[inline(always)]
    pub fn layer<'t>(
        &self,
        kind: &str,
        name: &str,
        inputs: impl IntoIterator<Item = Tensor<'t>>,
    ) -> Layer<'_> {
        Layer(self.0.layer(kind, name, inputs))
    }

    /// Reports a layer that has already run, for a runtime that tells of its layers only afterwards.
    /// If `ran` gives a device track and a time, the layer's slice is drawn there.
    ///
    /// ```
    /// use debugcaps::gpu::{Network, Tensor};
    /// use std::time::Instant;
    ///
    /// let step = Network::new("tiny").step();
    /// let ran = Instant::now()..Instant::now();
    /// step.past_layer("Relu", "act", &[], &[Tensor::new(&[0.0_f32], &[1])], Some(("GPU 0", ran)));
    /// ```
    #[inline(always)]
    pub fn past_layer(
        &self,
        kind: &str,
        name: &str,
        inputs: &[Tensor<'_>],
        outputs: &[Tensor<'_>],
        ran: Option<(&str, Range<Instant>)>,
    ) {
        self.0.past_layer(kind, name, [inputs, outputs], ran);
    }

    /// Says that some tensors could not be reported, so that [`check`](crate::check) does not call
    /// this inference clean.
    #[inline(always)]
    pub fn missed_tensors(&self) {
        self.0.missed_tensors();
    }

    /// Whether the layers' times are wanted: for skipping a runtime's own profiler.
    #[inline(always)]
    pub fn times_layers(&self) -> bool {
        self.0.times_layers()
    }
}

/// As [`Step::layer`], for the inference whose [`Step::run`] this thread is in. Until it is finished,
/// the layers that the thread reports this way are inside it.
///
/// ```
/// use debugcaps::gpu::{self, Network, Tensor};
///
/// fn relu(x: [f32; 2]) -> [f32; 2] {
///     let layer = gpu::layer("Relu", "act", [Tensor::new(&x, &[2])]);
///     let y = x.map(|value| value.max(0.0));
///     layer.finish([Tensor::new(&y, &[2])]);
///     y
/// }
///
/// let network = Network::new("tiny");
/// let y = network.step().run(|| relu([1.0, -2.0]));
/// ```
///
/// Outside any inference it reports nothing, and says so once if an `OV_GPU_` switch is on.
#[inline(always)]
pub fn layer<'t>(
    kind: &str,
    name: &str,
    inputs: impl IntoIterator<Item = Tensor<'t>>,
) -> Layer<'static> {
    Layer(observer::Layer::in_current(kind, name, inputs))
}

/// As [`Step::output`], for the inference whose [`Step::run`] this thread is in.
#[inline(always)]
pub fn output(name: &str, tensor: Tensor<'_>) {
    layer(OUTPUT, name, []).finish([tensor]);
}

/// Whether this thread is inside a [`Step::run`], or a [`layer`] that was begun in one. Compiled out,
/// it is the constant `false`.
///
/// ```
/// use debugcaps::gpu::{self, Layer, Network};
///
/// /// Outside any inference, the layer is one by itself.
/// fn begin(network: &Network, kind: &str, name: &str) -> Layer<'static> {
///     let begin = || gpu::layer(kind, name, []);
///     if gpu::is_in_step() { begin() } else { network.step().run(begin) }
/// }
/// ```
#[inline(always)]
pub fn is_in_step() -> bool {
    observer::is_in_step()
}

/// A layer that is running. If it is dropped without [`Layer::finish`], it counts as failed.
#[must_use = "call `finish` with the layer's outputs"]
pub struct Layer<'s>(observer::Layer<'s>);

impl Layer<'_> {
    /// Reports a layer inside this one, as [`Step::layer`] does.
    #[inline(always)]
    pub fn layer<'t>(
        &self,
        kind: &str,
        name: &str,
        inputs: impl IntoIterator<Item = Tensor<'t>>,
    ) -> Layer<'_> {
        Layer(self.0.layer(kind, name, inputs))
    }

    /// Names the kernel that was chosen, for the layer's slice and the profile's `impl` column.
    #[inline(always)]
    pub fn set_kernel(&mut self, kernel: &str) {
        self.0.set_kernel(kernel);
    }

    /// Ends the layer. The outputs are read now, so their buffers may be reused afterwards.
    #[inline(always)]
    pub fn finish<'t>(mut self, outputs: impl IntoIterator<Item = Tensor<'t>>) {
        self.0.finish(outputs);
    }
}

macro_rules! debug_by_name {
    ($($type:ty),+) => {$(
        impl fmt::Debug for $type {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.debug_struct(stringify!($type)).finish_non_exhaustive()
            }
        }
    )+};
}

debug_by_name!(Network, Graph, Step, Layer<'_>);

impl<const COMPILED_IN: bool> Switches<COMPILED_IN> {
    /// A model whose layers these switches observe. `name` is for messages and traces.
    #[inline(always)]
    pub fn network(&'static self, name: impl Display) -> Network {
        Network(observer::Network::new(self, &name))
    }
}

/// Runs `work`, and says what `VALIDATE_OUTPUT_BUFFER` found in the inferences that it began on this
/// thread. It turns no switch on.
///
/// ```
/// use debugcaps::gpu::{self, Network, Tensor, Verdict};
///
/// let network = Network::new("tiny");
/// let ((), verdict) = gpu::check(|| network.step().input("x", Tensor::new(&[f32::NAN], &[1])));
/// // `Bad` with the switch on, and `NotChecked` without it.
/// assert_ne!(verdict, Verdict::Clean);
/// ```
#[inline(always)]
pub fn check<T>(work: impl FnOnce() -> T) -> (T, Verdict) {
    observer::check(work)
}
