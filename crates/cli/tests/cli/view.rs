//! The server behind `view`, with this test in the browser's place.

use crate::tool::*;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

/// A running `debugcaps view`, which is stopped if a test fails.
pub(crate) struct Viewer {
    pub(crate) child: Child,
    /// The page that the user is to open.
    pub(crate) address: String,
    advice: String,
}

impl Viewer {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let messages = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert!(messages.map(Result::unwrap).any(|line| line.contains("waiting for the browser")));
        // All of the advice was written before that message.
        let mut advice = [0; 4096];
        let length = child.stdout.as_mut().unwrap().read(&mut advice).unwrap();
        let advice = String::from_utf8_lossy(&advice[..length]).into_owned();
        let address = advice.split_whitespace().find(|word| word.contains("?url=")).unwrap();
        Self { child, address: address.to_owned(), advice }
    }

    /// The `host:port` and the path from which the page is to fetch the trace.
    fn target(&self) -> (&str, &str) {
        let url = self.address.split_once("?url=http://").unwrap().1;
        url.split_at(url.find('/').unwrap())
    }

    /// The response's head and body.
    fn request(&self, method: &str, path: &str, origin: Option<&str>) -> (String, Vec<u8>) {
        let mut stream = TcpStream::connect(self.target().0).unwrap();
        let origin = origin.map(|origin| format!("Origin: {origin}\r\n")).unwrap_or_default();
        write!(stream, "{method} {path} HTTP/1.1\r\n{origin}Connection: close\r\n\r\n").unwrap();
        let mut response = Vec::new();
        stream.read_to_end(&mut response).unwrap();
        let body = response.split_off(memchr::memmem::find(&response, b"\r\n\r\n").unwrap() + 4);
        (String::from_utf8(response).unwrap(), body)
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn it_serves_one_repaired_file_to_one_origin_and_stops() {
    let tool = Tool::with(list(&[slice("a", 0, 5), slice("b", 3, 4)]));
    let arguments = "view in.json --no-browser --port 0 --ui HTTP://UI.test:80/perfetto/";
    let mut viewer = Viewer::start(&mut tool.command(arguments));
    assert!(viewer.address.starts_with("http://ui.test/perfetto/#!/?url=http://127.0.0.1:"));
    let (path, ui) = (viewer.target().1, Some("http://ui.test"));
    for (method, path, origin, status) in [
        ("GET", "/in.json", ui, 404),
        ("GET", "/", ui, 404),
        ("GET", path, Some("http://other.test"), 403),
        ("GET", path, None, 403),
        ("POST", path, ui, 405),
        ("OPTIONS", path, ui, 204),
    ] {
        let (response, body) = viewer.request(method, path, origin);
        assert!(response.starts_with(&format!("HTTP/1.1 {status}")), "{method} {path}: {response}");
        assert!(body.is_empty(), "{response}");
    }
    let (headers, body) = viewer.request("GET", path, ui);
    assert_has(&headers, "Access-Control-Allow-Origin: http://ui.test\r\n");
    tool.run("export in.json -o out.pftrace");
    assert_eq!(body, tool.read("out.pftrace"));
    assert!(viewer.child.wait().unwrap().success());
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_desktop_it_says_how_to_forward_the_port() {
    let tool = Tool::with(list(&[slice("a", 0, 5)]));
    let mut command = tool.command("view in.json --port 0");
    let viewer = Viewer::start(command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"));
    assert!(viewer.address.starts_with("https://ui.perfetto.dev/#!/?url="));
    let host = viewer.target().0;
    assert_has(&viewer.advice, &format!("ssh -N -L {}:{host} ", host.split(':').nth(1).unwrap()));
}

#[test]
fn a_busy_port_and_a_bad_address_are_explained() {
    let tool = Tool::with(list(&[slice("a", 0, 5)]));
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = busy.local_addr().unwrap().port();
    let message = tool.refuses(&format!("view in.json --no-browser --port {port}"));
    assert_has(&message, &format!("cannot listen on 127.0.0.1:{port}"));
    assert_has(&tool.refuses("view in.json --ui perfetto"), "give an address such as");
}
