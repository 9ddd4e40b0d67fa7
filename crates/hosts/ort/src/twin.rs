//! The second session, in which every tensor is an output.
#![allow(unsafe_code)]

use crate::graph::Graph;
use crate::source::Source;
use ort::AsPointer;
use ort::session::Session;
use ort::session::builder::{GraphOptimizationLevel, SessionBuilder};
use ort::value::TensorElementType;
use std::collections::HashSet;
use std::error::Error;

/// `builder` is a copy of the user's.
pub(crate) fn make(
    builder: SessionBuilder,
    source: &Source,
    graph: &Graph,
) -> Result<Session, Box<dyn Error>> {
    let mut model = source.read()?;
    graph.expose(&mut model);
    let folder = source.path.parent().unwrap_or(&source.path).to_string_lossy();
    let builder = builder.with_optimization_level(GraphOptimizationLevel::Disable)?;
    let key = "session.model_external_initializers_file_folder_path";
    let builder = builder.with_config_entry(key, folder)?;
    // The user's own optimised model and profile must not be replaced by the twin's.
    let mut builder = builder.with_optimized_model_path("")?;
    // SAFETY: the options are the builder's own and alive. The call cannot fail, so has no status to free.
    let _ = unsafe { (ort::api().DisableProfiling)(builder.ptr_mut()) };

    // Only a session knows the types of inner tensors.
    let twin = builder.commit_from_memory(&model)?;
    let outputs = twin.outputs().iter();
    let halves =
        outputs.filter(|output| output.dtype().tensor_type() == Some(TensorElementType::Float16));
    let halves: HashSet<_> = halves.map(|output| output.name()).collect();
    if !graph.expose_unrounded(&mut model, |name| halves.contains(name)) {
        return Ok(twin);
    }
    drop(twin);
    Ok(builder.commit_from_memory(&model)?)
}
