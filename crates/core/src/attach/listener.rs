//! The thread that waits for the tool. It never blocks on a client.

use super::protocol::{MAX_REQUEST, fresh_name};
use super::requests;
use super::window::Window;
use crate::os::socket::{self, Held, Peer};
use crate::os::{lineage, spawn_deaf};
use serde_json::{Value, json};
use std::io::{self, ErrorKind, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::{Duration, Instant};

const THREAD_NAME: &str = "dcaps-attach";
/// With more, the one that has waited longest without a word makes room.
const MAX_CLIENTS: usize = 16;
const TIME_TO_ASK: Duration = Duration::from_secs(2);
/// How often it checks that it still has its socket, and that the program still has a thread.
const TICK: Duration = Duration::from_secs(1);

struct Client {
    stream: Held<UnixStream>,
    request: Vec<u8>,
    deadline: Option<Instant>,
    window: Option<Window>,
}

pub(super) fn start() -> io::Result<()> {
    let listener = bind()?;
    spawn_deaf(THREAD_NAME, || serve(listener))
}

fn bind() -> io::Result<Held<UnixListener>> {
    // A duplicate is never 0, 1 or 2, which a daemon may have closed and still write to.
    let listener =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(fresh_name())?)?.try_clone()?;
    listener.set_nonblocking(true)?;
    let listener = Held::new(listener);
    listener.keep_from_children();
    Ok(listener)
}

fn serve(mut listener: Held<UnixListener>) {
    let mut clients: Vec<Client> = Vec::new();
    while !lineage::is_left_to(THREAD_NAME) {
        let deadlines = clients.iter().filter_map(|client| client.deadline);
        let patience = deadlines
            .map(|it| it.saturating_duration_since(Instant::now()))
            .fold(TICK, Duration::min);
        let streams = clients.iter().map(|client| client.stream.descriptor());
        socket::wait::<{ MAX_CLIENTS + 1 }>(streams.chain([listener.descriptor()]), patience);

        clients.retain_mut(Client::goes_on);
        match listener.get().map(UnixListener::accept) {
            Some(Ok((stream, _))) => {
                if let (MAX_CLIENTS.., Some(oldest)) =
                    (clients.len(), clients.iter().position(|it| it.window.is_none()))
                {
                    clients.remove(oldest);
                }
                clients.extend(Client::admit(&stream));
            }
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            // Out of descriptors, with the connection still waiting.
            Some(Err(_)) => std::thread::sleep(TICK / 10),
            None => match bind() {
                Ok(fresh) => listener = fresh,
                Err(_) => std::thread::sleep(TICK),
            },
        }
    }
}

impl Client {
    fn admit(stream: &UnixStream) -> Option<Self> {
        stream.set_nonblocking(true).ok()?;
        if !Peer::of(stream).ok()?.is_our_user {
            send(stream, &json!({ "error": "only its own user may attach to it" }));
            return None;
        }
        let deadline = Some(Instant::now() + TIME_TO_ASK);
        Some(Self {
            stream: Held::new(stream.try_clone().ok()?),
            request: Vec::new(),
            deadline,
            window: None,
        })
    }

    /// Acts on what it has sent, and says whether to keep it.
    fn goes_on(&mut self) -> bool {
        let Some(stream) = self.stream.get() else { return false };
        let room = (MAX_REQUEST + 1 - self.request.len()) as u64;
        let read = stream.take(room).read_to_end(&mut self.request);
        let is_patient = read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
            && self.deadline.is_none_or(|deadline| Instant::now() < deadline);
        if let Some(window) = self.window.take_if(|_| !is_patient || !self.request.is_empty()) {
            send(stream, &window.end());
            return false;
        }
        if self.request.len() > MAX_REQUEST {
            send(stream, &json!({ "error": format!("a request may have {MAX_REQUEST} bytes") }));
            return false;
        }
        if !self.request.contains(&b'\n') {
            return is_patient;
        }
        let (answer, window) = requests::answer(&std::mem::take(&mut self.request));
        send(stream, &answer);
        (self.deadline, self.window) = (window.as_ref().and_then(|it| it.deadline), window);
        self.window.is_some()
    }
}

/// An answer fits the socket's buffer. If the client has gone, nobody wants it.
fn send(mut stream: &UnixStream, answer: &Value) {
    let _ = stream.write_all(format!("{answer}\n").as_bytes());
}
