//! A host's own `tracing` spans and events, on our timeline.

mod fields;
mod filter;

use crate::recorder::{self, Origin, Token};
use crate::value::ToValue;
use debugcaps_trace::{Site, Value};
use fields::{Fields, Unformatted};
use filter::Admitted;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};
use tracing::{Event, Metadata, Subscriber, span};
use tracing_core::callsite::{self, Identifier};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

/// A `tracing_subscriber` layer that records the program's own spans and events.
///
/// It records during a [`capture`](crate::capture), and when the environment sets
/// `DEBUGCAPS_TRACE` or turns on any switch. A span gives a slice each time it is entered, and an
/// event is named by its message. `DEBUGCAPS_FILTER` chooses among them.
///
/// While nothing records, it enables no event. It keeps alive the spans that the filter admits,
/// since a span that is made now may be entered in a later capture.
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
    filter::read();
    tracing_subscriber::Layer::with_filter(Layer { sites: RwLock::default() }, Admitted)
}

static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Has `tracing` ask again which callsites we want, after a capture has started or ended.
pub(crate) fn recording_changed() {
    if IS_IN_USE.load(Relaxed) {
        filter::read();
        callsite::rebuild_interest_cache();
    }
}

struct Layer {
    sites: RwLock<HashMap<Identifier, &'static Site>>,
}

impl Layer {
    /// `None` if what comes from there is not to be recorded now.
    fn site(&self, metadata: &'static Metadata<'static>) -> Option<&'static Site> {
        if !recorder::is_wanted() || !filter::admits(metadata) {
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
        let mut recorded = Recorded::default();
        if self.site(attributes.metadata()).is_some() {
            attributes.record(&mut recorded.fields);
        } else {
            attributes.record(&mut Unformatted(&mut recorded.fields));
        }
        if let Some(span) = context.span(id).filter(|_| !recorded.fields.0.is_empty()) {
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
        let mut recorded = extensions.remove::<Recorded>().unwrap_or_default();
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
        extensions.replace(recorded);
    }

    fn on_enter(&self, id: &span::Id, context: Context<'_, S>) {
        if !recorder::is_wanted() {
            return;
        }
        let Some(span) = context.span(id) else { return };
        let Some(site) = self.site(span.metadata()) else { return };
        let mut extensions = span.extensions_mut();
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
