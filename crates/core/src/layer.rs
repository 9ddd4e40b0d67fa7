//! A host's own `tracing` spans and events, on our timeline.

use crate::names::OWN_TARGET;
use crate::recorder::{self, Origin, Token};
use crate::value::{OwnedValue, ToValue, formatted};
use debugcaps_trace::{Site, Value};
use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::subscriber::Interest;
use tracing::{Event, Metadata, Subscriber, span};
use tracing_core::callsite::{self, Identifier};
use tracing_subscriber::layer::{Context, Filter};
use tracing_subscriber::registry::LookupSpan;

/// A `tracing_subscriber` layer that records the program's own spans and events.
///
/// It records during a [`capture`](crate::capture), and when the environment sets
/// `DEBUGCAPS_TRACE` or turns on any switch. Otherwise it does nothing. A span gives a slice each
/// time it is entered, and an event is named by its message.
///
/// To call it in every build, depend on `debugcaps` with `features = ["layer"]`.
///
/// ```
/// use tracing_subscriber::layer::SubscriberExt;
///
/// let subscriber = tracing_subscriber::registry().with(debugcaps::layer());
/// tracing::subscriber::set_global_default(subscriber)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn layer<S>() -> impl tracing_subscriber::Layer<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    IS_IN_USE.store(true, Relaxed);
    tracing_subscriber::Layer::with_filter(Layer { sites: RwLock::default() }, WhileWanted)
}

static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Has `tracing` ask again which callsites we want, after a capture has started or ended.
pub(crate) fn recording_changed() {
    if IS_IN_USE.load(Relaxed) {
        callsite::rebuild_interest_cache();
    }
}

/// Keeps an idle layer from enabling callsites that the host has filtered out.
struct WhileWanted;

impl<S> Filter<S> for WhileWanted {
    fn enabled(&self, _: &Metadata<'_>, _: &Context<'_, S>) -> bool {
        recorder::is_wanted()
    }

    fn callsite_enabled(&self, _: &'static Metadata<'static>) -> Interest {
        if recorder::is_wanted() { Interest::sometimes() } else { Interest::never() }
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(if recorder::is_wanted() { LevelFilter::TRACE } else { LevelFilter::OFF })
    }
}

struct Layer {
    sites: RwLock<HashMap<Identifier, &'static Site>>,
}

impl Layer {
    /// `None` if what comes from there is not to be recorded now.
    fn site(&self, metadata: &'static Metadata<'static>) -> Option<&'static Site> {
        if !recorder::is_wanted() || metadata.target().starts_with(OWN_TARGET) {
            return None;
        }
        let known = self
            .sites
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&metadata.callsite())
            .copied();
        known.or_else(|| {
            let keys: Vec<_> = metadata.fields().iter().map(|field| field.name()).collect();
            let site: &Site =
                Box::leak(Box::new(Site::new(metadata.target(), metadata.name(), keys.leak())));
            self.sites
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(metadata.callsite(), site);
            Some(site)
        })
    }
}

/// What we keep with a span.
#[derive(Default)]
struct Recorded {
    fields: Fields,
    /// A range for each time that it is entered, with the thread that entered it.
    entered: Vec<(usize, Token)>,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_new_span(
        &self,
        attributes: &span::Attributes<'_>,
        id: &span::Id,
        context: Context<'_, S>,
    ) {
        if let (Some(_), Some(span)) = (self.site(attributes.metadata()), context.span(id)) {
            let mut recorded = Recorded::default();
            attributes.record(&mut recorded.fields);
            span.extensions_mut().replace(recorded);
        }
    }

    fn on_record(&self, id: &span::Id, record: &span::Record<'_>, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let Some(site) = self.site(span.metadata()) else { return };
        // Formatted before the span's data is locked, since the user's code may use the span.
        let mut later = Fields::default();
        record.record(&mut later);
        let mut extensions = span.extensions_mut();
        let Some(recorded) = extensions.get_mut::<Recorded>() else { return };
        let given = site.keys().iter().zip(later.0).enumerate();
        for (index, (key, value)) in
            given.filter(|(_, (_, value))| value.to_value() != Value::Absent)
        {
            for (_, token) in recorded.entered.iter().filter(|(thread, _)| *thread == this_thread())
            {
                recorder::note(*token, key, value.to_value());
            }
            recorded.fields.set(index, value);
        }
    }

    fn on_enter(&self, id: &span::Id, context: Context<'_, S>) {
        if !recorder::is_wanted() {
            return;
        }
        let Some(span) = context.span(id) else { return };
        let Some(site) = self.site(span.metadata()) else { return };
        let mut extensions = span.extensions_mut();
        // A span that was made as the recording started has none.
        let mut recorded = extensions.remove::<Recorded>().unwrap_or_default();
        let token = recorder::begin(site, None, &recorded.fields.values(), Origin::Tracing);
        recorded.entered.push((this_thread(), token));
        extensions.replace(recorded);
    }

    fn on_exit(&self, id: &span::Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let mut extensions = span.extensions_mut();
        let Some(recorded) = extensions.get_mut::<Recorded>() else { return };
        if let Some(last) =
            recorded.entered.iter().rposition(|(thread, _)| *thread == this_thread())
        {
            recorder::end(recorded.entered.remove(last).1);
        }
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let Some(site) = self.site(event.metadata()) else { return };
        let mut fields = Fields::default();
        event.record(&mut fields);
        let mut values = fields.values();
        let message =
            site.keys().iter().position(|key| *key == "message").and_then(|at| values.get_mut(at));
        let name = message.and_then(|message| match *message {
            Value::Text(text) => {
                *message = Value::Absent;
                Some(text)
            }
            _ => None,
        });
        recorder::mark(site, name, &values, Origin::Tracing);
    }
}

/// Unlike `thread::current`, this works at any point in a thread's life.
fn this_thread() -> usize {
    thread_local!(static PLACE: u8 = const { 0 });
    PLACE.with(|place| std::ptr::from_ref(place).addr())
}

/// Values by field index.
#[derive(Default)]
struct Fields(Vec<OwnedValue>);

impl Fields {
    fn set(&mut self, index: usize, value: impl Into<OwnedValue>) {
        self.0.resize(self.0.len().max(index + 1), Value::Absent.into());
        self.0[index] = value.into();
    }

    fn values(&self) -> Vec<Value<'_>> {
        self.0.iter().map(ToValue::to_value).collect()
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field.index(), OwnedValue::Text(formatted(format_args!("{value:?}"))));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.index(), Value::Text(value));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field.index(), Value::Bool(value));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field.index(), Value::Signed(value));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.index(), Value::Unsigned(value));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field.index(), Value::F64(value));
    }
}
