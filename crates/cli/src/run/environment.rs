//! The variables by which a program comes to load the collector.

use super::{Args, Interface};
use crate::output;
use anyhow::{Context, Result, bail};
use debugcaps_core::__private::launcher;
use std::env::var_os;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const FILE_NAME: &str = "debugcaps-collector";
/// Not a `DEBUGCAPS_` variable, since an instrumented program warns of those that it does not know.
const CHOICE: &str = "DCAPS_COLLECT";

/// The collector's shared library.
pub(super) struct Collector {
    path: PathBuf,
    /// Holds a link to it, if `LD_PRELOAD` cannot spell its own path.
    _link: Option<TempDir>,
}

impl Collector {
    pub(super) fn find() -> Result<Self> {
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

    pub(super) fn attach(&self, args: &Args, command: &mut Command) {
        launcher::introduce(command, args.outer_run(), &self.path);
        if args.paused {
            launcher::pause(command);
        }
        command.env(CHOICE, args.collected());
        if args.collects(Interface::L0) {
            if var_os("DEBUGCAPS_L0").is_none_or(|modes| modes.is_empty()) {
                command.env("DEBUGCAPS_L0", "trace,leaks");
            }
            debugcaps_l0::apply_to(command);
        }
        if [Interface::Roctx, Interface::Sparselt, Interface::L0]
            .into_iter()
            .any(|it| args.collects(it))
        {
            // First, so that we see each call before a library that the user preloads does.
            command.env("LD_PRELOAD", in_front(self.path.as_os_str(), "LD_PRELOAD"));
            // Or a program that has AddressSanitizer would refuse to start behind us.
            command
                .env("ASAN_OPTIONS", in_front("verify_asan_link_order=0".as_ref(), "ASAN_OPTIONS"));
        }
        for (interface, name, variable) in [
            (Interface::Nvtx, "nvtx", "NVTX_INJECTION64_PATH"),
            (Interface::Itt, "itt", "INTEL_LIBITTNOTIFY64"),
        ] {
            if !args.collects(interface) {
                continue;
            }
            let other = var_os(variable).map(PathBuf::from);
            if let Some(other) = other.filter(|it| it.file_name().is_some_and(|it| it != FILE_NAME))
            {
                output::warn(format_args!(
                    "{variable} holds one collector, so {} gets no markers in this run; to keep \
                     it, leave {name} out of --collect",
                    other.display()
                ));
            }
            command.env(variable, &self.path);
        }
    }
}

fn can_be_preloaded(path: &Path) -> bool {
    !path.to_string_lossy().contains([' ', ':', '$'])
}

/// `item`, and then the list that `variable` holds now.
fn in_front(item: &OsStr, variable: &str) -> OsString {
    let rest = var_os(variable).filter(|rest| !rest.is_empty());
    rest.map_or(item.into(), |rest| [item, &rest].join(OsStr::new(":")))
}
