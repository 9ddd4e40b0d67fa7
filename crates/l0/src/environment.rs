//! From Unified Runtime's debug variables to the loader's.

use crate::switches::{
    Atoi, DEBUG, FILTER, LEAKS_DEBUG, MODES, Modes, OLD_DEBUG, SYCL_V2, UR_V2, UsesV2,
};
use debugcaps_core::SwitchValue;
use debugcaps_core::backend::warn;
use std::ffi::{OsStr, OsString};
use std::process::Command;

type Lookup<'a> = &'a dyn Fn(&str) -> Option<OsString>;

const VALIDATION_LAYER: (&str, &str) = ("ZE_ENABLE_VALIDATION_LAYER", "1");
/// With all of these, the loader prints each call on stderr.
pub(crate) const LOADER_LOGGING: [(&str, &str); 4] = [
    ("ZEL_ENABLE_LOADER_LOGGING", "1"),
    ("ZEL_LOADER_LOGGING_LEVEL", "trace"),
    ("ZEL_LOADER_LOG_CONSOLE", "1"),
    VALIDATION_LAYER,
];

/// The loader's variables that an environment lacks, given as a function from names to values.
/// This reads and changes nothing else, and is the same in every build.
///
/// | When | Variables |
/// |---|---|
/// | `UR_L0_DEBUG`, else `ZE_DEBUG`, has bit 1, and `DEBUGCAPS_L0` has no `log` | `ZEL_ENABLE_LOADER_LOGGING`, `ZEL_LOADER_LOGGING_LEVEL`, `ZEL_LOADER_LOG_CONSOLE` |
/// | It has bit 2 | `ZE_ENABLE_PARAMETER_VALIDATION` |
/// | `UR_L0_LEAKS_DEBUG` is not 0 | `ZEL_ENABLE_BASIC_LEAK_CHECKER` |
/// | Any of those | `ZE_ENABLE_VALIDATION_LAYER` |
/// | `DEBUGCAPS_L0` is on, or may have to stand in for an old loader | `ZE_ENABLE_TRACING_LAYER` |
///
/// A variable that is already set is left out.
///
/// ```
/// let variables = debugcaps::l0::loader_variables(|name| (name == "UR_L0_DEBUG").then(|| "2".into()));
/// assert_eq!(variables, [("ZE_ENABLE_PARAMETER_VALIDATION", "1"), ("ZE_ENABLE_VALIDATION_LAYER", "1")]);
/// ```
pub fn loader_variables(
    environment: impl Fn(&str) -> Option<OsString>,
) -> Vec<(&'static str, &'static str)> {
    let asked = Request::read(&environment);
    let modes = environment(MODES.variable())
        .and_then(|text| Modes::from_variable(&text).ok()?)
        .unwrap_or_default();
    let mut variables = Vec::new();
    if asked.logging && !modes.log {
        variables.extend(LOADER_LOGGING);
    }
    if asked.validation {
        variables.extend([("ZE_ENABLE_PARAMETER_VALIDATION", "1"), VALIDATION_LAYER]);
    }
    if asked.leak_counts {
        variables.extend([("ZEL_ENABLE_BASIC_LEAK_CHECKER", "1"), VALIDATION_LAYER]);
    }
    if modes.is_on() || asked.logging || asked.leak_counts {
        variables.push(("ZE_ENABLE_TRACING_LAYER", "1"));
    }
    variables.retain(|(name, _)| environment(name).is_none());
    variables.sort_unstable();
    variables.dedup();
    variables
}

/// Adds the [`loader_variables`] to a child's environment, which is taken to be this process's
/// with the changes made to `command`. Without the feature it only gives the rebuild hints.
pub fn apply_to(command: &mut Command) {
    if !cfg!(feature = "l0-log") {
        return read_all();
    }
    let environment = |name: &str| match command.get_envs().find(|(key, _)| *key == name) {
        Some((_, value)) => value.map(OsStr::to_owned),
        None => std::env::var_os(name),
    };
    warn_of_misread_values(&environment);
    let variables = loader_variables(environment);
    command.envs(variables);
}

/// Adds the [`loader_variables`] to this process's environment. The loader reads them at the first
/// `zeInit`, so call this before that and before [`init`](crate::init). Without the feature it only
/// gives the rebuild hints.
///
/// # Safety
///
/// As for [`std::env::set_var`]: no other thread may be using the environment.
#[allow(unsafe_code)]
pub unsafe fn apply_to_this_process() {
    read_all();
    if cfg!(feature = "l0-log") {
        for (name, value) in loader_variables(|name| std::env::var_os(name)) {
            // SAFETY: the caller's promise.
            unsafe { std::env::set_var(name, value) };
        }
    }
}

/// What either of Unified Runtime's adapters would ask of the loader.
#[derive(Default)]
pub(crate) struct Request {
    pub(crate) logging: bool,
    validation: bool,
    pub(crate) leak_counts: bool,
}

impl Request {
    pub(crate) fn read(environment: Lookup) -> Self {
        let number = |name| environment(name).map_or(0, |text| Atoi::read(&text).0);
        let mask = number(mask_variable(environment));
        let leak_counts = number(LEAKS_DEBUG.variable()) != 0;
        Self { logging: mask & 1 != 0, validation: mask & 2 != 0, leak_counts }
    }
}

