//! The backend's set of switches, under any prefix.

use crate::settings::{Format, Iterations, Listing, Sides, Validation};
use debugcaps_core::{Switch, SwitchValue, backend};
use std::path::PathBuf;

/// One set of the backend's variables, declared with [`switches!`](crate::switches).
///
/// `COMPILED_IN` follows a Cargo feature, so code that takes one must be generic over it.
#[derive(Debug)]
pub struct Switches<const COMPILED_IN: bool> {
    #[doc(hidden)]
    pub list_layers: &'static Switch<Listing, COMPILED_IN>,
    #[doc(hidden)]
    pub print_shapes: &'static Switch<bool, COMPILED_IN>,
    #[doc(hidden)]
    pub dump_path: &'static Switch<PathBuf, COMPILED_IN>,
    #[doc(hidden)]
    pub dump_sides: &'static Switch<Sides, COMPILED_IN>,
    #[doc(hidden)]
    pub dump_format: &'static Switch<Format, COMPILED_IN>,
    #[doc(hidden)]
    pub dump_layers: &'static Switch<String, COMPILED_IN>,
    #[doc(hidden)]
    pub dump_iterations: &'static Switch<Iterations, COMPILED_IN>,
    #[doc(hidden)]
    pub dump_batch_limit: &'static Switch<Option<usize>, COMPILED_IN>,
    #[doc(hidden)]
    pub validate: &'static Switch<Validation, COMPILED_IN>,
    #[doc(hidden)]
    pub markers: &'static Switch<bool, COMPILED_IN>,
    #[doc(hidden)]
    pub profile_path: &'static Switch<PathBuf, COMPILED_IN>,
    #[doc(hidden)]
    pub log_path: &'static Switch<PathBuf, COMPILED_IN>,
}

impl<const COMPILED_IN: bool> Switches<COMPILED_IN> {
    /// Whether any switch wants to hear of layers. Compiled out, this is the constant `false`.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.markers.is_on()
            || self.reads_tensors()
            || self.list_layers.is_on()
            || self.print_shapes.is_on()
            || self.profile_path.is_on()
    }

    /// Whether slices are to be recorded.
    #[inline(always)]
    pub fn marks(&self) -> bool {
        self.markers.is_on()
    }

    /// Whether tensors may be dumped or scanned in some inference.
    #[inline(always)]
    pub fn reads_tensors(&self) -> bool {
        self.validate.is_on() || self.dump_path.is_on()
    }

    /// Warns of values that do not parse or have no effect, and says how to rebuild if the feature is off.
    pub fn init(&self) {
        self.list_layers.preview();
        self.print_shapes.preview();
        self.dump_path.preview();
        self.dump_sides.preview();
        self.dump_format.preview();
        self.dump_layers.preview();
        self.dump_iterations.preview();
        self.dump_batch_limit.preview();
        self.validate.preview();
        self.markers.preview();
        self.profile_path.preview();
        self.log_path.preview();
        if COMPILED_IN {
            self.warn_if_no_folder();
        }
    }

    /// A variable that says what to dump, and whose value does not parse.
    #[cfg(feature = "gpu-debug")]
    pub(crate) fn invalid_refinement(&self) -> Option<&'static str> {
        let refinements = [
            (self.dump_iterations.is_valid(), self.dump_iterations.variable()),
            (self.dump_layers.is_valid(), self.dump_layers.variable()),
            (self.dump_sides.is_valid(), self.dump_sides.variable()),
            (self.dump_format.is_valid(), self.dump_format.variable()),
            (self.dump_batch_limit.is_valid(), self.dump_batch_limit.variable()),
        ];
        refinements.into_iter().find(|(is_valid, _)| !is_valid).map(|(_, variable)| variable)
    }

    /// Counts the switches that only refine others as read, so that none is reported at exit.
    #[cfg(feature = "gpu-debug")]
    pub(crate) fn ask_for_refinements(&self) {
        self.dump_sides.get();
        self.dump_format.get();
        self.dump_layers.get();
        self.dump_iterations.get();
        self.dump_batch_limit.get();
        self.log_path.get();
    }

    fn warn_if_no_folder(&self) {
        let format = self.dump_format.variable();
        let refinements = [
            (self.dump_layers.preview().is_on(), self.dump_layers.variable()),
            (self.dump_iterations.preview().is_on(), self.dump_iterations.variable()),
            (self.dump_sides.preview().is_on(), self.dump_sides.variable()),
            (self.dump_format.preview() != Format::default_for(format), format),
            (self.dump_batch_limit.preview().is_on(), self.dump_batch_limit.variable()),
        ];
        // Someone who spells out a default, such as `all`, expects a dump too.
        let is_set = |variable| std::env::var_os(variable).is_some_and(|text| !text.is_empty());
        let refinement = refinements.iter().find(|(is_on, variable)| *is_on || is_set(variable));
        if let (Some((_, variable)), false) = (refinement, self.dump_path.preview().is_on()) {
            let path = self.dump_path.variable();
            backend::warn(format_args!(
                "{variable} is set, but nothing is dumped until {path} names a folder"
            ));
        }
    }
}

