//! Runs a session with a switch on.
//!
//! ONNX Runtime calls nobody between nodes. Times come from its profile, afterwards. Tensors come
//! from a twin of the session, in which every tensor is an output. The user's results are never the
//! twin's, so they stay the same.

use crate::graph::{Graph, unrounded};
use crate::profile::{Profile, Timed};
use crate::sendable::Sendable;
use crate::source::Source;
use crate::twin;
use crate::view::View;
use debugcaps::backend::{printable, warn};
use debugcaps::gpu::{Network, Step};
use ort::session::builder::SessionBuilder;
use ort::session::{RunOptions, SelectedOutputMarker, Session, SessionInputValue, SessionOutputs};
use ort::value::DynValue;
use std::any::Any;
use std::collections::HashMap;
use std::error::Error;
use std::fmt::Display;
use std::path::Path;

type Inputs<'a> = &'a [(String, &'a DynValue)];

pub(crate) struct Observer {
    source: Source,
    parts: Sendable,
    /// These are made when they are first needed.
    model: Option<(Graph, Network)>,
    twin: Option<Session>,
}

impl Observer {
    pub(crate) fn new(builder: SessionBuilder, path: &Path) -> Self {
        let parts = Sendable { builder: Some(builder), options: None };
        Self { source: Source::new(path), parts, model: None, twin: None }
    }

    pub(crate) fn run<'s>(
        &'s mut self,
        session: &'s mut Session,
        inputs: Inputs<'_>,
    ) -> ort::Result<SessionOutputs<'s>> {
        let (step, has_reported) = self.begin(session, inputs, None);
        let (path, options) = (&*self.source.path, self.parts.options.insert(RunOptions::new()?));
        let profile = (!has_reported).then(|| start_profile(&step, options, path)).flatten();
        let outputs = session.run_with_options(borrowed(inputs), options);
        let timed = match outputs {
            Ok(_) => timed_nodes(profile, path),
            // The failure has its own message.
            Err(_) => profile.and_then(|profile| profile.nodes().ok()).unwrap_or_default(),
        };
        for Timed { name, kind, track, when, inputs, outputs } in timed {
            let name =
                self.model.as_ref().map_or(name.as_str().into(), |(graph, _)| graph.name_of(&name));
            report(&step, &kind, &name, [&inputs, &outputs], Some((&track, when)));
        }
        report_results(&step, outputs)
    }

    pub(crate) fn run_with_options<'r, O: SelectedOutputMarker + 'static>(
        &mut self,
        session: &'r mut Session,
        inputs: Inputs<'_>,
        options: &'r RunOptions<O>,
    ) -> ort::Result<SessionOutputs<'r>> {
        // The twin needs their adapters, but must not be limited to their outputs, or write in those.
        let (step, _) = self.begin(session, inputs, (options as &dyn Any).downcast_ref());
        if step.times_layers() {
            warn(
                "`run_with_options` gives no node's time, as that would change your options. Use `run`",
            );
        }
        report_results(&step, session.run_with_options(borrowed(inputs), options))
    }

    /// Reports the inputs, and the nodes if their tensors are wanted. Returns whether it did the latter.
    fn begin(
        &mut self,
        session: &Session,
        inputs: Inputs<'_>,
        options: Option<&RunOptions>,
    ) -> (Step, bool) {
        let (source, path) = (&self.source, &*self.source.path);
        let (graph, network) = self.model.get_or_insert_with(|| read_model(source, session));
        let step = network.step();
        for (name, value) in inputs {
            step.input(name, View::of(Some(value)).tensor());
        }
        if step.reads_tensors()
            && let Some(builder) = self.parts.builder.take()
        {
            self.twin = or_warn(twin::make(builder, source, graph), "get the tensors", path);
        }
        let twin = self.twin.as_mut().filter(|_| step.reads_tensors());
        let has_reported = twin.is_some_and(|twin| {
            let reported = report_tensors(twin, inputs, options, graph, &step, path);
            or_warn(reported, "get the tensors", path).is_some()
        });
        if !has_reported || graph.nodes.is_empty() {
            step.missed_tensors();
        }
        (step, has_reported)
    }
}

/// These are the user's own, and so show an overflow that only fused nodes have.
fn report_results<'r>(
    step: &Step,
    outputs: ort::Result<SessionOutputs<'r>>,
) -> ort::Result<SessionOutputs<'r>> {
    let outputs = outputs.inspect_err(|_| step.missed_tensors())?;
    for name in outputs.keys() {
        step.output(name, View::of(outputs.get(name)).tensor());
    }
    Ok(outputs)
}

fn read_model(source: &Source, session: &Session) -> (Graph, Network) {
    let read = || Ok(Graph::read(&source.read()?)?);
    let graph = or_warn(read(), "list the nodes", &source.path).unwrap_or_default();
    let network =
        Network::new(source.path.file_name().unwrap_or_default().display()).with_graph(|layers| {
            session.inputs().iter().for_each(|input| layers.input(input.name()));
            graph.declare(layers);
            session.outputs().iter().for_each(|output| layers.output(output.name()));
        });
    (graph, network)
}

fn report_tensors(
    twin: &mut Session,
    inputs: Inputs<'_>,
    users_options: Option<&RunOptions>,
    graph: &Graph,
    step: &Step,
    path: &Path,
) -> Result<(), Box<dyn Error>> {
    let mut options = RunOptions::new()?;
    let profile =
        users_options.is_none().then(|| start_profile(step, &mut options, path)).flatten();
    let outputs = twin.run_with_options(borrowed(inputs), users_options.unwrap_or(&options))?;
    let timed = timed_nodes(profile, path);
    let timed: HashMap<_, _> = timed.iter().map(|node| (graph.name_of(&node.name), node)).collect();
    let given = inputs.iter().map(|(name, value)| (name.as_str(), *value));
    let values: HashMap<_, _> =
        outputs.keys().enumerate().map(|(at, name)| (name, &outputs[at])).chain(given).collect();
    let view_of = |name: &str| View::of(values.get(name).copied());
    let view = |name: &str| {
        (!name.is_empty()).then(|| view_of(name).unless_rounded_from(view_of(&unrounded(name))))
    };
    for node in &graph.nodes {
        // A body reads tensors from around it, and others of its own.
        let captured = node.read_in_bodies().into_iter().filter(|name| values.contains_key(name));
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
