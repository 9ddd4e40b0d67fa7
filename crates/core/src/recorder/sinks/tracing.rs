//! The `tracing` sink: spans and events for whichever subscriber the host has set.

use super::callsite;
use super::shield::{Call, Shield};
use super::sink::{OpenRange, Sink};
use super::text::argument_text;
use crate::recorder::token::Origin;
use debugcaps_trace::Value;
use debugcaps_trace::journal::Event;
use tracing::level_filters::LevelFilter;
use tracing::{Metadata, Span, dispatcher, span};

#[derive(Default)]
pub(super) struct HostSubscriber(Shield);

fn is_enabled(metadata: &Metadata<'_>) -> bool {
    *metadata.level() <= LevelFilter::current()
        && dispatcher::get_default(|dispatch| dispatch.enabled(metadata))
}

impl Sink for HostSubscriber {
    fn begin(&self, event: &Event<'_>, is_async: bool) -> Option<Box<dyn OpenRange>> {
        let span = self.0.run(Call::HostBegin, || {
            let metadata = Some(callsite::metadata(event.site, true))
                .filter(|metadata| is_enabled(metadata))?;
            let span = callsite::with_values(metadata, event, |values| Span::new(metadata, values));
            // An async range is on no thread's stack: it lasts from the span's creation to its close.
            if !is_async {
                span.with_subscriber(|(id, dispatch)| dispatch.enter(id));
            }
            Some(span)
        })??;
        Some(Box::new(Open {
            span,
            is_entered: !is_async,
            recorded: String::new(),
            shield: self.0.clone(),
        }))
    }

    fn instant(&self, event: &Event<'_>) {
        self.0.run(Call::HostOther, || {
            let metadata = callsite::metadata(event.site, false);
            if is_enabled(metadata) {
                callsite::with_values(metadata, event, |values| {
                    tracing::Event::dispatch(metadata, values)
                });
            }
        });
    }

    fn accepts(&self, origin: Origin) -> bool {
        origin != Origin::Tracing
    }

    fn finish(&self) {
        self.0.report("tracing");
    }
}

struct Open {
    span: Span,
    is_entered: bool,
    recorded: String,
    shield: Shield,
}

impl OpenRange for Open {
    fn note(&mut self, key: &str, value: &Value<'_>) {
        self.recorded += &argument_text(key, value);
    }

    fn end(self: Box<Self>) {
        let Self { span, is_entered, recorded, shield } = *self;
        shield.run(Call::HostEnd, move || {
            if let Some(metadata) = span.metadata().filter(|_| !recorded.is_empty()) {
                callsite::with_recorded(metadata, &recorded, |values| {
                    span.with_subscriber(|(id, dispatch)| {
                        dispatch.record(id, &span::Record::new(values))
                    });
                });
            }
            if is_entered {
                span.with_subscriber(|(id, dispatch)| dispatch.exit(id));
            }
        });
    }
}
