//! The engine of a build without `snippets-debug`. No switch is ever on, so none is started.

#[expect(dead_code, reason = "only the real engine reads it")]
mod request;

pub(crate) use request::Request;

use crate::Ir;

#[derive(Debug)]
pub(crate) struct Engine;

pub(crate) struct RunningPass;

impl Engine {
    pub(crate) fn start(_: Request<'_>) -> Box<Self> {
        Box::new(Self)
    }

    pub(crate) fn begin_optional(&self, _: &str, _: &dyn Ir) -> Option<RunningPass> {
        Some(RunningPass)
    }

    pub(crate) fn begin_required(&self, _: &str, _: &dyn Ir) -> RunningPass {
        RunningPass
    }

    pub(crate) fn allows(&self, _: &str) -> bool {
        true
    }

    pub(crate) fn is_marking(&self) -> bool {
        false
    }

    pub(crate) fn dumps_final(&self) -> bool {
        false
    }

    pub(crate) fn dump_final(&self, _: &dyn Ir) {}
}

impl RunningPass {
    pub(crate) fn end(self, _: &dyn Ir) {}
}
