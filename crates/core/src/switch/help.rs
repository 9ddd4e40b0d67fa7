//! The listing of `DEBUGCAPS_HELP=1`.

use super::registry::AnySwitch;
use crate::message::printable;

pub(super) fn listing(switches: &[&dyn AnySwitch]) -> String {
    let entries: Vec<_> = switches.iter().map(|switch| entry(*switch)).collect();
    format!("the switches in this program:\n\n{}\n", entries.join("\n\n"))
}

fn entry(switch: &dyn AnySwitch) -> String {
    let about = switch.about();
    let summary: Vec<_> =
        about.docs.lines().map(str::trim).take_while(|line| !line.is_empty()).collect();
    let shown = |text: String| if text.is_empty() { "none".into() } else { printable(&text) };
    let current = match std::env::var_os(about.variable).map(|text| (switch.peek(&text), text)) {
        None => "unset".into(),
        Some((Ok((value, _)), _)) => shown(value),
        Some((Err(_), text)) => format!("{text:?}, which is not valid"),
    };
    let feature = match (about.feature, switch.is_compiled_in()) {
        ("", _) => "none needed".into(),
        (feature, true) => format!("{}/{feature}, compiled in", about.package),
        (feature, false) => format!("{}/{feature}, not compiled in", about.package),
    };
    let lines = [
        summary.join(" "),
        format!("type:    {}", switch.syntax()),
        format!("default: {}", shown(switch.default_text())),
        format!("current: {current}"),
        format!("feature: {feature}"),
    ];
    lines
        .iter()
        .filter(|line| !line.is_empty())
        .fold(about.variable.into(), |entry: String, line| entry + "\n    " + line)
}
