//! Panics as events.

use super::events::point;
use super::start::is_wanted;
use super::token::Origin;
use debugcaps_trace::schema::{category, event};
use debugcaps_trace::{Point, Site, Value};
use std::sync::Once;

pub(crate) fn record_panics() {
    static PANIC: Site = Site::new(category::RECORDER, event::PANIC, &["message", "location"]);
    static HOOKED: Once = Once::new();
    // Changing the hook during a panic would itself panic.
    if std::thread::panicking() {
        return;
    }
    HOOKED.call_once(|| {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if is_wanted() {
                let payload = panic.payload();
                let message = payload
                    .downcast_ref::<&str>()
                    .copied()
                    .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
                    .unwrap_or("(a payload that is not text)");
                let location = panic.location().map(ToString::to_string).unwrap_or_default();
                point(
                    Point::Mark,
                    &PANIC,
                    None,
                    &[Value::Text(message), Value::Text(&location)],
                    Origin::Marker,
                );
            }
            earlier(panic);
        }));
    });
}
