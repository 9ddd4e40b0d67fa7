//! What happens around a pass when a switch is on.

mod census;
mod dumper;
mod files;
mod limit;
mod request;
mod snapshot;

pub(crate) use request::Request;

use crate::formats::diff;
use crate::ir::Ir;
use debugcaps_core::backend::schema::{category, event};
use debugcaps_core::backend::{self, Site, say};
use debugcaps_core::{Range, ToValue, Value};
use dumper::{Dumper, Side, Written};
use limit::{Limit, Witness};
use snapshot::{Snapshot, shielded};
use std::fmt::Write;

const CATEGORY: &str = category::SNIPPETS;
/// The name under which the IR just before code generation is chosen and written.
const FINAL: &str = "Final";

#[derive(Debug)]
pub(crate) struct Engine {
    subgraph: String,
    dumper: Option<Dumper>,
    is_marking: bool,
    limit: Option<Limit>,
}

/// A pass between its begin and its end. Dropped without [`end`](Self::end), it has panicked.
pub(crate) struct RunningPass<'a> {
    engine: &'a Engine,
    name: &'a str,
    slice: Range,
    input: Option<Input<'a>>,
    witness: Option<Witness<'a>>,
}

/// The IR before a pass that is being dumped. It is on disk by the time the pass starts.
struct Input<'a> {
    dumper: &'a Dumper,
    snapshot: Snapshot,
    files: Vec<Written>,
}

impl Engine {
    pub(crate) fn start(request: Request<'_>) -> Box<Self> {
        let mut subgraph = String::new();
        shielded("name a subgraph", || write!(subgraph, "{}", request.subgraph));
        let dumper = |settings| Dumper::new(request.dump_variable, settings, &subgraph);
        Box::new(Self {
            dumper: request.dump.0.map(dumper),
            is_marking: request.is_marking,
            limit: request.limit.map(|last| Limit::new(last, request.bisect_dir)),
            subgraph,
        })
    }

    pub(crate) fn begin_optional<'a>(
        &'a self,
        name: &'a str,
        ir: &dyn Ir,
    ) -> Option<RunningPass<'a>> {
        let Some(limit) = &self.limit else { return Some(self.begin(name, None, None, ir)) };
        let number = limit.count(name, &self.subgraph);
        if limit.allows(number) {
            return Some(self.begin(name, Some(number), limit.witness(number, ir), ir));
        }
        if let Some(dumper) = &self.dumper {
            dumper.saw(name);
        }
        self.mark_skipped(name, number);
        None
    }

    pub(crate) fn allows(&self, name: &str) -> bool {
        let Some(limit) = &self.limit else { return true };
        let number = limit.count(name, &self.subgraph);
        limit.note_rewrite(number);
        if !limit.allows(number) {
            self.mark_skipped(name, number);
        }
        limit.allows(number)
    }

    fn mark_skipped(&self, name: &str, number: u64) {
        static SKIPPED: Site =
            Site::new(CATEGORY, event::PASS_SKIPPED, &["pass", "subgraph", "number"]);
        if self.is_marking {
            let values = [name.to_value(), self.subgraph.to_value(), number.to_value()];
            backend::mark(&SKIPPED, None, &values);
        }
    }

    pub(crate) fn begin_required<'a>(&'a self, name: &'a str, ir: &dyn Ir) -> RunningPass<'a> {
        self.begin(name, None, None, ir)
    }

    pub(crate) fn is_marking(&self) -> bool {
        self.is_marking
    }

    pub(crate) fn dumps_final(&self) -> bool {
        self.dumper.as_ref().is_some_and(|dumper| dumper.wants(FINAL))
    }

    pub(crate) fn dump_final(&self, ir: &dyn Ir) {
        if let Some(dumper) = self.dumper_for(FINAL) {
            let slice = self.dump_slice(FINAL);
            let snapshot = Snapshot::take(ir, dumper.formats(), false);
            record_files(
                &slice,
                &dumper.write(FINAL, Side::Final, files::next_number(), &snapshot),
            );
        }
    }

    fn begin<'a>(
        &'a self,
        name: &'a str,
        number: Option<u64>,
        witness: Option<Witness<'a>>,
        ir: &dyn Ir,
    ) -> RunningPass<'a> {
        static PASS: Site = Site::new(CATEGORY, "pass", &["subgraph", "number", "size_before"]);
        let dumper = self.dumper_for(name);
        let size = self.size(ir);
        let slice = self.slice(
            &PASS,
            Some(name),
            &[self.subgraph.to_value(), number.to_value(), size.to_value()],
        );
        let input = dumper.map(|dumper| {
            let _dumping = self.dump_slice(name);
            let snapshot = Snapshot::take(ir, dumper.formats(), self.compares(dumper));
            let files = dumper.write(name, Side::In, files::next_number(), &snapshot);
            record_files(&slice, &files);
            if size.is_none() && slice.is_on() {
                slice.record("size_before", snapshot.text().lines().count());
            }
            Input { dumper, snapshot, files }
        });
        RunningPass { engine: self, name, slice, input, witness }
    }

    fn dumper_for(&self, pass: &str) -> Option<&Dumper> {
        self.dumper.as_ref().inspect(|dumper| dumper.saw(pass)).filter(|dumper| dumper.wants(pass))
    }

    /// Whether anything will show what a dumped pass changed.
    fn compares(&self, dumper: &Dumper) -> bool {
        self.is_marking || dumper.is_changed_only()
    }

    fn size(&self, ir: &dyn Ir) -> Option<usize> {
        self.is_marking.then(|| shielded("measure its IR", || ir.size())).flatten().flatten()
    }

    fn dump_slice(&self, pass: &str) -> Range {
        static DUMP: Site = Site::new(CATEGORY, event::DUMP_IR, &["pass", "subgraph"]);
        self.slice(&DUMP, None, &[pass.to_value(), self.subgraph.to_value()])
    }

    fn slice(&self, site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> Range {
        if self.is_marking { backend::range(site, name, values) } else { Range::default() }
    }
}

