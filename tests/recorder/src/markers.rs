//! Every form of marker.

use crate::{MARKERS, scenarios};
use debugcaps::{async_range, counter, mark, range};
use std::fmt;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

scenarios!(
    nested,
    values,
    repeated_values,
    prepared,
    awkward_text,
    long_text,
    functions,
    futures,
    links,
    out_of_order,
    formatting,
    unevaluated
);

#[debugcaps::marker(MARKERS, fields(m, n))]
fn matmul(m: usize, n: usize, kernel: &str) {
    let launch = range!(MARKERS, "launch", tile = 64, kernel = kernel);
    let _named = range!(MARKERS, kernel);
    mark!(MARKERS, "cache miss", bytes = m * n);
    counter!(MARKERS, "workspace", m * n);
    launch.record("waves", 3);
}

pub(crate) fn nested() {
    let _outer = range!(MARKERS, "outer");
    matmul(2, 3, "gemm_a");
    let worker = std::thread::Builder::new().name("a worker with a long name".into());
    worker.spawn(|| matmul(4, 5, "gemm_b")).unwrap().join().unwrap();
    drop(async_range!(MARKERS, "request"));
}

fn values() {
    debugcaps::metadata("before", 1);
    let (shape, path, owned) = ([2, 3], std::path::Path::new("a/b"), String::from("text"));
    let range = range!(
        MARKERS, "values", unsigned = u64::MAX, signed = i64::MIN, single = 0.1_f32, double = 2.0, truth = true,
        owned, ?shape, file = %path.display(), some = Some(1), none = None::<u8>, "a key" = "b", r#type = 7, wide = Duration::from_secs(1).as_micros(),
        pointer = std::ptr::without_provenance::<u8>(0xabc), nan = f64::NAN, up = f32::INFINITY,
        down = f64::NEG_INFINITY, late = "not yet",
    );
    range.record("late", 5);
    range.record("tokens", 12);
    for sample in [1.5, f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        counter!(MARKERS, owned, sample);
    }
    debugcaps::metadata("rank", 2);
    debugcaps::metadata("rank", 3);
}

/// A site's first event is written in full. Later ones rely on the types that its label states.
fn repeated_values() {
    fn generic(value: impl debugcaps::ToValue) {
        drop(range!(MARKERS, "generic", value));
    }
    for signed in [0, 1, i64::from(u32::MAX), 1 << 32, -1, i64::MIN, 2] {
        let (unsigned, single, truth) = (signed as u64, signed as f32, signed == 1);
        let pointer = std::ptr::without_provenance::<u8>(unsigned as usize);
        drop(range!(MARKERS, "numbers", signed, unsigned, single, truth, pointer));
        mark!(MARKERS, "numbers", double = signed as f64, unsigned);
        counter!(MARKERS, "count", signed);
    }
    // Around the longest text that is copied with the numbers.
    for length in 0..300 {
        let text = "é".repeat(length / 2) + &"x".repeat(length % 2);
        drop(range!(MARKERS, "texts", text, length));
        drop(range!(MARKERS, String::from("named texts"), text, length));
        mark!(MARKERS, "texts", text, length);
        drop(range!(MARKERS, "two texts", text, last = "z"));
    }
    for _ in 0..2 {
        generic(7_u8);
        generic(-7);
        generic(0.5);
        generic("7");
        generic(None::<u8>);
    }
}

fn prepared() {
    use debugcaps::Value;
    use debugcaps::backend::{Prepared, Site};
    static NODE: Site = Site::new("scenario", "node", &["shape", "iteration"]);
    static RESULT: Site = Site::new("scenario", "result", &["outputs"]);
    let mut node = Prepared::new(&NODE, Some("conv"), &[Value::Text("1x3")]);
    let mut result = Prepared::new(&RESULT, None, &[Value::Text("1x8")]);
    let mut run = |iterations: std::ops::Range<u64>| {
        for iteration in iterations {
            let range = node.range(&[Value::Unsigned(iteration)]);
            result.end(range);
        }
    };
    // Enough for several chunks, with another thread's turn in between.
    run(0..1000);
    std::thread::scope(|scope| _ = scope.spawn(|| run(1000..1010)));
    run(1010..2000);
    std::mem::forget(node.range(&[]));
}

fn awkward_text() {
    for text in [
        r"C:\temp\new",
        "say \"hi\"",
        "two\nlines",
        "nul\0inside",
        "größe 行列 🚀",
        "\x1b[31mred",
        "\u{2028}",
        "",
    ] {
        drop(range!(MARKERS, text, text));
        debugcaps::metadata(text, text);
    }
}

fn long_text() {
    let long = "é".repeat(1 << 20);
    let endless = Shown(|out| (0..).try_for_each(|_: u64| out.write_str("more ")));
    drop(range!(MARKERS, long, long, %endless));
}

struct Model<T>(T);

#[async_trait::async_trait]
trait Serve {
    async fn serve(&self, id: u32);
}

#[async_trait::async_trait]
impl Serve for Model<u8> {
    #[debugcaps::marker(MARKERS, fields(id))]
    async fn serve(&self, id: u32) {
        sleep(id.into()).await;
    }
}

