//! A host's own `tracing` spans and events, on our timeline.
//!
//! Most spans have no field, and are made, entered, left and closed with nothing in between. For
//! those, all that is needed is in `thread`, and the registry is never asked. Fields, and what
//! `life` needs to tell a future, are kept with the span.

mod callsites;
mod fields;
mod filter;
mod life;
mod thread;
mod unseen;

use crate::recorder::{self, Origin, Token};
use crate::value::ToValue;
use callsites::Callsite;
use debugcaps_trace::{Point, Value};
use fields::{Fields, Unformatted};
use filter::Admitted;
use life::Life;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use thread::{Entry, Latest};
use tracing::{Event, Metadata, Subscriber, span};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

/// A `tracing_subscriber` layer that records the program's own spans and events.
///
/// It records during a [`capture`](crate::capture), and when the environment sets
/// `DEBUGCAPS_TRACE` or turns on any switch. A span gives a slice each time it is entered, and an
/// event is named by its message. `DEBUGCAPS_FILTER` chooses among them. The span of an
/// instrumented future also gives a slice for its whole life, on an async track.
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
    filter::read();
    if !IS_IN_USE.swap(true, Relaxed) && recorder::is_wanted() {
        unseen::explain_at_exit();
    }
    tracing_subscriber::Layer::with_filter(Layer, Admitted)
}

static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// For the start of a capture.
pub(crate) fn recording_began() {
    unseen::start_over();
    recording_changed();
}

/// For the end of a capture. Says why the layer saw nothing, if a filter is known to have hidden it.
pub(crate) fn recording_ended() -> Option<String> {
    let complaint = IS_IN_USE.load(Relaxed).then(unseen::hiding_filter).flatten();
    recording_changed();
    complaint
}

/// Has `tracing` ask again which callsites we want.
fn recording_changed() {
    if IS_IN_USE.load(Relaxed) {
        filter::read();
        tracing_core::callsite::rebuild_interest_cache();
    }
}

struct Layer;

/// `None` if what comes from there is not to be recorded now.
#[inline]
fn recorded(metadata: &'static Metadata<'static>) -> Option<&'static Callsite> {
    if !recorder::is_wanted() {
        crate::postponed::run();
        return None;
    }
    unseen::saw_something();
    Some(Callsite::of(metadata)).filter(|callsite| callsite.is_admitted())
}

/// What we keep with a span.
#[derive(Default)]
struct Kept {
    fields: Fields,
    life: Option<Life>,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_new_span(
        &self,
        attributes: &span::Attributes<'_>,
        id: &span::Id,
        context: Context<'_, S>,
    ) {
        let (mut kept, callsite) = (Kept::default(), recorded(attributes.metadata()));
        match callsite {
            Some(callsite) => {
                attributes.record(&mut kept.fields);
                kept.life = Life::begin(callsite, &kept.fields);
            }
            None => attributes.record(&mut Unformatted(&mut kept.fields)),
        }
        let is_bare = kept.fields.is_empty() && kept.life.is_none();
        thread::set_latest(Latest::Made(id.into_u64(), callsite.filter(|_| is_bare)));
        if let Some(span) = (!is_bare).then(|| context.span(id)).flatten() {
            span.extensions_mut().replace(kept);
        }
    }

    fn on_record(&self, id: &span::Id, record: &span::Record<'_>, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let Some(callsite) = recorded(span.metadata()) else { return };
        // Formatted before the span's data is locked, since the user's code may use the span.
        let mut later = Fields::default();
        record.record(&mut later);
        thread::no_longer_bare();
        let mut extensions = span.extensions_mut();
        let mut kept = extensions.remove::<Kept>().unwrap_or_default();
        let mut open = thread::ranges_of(id.into_u64());
        open.extend(kept.life.as_ref().map(Life::range));
        for (index, value) in later.given() {
            for token in open.iter().filter(|token| token.is_on()) {
                recorder::note(*token, callsite.site.keys()[index], value.to_value());
            }
            kept.fields.set(index, value);
        }
        extensions.replace(kept);
    }

    fn on_enter(&self, id: &span::Id, context: Context<'_, S>) {
        if !recorder::is_wanted() {
            return crate::postponed::run();
        }
        let span = id.into_u64();
        let (range, has_life) = match thread::set_latest(Latest::Entered(span)) {
            Latest::Made(made, Some(callsite)) if made == span => {
                (recorder::begin(&callsite.site, None, &[], Origin::Tracing), false)
            }
            before => enter(id, matches!(before, Latest::Made(made, _) if made == span), &context)
                .unwrap_or_default(),
        };
        if range.is_on() {
            thread::push(Entry { span, range, has_life });
        }
    }

    fn on_exit(&self, id: &span::Id, context: Context<'_, S>) {
        let Some(Entry { span, range, has_life }) = thread::pop(id.into_u64()) else { return };
        recorder::end(range);
        let before = thread::set_latest(Latest::Left(span, has_life));
        if let Some(span) = has_life.then(|| context.span(id)).flatten() {
            if let Some(life) =
                span.extensions_mut().get_mut::<Kept>().and_then(|it| it.life.as_mut())
            {
                life.leave(matches!(before, Latest::Entered(entered) if entered == id.into_u64()));
            }
        }
    }

    fn on_close(&self, id: span::Id, context: Context<'_, S>) {
        if !recorder::is_recording() {
            return;
        }
        let was_just_left = match thread::set_latest(Latest::Other) {
            Latest::Left(left, false) if left == id.into_u64() => return,
            before => matches!(before, Latest::Left(left, _) if left == id.into_u64()),
        };
        let kept = context.span(&id).and_then(|span| span.extensions_mut().remove::<Kept>());
        if let Some(Kept { fields, life: Some(life) }) = kept {
            life.end(&fields, was_just_left);
        }
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let Some(callsite) = recorded(event.metadata()) else { return };
        let mut fields = Fields::default();
        event.record(&mut fields);
        fields.with_values(callsite.name_at, |name, values| {
            recorder::point(Point::Mark, &callsite.site, name, values, Origin::Tracing);
        });
    }
}

/// Begins a slice of a span that may have something kept with it, and says whether that has a life.
fn enter<S: Subscriber + for<'a> LookupSpan<'a>>(
    id: &span::Id,
    was_just_made: bool,
    context: &Context<'_, S>,
) -> Option<(Token, bool)> {
    let span = context.span(id)?;
    let callsite = recorded(span.metadata())?;
    let begin = |name: Option<&str>, values: &[Value<'_>]| {
        recorder::begin(&callsite.site, name, values, Origin::Tracing)
    };
    let mut extensions = span.extensions_mut();
    let Some(Kept { fields, life }) = extensions.get_mut() else {
        return Some((begin(None, &[]), false));
    };
    if let Some(life) = life {
        life.enter(fields, was_just_made);
    }
    Some((fields.with_values(callsite.name_at, begin), life.is_some()))
}
