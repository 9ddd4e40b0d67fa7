//! Which passes of a subgraph are dumped, and what their files are called.

use super::snapshot::Snapshot;
use super::{census, files};
use crate::settings::{Format, NameModifier, Settings};
use debugcaps_core::SwitchValue;
use debugcaps_core::backend::{safe_file_name, warn};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const DEFAULT_DIR: &str = "snippets_LIR_dump";

#[derive(Debug)]
pub(super) struct Dumper {
    variable: &'static str,
    settings: Arc<Settings>,
    /// Empty, or text that ends in `_`.
    prefix: String,
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    In,
    Out,
    Final,
}

pub(super) struct Written {
    /// The argument that names it in the trace, such as `text_in`.
    pub(super) label: String,
    pub(super) path: PathBuf,
}

impl Dumper {
    pub(super) fn new(variable: &'static str, settings: Arc<Settings>, subgraph: &str) -> Self {
        if !settings.formats.is_on() && !settings.changed_only {
            warn(format_args!(
                "{variable} leaves no format to write. `formats` starts from nothing, so remove \
                 from `all`, as in `formats=all,-data_flow`"
            ));
        }
        census::expect(variable, &settings.passes.0);
        let prefix = match &settings.name_modifier {
            NameModifier::None => String::new(),
            NameModifier::SubgraphName => file_prefix(subgraph),
            NameModifier::Prefix(prefix) => file_prefix(prefix),
        };
        Self { variable, settings, prefix }
    }

    pub(super) fn saw(&self, pass: &str) {
        census::saw(self.variable, pass);
    }

    pub(super) fn wants(&self, pass: &str) -> bool {
        let names = &self.settings.passes.0;
        names.iter().any(|name| census::same_name(name, pass) || census::same_name(name, "all"))
    }

    pub(super) fn formats(&self) -> &[Format] {
        self.settings.formats.of(self.variable)
    }

    pub(super) fn is_changed_only(&self) -> bool {
        self.settings.changed_only
    }

    /// Writes a file in each format, and gives those that could be written.
    pub(super) fn write(&self, pass: &str, side: Side, number: u64, ir: &Snapshot) -> Vec<Written> {
        let side = match side {
            Side::In => "_in",
            Side::Out => "_out",
            Side::Final => "",
        };
        let write = |&format: &Format| {
            let extension = match format {
                Format::ControlFlow | Format::DataFlow => "xml",
                Format::Text => "txt",
                Format::Dot => "dot",
            };
            let label = format.to_text() + side;
            let stem = format!("{}_{label}", self.stem(number, pass));
            let path = files::write(self.dir(), &stem, extension, |out| ir.write(format, out))?;
            Some(Written { label, path })
        };
        self.formats().iter().filter_map(write).collect()
    }

    pub(super) fn write_diff(&self, pass: &str, number: u64, diff: &str) -> Option<Written> {
        let stem = self.stem(number, pass);
        let path = files::write(self.dir(), &stem, "diff", |out| out.write_all(diff.as_bytes()))?;
        Some(Written { label: "diff_file".into(), path })
    }

    fn stem(&self, number: u64, pass: &str) -> String {
        format!("{}lir_{number}_{}", self.prefix, safe_file_name(pass))
    }

    fn dir(&self) -> &Path {
        if self.settings.dir.is_on() { &self.settings.dir } else { Path::new(DEFAULT_DIR) }
    }
}

fn file_prefix(text: &str) -> String {
    if text.is_empty() { "_".into() } else { safe_file_name(text) + "_" }
}
