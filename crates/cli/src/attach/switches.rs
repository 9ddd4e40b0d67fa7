//! The switches of all the copies of debugcaps in a process, taken together.

use super::listener::{Copy, State, Switch};
use super::process::Process;
use crate::output;
use crate::render::printable;
use anyhow::{Result, bail};

/// Each variable once, the program's own first.
fn all(copies: &[Copy]) -> Vec<&Switch> {
    let mut switches: Vec<_> = copies.iter().flat_map(|copy| &copy.switches).collect();
    switches.sort_by_key(|switch| (switch.built_in, &switch.variable, !switch.compiled_in));
    switches.dedup_by_key(|switch| &switch.variable);
    switches
}

pub(super) fn listing(process: &Process, copies: &[Copy]) -> String {
    if copies.is_empty() {
        return format!("{} has made no marker yet.\n", printable(&process.to_string()));
    }
    let is = |state| copies.iter().any(|copy| copy.state == state);
    let state = match (is(State::Attached), is(State::Recording)) {
        (true, _) => "is being recorded by another `debugcaps attach`",
        (_, true) => "is recording",
        _ => "is not recording",
    };
    let mut text = format!("{} {state}. Its switches:\n", printable(&process.to_string()));
    let (usable, absent): (Vec<_>, _) = all(copies).into_iter().partition(|it| it.compiled_in);
    for switch in usable {
        let remark = if switch.read_once { "  (read once, at start)" } else { "" };
        let [variable, value, summary] =
            [&switch.variable, &switch.value, &switch.summary].map(|it| printable(it));
        text += &format!("  {variable}={value}{remark}\n      {summary}\n");
    }
    if !absent.is_empty() {
        let names: Vec<_> = absent.iter().map(|it| printable(&it.variable)).collect();
        text += &format!("These are compiled out: {}.\n", names.join(", "));
    }
    text
}

/// Refuses `settings` unless each can be made, and warns of those that come too late.
pub(super) fn check(
    process: &Process,
    copies: &[Copy],
    settings: &[(String, String)],
) -> Result<()> {
    if copies.is_empty() && !settings.is_empty() {
        bail!("{process} has made no marker yet, so its switches are not known; leave out --set");
    }
    let switches = all(copies);
    for (index, (variable, value)) in settings.iter().enumerate() {
        let verdicts = || copies.iter().filter_map(|copy| copy.verdicts.get(index));
        let declared = switches.iter().find(|switch| switch.variable == *variable);
        let Some(declared) = declared else {
            let names = switches.iter().map(|switch| switch.variable.as_str());
            let guess = match debugcaps::backend::nearest(variable, names).first() {
                Some(nearest) => format!("Did you mean {nearest}? "),
                None => String::new(),
            };
            bail!("{process} has no switch {variable}. {guess}--list shows all that it has");
        };
        let is_known = verdicts().any(|verdict| verdict.known);
        let mut concerned = verdicts().filter(|verdict| verdict.known || !is_known);
        if let Some(error) = concerned.find_map(|verdict| verdict.error.as_ref()) {
            bail!("{error}");
        }
        if !is_known {
            bail!("{variable}={value} selects nothing in {process}");
        }
        if verdicts().any(|verdict| verdict.intervenes) {
            bail!(
                "{variable}={value} would change what the program does, so it can only be set when \
                 the program starts"
            );
        }
        if declared.read_once {
            output::warn(format_args!(
                "{variable} was read once, at the start, so it cannot take effect any more"
            ));
        }
    }
    Ok(())
}

/// Whether [`check`] has said that `variable` comes too late.
pub(super) fn is_read_once(copies: &[Copy], variable: &str) -> bool {
    all(copies).iter().any(|switch| switch.variable == variable && switch.read_once)
}

/// The settings that would record something, as options.
pub(super) fn that_would_record(copies: &[Copy]) -> Vec<String> {
    let useful = all(copies).into_iter().filter(|it| it.records && it.compiled_in && !it.read_once);
    useful.map(|switch| format!("--set {}=1", switch.variable)).collect()
}
