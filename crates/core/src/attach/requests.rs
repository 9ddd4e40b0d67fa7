//! The answer to each request.

use super::protocol::VERSION;
use super::window::Window;
use crate::recorder::{self, Occupation};
use crate::switch::{self, outside};
use serde_json::{Value, json};
use std::time::{Duration, Instant};

/// With the window that it began, if any.
pub(super) fn answer(request: &[u8]) -> (Value, Option<Window>) {
    attempt(request).unwrap_or_else(|error| (json!({ "error": error }), None))
}

fn attempt(request: &[u8]) -> Result<(Value, Option<Window>), String> {
    let malformed = |error| format!("the request is malformed: {error}");
    let request: Value = serde_json::from_slice(request).map_err(malformed)?;
    if request["version"] != VERSION {
        let ours = env!("CARGO_PKG_VERSION");
        return Err(format!(
            "it speaks version {VERSION} of the protocol; use the tool of debugcaps {ours}"
        ));
    }
    let mut settings: Vec<(String, String)> =
        serde_json::from_value(request["set"].clone()).map_err(malformed)?;
    match request["request"].as_str() {
        Some("look") => Ok((look(&settings), None)),
        Some("record") => {
            settings.retain(|(variable, value)| outside::knows(variable, value));
            if let Some((variable, value)) =
                settings.iter().find(|it| outside::intervenes(&it.0, &it.1))
            {
                return Err(format!("{variable}={value} would change what the program does"));
            }
            let length =
                request["seconds"].as_f64().and_then(|it| Duration::try_from_secs_f64(it).ok());
            let (window, journal) =
                Window::begin(settings, length.and_then(|it| Instant::now().checked_add(it)))?;
            Ok((json!({ "journal": journal.to_string_lossy() }), Some(window)))
        }
        _ => Err("it does not know that request".into()),
    }
}

fn look(settings: &[(String, String)]) -> Value {
    let judge = |(variable, value): &(String, String)| {
        json!({
            "known": outside::knows(variable, value),
            "intervenes": outside::intervenes(variable, value),
            "error": switch::check(variable, value).err().map(|error| error.to_string()),
        })
    };
    let (state, journal) = match recorder::occupation() {
        Occupation::Idle => ("idle", None),
        Occupation::Recording(_) if Window::is_open() => ("attached", None),
        Occupation::Recording(journal) => ("recording", journal),
    };
    json!({
        "state": state,
        "journal": journal.as_ref().map(|path| path.to_string_lossy()),
        "switches": outside::describe(),
        "set": settings.iter().map(judge).collect::<Vec<_>>(),
    })
}
