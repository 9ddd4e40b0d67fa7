//! Runs a session with a switch on.
//!
//! ONNX Runtime calls nobody between nodes. Times come from its profile, afterwards. Tensors come
//! from a twin of the session, in which every tensor is an output. The user's results are never the
//! twin's, so they stay the same.

use crate::graph::Graph;
use crate::profile::{Profile, Timed};
use crate::sendable::Sendable;
use crate::view::View;
use debugcaps::backend::{printable, warn};
use debugcaps::gpu::{Network, Step};
use ort::session::builder::{GraphOptimizationLevel, SessionBuilder};
use ort::session::{RunOptions, Session, SessionInputValue, SessionOutputs};
use ort::value::DynValue;
use std::collections::HashMap;
use std::error::Error;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

type Inputs<'a> = &'a [(String, &'a DynValue)];

pub(crate) struct Observer {
    /// Absolute, since the program may change its folder.
    path: PathBuf,
    /// When the file had been written, as it was loaded.
    written: Option<SystemTime>,
    parts: Sendable,
    /// These are made when they are first needed.
    model: Option<(Graph, Network)>,
    twin: Option<Session>,
}

impl Observer {
    pub(crate) fn new(builder: SessionBuilder, path: &Path) -> Self {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let parts = Sendable { builder: Some(builder), options: None };
        Self { written: written(&path), path, parts, model: None, twin: None }
    }

    pub(crate) fn run<'s>(
        &'s mut self,
        session: &'s mut Session,
        inputs: Inputs<'_>,
    ) -> ort::Result<SessionOutputs<'s>> {
        let path = &*self.path;
        let (graph, network) =
            self.model.get_or_insert_with(|| read_model(path, self.written, session));
        let step = network.step();
        for (name, value) in inputs {
            step.input(name, View::of(Some(value)).tensor());
        }
        if step.reads_tensors()
            && let Some(builder) = self.parts.builder.take()
        {
            self.twin =
                or_warn(make_twin(builder, path, self.written, graph), "get the tensors", path);
        }
        let twin = self.twin.as_mut().filter(|_| step.reads_tensors());
        let has_reported = twin.is_some_and(|twin| {
            or_warn(report_tensors(twin, inputs, graph, &step, path), "get the tensors", path)
                .is_some()
        });

        if !has_reported || graph.nodes.is_empty() {
            step.missed_tensors();
        }

        let options = self.parts.options.insert(RunOptions::new()?);
        let profile = (!has_reported).then(|| start_profile(&step, options, path)).flatten();
        let outputs = session.run_with_options(borrowed(inputs), options)?;
        for Timed { name, kind, track, when, inputs, outputs } in timed_nodes(profile, path) {
            report(&step, &kind, graph.name_of(&name), [&inputs, &outputs], Some((&track, when)));
        }
        // Fused nodes can overflow where the twin's do not.
        for name in outputs.keys().filter(|_| step.reads_tensors()) {
            let result = [View::of(outputs.get(name))];
            let unseen = [View::of(None)];
            report(&step, "Result", name, [&unseen, &result], None);
        }
        Ok(outputs)
    }
}

fn written(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

fn read_again(path: &Path, loaded: Option<SystemTime>) -> Result<Vec<u8>, Box<dyn Error>> {
    let model = std::fs::read(path)?;
    if written(path) == loaded {
        Ok(model)
    } else {
        Err("it has changed since it was loaded".into())
    }
}

fn read_model(path: &Path, loaded: Option<SystemTime>, session: &Session) -> (Graph, Network) {
    let read = || Ok(Graph::read(&read_again(path, loaded)?)?);
    let graph = or_warn(read(), "list the nodes", path).unwrap_or_default();
    let network =
        Network::new(path.file_name().unwrap_or_default().display()).with_graph(|layers| {
            session.inputs().iter().for_each(|input| layers.input(input.name()));
            graph.declare(layers);
        });
    (graph, network)
}

fn make_twin(
    builder: SessionBuilder,
    path: &Path,
    loaded: Option<SystemTime>,
    graph: &Graph,
) -> Result<Session, Box<dyn Error>> {
    let mut model = read_again(path, loaded)?;
    graph.expose(&mut model);
    let folder = path.parent().unwrap_or(path).to_string_lossy();
    let builder = builder.with_optimization_level(GraphOptimizationLevel::Disable)?;
    // The user's own file of that setting must not be replaced by the twin's.
    let builder = builder.with_optimized_model_path("")?;
    let key = "session.model_external_initializers_file_folder_path";
    Ok(builder.with_config_entry(key, folder)?.commit_from_memory(&model)?)
}

fn report_tensors(
    twin: &mut Session,
    inputs: Inputs<'_>,
    graph: &Graph,
    step: &Step,
    path: &Path,
) -> Result<(), Box<dyn Error>> {
    let mut options = RunOptions::new()?;
    let profile = start_profile(step, &mut options, path);
    let outputs = twin.run_with_options(borrowed(inputs), &options)?;
    let timed = timed_nodes(profile, path);
    let timed: HashMap<_, _> = timed.iter().map(|node| (graph.name_of(&node.name), node)).collect();
    let given = inputs.iter().map(|(name, value)| (name.as_str(), *value));
    let values: HashMap<_, _> =
        outputs.keys().enumerate().map(|(at, name)| (name, &outputs[at])).chain(given).collect();
    for node in &graph.nodes {
        // A body reads tensors from around it, and others of its own.
        let captured = node.read_in_bodies().into_iter().filter(|name| values.contains_key(name));
        let view = |name: &str| (!name.is_empty()).then(|| View::of(values.get(name).copied()));
        let inputs =
            Vec::from_iter(node.inputs.iter().map(String::as_str).chain(captured).filter_map(view));
        let outputs = Vec::from_iter(node.outputs.iter().filter_map(|name| view(name)));
        let ran = timed.get(node.name()).map(|it| (it.track.as_str(), it.when.clone()));
        report(step, &node.kind, node.name(), [&inputs, &outputs], ran);
    }
    Ok(())
}

fn report(
    step: &Step,
    kind: &str,
    name: &str,
    sides: [&[View<'_>]; 2],
    ran: Option<(&str, std::ops::Range<std::time::Instant>)>,
) {
    let [inputs, outputs] = sides.map(|side| side.iter().map(View::tensor).collect::<Vec<_>>());
    step.past_layer(kind, name, &inputs, &outputs, ran);
}

fn borrowed<'a>(inputs: Inputs<'a>) -> Vec<(&'a str, SessionInputValue<'a>)> {
    inputs.iter().map(|(name, value)| (name.as_str(), (*value).into())).collect()
}

fn start_profile(step: &Step, options: &mut RunOptions, path: &Path) -> Option<Profile> {
    or_warn(step.times_layers().then(|| Profile::start(options))?, "time the nodes", path)
}

fn timed_nodes(profile: Option<Profile>, path: &Path) -> Vec<Timed> {
    profile.and_then(|it| or_warn(it.nodes(), "time the nodes", path)).unwrap_or_default()
}

/// Our own failure must not be the program's.
fn or_warn<T>(result: Result<T, Box<dyn Error>>, task: impl Display, path: &Path) -> Option<T> {
    let complain = |error: Box<dyn Error>| {
        let cause = printable(&error.to_string()).into_owned();
        warn(format_args!("cannot {task} of {}: {cause}", path.display()));
    };
    result.map_err(complain).ok()
}
