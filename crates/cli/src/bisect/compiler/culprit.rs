//! What is said of the compile and the pass at which a search has ended.

use super::plan::{self, Compile, Wanted};
use crate::bisect::evidence::Evidence;
use crate::bisect::explain::Blame;
use crate::bisect::trial::Trial;
use anyhow::Result;

/// A longer command is only named by its script.
const LONGEST_COMMAND_SHOWN: usize = 300;
/// A pass on a module may change thousands. The diff has them all.
const FUNCTIONS_SHOWN: usize = 5;

pub(super) struct Culprit<'a> {
    pub(super) wanted: Wanted,
    pub(super) file: String,
    /// The other files that must be optimised for the command to fail.
    pub(super) partners: Vec<String>,
    pub(super) compile: &'a Compile,
}

impl Culprit<'_> {
    /// `witness` is the run that kept the IR.
    pub(super) fn blame(&self, witness: &Trial, evidence: &Evidence) -> Result<Blame> {
        let mut facts = vec![("File".to_owned(), self.file.clone())];
        let functions = self.functions(witness);
        let shown = functions.iter().take(FUNCTIONS_SHOWN);
        facts.extend(shown.map(|symbol| ("Function".to_owned(), demangled(symbol))));
        if let more @ 1.. = functions.len().saturating_sub(FUNCTIONS_SHOWN) {
            facts.push((String::new(), format!("and {more} more")));
        }
        if !self.partners.is_empty() {
            let files = self.partners.join(" and ");
            let need = format!("{files} optimised. Without that, this pass does no harm");
            facts.push(("Needs also".into(), need));
        }
        facts.push(("To compile up to it".into(), self.command(witness, evidence)?));

        let unit = match &self.wanted.functions[..] {
            [symbol] => self.wanted.unit.replace(symbol, &demangled(symbol)),
            _ => self.wanted.unit.clone(),
        };
        Ok(Blame {
            pass: format!("{} on {unit} in {}", self.wanted.pass, self.file),
            facts,
            without_ir: "The compiler prints no IR around this pass.",
        })
    }

    /// Those that the pass ran on, or for a pass on a module those that it changed.
    fn functions(&self, witness: &Trial) -> Vec<String> {
        if self.wanted.functions.is_empty() {
            plan::read(&witness.file(plan::CHANGED)).unwrap_or_default()
        } else {
            self.wanted.functions.clone()
        }
    }

    /// Keeps the command in a script, and gives what to type.
    fn command(&self, witness: &Trial, evidence: &Evidence) -> Result<String> {
        let Compile { command, folder, .. } = self.compile;
        let command = shlex::try_join(command.iter().map(String::as_str))?;
        let change_folder = format!("cd {}", shlex::try_quote(&folder.to_string_lossy())?);
        std::fs::write(witness.file("compile.sh"), format!("{change_folder} &&\n{command}\n"))?;
        let kept = evidence.keep(&[("", witness.file("compile.sh"), "compile.sh")])?;
        let is_here = std::env::current_dir().is_ok_and(|here| here == *folder);
        Ok(match &kept[..] {
            [(_, script)] if !is_here || command.len() > LONGEST_COMMAND_SHOWN => {
                format!("sh {}", shlex::try_quote(script)?)
            }
            _ => command,
        })
    }
}

fn demangled(symbol: &str) -> String {
    let of_rust = rustc_demangle::try_demangle(symbol).ok().map(|name| format!("{name:#}"));
    let of_cpp = || {
        cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?.demangle().ok()
    };
    of_rust.or_else(of_cpp).unwrap_or_else(|| symbol.into())
}
