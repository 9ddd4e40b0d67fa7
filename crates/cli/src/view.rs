//! `debugcaps view`: hands a trace to Perfetto's web UI, as its own `open_trace_in_ui` does.
//!
//! The page fetches the trace from this machine and reads it in the browser. Nothing is uploaded.

use crate::options::{Read, Trim};
use crate::output;
use anyhow::{Context, Result, anyhow};
use debugcaps_analysis::{Export, Format};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::Seek;
use std::path::PathBuf;
use std::process::ExitCode;
use tiny_http::{Header, Method, Request, Response, Server};

/// The only local port that the security policy of Perfetto's page lets it fetch from.
const PERFETTO_PORT: u16 = 9001;
/// Perfetto takes some hundred bytes for an event, and a browser gives it a few gigabytes.
const MANY_EVENTS: u64 = 8_000_000;

const EXAMPLES: &str = "\
Examples:
  debugcaps view trace.json
  debugcaps view trace.json.journal --last 2s          The end of a crashed run
  debugcaps view rank*.json.gz                         All ranks on one timeline
  debugcaps view trace.json --ui https://perfetto.example.com";

/// Open traces in Perfetto, repaired and merged as by `export`
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Traces; `-` is the standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The address of the Perfetto UI
    #[arg(long, value_name = "URL", default_value = "https://ui.perfetto.dev", value_parser = Ui::parse)]
    ui: Ui,
    /// The loopback port to serve on; 0 picks a free one. Perfetto's page fetches only from 9001
    #[arg(long, default_value_t = PERFETTO_PORT)]
    port: u16,
    /// Print the address instead of starting a browser
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    read: Read,
    #[command(flatten)]
    trim: Trim,
}

#[derive(Clone)]
struct Ui {
    page: String,
    /// As a browser writes it in the `Origin` header.
    origin: String,
}

impl Ui {
    fn parse(text: &str) -> Result<Self, String> {
        let parse = || {
            let (scheme, rest) = text.trim().split('#').next()?.split_once("://")?;
            let (host, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
            let (scheme, host) = (scheme.to_ascii_lowercase(), host.to_ascii_lowercase());
            let default_port = match scheme.as_str() {
                "http" => ":80",
                "https" => ":443",
                _ => return None,
            };
            let is_host = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
            let origin = format!("{scheme}://{}", host.strip_suffix(default_port).unwrap_or(&host));
            let page = format!("{origin}{}", if path.is_empty() { "/" } else { path });
            (!host.is_empty() && host.chars().all(is_host)).then_some(Self { page, origin })
        };
        parse().ok_or_else(|| "give an address such as https://ui.perfetto.dev".to_owned())
    }
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let export =
        Export::load(&args.files, args.read.reading(), &args.trim.selection(), Format::Perfetto)?;
    let no_room = "cannot write a temporary file; set TMPDIR to a folder that has room";
    let mut trace = tempfile::tempfile().context(no_room)?;
    let events = export.write(&mut trace, &args.files[0]).context(no_room)?.events;
    if events > MANY_EVENTS {
        output::warn(format_args!(
            "the trace has {} million events, which a browser may not hold; --last, --step or \
             --min-duration trim it",
            events / 1_000_000
        ));
    }
    let server = Server::http(("127.0.0.1", args.port)).map_err(|error| {
        anyhow!(
            "cannot listen on 127.0.0.1:{}: {error}; another `debugcaps view`, Perfetto's \
             trace_processor or an ssh tunnel may hold the port",
            args.port
        )
    })?;
    let port = server.server_addr().to_ip().context("the server has no port")?.port();
    // Other users of this machine can reach the port, but cannot guess the path.
    let secret = RandomState::new().hash_one(port);
    let name = args.files[0].file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "_");
    let path = format!("/{secret:016x}/{}.pftrace", name.split('.').next().unwrap_or_default());
    let address = format!("{}#!/?url=http://127.0.0.1:{port}{path}", args.ui.page);
    if !args.no_browser && has_desktop() && open::that_detached(&address).is_ok() {
        output::print(&format!("Opening {address}\n"))?;
    } else {
        output::print(&format!(
            "Open this in a browser:\n  {address}\n\
             If the browser is on another machine, first forward the port from there:\n  \
             ssh -N -L {port}:127.0.0.1:{port} THIS_HOST\n"
        ))?;
    }
    output::note("waiting for the browser to fetch the trace; Ctrl-C gives up");
    while !answer(server.recv()?, &path, &args.ui.origin, &mut trace)? {}
    output::note("the browser has the trace");
    Ok(ExitCode::SUCCESS)
}

/// Over ssh a browser would start on the wrong machine, or take over the terminal.
fn has_desktop() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    is_set("DISPLAY")
        || is_set("WAYLAND_DISPLAY")
        || (!cfg!(target_os = "linux") && !is_set("SSH_CONNECTION"))
}

/// Says whether the trace was delivered.
fn answer(request: Request, path: &str, origin: &str, trace: &mut File) -> Result<bool> {
    let from_ui = request.headers().iter().any(|h| h.field.equiv("Origin") && h.value == origin);
    let header = |name: &str, value: &str| {
        Header::from_bytes(name, value).map_err(|()| anyhow!("{value} cannot be a header"))
    };
    let allowed = header("Access-Control-Allow-Origin", origin)?;
    let refusal = |status| Response::empty(status);
    // A client that hangs up is no reason to stop waiting for the browser.
    let _ = match request.method() {
        _ if request.url() != path => request.respond(refusal(404)),
        _ if !from_ui => request.respond(refusal(403)),
        // Chrome asks before it lets a public page fetch from this machine.
        Method::Options => {
            let private = header("Access-Control-Allow-Private-Network", "true")?;
            request.respond(Response::empty(204).with_header(allowed).with_header(private))
        }
        Method::Get => {
            trace.rewind()?;
            let response = Response::from_file(trace.try_clone()?)
                .with_chunked_threshold(usize::MAX)
                .with_header(allowed)
                .with_header(header("Cache-Control", "no-store")?);
            let sent = request.respond(response).is_ok();
            return Ok(sent && trace.stream_position()? == trace.metadata()?.len());
        }
        _ => request.respond(refusal(405)),
    };
    Ok(false)
}
