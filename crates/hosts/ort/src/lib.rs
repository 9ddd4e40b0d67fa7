//! Debug capabilities for models that run on [ONNX Runtime](https://onnxruntime.ai), through `ort`.
//!
//! Call [`commit_from_file`] in place of the builder's own. With the feature `gpu-debug`, the program
//! then answers `OV_GPU_ENABLE_MARKER`, `OV_GPU_VALIDATE_OUTPUT_BUFFER` and the other variables of
//! [`debugcaps::gpu`].
//!
//! ```no_run
//! use ort::{session::Session, value::Tensor};
//!
//! let environment = ort::init().build()?;
//! let mut session = debugcaps_ort::commit_from_file(Session::builder(&environment)?, "model.onnx")?;
//! let outputs = session.run(ort::inputs![Tensor::from_array(([1, 2], vec![0.5_f32, 2.0]))?])?;
//! # Ok::<(), ort::Error>(())
//! ```

mod graph;
mod observer;
mod profile;
mod sendable;
mod source;
mod twin;
mod view;

use debugcaps::gpu;
use observer::Observer;
use ort::session::builder::SessionBuilder;
use ort::session::{RunOptions, SelectedOutputMarker, SessionInputs, SessionOutputs};
use ort::value::DynValue;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::path::Path;

debugcaps::forward_features!("gpu-debug");

/// As [`SessionBuilder::commit_from_file`], for a session whose nodes can be observed.
pub fn commit_from_file(
    mut builder: SessionBuilder,
    path: impl AsRef<Path>,
) -> ort::Result<Session> {
    gpu::init();
    let observer = Observer::new(builder.clone(), path.as_ref());
    Ok(Session { inner: builder.commit_from_file(path)?, observer })
}

/// An ONNX Runtime session, to which it dereferences. [`run`](Self::run) and
/// [`run_with_options`](Self::run_with_options) are observed.
pub struct Session {
    inner: ort::session::Session,
    observer: Observer,
}

impl Session {
    /// As `ort`'s own `run`, with the same results, and reports each node to the `OV_GPU_` switches.
    ///
    /// A session counts its iterations from its first run with a switch on.
    #[inline]
    pub fn run<'s, 'i, 'v: 'i, const N: usize>(
        &'s mut self,
        inputs: impl Into<SessionInputs<'i, 'v, N>>,
    ) -> ort::Result<SessionOutputs<'s>> {
        if !gpu::SWITCHES.is_on() {
            return self.inner.run(inputs);
        }
        let inputs = inputs.into();
        let named = by_name(&self.inner, &inputs);
        self.observer.run(&mut self.inner, &named)
    }

    /// As [`run`](Self::run), for `ort`'s `run_with_options`. It gives no node's time.
    #[inline]
    pub fn run_with_options<
        'r,
        's: 'r,
        'i,
        'v: 'i,
        O: SelectedOutputMarker + 'static,
        const N: usize,
    >(
        &'s mut self,
        inputs: impl Into<SessionInputs<'i, 'v, N>>,
        options: &'r RunOptions<O>,
    ) -> ort::Result<SessionOutputs<'r>> {
        if !gpu::SWITCHES.is_on() {
            return self.inner.run_with_options(inputs, options);
        }
        let inputs = inputs.into();
        let named = by_name(&self.inner, &inputs);
        self.observer.run_with_options(&mut self.inner, &named, options)
    }
}

fn by_name<'a, const N: usize>(
    session: &ort::session::Session,
    inputs: &'a SessionInputs<'_, '_, N>,
) -> Vec<(String, &'a DynValue)> {
    let names = session.inputs().iter().map(|input| input.name().to_owned());
    match inputs {
        SessionInputs::ValueMap(all) => {
            all.iter().map(|(name, value)| (name.to_string(), &**value)).collect()
        }
        SessionInputs::ValueSlice(all) => names.zip(all.iter().map(Deref::deref)).collect(),
        SessionInputs::ValueArray(all) => names.zip(all.iter().map(Deref::deref)).collect(),
    }
}

impl Deref for Session {
    type Target = ort::session::Session;

    fn deref(&self) -> &Self::Target {
        &self.inner
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.inner
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(out)
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/reference/ort.md")]
mod manual {}
