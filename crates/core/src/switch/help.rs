//! The listing of `DEBUGCAPS_HELP=1`.

use super::About;
use super::registry::AnySwitch;
use crate::message::printable;

pub(super) fn listing(switches: &[&dyn AnySwitch]) -> String {
    let entries: Vec<_> = switches.iter().map(|switch| entry(*switch)).collect();
    let mut listing = format!("the switches in this program:\n\n{}\n", entries.join("\n\n"));
    let channels: Vec<_> = crate::channel::described().into_iter().map(channel_entry).collect();
    if !channels.is_empty() {
        listing += &format!("\nthe channels of DEBUGCAPS_DEBUG:\n\n{}\n", channels.join("\n\n"));
    }
    listing
}

fn channel_entry((about, is_compiled_in, is_selected): (&About, bool, bool)) -> String {
    let current = if is_compiled_in && is_selected { "on" } else { "off" };
    layout(about, is_compiled_in, &[format!("current: {current}")])
}

fn entry(switch: &dyn AnySwitch) -> String {
    let about = switch.about();
    let shown =
        |text: String| if text.is_empty() { "none".into() } else { printable(&text).into_owned() };
    let current = match std::env::var_os(about.variable).map(|text| (switch.peek(&text), text)) {
        None => "unset".into(),
        Some((Ok((value, _)), _)) => shown(value),
        Some((Err(_), text)) => format!("{text:?}, which is not valid"),
    };
    let facts = [
        format!("type:    {}", switch.syntax()),
        format!("default: {}", shown(switch.default_text())),
        format!("current: {current}"),
    ];
    layout(about, switch.is_compiled_in(), &facts)
}

fn layout(about: &About, is_compiled_in: bool, facts: &[String]) -> String {
    let summary: Vec<_> =
        about.docs.lines().map(str::trim).take_while(|line| !line.is_empty()).collect();
    let feature = match (about.feature, is_compiled_in) {
        ("", _) => "none needed".into(),
        (feature, true) => format!("{}/{feature}, compiled in", about.package),
        (feature, false) => format!("{}/{feature}, not compiled in", about.package),
    };
    [&[summary.join(" ")], facts, &[format!("feature: {feature}")]]
        .concat()
        .iter()
        .filter(|line| !line.is_empty())
        .fold(about.variable.into(), |entry: String, line| entry + "\n    " + line)
}
