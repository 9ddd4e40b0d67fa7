//! The listing of `DEBUGCAPS_HELP`.
//!
//! Every backend is linked into a program, which uses few of them. So a lazy switch is listed only when
//! the program first reads it.

use super::about::{About, FACADE, variables};
use super::channels::is_selected;
use super::parse::{ParseError, SwitchValue};
use super::registry::{self, AnySwitch};
use crate::message::{printable, say};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The value of `DEBUGCAPS_HELP`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Help {
    #[default]
    Off,
    Used,
    All,
}

static LISTS_FIRST_READS: AtomicBool = AtomicBool::new(false);

/// `selection` is that of the channels.
pub(super) fn answer(help: Help, selection: &[String]) {
    if help != Help::Off {
        LISTS_FIRST_READS.store(help == Help::Used, Relaxed);
        say(listing(help, selection).trim_end());
    }
}

pub(super) fn on_first_read(switch: &dyn AnySwitch) {
    if LISTS_FIRST_READS.load(Relaxed) && waits_to_be_read(switch.about()) {
        say(format_args!("it also reads {}", entry(&[switch]).trim_end()));
    }
}

fn waits_to_be_read(about: &About) -> bool {
    // A library that declares the limit uses it. It is lazy only since another may obey it instead.
    let is_a_librarys_limit = about.variable == variables::PASS_LIMIT && about.package != FACADE;
    about.is_lazy && !is_the_recorders(about) && !is_a_librarys_limit
}

fn is_the_recorders(about: &About) -> bool {
    // Only a program that has the `tracing` layer reads the filter.
    about.package == FACADE && about.feature == "record" && about.variable != variables::FILTER
}

fn listing(help: Help, selection: &[String]) -> String {
    let is_listed = |about: &About, is_compiled_in: bool| {
        help == Help::All || !waits_to_be_read(about) && (is_compiled_in || about.package != FACADE)
    };
    let mut switches = registry::switches();
    switches.retain(|switch| is_listed(switch.about(), switch.is_compiled_in()));
    let mut own = String::new();
    let mut built_in = String::new();
    for named in switches.chunk_by(|a, b| a.about().variable == b.about().variable) {
        let is_built_in = named.iter().all(|switch| switch.about().is_built_in());
        *(if is_built_in { &mut built_in } else { &mut own }) += &entry(named);
    }
    let mut channels = String::new();
    for channel in registry::channels() {
        if is_listed(&channel.about, channel.is_compiled_in) {
            let is_on = channel.is_compiled_in && is_selected(channel, selection);
            channels += &heading(channel.about.variable, &channel.about.summary());
            channels += if is_on { "    current: on; " } else { "    current: off; " };
            channels += &feature(&channel.about, channel.is_compiled_in);
            channels += "\n";
        }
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
fn entry(named: &[&dyn AnySwitch]) -> String {
    let switch = *named.iter().find(|switch| switch.is_compiled_in()).unwrap_or(&named[0]);
    let variable = switch.about().variable;
    let shown =
        |text: String| if text.is_empty() { "none".into() } else { printable(&text).into_owned() };
    let current = match std::env::var_os(variable) {
        None => "unset".into(),
        Some(text) => match switch.peek(&text) {
            Ok((value, _)) => shown(value),
            Err(_) => format!("{text:?}, which is not valid"),
        },
    };
    // Two backends under one prefix share a variable, and each says what it does.
    let mut meanings = String::new();
    for summary in named.iter().map(|switch| switch.about().summary()) {
        if !meanings.contains(&summary) {
            meanings += if meanings.is_empty() { "" } else { " " };
            meanings += &summary;
        }
    }
    let mut entry = heading(&format!("{variable}=<{}>", switch.syntax()), &meanings);
    entry += &format!("    default: {}; current: {current}", shown(switch.default_text()));
    let mut features = Vec::new();
    for switch in named {
        let feature = feature(switch.about(), switch.is_compiled_in());
        if !features.contains(&feature) {
            entry += &format!("; {feature}");
            features.push(feature);
        }
    }
    entry + "\n"
}

fn heading(title: &str, summary: &str) -> String {
    format!("{title}{}{summary}\n", if summary.is_empty() { "" } else { "\n    " })
}

fn feature(about: &About, is_compiled_in: bool) -> String {
    match (about.feature, is_compiled_in) {
        ("", _) => "feature: none needed".into(),
        (_, true) => format!("feature: {}, compiled in", about.feature_path()),
        (_, false) => format!("feature: {}, not compiled in", about.feature_path()),
    }
}

impl SwitchValue for Help {
    fn parse(text: &str) -> Result<Self, ParseError> {
        match bool::parse(text) {
            Ok(is_on) => Ok(if is_on { Self::Used } else { Self::Off }),
            Err(_) if text.eq_ignore_ascii_case("all") => Ok(Self::All),
            Err(_) => Err(ParseError::expected::<Self>()),
        }
    }

    fn syntax() -> String {
        "a boolean, or all for the unused ones too".into()
    }

    fn to_text(&self) -> String {
        if *self == Self::All { "all".into() } else { self.is_on().to_text() }
    }

    fn is_on(&self) -> bool {
        *self != Self::Off
    }
}
