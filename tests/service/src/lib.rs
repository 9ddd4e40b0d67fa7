//! Starts the server, and makes requests of it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};

/// A program that has printed its first line. It is killed when this is dropped.
pub struct Running {
    /// Its process.
    pub child: Child,
    /// That line, which for the server is its port.
    pub greeting: String,
    output: BufReader<ChildStdout>,
}

impl Running {
    /// Starts it, with pipes for its input and output.
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut running = Self { child, greeting: String::new(), output };
        running.greeting = running.next_line();
        running
    }

    /// Waits for it to print another line.
    pub fn next_line(&mut self) -> String {
        let mut line = String::new();
        assert!(self.output.read_line(&mut line).unwrap() > 0, "the program has ended");
        line.trim().into()
    }

    /// A connection to the server, which is kept alive.
    pub fn client(&self) -> Client {
        let stream = TcpStream::connect(("127.0.0.1", self.greeting.parse().unwrap())).unwrap();
        stream.set_nodelay(true).unwrap();
        Client(BufReader::new(stream))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// An HTTP connection.
pub struct Client(BufReader<TcpStream>);

impl Client {
    /// Sends a request, and does not wait.
    pub fn send(&mut self, path: &str) {
        let request = format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n");
        self.0.get_mut().write_all(request.as_bytes()).unwrap();
    }

    /// The body of the answer. Panics unless the request succeeds.
    pub fn get(&mut self, path: &str) -> String {
        self.send(path);
        let lines = (&mut self.0).lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        assert_eq!(head[0], "HTTP/1.1 200 OK");
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = String::new();
        (&mut self.0).take(length.parse().unwrap()).read_to_string(&mut body).unwrap();
        body
    }
}

/// Starts `debugcaps attach`, and returns once it says that its window has begun.
pub fn window_begun(attach: &mut Command) -> Child {
    let mut tool = attach.stderr(Stdio::piped()).spawn().unwrap();
    // Byte by byte, so that what it says later is left for the caller.
    let mut lines = BufReader::with_capacity(1, tool.stderr.as_mut().unwrap()).lines();
    let first = lines.next().unwrap().unwrap();
    assert!(first.contains("recording process"), "{first}");
    tool
}
