//! Which of the host's callsites the layer wants.

use crate::names::OWN_TARGET;
use crate::recorder;
use crate::switch::{ParseError, SwitchValue};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};
use tracing::Metadata;
use tracing::level_filters::LevelFilter;
use tracing::subscriber::Interest;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Filter};

crate::switch! {
    /// Which of the program's `tracing` spans and events `debugcaps::layer` records. Unset, it is all.
    static FILTER: Choice = env(crate::switch::variables::FILTER), feature("record"), package("debugcaps"), lazy(), no_events();
}

const CAN_RECORD: bool = cfg!(all(feature = "record", not(target_family = "wasm")));

/// The switch's value, which every span needs and only a capture changes.
static CHOICE: RwLock<Choice> = RwLock::new(Choice(None));

static GENERATION: AtomicU32 = AtomicU32::new(1);

#[derive(Clone, Default)]
struct Choice(Option<Targets>);

impl SwitchValue for Choice {
    fn parse(text: &str) -> Result<Self, ParseError> {
        let directives = text.split([',', ' ']).filter(|it| !it.is_empty()).collect::<Vec<_>>();
        let targets = directives.join(",").replace(",=", "=").replace("=,", "=").parse();
        targets.map(|targets| Self(Some(targets))).map_err(|_| ParseError::expected::<Self>())
    }

    fn syntax() -> String {
        "targets and levels, as in info,my_crate=trace".into()
    }

    fn to_text(&self) -> String {
        self.0.as_ref().map(Targets::to_string).unwrap_or_default()
    }

    fn is_on(&self) -> bool {
        self.0.is_some()
    }
}

pub(super) fn read() {
    let choice = FILTER.get();
    *CHOICE.write().unwrap_or_else(PoisonError::into_inner) = choice;
    GENERATION.fetch_add(1, Relaxed);
}

/// Changes whenever a capture begins or ends, and so whenever the filter may have.
#[inline]
pub(super) fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

pub(super) fn most_verbose() -> LevelFilter {
    match &*CHOICE.read().unwrap_or_else(PoisonError::into_inner) {
        _ if !CAN_RECORD => LevelFilter::OFF,
        Choice(Some(targets)) => targets
            .iter()
            .map(|(_, level)| level)
            .fold(targets.default_level().unwrap_or(LevelFilter::OFF), Ord::max),
        Choice(None) => LevelFilter::TRACE,
    }
}

pub(super) fn admits(metadata: &Metadata<'_>) -> bool {
    let (Choice(targets), target) =
        (&*CHOICE.read().unwrap_or_else(PoisonError::into_inner), metadata.target());
    !target.starts_with(OWN_TARGET)
        && targets.as_ref().is_none_or(|targets| targets.would_enable(target, metadata.level()))
}

/// Keeps the layer from enabling other callsites, which the host may have filtered out.
pub(super) struct Admitted;

fn is_wanted(metadata: &Metadata<'_>) -> bool {
    CAN_RECORD && (metadata.is_span() || recorder::is_wanted()) && admits(metadata)
}

impl<S> Filter<S> for Admitted {
    fn enabled(&self, metadata: &Metadata<'_>, _: &Context<'_, S>) -> bool {
        is_wanted(metadata)
    }

    fn callsite_enabled(&self, metadata: &'static Metadata<'static>) -> Interest {
        if is_wanted(metadata) { Interest::always() } else { Interest::never() }
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(most_verbose())
    }
}
