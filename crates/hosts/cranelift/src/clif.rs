//! A Cranelift function as an IR that can be dumped.

use cranelift_codegen::Context;
use cranelift_codegen::ir::{DataFlowGraph, Inst, Value};
use debugcaps::snippets::{Graph, Ir, Operation};
use std::fmt;

/// Passes need the whole context. Only its function is shown.
pub(crate) struct Clif<'a>(pub(crate) &'a mut Context);

impl Ir for Clif<'_> {
    fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        cranelift_codegen::write_function(out, &self.0.func)
    }

    fn describe(&self, graph: &mut Graph) {
        let (dfg, layout) = (&self.0.func.dfg, &self.0.func.layout);
        for block in layout.blocks() {
            for &value in dfg.block_params(block) {
                let mut parameter = if layout.entry_block() == Some(block) {
                    graph.parameter(value)
                } else {
                    graph.operation("block_param", value)
                };
                add_outputs(&mut parameter, dfg, &[value]);
                parameter.attribute("block", block);
            }
            for inst in layout.block_insts(block) {
                let mut operation =
                    graph.operation(dfg.insts[inst].opcode(), dfg.display_inst(inst));
                let inputs = dfg.inst_values(inst).map(|value| dfg.resolve_aliases(value));
                operation.inputs(inputs.map(|value| value.as_u32().into()));
                add_outputs(&mut operation, dfg, dfg.inst_results(inst));
                operation.attribute("block", block);
                if has_effect(dfg, inst) {
                    operation.effect();
                }
            }
        }
    }

    fn size(&self) -> Option<usize> {
        // The data-flow graph's own count includes instructions that were removed.
        let layout = &self.0.func.layout;
        Some(layout.blocks().map(|block| layout.block_insts(block).count()).sum())
    }
}

fn add_outputs(operation: &mut Operation<'_>, dfg: &DataFlowGraph, values: &[Value]) {
    operation.outputs(values.iter().map(|value| value.as_u32().into()));
    for (port, &value) in values.iter().enumerate() {
        operation.attribute(format_args!("out_type_{port}"), dfg.value_type(value));
    }
}

fn has_effect(dfg: &DataFlowGraph, inst: Inst) -> bool {
    let opcode = dfg.insts[inst].opcode();
    opcode.is_terminator()
        || opcode.is_call()
        || opcode.can_store()
        || opcode.can_trap()
        || opcode.other_side_effects()
}
