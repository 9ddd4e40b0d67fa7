//! An HTTP server on a free loopback port, which it prints. It ends when its input is closed.
//!
//! `/slow` waits for a store that is slow, `/hang` never answers, and any other path is quick.

use hyper::server::conn::http1;
use hyper::{Request, Response, service::service_fn};
use hyper_util::rt::TokioIo;
use std::convert::Infallible;
use std::hint::black_box;
use std::time::{Duration, Instant};
use tracing::{Instrument, info_span};
use tracing_subscriber::prelude::*;

debugcaps::switch! {
    /// Mark the model's work.
    static MARKERS: bool = env("SERVER_MARKERS"), feature("marker");
    /// How many rounds a request computes.
    static ROUNDS: u64 = env("SERVER_ROUNDS"), feature("marker"), default(2000), no_events();
    /// How many threads serve.
    static THREADS: usize = env("SERVER_THREADS"), feature("marker"), default(2), no_events(), read_once();
    /// Stop at the next request.
    static STOP: bool = env("SERVER_STOP"), feature("marker"), no_events(), intervenes(|&stops| stops);
}

const TOO_SLOW: Duration = Duration::from_millis(200);

fn main() -> std::io::Result<()> {
    tracing_subscriber::registry().with(debugcaps::layer()).init();
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(THREADS.get()).enable_all().build()?;
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    println!("{}", listener.local_addr()?.port());
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let _ = stream.set_nodelay(true);
            tokio::spawn(
                http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(serve)),
            );
        }
    });
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
    runtime.shutdown_background();
    Ok(())
}

async fn serve<B>(request: Request<B>) -> Result<Response<String>, Infallible> {
    assert!(!STOP.is_on());
    let (start, path) = (Instant::now(), request.uri().path().to_owned());
    let answer = async {
        if path == "/slow" {
            tokio::time::sleep(TOO_SLOW).instrument(info_span!("fetch from store")).await;
        }
        let answer = infer(path == "/hang").to_string();
        if path == "/slow" && start.elapsed() >= TOO_SLOW {
            let snapshot = debugcaps::snapshot("slow.json").last(start.elapsed());
            if let Err(error) = tokio::task::spawn_blocking(|| snapshot.write()).await.unwrap() {
                return error.to_string();
            }
        }
        answer
    };
    Ok(Response::new(answer.instrument(info_span!("request", path)).await))
}

fn infer(hangs: bool) -> u64 {
    let _infer = debugcaps::range!(MARKERS, "infer");
    if hangs {
        println!("hanging");
        std::thread::sleep(Duration::MAX);
    }
    (0..ROUNDS.get()).fold(1, |value, round| black_box(value * 31 + round) % 1_000_003)
}
