//! One layer, from its inputs to its outputs.

use super::blame::Seen;
use super::inference::Inference;
use super::names::Call;
use super::{CATEGORY, lock, profile, scan, values};
use crate::Tensor;
use debugcaps_core::backend::{self, Site, printable};
use debugcaps_core::{Range, Value};
use std::time::Instant;
use values::Port;

type Tensors<'a, 't> = &'a mut dyn Iterator<Item = Tensor<'t>>;

pub(super) struct Running<'s> {
    pub(super) inference: &'s Inference,
    pub(super) depth: usize,
    slice: Range,
    /// Absent if there is only the slice to record, which then allocates nothing.
    inspection: Option<Box<Inspection>>,
}

struct Inspection {
    call: Call,
    is_dumped: bool,
    files: Vec<String>,
    inputs: Vec<Seen>,
    input_layouts: String,
    kernel: Option<String>,
    start: Instant,
}

impl<'s> Running<'s> {
    pub(super) fn begin(
        inference: &'s Inference,
        depth: usize,
        kind: &str,
        name: &str,
        inputs: Tensors<'_, '_>,
    ) -> Self {
        let mut guard = lock(&inference.state);
        let state = &mut *guard;
        if let Some((_, list)) = &mut state.list {
            list.layer_at(depth, kind, name);
        }
        let (id, number) = state.scratch.namer.next(kind, name);
        let order = state.layers_begun;
        state.layers_begun += 1;
        if !inference.reads_tensors() && !inference.profiles {
            let slice = open_slice(inference, id, kind, number, &mut state.scratch.shapes, inputs);
            return Self { inference, depth, slice, inspection: None };
        }
        let call =
            Call { id: id.into(), kind: kind.into(), name: name.into(), number, order, depth };
        drop(guard);

        let inputs: Vec<_> = inputs.collect();
        let mut inspection = Box::new(Inspection {
            is_dumped: inference.dumper.as_ref().is_some_and(|dumper| dumper.selects(&call)),
            call,
            files: Vec::new(),
            inputs: Vec::new(),
            input_layouts: if inference.profiles {
                profile::layouts(&inputs)
            } else {
                String::new()
            },
            kernel: None,
            start: Instant::now(),
        });
        inspection.inputs = inspection.read(inference, Port::Input, &inputs);
        let (id, shapes) = (&inspection.call.id, &mut String::new());
        let slice = open_slice(inference, id, kind, number, shapes, &mut inputs.into_iter());
        inspection.start = Instant::now();
        Self { inference, depth, slice, inspection: Some(inspection) }
    }

    pub(super) fn set_kernel(&mut self, kernel: &str) {
        self.slice.record("kernel", kernel);
        if let Some(inspection) = &mut self.inspection {
            inspection.kernel = Some(kernel.to_owned());
        }
    }

    pub(super) fn finish(mut self, outputs: Tensors<'_, '_>) {
        let Some(mut inspection) = self.inspection.take() else {
            return self.record_outputs(outputs);
        };
        let (inference, time) = (self.inference, inspection.start.elapsed());
        let outputs: Vec<_> = outputs.collect();
        self.record_outputs(&mut outputs.iter().copied());
        let seen = inspection.read(inference, Port::Output, &outputs);
        let Inspection { call, files, inputs, input_layouts, kernel, .. } = *inspection;
        if !files.is_empty() {
            self.slice.record("dumps", files.join("\n").as_str());
        }
        if inference.validates {
            let (model, blame) = (&inference.model, &mut lock(&inference.state).blame);
            if let Some(verdict) = blame.judge(model, inference.iteration, &call, inputs, &seen) {
                self.slice.record("bad_values", verdict);
            }
        }
        if inference.profiles {
            let row = profile::Row {
                id: call.id,
                kind: call.kind,
                network_inputs: lock(&inference.state).input_layouts.join(";"),
                inputs: input_layouts,
                outputs: profile::layouts(&outputs),
                kernel,
            };
            inference.model.with_profile(|profile| profile.add(row, call.order, time));
        }
    }

    #[cold]
    pub(super) fn fail(&self) {
        self.slice.record("failed", true);
        lock(&self.inference.state).has_failed = true;
    }

    fn record_outputs(&self, outputs: Tensors<'_, '_>) {
        if self.slice.is_on() {
            let shapes = &mut lock(&self.inference.state).scratch.shapes;
            self.slice.record("outputs", values::describe(shapes, outputs));
        }
    }
}

fn open_slice(
    inference: &Inference,
    id: &str,
    kind: &str,
    call: u64,
    shapes: &mut String,
    inputs: Tensors<'_, '_>,
) -> Range {
    static LAYER: Site =
        Site::new(CATEGORY, "layer", &["type", "network", "iteration", "call", "inputs"]);
    if !inference.marks {
        return Range::default();
    }
    let values = [
        Value::Text(kind),
        Value::Unsigned(inference.model.number),
        Value::Unsigned(inference.iteration),
        if call > 1 { Value::Unsigned(call) } else { Value::Absent },
        Value::Text(values::describe(shapes, inputs)),
    ];
    backend::range(&LAYER, Some(id), &values)
}

impl Inspection {
    /// Dumps and scans one side of the layer, as far as the switches ask.
    fn read(
        &mut self,
        inference: &Inference,
        side: fn(usize) -> Port,
        tensors: &[Tensor<'_>],
    ) -> Vec<Seen> {
        static FETCH: Site = Site::new(CATEGORY, "fetch tensor", &["layer", "network", "port"]);
        static DUMP: Site = Site::new(CATEGORY, "dump tensor", &["layer", "network", "port"]);
        static SCAN: Site = Site::new(CATEGORY, "scan tensor", &["layer", "network", "port"]);
        let (call, model) = (&self.call, &inference.model);
        let mut seen = Vec::new();
        for (index, tensor) in tensors.iter().enumerate() {
            let port = side(index);
            let slice = |site| {
                if !inference.marks {
                    return Range::default();
                }
                let (id, port) = (Value::Text(&call.id), port.to_string());
                backend::range(site, None, &[id, Value::Unsigned(model.number), Value::Text(&port)])
            };
            let dumper = inference.dumper.as_ref().filter(|it| self.is_dumped && it.wants(port));
            // Integers cannot be NaN, but an input's range may explain one.
            let is_scanned =
                inference.validates && (matches!(port, Port::Input(_)) || tensor.dtype.is_float());
            let mut summary = None;
            if (dumper.is_some() || is_scanned) && tensor.is_readable() {
                let fetching = tensor.needs_copying().then(|| slice(&FETCH));
                let bytes = tensor.row_major();
                drop(fetching);
                match bytes {
                    Ok(bytes) => {
                        if let Some(dumper) = dumper {
                            let _dumping = slice(&DUMP);
                            let file = dumper.write(inference, call, port, tensor, &bytes);
                            self.files.extend(file);
                        }
                        if is_scanned {
                            let _scanning = slice(&SCAN);
                            summary = Some(scan::summarise(tensor.dtype, &bytes));
                        }
                    }
                    Err(error) => {
                        let what = format!("{port} of {}", printable(&call.id));
                        if lock(&model.mentioned).insert(what.clone()) {
                            model.log().say(format_args!("cannot read {what}: {error}"));
                        }
                    }
                }
            }
            if inference.validates {
                seen.push(Seen { dtype: tensor.dtype, shape: tensor.shape.to_vec(), summary });
            }
        }
        seen
    }
}
