//! Cranelift's IR around its passes, its final machine-level code, and its pass timers.
//!
//! Call [`compile`] in place of `Context::compile`. Each function is a subgraph of
//! [`debugcaps::snippets`], under the variables `OV_SNIPPETS_DUMP_LIR`, `OV_SNIPPETS_ENABLE_MARKER`
//! and `DEBUGCAPS_PASS_LIMIT`. The feature `snippets-debug` compiles them in.
//!
//! ```
//! use cranelift_codegen::{Context, isa, settings};
//!
//! let flags = settings::Flags::new(settings::builder());
//! let isa = isa::lookup(target_lexicon::HOST)?.finish(flags)?;
//! let text = "function %same(i32) -> i32 { block0(v0: i32): return v0 }";
//! let mut context = Context::for_function(cranelift_reader::parse_functions(text)?.remove(0));
//!
//! let code = debugcaps_cranelift::compile(&mut context, &*isa, &mut Default::default())?;
//! assert!(!code.code_buffer().is_empty());
//! # anyhow::Ok(())
//! ```

mod clif;

cfg_if::cfg_if! {
    if #[cfg(feature = "snippets-debug")] {
        mod timers;
    } else {
        #[path = "timers_compiled_out.rs"]
        mod timers;
    }
}

use clif::Clif;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::UserFuncName;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::settings::OptLevel;
use cranelift_codegen::{CodegenResult, CompiledCode, Context, timing};
use debugcaps::snippets::{self, SWITCHES, Subgraph};
use std::fmt::Display;
use timers::Timers;

debugcaps::forward_features!("snippets-debug");

/// Compiles `context.func` to the same code as `Context::compile`, which it calls if no switch is on.
///
/// The subgraph has the function's name: `sum` for `%sum`, or `u0:7`. The code is returned, and is
/// not kept in the context.
pub fn compile(
    context: &mut Context,
    isa: &dyn TargetIsa,
    control: &mut ControlPlane,
) -> CodegenResult<CompiledCode> {
    snippets::init();
    let name = std::fmt::from_fn(|out| match &context.func.name {
        UserFuncName::Testcase(name) => out.write_str(name.to_string().trim_start_matches('%')),
        name => name.fmt(out),
    });
    compile_subgraph(&SWITCHES.subgraph(name), context, isa, control)
}

/// As [`compile`], with a subgraph of your own: for a function's real name, or a library's own
/// switches.
pub fn compile_subgraph(
    subgraph: &Subgraph,
    context: &mut Context,
    isa: &dyn TargetIsa,
    control: &mut ControlPlane,
) -> CodegenResult<CompiledCode> {
    if !subgraph.is_on() {
        context.compile(isa, control).map_err(|error| error.inner)?;
        return Ok(context.take_compiled_code().expect("a compile that succeeds leaves its code"));
    }
    let _timers = subgraph.is_marking().then(Timers::install);
    let _whole = timing::compile();
    let wants_text = context.want_disasm;
    let keeps_text = wants_text || subgraph.dumps_final();
    let clif = &mut Clif(context);
    optimize(subgraph, clif, isa, control)?;
    let stencil = subgraph.required("codegen", clif, |Clif(context)| {
        let registers = &mut Default::default();
        isa.compile_function(&context.func, &context.domtree, registers, keeps_text, control)
    })?;
    let mut code = stencil.apply_params(&context.func.params);
    subgraph.dump_final(code.vcode.as_deref().unwrap_or_default());
    code.vcode.take_if(|_| !wants_text);
    Ok(code)
}

/// The steps of `Context::optimize`, which has no hook between them.
fn optimize(
    subgraph: &Subgraph,
    clif: &mut Clif<'_>,
    isa: &dyn TargetIsa,
    control: &mut ControlPlane,
) -> CodegenResult<()> {
    if isa.flags().enable_verifier() {
        subgraph.required("verify", clif, |clif| clif.0.verify_if(isa))?;
    }
    if isa.flags().enable_nan_canonicalization() {
        subgraph.required("canonicalize_nans", clif, |clif| clif.0.canonicalize_nans(isa))?;
    }
    subgraph.required("eliminate_unreachable_code", clif, |clif| {
        clif.0.flowgraph();
        clif.0.eliminate_unreachable_code(isa)
    })?;
    subgraph
        .optional("remove_constant_phis", clif, |clif| clif.0.remove_constant_phis(isa))
        .transpose()?;
    subgraph.required("resolve_all_aliases", clif, |clif| clif.0.func.dfg.resolve_all_aliases());
    if isa.flags().opt_level() != OptLevel::None {
        subgraph.optional("egraph", clif, |clif| clif.0.egraph_pass(isa, control)).transpose()?;
    }
    Ok(())
}
