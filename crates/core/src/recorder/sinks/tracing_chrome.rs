//! The `tracing-chrome` sink: that crate's layer, in a subscriber that only we call.
//!
//! The subscriber is never made a default or wrapped in a `Dispatch`. Either would change which of
//! the host's own callsites are enabled.

use super::callsite;
use super::shield::{Call, Shield};
use super::sink::{OpenRange, Sink};
use super::text::argument_text;
use crate::files::{create_or_replace, create_unique, with_suffix};
use crate::message::{say, warn};
use crate::os;
use crate::recorder::destination::{self, Destination};
use debugcaps_trace::Value;
use debugcaps_trace::journal::Event;
use debugcaps_trace::journal::host::lock;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use tracing::field::Field;
use tracing::{Metadata, Subscriber, span};
use tracing_chrome::{ChromeLayer, ChromeLayerBuilder, EventOrSpan, FlushGuard};
use tracing_subscriber::layer::{Context, Layered, SubscriberExt};
use tracing_subscriber::{Layer, Registry};

type Private = Layered<Lifetimes, Registry>;

pub(super) struct TracingChrome {
    trace: Destination,
    /// Started by the first event, outside the recorder's lock.
    started: OnceLock<Option<Started>>,
    shield: Shield,
}

struct Started {
    subscriber: Arc<Private>,
    path: PathBuf,
    writer: Mutex<Option<FlushGuard>>,
}

impl TracingChrome {
    /// It writes `trace` itself, unless the `chrome` sink does.
    pub(super) fn new(trace: &Destination, is_taken: bool) -> Self {
        let beside =
            if trace.is_stream { Destination::temporary().path } else { trace.path.clone() };
        let own = Destination {
            path: with_suffix(&beside, ".tracing-chrome"),
            is_stream: false,
            ..*trace
        };
        Self {
            trace: if is_taken { own } else { trace.clone() },
            started: OnceLock::new(),
            shield: Shield::default(),
        }
    }

    fn subscriber(&self) -> Option<&Arc<Private>> {
        let started = self.started.get_or_init(|| {
            let path = self.trace.path.display();
            let complain = |error: &io::Error| {
                warn(format_args!("the tracing-chrome sink is off: cannot write {path}: {error}"))
            };
            let (file, path) = self.create_file().inspect_err(complain).ok()?;
            let (layer, writer) = ChromeLayerBuilder::new()
                .writer(NeverFails(Some(file)))
                .include_args(true)
                .name_fn(Box::new(name_of))
                .build();
            let subscriber = Arc::new(Registry::default().with(Lifetimes(layer)));
            Some(Started { subscriber, path, writer: Mutex::new(Some(writer)) })
        });
        started.as_ref().map(|started| &started.subscriber)
    }

    fn create_file(&self) -> io::Result<(File, PathBuf)> {
        let path = self.trace.path.clone();
        if self.trace.is_stream {
            return Ok((os::open_stream(&path)?, path));
        }
        if self.trace.is_contested {
            return create_unique(&path);
        }
        create_or_replace(&path, &destination::beside(&path))
    }

    fn emit(&self, event: &Event<'_>) -> Option<()> {
        let (subscriber, metadata) = (self.subscriber()?, callsite::metadata(event.site, false));
        callsite::with_values(metadata, event, |values| {
            subscriber.event(&tracing::Event::new_child_of(None, metadata, values))
        });
        Some(())
    }
}

impl Sink for TracingChrome {
    fn begin(&self, event: &Event<'_>, is_async: bool) -> Option<Box<dyn OpenRange>> {
        // The crate has one stack for each thread, so an async range can only show where it began.
        if is_async {
            self.instant(event);
            return None;
        }
        self.shield.run(Call::PrivateSpan, || {
            let (subscriber, metadata) =
                (Arc::clone(self.subscriber()?), callsite::metadata(event.site, true));
            let id = callsite::with_values(metadata, event, |values| {
                subscriber.new_span(&span::Attributes::new_root(metadata, values))
            });
            Some(Box::new(Open {
                subscriber,
                metadata,
                id,
                recorded: String::new(),
                shield: self.shield.clone(),
            }) as _)
        })?
    }

    fn instant(&self, event: &Event<'_>) {
        self.shield.run(Call::PrivateOther, || self.emit(event));
    }

    fn finish(&self) {
        if let Some(Some(started)) = self.started.get() {
            drop(lock(&started.writer).take());
            say(format_args!(
                "tracing-chrome wrote {}; open it at https://ui.perfetto.dev",
                started.path.display()
            ));
        }
        self.shield.report("tracing-chrome");
    }
}

struct Open {
    subscriber: Arc<Private>,
    metadata: &'static Metadata<'static>,
    id: span::Id,
    recorded: String,
    shield: Shield,
}

impl OpenRange for Open {
    fn note(&mut self, key: &str, value: &Value<'_>) {
        self.recorded += &argument_text(key, value);
    }

    fn end(self: Box<Self>) {
        let Self { subscriber, metadata, id, recorded, shield } = *self;
        shield.run(Call::PrivateSpan, move || {
            if !recorded.is_empty() {
                callsite::with_recorded(metadata, &recorded, |values| {
                    subscriber.record(&id, &span::Record::new(values))
                });
            }
            subscriber.try_close(id);
        });
    }
}

/// Makes a slice of a span's whole life. Entering and leaving it instead would have the registry
/// call the host's subscriber with our span's id.
struct Lifetimes(ChromeLayer<Registry>);

/// The name of a span that was given one at run time.
struct Name(String);

impl Layer<Registry> for Lifetimes {
    fn on_new_span(
        &self,
        attributes: &span::Attributes<'_>,
        id: &span::Id,
        context: Context<'_, Registry>,
    ) {
        if let (Some(name), Some(span)) =
            (first_field(|visit| attributes.record(visit)), context.span(id))
        {
            span.extensions_mut().insert(Name(name));
        }
        self.0.on_new_span(attributes, id, context.clone());
        self.0.on_enter(id, context);
    }

    fn on_record(&self, id: &span::Id, record: &span::Record<'_>, context: Context<'_, Registry>) {
        self.0.on_record(id, record, context);
    }

    fn on_event(&self, event: &tracing::Event<'_>, context: Context<'_, Registry>) {
        self.0.on_event(event, context);
    }

    fn on_close(&self, id: span::Id, context: Context<'_, Registry>) {
        self.0.on_exit(&id, context);
    }
}

fn name_of(subject: &EventOrSpan<'_, '_, Registry>) -> String {
    match subject {
        EventOrSpan::Event(event) => first_field(|visit| event.record(visit)).unwrap_or_default(),
        EventOrSpan::Span(span) => {
            span.extensions().get::<Name>().map_or(span.name(), |name| &name.0).into()
        }
    }
}

fn first_field(record: impl FnOnce(&mut dyn tracing::field::Visit)) -> Option<String> {
    let mut text = None;
    record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
        if field.index() == 0 {
            text = Some(format!("{value:?}"));
        }
    });
    text
}

/// The crate's thread panics on any write error.
struct NeverFails(Option<File>);

impl Write for NeverFails {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(Err(error)) = self.0.as_mut().map(|file| os::writing(|| file.write_all(bytes)))
        {
            warn(format_args!(
                "the tracing-chrome sink has stopped, and its file is incomplete: {error}"
            ));
            self.0 = None;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