/// The newer name wins whenever it is set, even to 0.
fn mask_variable(environment: Lookup) -> &'static str {
    environment(DEBUG.variable()).map_or(OLD_DEBUG.variable(), |_| DEBUG.variable())
}

pub(crate) fn warn_of_misread_values(environment: Lookup) {
    misread_values(environment).into_iter().for_each(warn);
}

/// We must read these variables as Unified Runtime does, which takes what it does not know as off.
fn misread_values(environment: Lookup) -> Vec<String> {
    let not_off = |name| environment(name).filter(|it| bool::from_variable(it) != Ok(Some(false)));
    let numbers = [mask_variable(environment), LEAKS_DEBUG.variable()].map(|name| {
        let text = not_off(name).filter(|text| Atoi::read(text).0 == 0)?;
        Some(format!(
            "{name}={text:?} is 0 to Unified Runtime, and so to us. Write a decimal number, such as 1"
        ))
    });
    let choices = [UR_V2.variable(), SYCL_V2.variable()].map(|name| {
        let text = not_off(name).filter(|text| !UsesV2::read(text).0)?;
        Some(format!(
            "{name}={text:?} is false to Unified Runtime, and so to us. Write {}",
            UsesV2::syntax()
        ))
    });
    numbers.into_iter().chain(choices).flatten().collect()
}

/// Gives the rebuild hints, or the warnings about values.
pub(crate) fn read_all() {
    // Under `debugcaps run --collect l0`, the tool has read them and its collector does the work.
    if std::env::var("DCAPS_COLLECT").is_ok_and(|list| list.split(',').any(|name| name == "l0")) {
        return;
    }
    MODES.get();
    FILTER.get();
    LEAKS_DEBUG.get();
    DEBUG.get();
    if std::env::var_os(DEBUG.variable()).is_none() {
        OLD_DEBUG.get();
    }
    if cfg!(feature = "l0-log") {
        warn_of_misread_values(&|name| std::env::var_os(name));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOGGING: &str = "ZEL_ENABLE_LOADER_LOGGING=1 ZEL_LOADER_LOGGING_LEVEL=trace \
        ZEL_LOADER_LOG_CONSOLE=1 ZE_ENABLE_TRACING_LAYER=1 ZE_ENABLE_VALIDATION_LAYER=1";

    fn environment(settings: &str) -> impl Fn(&str) -> Option<OsString> {
        move |name| {
            let mut pairs = settings.split(';').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into())
        }
    }

    #[track_caller]
    fn check(settings: &str, expected: &str) {
        let variables = loader_variables(environment(settings));
        let shown: Vec<_> =
            variables.iter().map(|(name, value)| [*name, value].join("=")).collect();
        assert_eq!(shown.join(" "), expected, "{settings}");
    }

    #[test]
    fn each_bit_gives_its_variables() {
        check("", "");
        check("UR_L0_DEBUG=1", LOGGING);
        check("ZE_DEBUG=1", LOGGING);
        check("UR_L0_DEBUG=0;ZE_DEBUG=1", "");
        check("UR_L0_DEBUG=;ZE_DEBUG=1", "");
        check("UR_L0_DEBUG=4", "");
        check("UR_L0_DEBUG=true", "");
        check(
            "UR_L0_DEBUG=-1",
            &LOGGING.replace(" ZE_ENABLE_T", " ZE_ENABLE_PARAMETER_VALIDATION=1 ZE_ENABLE_T"),
        );
        check(
            "UR_L0_LEAKS_DEBUG=2",
            "ZEL_ENABLE_BASIC_LEAK_CHECKER=1 ZE_ENABLE_TRACING_LAYER=1 ZE_ENABLE_VALIDATION_LAYER=1",
        );
    }

    #[test]
    fn the_users_own_settings_stay() {
        let without_console = LOGGING.replace("ZEL_LOADER_LOG_CONSOLE=1 ", "");
        check("UR_L0_DEBUG=1;ZEL_LOADER_LOG_CONSOLE=0", &without_console);
    }

    #[test]
    fn our_log_replaces_the_loaders() {
        check("UR_L0_DEBUG=1;DEBUGCAPS_L0=log", "ZE_ENABLE_TRACING_LAYER=1");
        check("UR_L0_DEBUG=1;DEBUGCAPS_L0=trace", LOGGING);
    }

    #[test]
    fn both_adapters_get_the_same() {
        for choice in ["UR_LOADER_USE_LEVEL_ZERO_V2=0", "SYCL_UR_USE_LEVEL_ZERO_V2=1"] {
            check(&format!("UR_L0_DEBUG=1;{choice}"), LOGGING);
        }
    }

    #[test]
    fn values_that_are_silently_off_get_a_warning() {
        let count = |settings: String| misread_values(&environment(&settings)).len();
        for (value, expected) in [
            ("on", 1),
            ("2", 1),
            ("01", 1),
            (" 1", 1),
            ("v2", 1),
            ("Yes", 0),
            ("0", 0),
            ("off", 0),
            ("", 0),
        ] {
            assert_eq!(count(format!("UR_LOADER_USE_LEVEL_ZERO_V2={value}")), expected, "{value}");
            assert_eq!(count(format!("SYCL_UR_USE_LEVEL_ZERO_V2={value}")), expected, "{value}");
        }
        for (value, expected) in [("true", 1), ("0x1", 1), ("\"1\"", 1), (" 3 ", 0), ("0", 0)] {
            assert_eq!(count(format!("ZE_DEBUG={value}")), expected, "{value}");
        }
    }
}
