//! A folder of dumped tensors, and its index.
//!
//! The index has one JSON object a line: a header, and then one for each file, written once that
//! file is whole. So whatever it names is good after a crash. docs/reference/layers.md describes
//! the fields.

use super::common::lock;
use super::filter::Filter;
use super::formats::Dense;
use super::log::Log;
use super::model::Model;
use super::values::Port;
use crate::blame::Call;
use crate::settings::{Format, Iterations, Sides};
use crate::switches::Switches;
use crate::tensor::Tensor;
use debugcaps_core::SwitchValue;
use debugcaps_core::backend::{self, create_unique, safe_file_name};
use serde_json::json;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

const INDEX: &str = "debugcaps-index.jsonl";
const INDEX_HEADER: &str = "{\"format\":\"debugcaps-tensors\",\"version\":1}\n";

/// One for each distinct `Request`, shared by all models: a filter may name layers of several.
static DUMPERS: Mutex<Vec<Arc<Dumper>>> = Mutex::new(Vec::new());

/// What the switches ask for.
#[derive(PartialEq)]
struct Request {
    folder: PathBuf,
    sides: Sides,
    format: Format,
    layers: String,
    iterations: Iterations,
    batch_limit: Option<usize>,
}

pub(super) struct Dumper {
    request: Request,
    switches: &'static Switches<true>,
    log: Log,
    filter: Mutex<Filter>,
    index: Arc<Mutex<Option<Index>>>,
    /// The most inferences that any one model has begun.
    iterations_run: AtomicU64,
    has_selected_an_iteration: AtomicBool,
    written: AtomicU64,
    failed: AtomicU64,
    unreadable: AtomicU64,
}

struct Index {
    file: File,
    path: PathBuf,
}

impl Dumper {
    /// The dumper for this inference, unless the iteration is not one to dump.
    pub(super) fn of(model: &Model, iteration: u64) -> Option<Arc<Self>> {
        let switches = model.switches;
        if let Some(variable) = switches.invalid_refinement() {
            backend::warn(format_args!("nothing is dumped until {variable} is corrected or unset"));
            return None;
        }
        let dumper = Self::for_request(
            model,
            Request {
                folder: switches.dump_path.get(),
                sides: switches.dump_sides.get(),
                format: switches.dump_format.get(),
                layers: switches.dump_layers.get(),
                iterations: switches.dump_iterations.get(),
                batch_limit: switches.dump_batch_limit.get(),
            },
        );
        dumper.iterations_run.fetch_max(iteration + 1, Relaxed);
        if !dumper.request.iterations.contains(iteration) {
            return None;
        }
        dumper.has_selected_an_iteration.store(true, Relaxed);
        if let Some(graph) = &*lock(&model.graph) {
            lock(&dumper.filter).expect(&graph.text);
        }
        // Somebody may have cleared the folder of a service that is still running.
        lock(&dumper.index).take_if(|index| !index.path.exists());
        Some(dumper)
    }

    fn for_request(model: &Model, request: Request) -> Arc<Self> {
        let mut dumpers = lock(&DUMPERS);
        if let Some(dumper) = dumpers.iter().find(|dumper| dumper.request == request) {
            return dumper.clone();
        }
        if dumpers.is_empty() {
            backend::at_exit(|| lock(&DUMPERS).iter().for_each(|dumper| dumper.conclude()));
        }
        let neighbour = dumpers.iter().find(|dumper| dumper.request.folder == request.folder);
        let dumper = Arc::new(Self {
            switches: model.switches,
            log: model.log(),
            filter: Mutex::new(Filter::new(&request.layers)),
            index: neighbour.map(|dumper| dumper.index.clone()).unwrap_or_default(),
            iterations_run: AtomicU64::new(0),
            has_selected_an_iteration: AtomicBool::new(false),
            written: AtomicU64::new(0),
            failed: AtomicU64::new(0),
            unreadable: AtomicU64::new(0),
            request,
        });
        dumpers.push(dumper.clone());
        dumper
    }

    pub(super) fn selects(&self, call: &Call) -> bool {
        lock(&self.filter).selects(call)
    }

    pub(super) fn wants(&self, port: Port) -> bool {
        !matches!(
            (self.request.sides, port),
            (Sides::In, Port::Output(_)) | (Sides::Out, Port::Input(_))
        )
    }

    /// Counts a tensor that was wanted, and whose values could not be had.
    pub(super) fn could_not_read(&self) {
        self.unreadable.fetch_add(1, Relaxed);
    }