/// Declares the backend's switches under a library's own prefix and feature.
///
/// ```
/// debugcaps::gpu::switches! {
///     /// `MYLIB_LIST_LAYERS`, `MYLIB_DUMP_TENSORS_PATH` and the rest.
///     pub static DEBUG = prefix("MYLIB_"), feature("debug");
/// }
/// let network = DEBUG.network("decoder");
/// ```
///
/// The feature must turn on `debugcaps/gpu-debug`. The options `package(..)` and `lazy()` of
/// `switch!` may follow it.
#[macro_export]
macro_rules! switches {
    (
        $(#[$attribute:meta])*
        $visibility:vis static $name:ident = prefix($prefix:literal), feature($feature:literal)
            $(, $option:ident $arguments:tt)*;
    ) => {
        $(#[$attribute])*
        $visibility static $name: $crate::Switches<{ $crate::__private::cfg!(feature = $feature) }> = {
            use $crate::__private as p;
            #[cfg(feature = $feature)]
            $crate::__require_gpu_debug!($feature);
            p::switch! {
                /// Print each layer's id in execution order.
                static LIST_LAYERS: p::Listing =
                    env(p::concat!($prefix, "LIST_LAYERS")), feature($feature) $(, $option $arguments)*, no_events(),
                    intervenes(|it| *it == p::Listing::Exit);
                /// Print the shapes of the model's inputs after each inference.
                static PRINT_SHAPES: p::bool =
                    env(p::concat!($prefix, "PRINT_INPUT_DATA_SHAPES")), feature($feature) $(, $option $arguments)*, no_events();
                /// Write the layers' tensors to this folder.
                static DUMP_PATH: p::PathBuf =
                    env(p::concat!($prefix, "DUMP_TENSORS_PATH")), feature($feature) $(, $option $arguments)*, no_events();
                /// Dump a layer's inputs, its outputs or both.
                static DUMP_SIDES: p::Sides =
                    env(p::concat!($prefix, "DUMP_TENSORS")), feature($feature) $(, $option $arguments)*, no_events();
                /// The format of dumps. Each keeps every value.
                static DUMP_FORMAT: p::Format =
                    env(p::concat!($prefix, "DUMP_TENSORS_FORMAT")), feature($feature),
                    default(p::Format::default_for($prefix)) $(, $option $arguments)*, no_events();
                /// Dump only these layers: ids, names or regular expressions, between spaces or commas.
                static DUMP_LAYERS: p::String =
                    env(p::concat!($prefix, "DUMP_LAYER_NAMES")), feature($feature) $(, $option $arguments)*, no_events();
                /// Dump only these inferences of each model, counted from 0.
                static DUMP_ITERATIONS: p::Iterations =
                    env(p::concat!($prefix, "DUMP_ITERATIONS")), feature($feature) $(, $option $arguments)*, no_events();
                /// Dump at most this many items of each tensor's first axis.
                static DUMP_BATCH_LIMIT: p::Option<p::usize> =
                    env(p::concat!($prefix, "DUMP_BATCH_LIMIT")), feature($feature) $(, $option $arguments)*, no_events();
                /// Name the layer that produces a NaN or an infinity.
                static VALIDATE: p::Validation =
                    env(p::concat!($prefix, "VALIDATE_OUTPUT_BUFFER")), feature($feature) $(, $option $arguments)*, no_events(),
                    intervenes(|it| *it == p::Validation::Panic);
                /// Record a slice for each layer.
                static MARKERS: p::bool =
                    env(p::concat!($prefix, "ENABLE_MARKER")), feature($feature) $(, $option $arguments)*;
                /// Write each layer's mean time to a CSV file in this folder.
                static PROFILE_PATH: p::PathBuf =
                    env(p::concat!($prefix, "DUMP_PROFILING_DATA_PATH")), feature($feature) $(, $option $arguments)*, no_events();
                /// Write the list of layers and all messages about them to this file.
                static LOG_PATH: p::PathBuf =
                    env(p::concat!($prefix, "LOG_TO_FILE")), feature($feature) $(, $option $arguments)*, no_events();
            }
            $crate::Switches {
                list_layers: &LIST_LAYERS,
                print_shapes: &PRINT_SHAPES,
                dump_path: &DUMP_PATH,
                dump_sides: &DUMP_SIDES,
                dump_format: &DUMP_FORMAT,
                dump_layers: &DUMP_LAYERS,
                dump_iterations: &DUMP_ITERATIONS,
                dump_batch_limit: &DUMP_BATCH_LIMIT,
                validate: &VALIDATE,
                markers: &MARKERS,
                profile_path: &PROFILE_PATH,
                log_path: &LOG_PATH,
            }
        };
    };
}

// Chosen here, because a `cfg` in the expansion would see the caller's features.
#[cfg(feature = "gpu-debug")]
#[doc(hidden)]
#[macro_export]
macro_rules! __require_gpu_debug {
    ($feature:literal) => {};
}

#[cfg(not(feature = "gpu-debug"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __require_gpu_debug {
    ($feature:literal) => {
        $crate::__private::compile_error!($crate::__private::concat!(
            "feature `",
            $feature,
            "` is on, but `debugcaps/gpu-debug` is not. In Cargo.toml, write: ",
            $feature,
            " = [\"debugcaps/gpu-debug\"]"
        ));
    };
}

switches! {
    /// The `OV_GPU_` variables, which [`Network::new`](crate::Network::new) obeys.
    pub static SWITCHES = prefix("OV_GPU_"), feature("gpu-debug"), package("debugcaps"), lazy();
}
