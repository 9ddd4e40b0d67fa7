//! Reports each node of a plan as a layer.

use crate::packed::Packed;
use debugcaps::gpu::{self, DType, Graph, Layer, Network, Step};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};
use tract_core::internal::*;
use tract_core::ops::konst::Const;
use tract_core::ops::logic::IfThenElse;
use tract_core::ops::matmul::pack::OptMatMulPack;
use tract_core::ops::scan::{OptScan, Scan};

/// Runs `plan` as `plan.run(inputs)` does, and reports each node to the `OV_GPU_` switches.
///
/// Each plan counts its own iterations, from the first run with a switch on.
#[inline]
pub fn run(plan: &Arc<TypedSimplePlan>, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
    run_state(&mut plan.spawn()?, inputs)
}

/// As [`run`], in place of `state.run(inputs)`: for a model that keeps state between runs.
#[inline]
pub fn run_state(state: &mut TypedSimpleState, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
    static HINTS: Once = Once::new();
    HINTS.call_once(gpu::init);
    if gpu::SWITCHES.is_on() { run_observed(state, inputs) } else { state.run(inputs) }
}

fn run_observed(state: &mut TypedSimpleState, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
    let plan = state.plan().clone();
    let step = network_of(&plan).step();
    let mut unpacked = Unpacked::default();
    let results = state.run_plan_with_eval(inputs, |context, op_state, node, inputs| {
        let eval = |inputs| tract_core::plan::eval(context, op_state, node, inputs);
        if is_input(plan.model(), node) {
            return eval(inputs).inspect(|outputs| step.input(&node.name, view(&outputs[0])));
        }
        let operands = inputs.iter().enumerate().map(|(port, input)| {
            &**node.inputs.get(port).and_then(|outlet| unpacked.get(outlet)).unwrap_or(input)
        });
        let layer = begin_layer(&step, node, operands);
        unpacked.update(&step, node, &inputs);
        let outputs = eval(inputs)?;
        layer.finish(outputs.iter().map(|output| view(output)));
        TractResult::Ok(outputs)
    })?;
    for (name, result) in output_names(plan.model()).zip(&results) {
        step.output(name, view(result));
    }
    Ok(results)
}

fn begin_layer<'s, 't>(
    step: &'s Step,
    node: &TypedNode,
    inputs: impl Iterator<Item = &'t Tensor>,
) -> Layer<'s> {
    if !step.reads_tensors() {
        return step.layer(&node.op.name(), &node.name, inputs.map(view));
    }
    let inputs: Vec<_> = inputs.map(|input| (input, Packed::of(input))).collect();
    let weights: Vec<_> = Packed::inside(node).collect();
    let views =
        inputs.iter().map(|(input, packed)| packed.as_ref().map_or(view(input), Packed::view));
    step.layer(&node.op.name(), &node.name, views.chain(weights.iter().map(Packed::view)))
}

/// As in the model's file, where that names them.
fn output_names(model: &TypedModel) -> impl Iterator<Item = &str> {
    let name =
        |outlet: &OutletId| model.outlet_label(*outlet).unwrap_or(&model.node(outlet.node).name);
    model.outputs.iter().map(name)
}

/// The operands of matrix products as they were before tract packed them, which makes them
/// unreadable. Each is kept by its packing node until its last user has begun.
#[derive(Default)]
struct Unpacked(HashMap<usize, (TValue, usize)>);

impl Unpacked {
    fn get(&self, outlet: &OutletId) -> Option<&TValue> {
        self.0.get(&outlet.node).map(|(operand, _)| operand)
    }

    fn update(&mut self, step: &Step, node: &TypedNode, inputs: &[TValue]) {
        if !step.reads_tensors() {
            return;
        }
        self.0.retain(|&packer, (_, users)| {
            *users -= node.inputs.iter().filter(|outlet| outlet.node == packer).count();
            *users > 0
        });
        if node.op_is::<OptMatMulPack>() {
            self.0.insert(node.id, (inputs[0].clone(), node.outputs[0].successors.len()));
        }
    }
}

fn network_of(plan: &Arc<TypedSimplePlan>) -> Arc<Network> {
    // While a `Weak` is here, no other plan can have its address.
    static NETWORKS: Mutex<Vec<(Weak<TypedSimplePlan>, Arc<Network>)>> = Mutex::new(Vec::new());
    let mut networks = NETWORKS.lock().unwrap_or_else(PoisonError::into_inner);
    networks.retain(|(known, _)| known.strong_count() > 0);
    if let Some((_, network)) = networks.iter().find(|(it, _)| it.as_ptr() == Arc::as_ptr(plan)) {
        return network.clone();
    }
    let network = Network::new("the tract model").with_graph(|graph| {
        declare(graph, plan.model(), plan.order_without_consts());
        output_names(plan.model()).for_each(|name| graph.output(name));
    });
    let network = Arc::new(network);
    networks.push((Arc::downgrade(plan), network.clone()));
    network
}

fn declare(graph: &mut Graph, model: &TypedModel, order: &[usize]) {
    let unplanned = |graph: &mut Graph, body: &TypedModel| {
        declare(graph, body, &body.eval_order().unwrap_or_default());
    };
    for node in order.iter().map(|&id| model.node(id)).filter(|node| !node.op_is::<Const>()) {
        if is_input(model, node) {
            graph.input(&node.name);
            continue;
        }
        graph.layer(&node.op.name(), &node.name);
        if let Some(scan) = node.op_as::<OptScan>() {
            graph.body(|body| declare(body, scan.plan.model(), scan.plan.order_without_consts()));
        } else if let Some(scan) = node.op_as::<Scan>() {
            graph.body(|body| unplanned(body, &scan.body));
        } else if let Some(choice) = node.op_as::<IfThenElse>() {
            graph.branch("Branch_True", |branch| unplanned(branch, &choice.then_body));
            graph.branch("Branch_False", |branch| unplanned(branch, &choice.else_body));
        }
    }
}

fn is_input(model: &TypedModel, node: &TypedNode) -> bool {
    node.inputs.is_empty() && model.inputs.contains(&OutletId::new(node.id, 0))
}

fn view(tensor: &Tensor) -> gpu::Tensor<'_> {
    let dtype = match tensor.datum_type() {
        DatumType::F64 => DType::F64,
        DatumType::F32 => DType::F32,
        DatumType::F16 => DType::F16,
        DatumType::I64 => DType::I64,
        DatumType::I32 | DatumType::QI32(_) => DType::I32,
        DatumType::I16 => DType::I16,
        DatumType::I8 | DatumType::QI8(_) => DType::I8,
        DatumType::U64 => DType::U64,
        DatumType::U32 => DType::U32,
        DatumType::U16 => DType::U16,
        DatumType::U8 | DatumType::QU8(_) => DType::U8,
        DatumType::Bool => DType::Bool,
        _ => return gpu::Tensor::opaque(DType::Other, tensor.shape()),
    };
    match tensor.as_plain_ram() {
        Some(plain) => gpu::Tensor::from_bytes(dtype, plain.as_bytes(), tensor.shape()),
        None => gpu::Tensor::opaque(dtype, tensor.shape()),
    }
}