    /// Dumps a tensor whose elements are `bytes`, and returns the file's path.
    pub(super) fn write(
        &self,
        (model, iteration): (&Model, u64),
        call: &Call,
        port: Port,
        tensor: &Tensor<'_>,
        mut bytes: &[u8],
    ) -> Option<String> {
        let mut shape = tensor.shape.to_vec();
        if let (Some(limit), Some(batch @ 1..)) = (self.request.batch_limit, shape.first_mut()) {
            let kept = limit.clamp(1, *batch);
            (bytes, *batch) = (&bytes[..bytes.len() / *batch * kept], kept);
        }
        let dense = Dense { dtype: tensor.dtype, shape: &shape, full_shape: tensor.shape, bytes };
        match backend::writing(|| self.write_and_index((model, iteration), call, port, &dense)) {
            Ok(path) => {
                self.written.fetch_add(1, Relaxed);
                Some(path.display().to_string())
            }
            Err(error) => {
                if self.failed.fetch_add(1, Relaxed) == 0 {
                    let (folder, variable) =
                        (self.request.folder.display(), self.switches.dump_path.variable());
                    self.log.say(format_args!(
                        "cannot dump a tensor to {folder}: {error}. \
                         Set {variable} to a folder that can be written and has room"
                    ));
                }
                None
            }
        }
    }

    fn write_and_index(
        &self,
        (model, iteration): (&Model, u64),
        call: &Call,
        port: Port,
        dense: &Dense<'_>,
    ) -> io::Result<PathBuf> {
        let (network, iteration, format) = (model.number, iteration, self.request.format);
        // Before the first file, so that the folder is never mistaken for one of OpenVINO's.
        self.append_to_index("")?;
        let (id, suffix) = (safe_file_name(&call.id.replace(' ', "_")), dense.suffix(format));
        let name = format!("program{network}_network{network}_{iteration}_{id}_{port}{suffix}");
        let (file, path) = create_unique(&self.request.folder.join(name))?;
        let entry = json!({
            "file": path.file_name().map(|name| name.to_string_lossy()),
            "format": format.to_text(),
            "exact": true,
            "network": network,
            "network_name": model.name,
            "iteration": iteration,
            "order": call.order,
            "depth": call.depth,
            "id": call.id,
            "type": call.kind,
            "name": call.name,
            "call": call.number,
            "port": port.to_string(),
            "dtype": dense.dtype.name(),
            "shape": dense.shape,
            "full_shape": dense.full_shape,
        });
        let written =
            dense.write(format, file).and_then(|()| self.append_to_index(&format!("{entry}\n")));
        written.inspect_err(|_| drop(std::fs::remove_file(&path)))?;
        Ok(path)
    }

    fn append_to_index(&self, line: &str) -> io::Result<()> {
        let mut index = lock(&self.index);
        let index = match &mut *index {
            Some(index) => index,
            none => none.insert(self.create_index(&self.request.folder)?),
        };
        index.file.write_all(line.as_bytes())
    }

    fn create_index(&self, folder: &Path) -> io::Result<Index> {
        let (mut file, path) = create_unique(&folder.join(INDEX))?;
        file.write_all(INDEX_HEADER.as_bytes())
            .inspect_err(|_| drop(std::fs::remove_file(&path)))?;
        if !path.ends_with(INDEX) {
            self.log.say(format_args!(
                "{} holds another run's dumps. They are kept, and {} lists this run's",
                folder.display(),
                path.display()
            ));
        }
        Ok(Index { file, path })
    }

    /// A service may never exit, so a filter that selects nothing at all is reported at once.
    pub(super) fn inference_ended(&self) {
        if !lock(&self.filter).has_matched() {
            self.report_unmatched();
        }
    }

    fn report_unmatched(&self) {
        for complaint in lock(&self.filter).complaints() {
            self.log.say(format_args!("{}: {complaint}", self.switches.dump_layers.variable()));
        }
    }

    fn conclude(&self) {
        self.report_unmatched();
        if !self.has_selected_an_iteration.load(Relaxed) {
            self.log.say(format_args!(
                "{}={} matched nothing: the iterations that ran were 0 to {}",
                self.switches.dump_iterations.variable(),
                self.request.iterations.to_text(),
                self.iterations_run.load(Relaxed).saturating_sub(1),
            ));
        }
        let (written, folder) = (self.written.load(Relaxed), self.request.folder.display());
        let noun = if written == 1 { "tensor" } else { "tensors" };
        let mut message = format!("dumped {written} {noun} to {folder}");
        if let failed @ 1.. = self.failed.load(Relaxed) {
            message += &format!(", and lost {failed}");
        }
        if let unreadable @ 1.. = self.unreadable.load(Relaxed) {
            message += &format!(". The values of {unreadable} more could not be read");
        }
        self.log.say(message);
    }
}