impl<T: fmt::Debug> Model<T> {
    #[debugcaps::marker(MARKERS, name = "Model::forward", fields(weights = ?self.0))]
    fn forward<const N: usize>(&self, input: [u8; N]) -> usize
    where
        T: Copy,
    {
        #![allow(clippy::let_and_return)]
        let length = input.len();
        length
    }
}

#[debugcaps::marker(MARKERS)]
#[allow(unsafe_code)]
unsafe extern "C" fn foreign(number: i32) -> i32 {
    number + 1
}

#[debugcaps::marker(MARKERS)]
fn fails(text: &str) -> Result<u8, std::num::ParseIntError> {
    let number = text.parse()?;
    mark!(MARKERS, "never reached");
    Ok(number)
}

#[debugcaps::marker(MARKERS)]
fn unwinds() {
    std::panic::resume_unwind(Box::new(()));
}

macro_rules! marked {
    ($name:ident $body:block) => {
        #[debugcaps::marker(MARKERS)]
        fn $name() -> u8 $body
    };
}
marked!(from_a_macro { 4 });

#[allow(unsafe_code)]
fn functions() {
    assert_eq!(Model(7_u8).forward([0; 3]), 3);
    // SAFETY: the function asks nothing of its caller.
    assert_eq!(unsafe { foreign(1) }, 2);
    assert!(fails("x").is_err());
    assert!(std::panic::catch_unwind(unwinds).is_err());
    assert_eq!(from_a_macro(), 4);
    join(&mut [Model(0).serve(5).as_mut()]);
}

async fn sleep(millis: u64) {
    let end = Instant::now() + Duration::from_millis(millis);
    std::future::poll_fn(|_| if Instant::now() < end { Poll::Pending } else { Poll::Ready(()) })
        .await;
}

fn join(futures: &mut [std::pin::Pin<&mut (dyn Future<Output = ()> + Send)>]) {
    let mut pending: Vec<_> = futures.iter_mut().collect();
    while !pending.is_empty() {
        pending.retain_mut(|future| {
            future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending()
        });
        std::thread::sleep(Duration::from_micros(200));
    }
}

#[debugcaps::marker(MARKERS, fields(millis))]
async fn fetch(millis: u64) {
    sleep(millis).await;
}

/// Prints how long each future took by its own clock.
fn futures() {
    let timed = async |millis| {
        let start = Instant::now();
        fetch(millis).await;
        println!("{}", start.elapsed().as_secs_f64() * 1e3);
    };
    let _parent = range!(MARKERS, "parent");
    join(&mut [pin!(timed(10)), pin!(timed(20)), pin!(timed(30))]);
    let moved = async_range!(MARKERS, "moved");
    std::thread::spawn(move || moved.record("tokens", 5)).join().unwrap();
}

fn links() {
    let request = async_range!(MARKERS, "request");
    let submit = range!(MARKERS, "submit");
    submit.follow(request.link());
    let cause = submit.link();
    drop(submit);
    let work = move || range!(MARKERS, "work").follow(cause);
    [std::thread::spawn(work), std::thread::spawn(work)]
        .into_iter()
        .for_each(|thread| thread.join().unwrap());
}

fn out_of_order() {
    let pause = || std::thread::sleep(Duration::from_millis(2));
    let first = range!(MARKERS, "first");
    pause();
    let second = range!(MARKERS, "second");
    pause();
    drop(first);
    pause();
    drop(second);
    let _outer = range!(MARKERS, "outer");
    for _ in 0..1000 {
        let _round = range!(MARKERS, "round");
        std::mem::forget(range!(MARKERS, "leaked"));
    }
}

struct ShowsItself;

impl fmt::Debug for ShowsItself {
    #[debugcaps::marker(MARKERS, fields(?self))]
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("itself")
    }
}

fn formatting() {
    let slow = Shown(|out| {
        let _inside = range!(MARKERS, "inside fmt");
        std::thread::sleep(Duration::from_millis(1));
        out.write_str("slow")
    });
    drop(range!(MARKERS, "empty", ?slow));
    range!(MARKERS, "late").record_fmt("value", format_args!("{slow}"));
    drop(range!(MARKERS, "recursive", value = ?ShowsItself));
    drop(range!(MARKERS, "fails", value = %Shown(|_| Err(fmt::Error))));
    drop(range!(MARKERS, "panics", value = %Shown(|_| std::panic::resume_unwind(Box::new(())))));
}

/// Prints how many arguments were evaluated, and how many threads there are.
fn unevaluated() {
    if crate::argument() == "subscriber" {
        tracing::subscriber::set_global_default(tracing_subscriber::fmt().finish()).unwrap();
    }
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let threads_before = threads();
    let evaluated = std::cell::Cell::new(0);
    let effect = || evaluated.replace(evaluated.get() + 1).to_string();
    let _range = range!(MARKERS, effect(), a = effect(), b = %effect());
    let _async = async_range!(MARKERS, "a", a = effect());
    mark!(MARKERS, "a", a = ?effect());
    counter!(MARKERS, "a", effect().len());
    debugcaps::metadata("key", 1);
    debugcaps::record_panics();
    println!("{} {}", evaluated.get(), threads() - threads_before);
}

/// Displays itself by calling its function.
struct Shown<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result>(F);

impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> fmt::Display for Shown<F> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0(out)
    }
}

impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> fmt::Debug for Shown<F> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0(out)
    }
}
