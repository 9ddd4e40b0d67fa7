//! Makes layers of the spans that a model makes as it is loaded.
//!
//! A span belongs for good to the subscriber that was current when it was made. So this one is current
//! only during the loading, and passes everything on to the program's own. A span that the program's
//! wants keeps the id that it got there, since that subscriber may hand the id back through this one.

use crate::naming::{self, Naming};
use crate::network::{self, is_on};
use debugcaps::gpu::Layer;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Dispatch, Event, Metadata, Subscriber};
use tracing_core::span::Current;

/// A span that only we want has this id, plus its place.
const FIRST_OWN_ID: u64 = u64::MAX << 32;

pub(crate) struct Spans {
    outer: Dispatch,
    is_loading: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    naming: Naming,
    spans: Vec<Span>,
    /// The place of each span that has an id of the program's subscriber.
    shared: HashMap<Id, usize>,
}

struct Span {
    kind: &'static str,
    /// Of its weight, or of the module that holds the weights inside it.
    name: Option<String>,
    has_run: bool,
}

/// A span that a thread is inside.
struct Entered {
    /// The address of its subscriber, and its place there.
    span: (usize, usize),
    layer: Layer<'static>,
    /// The names inside it, during its first run.
    inner_names: Option<Vec<String>>,
}

thread_local!(static ENTERED: RefCell<Vec<Entered>> = const { RefCell::new(Vec::new()) });

impl Spans {
    pub(crate) fn new() -> Self {
        let outer = tracing::dispatcher::get_default(Dispatch::clone);
        Self { outer, is_loading: true.into(), state: Mutex::default() }
    }

    /// Takes the spans that `build` makes on this thread.
    pub(crate) fn gather<T>(self: Arc<Self>, build: impl FnOnce() -> T) -> T {
        let built = tracing::subscriber::with_default(Arc::clone(&self), build);
        self.is_loading.store(false, Relaxed);
        // The program's other callsites go back to what its own subscriber wants.
        tracing_core::callsite::rebuild_interest_cache();
        built
    }

    pub(crate) fn weight_was_read(&self, name: &str, axes: usize) {
        let mut state = self.state();
        if let Some((place, name)) = state.naming.weight(name, axes) {
            state.spans[place].name = Some(name);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` for a span that is not a model's.
    fn key(&self, id: &Id) -> Option<(usize, usize)> {
        let place = own_place(id).or_else(|| self.state().shared.get(id).copied())?;
        Some((std::ptr::from_ref(self).addr(), place))
    }

    /// The program's subscriber, if it knows that span.
    fn outer_of(&self, id: &Id) -> Option<&Dispatch> {
        own_place(id).is_none().then_some(&self.outer)
    }

    fn begin_layer(&self, span: (usize, usize)) {
        let mut state = self.state();
        let Span { kind, name, has_run, .. } = &mut state.spans[span.1];
        let is_learning = !std::mem::replace(has_run, true) && name.is_none();
        let (kind, name) = (*kind, name.clone());
        drop(state);
        let layer = network::layer(kind, name.as_deref().unwrap_or(kind), []);
        ENTERED.with_borrow_mut(|entered| {
            for names in entered.iter_mut().filter_map(|outer| outer.inner_names.as_mut()) {
                names.extend(name.clone());
            }
            entered.push(Entered { span, layer, inner_names: is_learning.then(Vec::new) });
        });
    }

    fn finish_layer(&self, span: (usize, usize)) {
        let left = ENTERED.try_with(|entered| {
            let mut entered = entered.borrow_mut();
            let place = entered.iter().rposition(|it| it.span == span)?;
            Some(entered.remove(place))
        });
        let Ok(Some(Entered { layer, inner_names, .. })) = left else { return };
        if let Some(names) = inner_names {
            self.state().spans[span.1].name = naming::holder(&names).map(String::from);
        }
        layer.finish([]);
    }
}

impl Subscriber for Spans {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        if self.is_loading.load(Relaxed) { Interest::sometimes() } else { Interest::never() }
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(if self.is_loading.load(Relaxed) { LevelFilter::TRACE } else { LevelFilter::OFF })
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        is_a_models(metadata) || self.outer.enabled(metadata)
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let metadata = attributes.metadata();
        if !is_a_models(metadata) {
            return self.outer.new_span(attributes);
        }
        let outer = self.outer.enabled(metadata).then(|| self.outer.new_span(attributes));
        let (mut state, kind) = (self.state(), metadata.name());
        let place = state.spans.len();
        let name = state.naming.span(place, kind);
        state.spans.push(Span { kind, name, has_run: false });
        state.shared.extend(outer.clone().map(|id| (id, place)));
        outer.unwrap_or(Id::from_u64(FIRST_OWN_ID + place as u64))
    }

    fn enter(&self, id: &Id) {
        self.outer_of(id).inspect(|outer| outer.enter(id));
        if is_on()
            && !self.is_loading.load(Relaxed)
            && let Some(span) = self.key(id)
        {
            self.begin_layer(span);
        }
    }

    fn exit(&self, id: &Id) {
        if let Some(span) = self.key(id) {
            self.finish_layer(span);
        }
        self.outer_of(id).inspect(|outer| outer.exit(id));
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        self.outer_of(id).inspect(|outer| outer.record(id, values));
    }

    fn record_follows_from(&self, id: &Id, cause: &Id) {
        self.outer_of(id).inspect(|outer| outer.record_follows_from(id, cause));
    }

    fn event(&self, event: &Event<'_>) {
        self.outer.event(event);
    }

    fn current_span(&self) -> Current {
        self.outer.current_span()
    }

    fn clone_span(&self, id: &Id) -> Id {
        self.outer_of(id).map_or_else(|| id.clone(), |outer| outer.clone_span(id))
    }

    fn try_close(&self, id: Id) -> bool {
        let is_closed = self.outer_of(&id).is_some_and(|outer| outer.try_close(id.clone()));
        if is_closed {
            self.state().shared.remove(&id);
        }
        is_closed
    }
}

/// No other span is taken: one that only we knew could be named as a parent, where its id means nothing.
fn is_a_models(metadata: &Metadata<'_>) -> bool {
    metadata.is_span() && metadata.target().starts_with("candle_")
}

fn own_place(id: &Id) -> Option<usize> {
    id.into_u64().checked_sub(FIRST_OWN_ID).map(|place| place as usize)
}
