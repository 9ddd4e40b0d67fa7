//! The cost of four checks on a million candidates. `bench-tuning [ROUNDS]` runs every subject.
//! Built with `--no-default-features`, it measures the checks compiled out.

use debugcaps::tuning::{Checks, Constraints, Search, Verdict, check};
use harness::{Results, print_at_most, this_program};
use std::hint::black_box;
use std::time::{Duration, Instant};

const IS_COMPILED_IN: bool = cfg!(feature = "tuning-debug");
const CANDIDATES: u32 = 1_000_000;

#[derive(Debug)]
struct Tile {
    m: u32,
    n: u32,
    k: u32,
    work: u32,
}

struct Device {
    threads: u32,
    shared_bytes: u32,
    registers: u32,
}

impl Constraints<Tile> for Device {
    fn check(&self, tile: &Tile, checks: &mut impl Checks) -> Verdict {
        check!(checks, "registers", tile.work * tile.work <= self.registers)?;
        check!(checks, "memory", (tile.m + tile.n) * tile.k * 4 <= self.shared_bytes)?;
        check!(checks, "threads", tile.m * tile.n <= self.threads * tile.work * tile.work)?;
        check!(checks, "even", tile.m.is_multiple_of(tile.work) && tile.n.is_multiple_of(tile.work))
    }
}

fn passes(device: &Device, tile: &Tile) -> bool {
    if tile.work * tile.work > device.registers {
        return false;
    }
    if (tile.m + tile.n) * tile.k * 4 > device.shared_bytes {
        return false;
    }
    if tile.m * tile.n > device.threads * tile.work * tile.work {
        return false;
    }
    tile.m.is_multiple_of(tile.work) && tile.n.is_multiple_of(tile.work)
}

/// Stands for compiling and running a survivor, at the least cost that cannot be optimised away.
fn measure(tile: &Tile) -> Duration {
    Duration::from_nanos(black_box(tile.m ^ tile.k).into())
}

#[inline(never)]
fn bare(device: &Device, tiles: &[Tile]) -> u32 {
    let mut survivors = 0;
    for tile in tiles {
        if passes(device, tile) {
            measure(tile);
            survivors += 1;
        }
    }
    survivors
}

#[inline(never)]
fn searched(search: &Search, device: &Device, tiles: &[Tile]) -> u32 {
    let mut survivors = 0;
    for tile in tiles {
        if let Some(trial) = search.admit(device, tile) {
            trial.timed(measure(tile));
            survivors += 1;
        }
    }
    survivors
}

fn run(subject: &str) {
    let device = black_box(Device { threads: 1024, shared_bytes: 65_536, registers: 64 });
    let tile = |i: u32| Tile {
        work: i % 10 + 1,
        k: (i / 10 % 40 + 1) * 2,
        n: (i / 400 % 50 + 1) * 4,
        m: (i / 20_000 + 1) * 4,
    };
    let tiles: Vec<_> = (0..CANDIDATES).map(tile).collect();
    let expected = tiles.iter().filter(|tile| passes(&device, tile)).count() as u32;
    let once = |_| {
        let start = Instant::now();
        let survivors = match subject {
            "bare if" => bare(&device, black_box(&tiles)),
            _ => searched(&Search::new("bench"), &device, black_box(&tiles)),
        };
        assert_eq!(survivors, expected);
        start.elapsed()
    };
    let best = (0..if subject == "switched on" { 1 } else { 25 }).map(once).min().unwrap();
    println!("ns {}", best.as_secs_f64() * 1e9 / f64::from(CANDIDATES));
}

fn main() {
    let argument = std::env::args().nth(1).unwrap_or("9".into());
    let Ok(rounds) = argument.parse() else { return run(&argument) };
    let names: &[&str] = if IS_COMPILED_IN {
        &["bare if", "switched off", "switched on"]
    } else {
        &["bare if", "compiled out"]
    };
    let subject = |&name: &&str| {
        let mut command = this_program(&[name]);
        command.env("DEBUGCAPS_TUNING", if name == "switched on" { "1" } else { "0" });
        (name.to_owned(), command)
    };
    let results = Results::measure(rounds, &mut Vec::from_iter(names.iter().map(subject)));
    for name in names {
        let (time, memory) = (results.median(name, "ns"), results.median(name, "peak_mb"));
        println!("{name:<14} {time:>8.2} ns a candidate {memory:>6.1} MB at the peak");
    }
    let ratio = results.median(names[1], "ns") / results.median("bare if", "ns");
    print_at_most(&format!("{} / bare if", names[1]), ratio, 1.1);
}
