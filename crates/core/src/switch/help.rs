//! The listing of `DEBUGCAPS_HELP=1`.

use super::about::About;
use super::channels::is_selected;
use super::registry::{self, AnySwitch};
use crate::message::printable;

/// `selection` is that of the channels.
pub(super) fn listing(selection: &[String]) -> String {
    let (mut own, mut built_in) = (String::new(), String::new());
    let switches = registry::switches();
    for named in switches.chunk_by(|a, b| a.about().variable == b.about().variable) {
        let is_built_in = named.iter().all(|switch| switch.about().is_built_in());
        add_switch(if is_built_in { &mut built_in } else { &mut own }, named);
    }
    let mut channels = String::new();
    for channel in registry::channels() {
        let is_on = channel.is_compiled_in && is_selected(channel, selection);
        channels += &heading(&channel.about);
        channels += if is_on { "    current: on\n" } else { "    current: off\n" };
        channels += &feature(&channel.about, channel.is_compiled_in);
    }
    let mut listing = format!("the switches in this program:\n{own}");
    if !own.is_empty() {
        listing += "\nthe switches of debugcaps itself:\n";
    }
    listing += &built_in;
    if !channels.is_empty() {
        listing += &format!("\nthe channels of DEBUGCAPS_DEBUG:\n{channels}");
    }
    listing
}

/// One entry for all the switches that read one variable.
fn add_switch(out: &mut String, named: &[&dyn AnySwitch]) {
    let switch = *named.iter().find(|switch| switch.is_compiled_in()).unwrap_or(&named[0]);
    let shown =
        |text: String| if text.is_empty() { "none".into() } else { printable(&text).into_owned() };
    let current = match std::env::var_os(switch.about().variable) {
        None => "unset".into(),
        Some(text) => match switch.peek(&text) {
            Ok((value, _)) => shown(value),
            Err(_) => format!("{text:?}, which is not valid"),
        },
    };
    let (syntax, default) = (switch.syntax(), shown(switch.default_text()));
    let mut entry = heading(switch.about());
    entry += &format!("    type:    {syntax}\n    default: {default}\n    current: {current}\n");
    let mut features = Vec::new();
    for switch in named {
        let line = feature(switch.about(), switch.is_compiled_in());
        if !features.contains(&line) {
            entry += &line;
            features.push(line);
        }
    }
    *out += &entry;
}

fn heading(about: &About) -> String {
    let summary = about.summary();
    format!("\n{}{}{summary}\n", about.variable, if summary.is_empty() { "" } else { "\n    " })
}

fn feature(about: &About, is_compiled_in: bool) -> String {
    let About { package, feature, .. } = about;
    match (*feature, is_compiled_in) {
        ("", _) => "    feature: none needed\n".into(),
        (_, true) => format!("    feature: {package}/{feature}, compiled in\n"),
        (_, false) => format!("    feature: {package}/{feature}, not compiled in\n"),
    }
}
