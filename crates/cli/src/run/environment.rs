//! The variables by which a program comes to load the collector.

use super::args::Args;
use crate::output;
use anyhow::{Context, Result, bail};
use debugcaps_core::__private::launcher;
use debugcaps_interfaces::{ALL, CHOICE, COPY_OF, CUPTI, Interface, Row, STAND_IN, Way};
use std::env::var_os;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const FILE_NAME: &str = "debugcaps-collector";

/// The collector's shared library.
pub(crate) struct Collector {
    path: PathBuf,
    /// Holds a link to it, if `LD_PRELOAD` cannot spell its own path.
    _link: Option<TempDir>,
}

impl Collector {
    pub(crate) fn find() -> Result<Self> {
        let tool = std::env::current_exe().context("cannot find the path of this program")?;
        let path = tool.with_file_name(FILE_NAME);
        if !path.is_file() {
            bail!(
                "the collector is missing: {} must lie beside the tool. `cargo install` and \
                 `cargo build` of debugcaps-cli give both, unless --bin chooses one",
                path.display()
            );
        }
        if can_be_preloaded(&path) {
            return Ok(Self { path, _link: None });
        }
        let cure = "the tool's path has a space, colon or $, which LD_PRELOAD cannot hold; \
                    set TMPDIR to a writable folder that has none";
        let folder = tempfile::tempdir().context(cure)?;
        let link = folder.path().join(FILE_NAME);
        if !can_be_preloaded(&link) {
            bail!(cure);
        }
        std::os::unix::fs::symlink(&path, &link).context(cure)?;
        Ok(Self { path: link, _link: Some(folder) })
    }

    pub(super) fn attach(&self, args: &Args, command: &mut Command) -> Result<()> {
        launcher::introduce(command, args.outer_run(), &self.path);
        launcher::pause(command, args.paused);
        command.env(CHOICE, args.collected());
        if args.names(Interface::Roctx) {
            command.env(STAND_IN, "1");
        } else {
            command.env_remove(STAND_IN);
        }
        if let Some(cupti) = &args.cupti {
            let cupti =
                cupti.canonicalize().with_context(|| format!("cannot find {}", cupti.display()))?;
            command.env(CUPTI, cupti);
        }
        if args.collects(Interface::L0) {
            if var_os("DEBUGCAPS_L0").is_none_or(|modes| modes.is_empty()) {
                command.env("DEBUGCAPS_L0", "trace,leaks");
            }
            debugcaps_l0::apply_to(command);
        }
        for interface in ALL.iter().filter(|interface| args.collects(**interface)) {
            let row = interface.row();
            match other_profiler(row) {
                Some(OtherProfiler { variable, library }) => output::note(format_args!(
                    "{variable} names another profiler, {}, which gets all of {}. To have that in \
                     this trace instead, unset it",
                    library.display(),
                    row.name
                )),
                None => row.ways.iter().for_each(|way| self.lead_here(*way, command)),
            }
        }
        // A worker of Python's leaves by `_exit`, which the collector must see.
        if args.has_python_hooks() {
            self.lead_here(Way::Preloaded, command);
        }
        super::python::attach(args, command)
    }

    /// Has every process of `command` load it.
    pub(crate) fn preload(&self, command: &mut Command) {
        command.env("LD_PRELOAD", self.in_front("LD_PRELOAD"));
        // Or a program that has AddressSanitizer would refuse to start behind us.
        let options = ["verify_asan_link_order=0".into()].into_iter().chain(var_os("ASAN_OPTIONS"));
        command.env("ASAN_OPTIONS", Vec::from_iter(options).join(OsStr::new(":")));
    }

    fn lead_here(&self, way: Way, command: &mut Command) {
        match way {
            Way::Preloaded => self.preload(command),
            Way::Listed(variable) => {
                let list = self.in_front(variable);
                command.env(variable, &list).env(format!("{COPY_OF}{variable}"), list);
            }
            Way::Yielding(variable) => _ = command.env(variable, &self.path),
        }
    }

    /// Ours is first, so that we see each call before a library of the user's does.
    fn in_front(&self, variable: &str) -> OsString {
        let all = [self.path.clone()].into_iter().chain(others(variable));
        Vec::from_iter(all.map(PathBuf::into_os_string)).join(OsStr::new(":"))
    }
}

/// One that was there first, on an interface that takes only one.
pub(super) struct OtherProfiler {
    variable: &'static str,
    pub(super) library: PathBuf,
}

pub(super) fn other_profiler(row: &Row) -> Option<OtherProfiler> {
    row.ways.iter().find_map(|way| match *way {
        Way::Yielding(variable) => {
            others(variable).into_iter().next().map(|library| OtherProfiler { variable, library })
        }
        _ => None,
    })
}

/// The libraries that `variable` names, but for the collector of a run that this one is inside.
fn others(variable: &str) -> Vec<PathBuf> {
    let paths = var_os(variable).unwrap_or_default();
    std::env::split_paths(&paths)
        .filter(|it| it.file_name().is_some_and(|it| it != FILE_NAME))
        .collect()
}

fn can_be_preloaded(path: &Path) -> bool {
    !path.to_string_lossy().contains([' ', ':', '$'])
}
