//! What is done with a layer besides its slice: dumping, scanning, blaming and profiling.

use super::common::lock;
use super::current::Scope;
use super::inference::Inference;
use super::values::Port;
use super::{profile, scan};
use crate::blame::{BadInput, Call, Seen};
use crate::tensor::Tensor;
use debugcaps_core::backend::schema::category::GPU as CATEGORY;
use debugcaps_core::backend::schema::event;
use debugcaps_core::backend::{self, Site, printable};
use debugcaps_core::{Range, Value};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(super) struct Inspection {
    pub(super) call: Call,
    pub(super) kernel: Option<String>,
    pub(super) inputs: Vec<Seen>,
    is_dumped: bool,
    files: Vec<String>,
    /// Of a layer around it.
    outer_bad_input: Option<Arc<BadInput>>,
    input_layouts: String,
}

/// What a layer's slice is to say of an inspection.
pub(super) struct Notes {
    pub(super) dumps: Option<String>,
    pub(super) bad_values: Option<&'static str>,
}

impl Inspection {
    /// Reads the inputs of a layer in `scope`.
    pub(super) fn begin(scope: &Scope, call: Call, inputs: &[Tensor<'_>]) -> Self {
        let inference = &scope.inference;
        let mut inspection = Self {
            is_dumped: inference.dumper.as_ref().is_some_and(|dumper| dumper.selects(&call)),
            call,
            kernel: None,
            files: Vec::new(),
            inputs: Vec::new(),
            outer_bad_input: scope.bad_input.clone(),
            input_layouts: if inference.profiles {
                profile::layouts(inputs)
            } else {
                String::new()
            },
        };
        inspection.inputs = inspection.read(inference, Port::Input, inputs);
        inspection
    }

    /// Reads the outputs of a layer that took `time`.
    pub(super) fn finish(
        mut self,
        inference: &Inference,
        outputs: &[Tensor<'_>],
        time: Option<Duration>,
    ) -> Notes {
        let seen = self.read(inference, Port::Output, outputs);
        let Self { call, kernel, inputs, files, outer_bad_input, input_layouts, .. } = self;
        let judge = || lock(&inference.state).blame.judge(&call, inputs, &seen, outer_bad_input);
        let bad_values = inference.validates.then(judge).flatten();
        if let Some(time) = time.filter(|_| inference.profiles) {
            let row = profile::Row {
                id: call.id,
                kind: call.kind,
                network_inputs: lock(&inference.state).input_layouts.join(";"),
                inputs: input_layouts,
                outputs: profile::layouts(outputs),
                kernel,
            };
            inference.model.with_profile(|profile| profile.add(row, call.order, time));
        }
        Notes { dumps: (!files.is_empty()).then(|| files.join("\n")), bad_values }
    }

    /// Dumps and scans one side of the layer, as far as the switches ask.
    fn read(
        &mut self,
        inference: &Inference,
        side: fn(usize) -> Port,
        tensors: &[Tensor<'_>],
    ) -> Vec<Seen> {
        static FETCH: Site =
            Site::new(CATEGORY, event::FETCH_TENSOR, &["layer", "network", "port"]);
        static DUMP: Site = Site::new(CATEGORY, event::DUMP_TENSOR, &["layer", "network", "port"]);
        static SCAN: Site = Site::new(CATEGORY, event::SCAN_TENSOR, &["layer", "network", "port"]);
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
            if !tensor.is_readable() {
                dumper.inspect(|dumper| dumper.could_not_read());
            } else if dumper.is_some() || is_scanned {
                let fetching = tensor.needs_copying().then(|| slice(&FETCH));
                let bytes = tensor.row_major();
                drop(fetching);
                match bytes {
                    Ok(bytes) => {
                        if let Some(dumper) = dumper {
                            let _dumping = slice(&DUMP);
                            let file = dumper.write(
                                (&inference.model, inference.iteration),
                                call,
                                port,
                                tensor,
                                &bytes,
                            );
                            self.files.extend(file);
                        }
                        if is_scanned {
                            let _scanning = slice(&SCAN);
                            summary = Some(scan::summarise(tensor.dtype, &bytes));
                            inference.has_scanned.fetch_or(tensor.dtype.is_float(), Relaxed);
                        }
                    }
                    Err(error) => {
                        dumper.inspect(|dumper| dumper.could_not_read());
                        inference.has_missed.fetch_or(is_scanned, Relaxed);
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
