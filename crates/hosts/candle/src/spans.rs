//! Makes layers of the spans that a model makes as it is loaded.
//!
//! A span belongs for good to the subscriber that was current when it was made. So this one is current
//! only during the loading, and passes everything on to the program's own.

use crate::naming::{self, Naming};
use crate::{NETWORK, is_on};
use debugcaps::gpu::Layer;
use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Dispatch, Event, Metadata, Subscriber};

pub(crate) struct Spans {
    outer: Dispatch,
    is_loading: AtomicBool,
    /// Whether the program's subscriber has any of the spans.
    is_shared: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    naming: Naming,
    /// A span's id is its place here, from 1.
    spans: Vec<Span>,
}

struct Span {
    kind: &'static str,
    /// Of its weight, or of the module that holds the weights inside it.
    name: Option<String>,
    has_run: bool,
    /// Its id with the program's subscriber.
    outer: Option<Id>,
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
        Self { outer, is_loading: true.into(), is_shared: false.into(), state: Mutex::default() }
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

    fn key(&self, id: &Id) -> (usize, usize) {
        (std::ptr::from_ref(self).addr(), id.into_u64() as usize - 1)
    }

    fn outer_id(&self, id: &Id) -> Option<Id> {
        self.is_shared
            .load(Relaxed)
            .then(|| self.state().spans.get(self.key(id).1)?.outer.clone())?
    }

    fn begin_layer(&self, span: (usize, usize)) {
        let mut state = self.state();
        let Span { kind, name, has_run, .. } = &mut state.spans[span.1];
        let is_learning = !std::mem::replace(has_run, true) && name.is_none();
        let (kind, name) = (*kind, name.clone());
        drop(state);
        let layer = NETWORK.layer(kind, name.as_deref().unwrap_or(kind), []);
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
        metadata.is_span() || self.outer.enabled(metadata)
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let metadata = attributes.metadata();
        // A parent that is named would be known by our id, which means nothing there.
        let plain = Attributes::new(metadata, attributes.values());
        let outer = self.outer.enabled(metadata).then(|| self.outer.new_span(&plain));
        self.is_shared.fetch_or(outer.is_some(), Relaxed);
        let (mut state, kind) = (self.state(), metadata.name());
        let place = state.spans.len();
        let name = state.naming.span(place, kind);
        state.spans.push(Span { kind, name, has_run: false, outer });
        Id::from_u64(place as u64 + 1)
    }

    fn enter(&self, id: &Id) {
        self.outer_id(id).inspect(|outer| self.outer.enter(outer));
        if is_on() && !self.is_loading.load(Relaxed) {
            self.begin_layer(self.key(id));
        }
    }

    fn exit(&self, id: &Id) {
        self.finish_layer(self.key(id));
        self.outer_id(id).inspect(|outer| self.outer.exit(outer));
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        self.outer_id(id).inspect(|outer| self.outer.record(outer, values));
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, event: &Event<'_>) {
        if event.parent().is_none() {
            self.outer.event(event);
        }
    }

    fn clone_span(&self, id: &Id) -> Id {
        self.outer_id(id).inspect(|outer| _ = self.outer.clone_span(outer));
        id.clone()
    }

    fn try_close(&self, id: Id) -> bool {
        self.outer_id(&id).is_some_and(|outer| self.outer.try_close(outer))
    }
}