impl RunningPass<'_> {
    pub(crate) fn end(mut self, ir: &dyn Ir) {
        let size = self.engine.size(ir);
        if size.is_some() {
            self.slice.record("size_after", size);
        }
        if let Some(input) = self.input.take() {
            let _dumping = self.engine.dump_slice(self.name);
            let compares = self.engine.compares(input.dumper);
            let output = Snapshot::take(ir, input.dumper.formats(), compares);
            if size.is_none() && self.slice.is_on() {
                self.slice.record("size_after", output.text().lines().count());
            }
            self.dump_output(input, &output);
        }
        if let Some(witness) = self.witness.take() {
            witness.end(ir);
        }
    }

    fn dump_output(&self, Input { dumper, snapshot: input, files }: Input<'_>, output: &Snapshot) {
        // Taken even if nothing is written, so that `changed_only` leaves the other names alone.
        let number = files::next_number();
        let has_changed = self.engine.compares(dumper) && input != *output;
        self.slice.record("changed", has_changed);
        if dumper.is_changed_only() && !has_changed {
            for file in files {
                self.slice.record(&file.label, Value::Absent);
                files::remove(&file.path);
            }
            return;
        }
        record_files(&self.slice, &dumper.write(self.name, Side::Out, number, output));
        if has_changed && input.text() != output.text() {
            let title = format!("{} on {}", self.name, self.engine.subgraph);
            let diff = diff::unified(&title, input.text(), output.text());
            record_diff(&self.slice, &diff);
            if dumper.is_changed_only() {
                record_files(&self.slice, dumper.write_diff(self.name, number, &diff).as_slice());
            }
        }
    }
}

impl Drop for RunningPass<'_> {
    fn drop(&mut self) {
        // The IR may be half rewritten, so it is not walked again.
        if let Some(file) = self.input.as_ref().and_then(|input| input.files.first()) {
            say(format_args!(
                "pass {:?} panicked on {:?}. Its input is in {}",
                self.name,
                self.engine.subgraph,
                file.path.display()
            ));
        }
    }
}

/// The trace holds the diff itself, so that `report` needs no other file.
fn record_diff(slice: &Range, diff: &str) {
    let fits = &diff.as_bytes()[..diff.len().min(Value::MAX_TEXT)];
    let whole_lines = fits.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
    slice.record("diff", &diff[..whole_lines]);
    if fits.len() < diff.len() {
        slice.record("diff_is_cut", true);
    }
}

fn record_files(slice: &Range, files: &[Written]) {
    for file in files {
        slice.record(&file.label, file.path.to_string_lossy());
    }
}
