//! `debugcaps diff` on two compilers' logs or folders of dumps.

use super::args::Args;
use crate::output::Terminal;
use anyhow::{Result, bail, ensure};
use debugcaps_analysis::passes::{are_at, compare};
use debugcaps_passes::read::HOW_TO_GET_DUMPS;
use debugcaps_passes::summary::Filter;
use std::path::PathBuf;

/// How much of the diff is shown, unless `--top 0` or a page asks for all.
const DIFF_LINES: usize = 60;

/// The exit status, or `None` if no input is a compiler's.
pub(super) fn run(sides: [&[PathBuf]; 2], args: &Args) -> Result<Option<u8>> {
    let (logs, others): (Vec<_>, Vec<_>) =
        sides.into_iter().flatten().partition(|path| are_at(path, &Terminal));
    match (logs.first(), others.first()) {
        (None, _) if args.function.is_none() => return Ok(None),
        (_, Some(other)) if !other.exists() => bail!("cannot find {}", other.display()),
        (_, Some(other)) => {
            bail!("{} has no dump of a compiler's. {HOW_TO_GET_DUMPS}", other.display())
        }
        _ => {}
    }
    let [before, after] = logs[..] else { bail!("compilers' logs are compared one against one") };
    let difference = compare(
        [before, after],
        &Filter { function: args.function.clone(), pass: None },
        &Terminal,
    )?;
    if difference.functions() == 0 && !difference.is_found() {
        ensure!(
            args.function.is_none(),
            "no function matches --function; `debugcaps report` lists them"
        );
        bail!("neither log shows a function");
    }
    let lines = if args.top == 0 || args.html.is_some() { usize::MAX } else { DIFF_LINES };
    args.show(&difference.json(), &difference.sections(lines))?;
    Ok(Some(u8::from(difference.is_found())))
}
