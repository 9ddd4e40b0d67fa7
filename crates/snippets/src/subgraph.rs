//! The calls that wrap a compiler's passes. They gate and forward; the work is the engine's.

use crate::engine::Engine;
use crate::ir::Ir;
use crate::switches::{SWITCHES, Switches};
use std::fmt::Display;

/// The compile of one function, kernel or model. Under a prefix of your own, it comes from
/// [`Switches::subgraph`](crate::Switches::subgraph).
///
/// Passes may run inside other passes, and on several threads. Switched off, a pass costs one branch.
/// The type is the same in every build, so a pass manager can keep one:
///
/// ```
/// use debugcaps::snippets::Subgraph;
///
/// struct PassManager {
///     subgraph: Subgraph,
/// }
///
/// let passes = PassManager { subgraph: Subgraph::new("main") };
/// let mut ir = String::from("Add");
/// std::thread::scope(|scope| {
///     scope.spawn(|| passes.subgraph.required("Lower", &mut ir, |ir| ir.make_ascii_lowercase()));
/// });
/// assert_eq!(ir, "add");
/// ```
#[must_use = "it does nothing until passes are run through it"]
#[derive(Debug)]
pub struct Subgraph {
    engine: Option<Box<Engine>>,
}

impl Subgraph {
    /// A compile that obeys the `OV_SNIPPETS_` variables. `name` is for file names and traces.
    #[inline(always)]
    pub fn new(name: impl std::fmt::Display) -> Self {
        SWITCHES.subgraph(name)
    }

    #[inline(always)]
    pub(crate) fn with_engine(engine: Option<Box<Engine>>) -> Self {
        Self { engine }
    }

    /// Runs a pass that the compile can do without. It gives `None` if `DEBUGCAPS_PASS_LIMIT`
    /// skips the pass.
    #[inline(always)]
    pub fn optional<I: Ir + ?Sized, R>(
        &self,
        name: &str,
        ir: &mut I,
        pass: impl FnOnce(&mut I) -> R,
    ) -> Option<R> {
        let Some(engine) = self.engine() else { return Some(pass(ir)) };
        let running = engine.begin_optional(name, &&*ir)?;
        let result = pass(ir);
        running.end(&&*ir);
        Some(result)
    }

    /// Whether one rewrite may run. It takes a number as an optional pass does, so `debugcaps bisect`
    /// can narrow a pass down to one of its rewrites. Ask just before the rewrite changes anything.
    ///
    /// ```
    /// let subgraph = debugcaps::snippets::Subgraph::new("main");
    /// let mut ir = String::from("nop add nop");
    /// subgraph.required("RemoveNops", &mut ir, |ir| {
    ///     let kept = ir.split(' ').filter(|&op| op != "nop" || !subgraph.allows("remove a nop"));
    ///     *ir = kept.collect();
    /// });
    /// assert_eq!(ir, "add");
    /// ```
    #[must_use = "the rewrite must be left out if this is false"]
    #[inline(always)]
    pub fn allows(&self, name: &str) -> bool {
        self.engine().is_none_or(|engine| engine.allows(name))
    }

    /// Runs a pass that is never skipped.
    #[inline(always)]
    pub fn required<I: Ir + ?Sized, R>(
        &self,
        name: &str,
        ir: &mut I,
        pass: impl FnOnce(&mut I) -> R,
    ) -> R {
        let Some(engine) = self.engine() else { return pass(ir) };
        let running = engine.begin_required(name, &&*ir);
        let result = pass(ir);
        running.end(&&*ir);
        result
    }

    /// Shows the IR as it is just before code generation, for `passes=final`. Call it each time
    /// code is generated.
    #[inline(always)]
    pub fn dump_final<I: Ir + ?Sized>(&self, ir: &I) {
        if let Some(engine) = self.engine() {
            engine.dump_final(&ir);
        }
    }

    /// Whether any switch is on. If not, the calls here only run their passes.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.engine().is_some()
    }

    /// Whether passes are put in the trace: for a compiler that has timers of its own to add.
    #[inline(always)]
    pub fn is_marking(&self) -> bool {
        self.engine().is_some_and(Engine::is_marking)
    }

    /// Whether [`dump_final`](Self::dump_final) will dump: for a final IR that costs something to keep.
    #[inline(always)]
    pub fn dumps_final(&self) -> bool {
        self.engine().is_some_and(Engine::dumps_final)
    }

    #[inline(always)]
    fn engine(&self) -> Option<&Engine> {
        self.engine.as_deref().filter(|_| cfg!(feature = "snippets-debug"))
    }
}

impl<const COMPILED_IN: bool> Switches<COMPILED_IN> {
    /// Begins the compile of one function, kernel or model. The switches are read now, and `name`
    /// is formatted only if one is on.
    #[inline(always)]
    pub fn subgraph(&self, name: impl Display) -> Subgraph {
        Subgraph::with_engine(self.is_on().then(|| self.start(&name)))
    }
}
