//! A compiler with a wrong pass planted among 200, for the tests of `bisect` and `report`.
//!
//! `planted FAULT NUMBER [SUBGRAPH]` has that fault in the pass of that number, and fails if the
//! program no longer adds up.

use debugcaps::snippets::SWITCHES;
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (fault, planted) = (arguments[0].as_str(), arguments[1].parse::<u32>().unwrap());
    let subgraph = SWITCHES.subgraph(match fault {
        "unsteady" => std::process::id().to_string(),
        _ => arguments.get(2).map_or("main".into(), Clone::clone),
    });
    let mut ir = "add 1\n".repeat(4);
    let mut hidden = 0;
    for number in 1..=200 {
        subgraph.optional(&format!("Step{}", number % 10), &mut ir, |ir| match fault {
            "abort" if number == planted => std::process::abort(),
            "hidden" if number == planted => hidden = 1,
            "rewrite" if number == 7 => {
                for rewrite in (1..=25).filter(|rewrite| subgraph.allows(&format!("Fold{rewrite}")))
                {
                    *ir += if rewrite == planted { "add 100\n" } else { "add 0\n" };
                }
            }
            "rewrite" => {}
            "huge" if number == planted => *ir += &"add 0\n".repeat(10_000),
            _ if number == planted => *ir += "add 100\n",
            _ if number % 50 == 0 => *ir += "add 0\n",
            _ => {}
        });
    }
    subgraph
        .required("Emit", &mut ir, |ir| *ir += if fault == "required" { "add 1\n" } else { "" });
    let sum: u32 = ir.lines().map(|line| line[4..].parse::<u32>().unwrap()).sum();
    println!("the sum is {}", sum + hidden);
    ExitCode::from(u8::from(sum + hidden != 4))
}
