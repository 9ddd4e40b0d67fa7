//! Every switch and channel in the binary.

use super::about::About;
use super::gate::Gate;
use std::ffi::OsStr;

/// A switch of any type.
pub trait AnySwitch: Sync {
    fn about(&self) -> &About;
    fn gate(&self) -> &Gate;
    fn is_compiled_in(&self) -> bool;
    fn syntax(&self) -> String;
    fn default_text(&self) -> String;
    /// Reads the variable, with any warning or hint that it calls for.
    fn read(&self);
    fn has_been_read(&self) -> bool;
    /// Whether the program has asked for its value in order to act on it.
    fn was_asked(&self) -> bool;
    fn note_asked(&self);
    /// What `text` would mean and whether that is on, or else what is wrong with it. Says nothing.
    fn peek(&self, text: &OsStr) -> Result<(String, bool), String>;
    /// False if the variable has not been read.
    #[cfg(feature = "record")]
    fn is_on_without_overrides(&self) -> bool;
    /// Whether `text` would change what the program does.
    #[cfg(feature = "record")]
    fn intervenes(&self, text: &OsStr) -> bool;
    /// Its value now. Asking does not count as reading it.
    #[cfg(feature = "record")]
    fn current_text(&self) -> String;
    /// Whether the program has asked for its value since it was last overridden.
    #[cfg(feature = "record")]
    fn override_was_read(&self) -> bool;
    /// Gives it the value of `text`, or with `None`, the environment's again.
    #[cfg(feature = "record")]
    fn set_for_capture(&self, text: Option<&OsStr>);
}

/// A channel, whose `about.variable` is its name.
#[derive(Debug)]
pub struct ChannelEntry {
    pub(crate) gate: Gate,
    pub(crate) about: About,
    pub(crate) is_compiled_in: bool,
}

/// An entry of the registry. Not public API.
pub enum Registration {
    /// From `switch!`.
    Switch(&'static dyn AnySwitch),
    /// From `channel!`.
    Channel(&'static ChannelEntry),
    /// From `forward_features!`.
    Forwarded {
        /// Cargo's name for the crate.
        package: Option<&'static str>,
        /// That crate's feature.
        feature: &'static str,
        /// The one of ours that it turns on.
        turns_on: &'static str,
    },
}

cfg_if::cfg_if! {
    if #[cfg(target_family = "wasm")] {
        pub(super) fn registrations() -> impl Iterator<Item = &'static Registration> {
            std::iter::empty()
        }
    } else {
        inventory::collect!(Registration);

        pub(super) fn registrations() -> impl Iterator<Item = &'static Registration> {
            inventory::iter::<Registration>.into_iter()
        }
    }
}

/// By variable, since the linker's order is not stable.
pub(super) fn switches() -> Vec<&'static dyn AnySwitch> {
    let key = |about: &About| (about.variable, about.package, about.feature, about.docs);
    let mut all: Vec<&dyn AnySwitch> = Vec::new();
    for registration in registrations() {
        // Not `sort`, which is much code for every user to compile.
        if let Registration::Switch(switch) = *registration {
            all.insert(
                all.partition_point(|other| key(other.about()) < key(switch.about())),
                switch,
            );
        }
    }
    all
}

/// By name.
pub(super) fn channels() -> Vec<&'static ChannelEntry> {
    let mut all: Vec<&ChannelEntry> = Vec::new();
    for registration in registrations() {
        if let Registration::Channel(channel) = *registration {
            let place = all.partition_point(|other| other.about.variable < channel.about.variable);
            all.insert(place, channel);
        }
    }
    all
}

pub(super) fn is_declared(variable: &str) -> bool {
    registrations().any(|registration| {
        matches!(registration, Registration::Switch(switch) if switch.about().variable == variable)
    })
}

/// Whether the environment turns `switch` on, or would if it were compiled in.
pub(super) fn is_asked_for(switch: &dyn AnySwitch) -> bool {
    std::env::var_os(switch.about().variable)
        .is_some_and(|text| matches!(switch.peek(&text), Ok((_, true))))
}

/// Whether some call site has found its switch on, and not thanks to an override.
#[cfg(feature = "record")]
pub(crate) fn any_was_found_on() -> bool {
    switches()
        .into_iter()
        .any(|switch| switch.gate().answer() == Some(true) && switch.is_on_without_overrides())
}

/// Whether the environment turns on any switch, other than those of `except`.
#[cfg(feature = "record")]
pub(crate) fn asks_for_a_trace(except: &[&str]) -> bool {
    let mut asking = switches();
    asking.retain(|switch| {
        switch.is_compiled_in()
            && !except.contains(&switch.about().variable)
            && is_asked_for(*switch)
    });
    // One that exists to record has now had its effect.
    asking.iter().filter(|switch| switch.about().has_events).for_each(|switch| switch.note_asked());
    !asking.is_empty()
}
