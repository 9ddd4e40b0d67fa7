//! Who gets in, and what a bad client can do.

use crate::{ALLOWED, Service};
use std::io::{Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use test_support::assert_has;

impl Service {
    fn socket(&self) -> Option<SocketAddr> {
        let prefix = format!("@debugcaps-attach-{}-", self.pid());
        let table = std::fs::read_to_string("/proc/net/unix").unwrap();
        let name = table.split_whitespace().find(|word| word.starts_with(&prefix))?;
        SocketAddr::from_abstract_name(&name[1..]).ok()
    }

    fn connect(&self) -> UnixStream {
        UnixStream::connect_addr(&self.socket().unwrap()).unwrap()
    }

    fn answer_to(&self, request: &[u8]) -> String {
        let (mut stream, mut answer) = (self.connect(), String::new());
        let _ = stream.write_all(request);
        let _ = stream.read_to_string(&mut answer);
        answer
    }

    /// The `status` of each thread that is the listener's.
    fn listeners(&self) -> Vec<String> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.pid())).unwrap();
        let all =
            threads.map(|it| std::fs::read_to_string(it.unwrap().path().join("status")).unwrap());
        all.filter(|status| status.contains("dcaps-attach")).collect()
    }
}

#[test]
fn a_process_that_did_not_allow_it_has_no_thread_and_no_socket() {
    let service = Service::server(&[]);
    assert_has(&service.refusal("--for 1s"), "DEBUGCAPS_ATTACH=1");
    assert!(service.socket().is_none() && service.listeners().is_empty());
}

#[test]
fn a_socket_that_another_process_made_in_its_name_is_not_believed() {
    let service = Service::server(&[]);
    let name = format!("debugcaps-attach-{}-0", service.pid());
    let _impostor =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    assert_has(&service.refusal("--list"), "does not allow attaching");
}

#[test]
fn the_listener_takes_no_signal() {
    let service = Service::server(&ALLOWED);
    service.list();
    let [status] = &service.listeners()[..] else { panic!("there is one listener") };
    let blocked = status.lines().find_map(|line| line.strip_prefix("SigBlk:")).unwrap();
    let (standard, unblockable) = ((1 << 31) - 1, 1 << 8 | 1 << 18);
    assert_eq!(u64::from_str_radix(blocked.trim(), 16).unwrap() & standard | unblockable, standard);
}

#[test]
fn silent_and_malformed_clients_harm_nothing_and_block_nobody() {
    let service = Service::server(&ALLOWED);
    let silent: Vec<_> = (0..40).map(|_| service.connect()).collect();
    for (request, refusal) in [
        (&b"GET / HTTP/1.1\r\n"[..], "malformed"),
        (b"{\"version\":99}\n", "version 1"),
        (b"{\"version\":1,\"set\":[],\"request\":\"dance\"}\n", "does not know"),
        (
            b"{\"version\":1,\"set\":[[\"SERVER_STOP\",\"1\"]],\"request\":\"record\"}\n",
            "would change",
        ),
        (&[b'['; 100_000], "65536 bytes"),
    ] {
        assert_has(&service.answer_to(request), refusal);
    }
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut request =
            br#"{"version":1,"request":"look","set":[["SERVER_ROUNDS","7"]],"seconds":1}"#.to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..request.len());
            request[at] = random.u8(..);
        }
        let answer = service.answer_to(&[&request[..], b"\n"].concat());
        serde_json::from_str::<serde_json::Value>(&answer).unwrap();
    }
    let (trace, _) =
        service.window("--set SERVER_MARKERS=1", || _ = service.program.client().get("/"));
    trace.one("infer");
    for mut stream in silent {
        assert_eq!(stream.read(&mut [0]).unwrap(), 0, "it is dropped in the end");
    }
}

/// It needs root, to start a process as somebody else.
mod interop {
    use super::*;
    use test_support::Sandbox;

    #[test]
    fn another_user_is_refused_even_root() {
        let folder = Sandbox::new();
        let server = std::fs::File::open(env!("CARGO_BIN_EXE_server")).unwrap();
        let mut command = folder.command("sh");
        // By its descriptor, since that user may not enter our folders.
        let as_nobody = "exec 3<&2 2>&1; exec setpriv --reuid=65534 /proc/self/fd/3";
        command.args(["-c", as_nobody]).envs(ALLOWED).stderr(server);
        let service = Service { program: test_service::Running::start(&mut command), folder };
        assert_has(&service.refusal("--list"), "only its own user");
    }
}
