//! The tool's end of the protocol, which `debugcaps_core` describes.

use super::process::Process;
use anyhow::{Context, Result, anyhow, bail};
use debugcaps_core::__private::protocol::{MAX_REQUEST, Peer, VERSION};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::PathBuf;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_ANSWER: u64 = 16 << 20;

/// One copy of debugcaps in the process, as it describes itself.
#[derive(Deserialize)]
pub(super) struct Copy {
    #[serde(skip)]
    socket: String,
    #[serde(skip)]
    pub(super) process: Process,
    pub(super) state: State,
    pub(super) journal: Option<PathBuf>,
    pub(super) switches: Vec<Switch>,
    /// One for each setting that it was shown.
    #[serde(rename = "set")]
    pub(super) verdicts: Vec<Verdict>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    Idle,
    Recording,
    Attached,
}

#[derive(Deserialize)]
pub(super) struct Switch {
    pub(super) variable: String,
    pub(super) value: String,
    pub(super) summary: String,
    pub(super) built_in: bool,
    /// Whether `1` makes it record events.
    pub(super) records: bool,
    pub(super) compiled_in: bool,
    pub(super) read_once: bool,
}

#[derive(Deserialize)]
pub(super) struct Verdict {
    pub(super) known: bool,
    pub(super) intervenes: bool,
    pub(super) error: Option<String>,
}

/// What a copy says when its window has ended.
#[derive(Deserialize)]
pub(super) struct Closing {
    pub(super) unread: Vec<String>,
    pub(super) complaint: Option<String>,
}

/// Asks each copy of debugcaps in `process` about itself and `settings`.
pub(super) fn look(process: &Process, settings: &[(String, String)]) -> Result<Vec<Copy>> {
    let mut copies = Vec::new();
    for socket in process.sockets() {
        let Some(mut connection) = Connection::open(process, &socket) else { continue };
        let copy = connection.ask(json!({ "request": "look", "set": settings }));
        let copy = copy.with_context(|| format!("cannot attach to {process}"))?;
        copies.push(Copy { socket, process: process.clone(), ..copy });
    }
    Ok(copies)
}

impl Copy {
    /// Begins a window, which lasts no longer than the connection. Also returns its journal's path.
    pub(super) fn record(
        &self,
        settings: &[(String, String)],
        length: Option<Duration>,
    ) -> Result<(Connection, PathBuf)> {
        #[derive(Deserialize)]
        struct Begun {
            journal: PathBuf,
        }
        let mut connection =
            Connection::open(&self.process, &self.socket).context("it has gone")?;
        let seconds = length.map(|length| length.as_secs_f64());
        let begun: Begun =
            connection.ask(json!({ "request": "record", "set": settings, "seconds": seconds }))?;
        Ok((connection, begun.journal))
    }
}

pub(super) struct Connection(BufReader<UnixStream>);

impl Connection {
    /// `None` unless it is `process` that listens there.
    fn open(process: &Process, socket: &str) -> Option<Self> {
        let stream =
            UnixStream::connect_addr(&SocketAddr::from_abstract_name(socket).ok()?).ok()?;
        stream.set_read_timeout(Some(PATIENCE)).ok()?;
        (Peer::of(&stream).ok()?.pid == process.pid).then(|| Self(BufReader::new(stream)))
    }

    fn ask<T: DeserializeOwned>(&mut self, mut request: Value) -> Result<T> {
        request["version"] = VERSION.into();
        let line = format!("{request}\n");
        if line.len() > MAX_REQUEST {
            bail!("the settings are longer than the limit of {MAX_REQUEST} bytes");
        }
        // A listener that refuses us has already said why, and hung up.
        let _ = self.0.get_mut().write_all(line.as_bytes());
        self.answer()
    }

    /// Whether the listener has ended the window, or has gone.
    pub(super) fn is_over(&mut self) -> bool {
        let _ = self.0.get_ref().set_nonblocking(true);
        let is_silent = self.0.fill_buf().is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        let _ = self.0.get_ref().set_nonblocking(false);
        !is_silent
    }

    /// Ends the window.
    pub(super) fn close(mut self) -> Result<Closing> {
        let _ = self.0.get_ref().shutdown(Shutdown::Write);
        self.answer()
    }

    fn answer<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        match (&mut self.0).take(MAX_ANSWER).read_line(&mut line) {
            Ok(1..) => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                bail!("it does not answer; if it is stopped, or held by a debugger, continue it")
            }
            _ => bail!("it hung up"),
        }
        let answer: Value = serde_json::from_str(&line).context("its answer is malformed")?;
        match answer["error"].as_str() {
            Some(refusal) => Err(anyhow!("{refusal}")),
            None => serde_json::from_value(answer).context("its answer is malformed"),
        }
    }
}
