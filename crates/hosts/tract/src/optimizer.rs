//! tract's optimiser, with each pass run through [`debugcaps::snippets`].

use crate::model_ir::ModelIr;
use debugcaps::snippets::{self, SWITCHES, Subgraph};
use std::collections::HashSet;
use std::fmt;
use tract_core::internal::*;
use tract_core::model::typed::{STAGE_OPTIMIZED, TRACT_STAGE};
use tract_core::optim::{Optimizer, OptimizerSession, TypedPass};

/// Gives the same model as `TypedModel::into_optimized`, which it calls if no switch is on.
///
/// With the feature `snippets-debug` it answers `OV_SNIPPETS_DUMP_LIR`, `OV_SNIPPETS_ENABLE_MARKER`
/// and `DEBUGCAPS_PASS_LIMIT`. The model is one subgraph, called `name`.
///
/// ```
/// use tract_core::prelude::*;
///
/// let mut model = TypedModel::default();
/// let x = model.add_source("x", f32::fact([2]))?;
/// model.select_output_outlets(&[x])?;
/// let plan = debugcaps_tract::optimize(model, "identity")?.into_runnable()?;
/// # TractResult::Ok(())
/// ```
pub fn optimize(model: TypedModel, name: impl fmt::Display) -> TractResult<TypedModel> {
    snippets::init();
    optimize_subgraph(&SWITCHES.subgraph(name), model)
}

/// As [`optimize`], with a subgraph of a library's own switches.
pub fn optimize_subgraph(subgraph: &Subgraph, model: TypedModel) -> TractResult<TypedModel> {
    if !subgraph.is_on() {
        return model.into_optimized();
    }
    let mut ir = ModelIr(model);
    for (stage, optimizer) in
        [("declutter_stage", Optimizer::declutter()), ("codegen_stage", Optimizer::codegen())]
    {
        subgraph.required(stage, &mut ir, |ir| run_stage(subgraph, &optimizer, ir))?;
    }
    ir.0.properties.insert(TRACT_STAGE.into(), rctensor0(STAGE_OPTIMIZED.to_owned()));
    subgraph.dump_final(&ir);
    Ok(ir.0)
}

/// The loop of `OptimizerSession::optimize`, which has no hook around a pass: rounds of all the
/// passes, until one applies no patch.
fn run_stage(subgraph: &Subgraph, optimizer: &Optimizer, ir: &mut ModelIr) -> TractResult<()> {
    let _proofs = ir.0.symbols.proof_cache_session();
    ir.0.compact()?;
    ir.0.check_names()?;
    let mut session = optimizer.session();
    let mut once_only = HashSet::new();
    for round in 0.. {
        let mut has_patched = false;
        for pass in optimizer.passes.clone() {
            let name = name_of(&*pass);
            let mut watched = Watched { pass, has_patched, once_only };
            let run = |ir: &mut ModelIr| {
                session.run_one_pass_outer(round, &mut watched, &mut ir.0)?;
                ir.0.compact()
            };
            let outcome = subgraph.optional(&name, ir, run).transpose();
            outcome.with_context(|| format!("running pass {name}"))?;
            Watched { has_patched, once_only, .. } = watched;
        }
        if !has_patched {
            break;
        }
        ir.0.compact()?;
    }
    Ok(())
}

/// A pass has only a `Debug` form, such as `PropConst(0)`.
fn name_of(pass: &dyn TypedPass) -> String {
    format!("{pass:?}").chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect()
}

/// Notes whether a pass has had a patch applied, since the session keeps its count private.
#[derive(Clone)]
struct Watched {
    pass: Box<dyn TypedPass>,
    has_patched: bool,
    /// The marks of patches that the session applies only the first time.
    once_only: HashSet<String>,
}

impl fmt::Debug for Watched {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pass.fmt(out)
    }
}

impl TypedPass for Watched {
    fn reset(&mut self) -> TractResult<()> {
        self.pass.reset()
    }

    fn next(
        &mut self,
        session: &mut OptimizerSession,
        model: &TypedModel,
    ) -> TractResult<Option<TypedModelPatch>> {
        let patch = self.pass.next(session, model)?;
        if let Some(patch) = &patch {
            let mark = patch.dont_apply_twice.clone();
            self.has_patched |= mark.is_none_or(|mark| self.once_only.insert(mark));
        }
        Ok(patch)
    }

    fn run_direct(&mut self, model: &mut TypedModel) -> TractResult<bool> {
        self.pass.run_direct(model)
    }
}
