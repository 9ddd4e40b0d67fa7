//! A compiler of thirty passes, three of which change the IR, for the tests.
//!
//! `toy-compiler MODE SUBGRAPH...` compiles each subgraph on a thread of its own. It prints what
//! each program computes, and how often its IR was walked.

#![allow(unexpected_cfgs, reason = "`absent` is a feature that is never on")]

use debugcaps::snippets::{self, Graph, Ir, Subgraph};
use std::cell::Cell;
use std::fmt;

snippets::switches! {
    static OWN = prefix("TOY_"), feature("snippets-debug");
}

snippets::switches! {
    static COMPILED_OUT = prefix("ABSENT_"), feature("absent");
}

/// Applies its steps to one number in turn.
struct Program {
    name: String,
    steps: Vec<(&'static str, i64)>,
    is_unprintable: bool,
    walks: Cell<u32>,
}

impl Program {
    fn walk(&self) {
        self.walks.set(self.walks.get() + 1);
        assert!(!self.is_unprintable, "this IR cannot be walked");
    }

    fn run(&self, input: i64) -> i64 {
        self.steps.iter().fold(input, |value, &(kind, operand)| match kind {
            "Add" => value + operand,
            "Multiply" => value * operand,
            _ => value << operand,
        })
    }
}

impl Ir for Program {
    fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        writeln!(out, "program {}", self.name)?;
        self.walk();
        self.steps.iter().try_for_each(|(kind, operand)| writeln!(out, "{kind} {operand}"))
    }

    fn describe(&self, graph: &mut Graph) {
        self.walk();
        graph.parameter("x").outputs([0]).attribute("out_shape_0", "1,?,384");
        let begin = graph.operation("LoopBegin", "rows").id();
        for (&(kind, operand), value) in self.steps.iter().zip(0..) {
            graph.operation("Const", operand).outputs([100 + value]);
            graph
                .operation(kind, &self.name)
                .inputs([value, 100 + value])
                .outputs([value + 1])
                .attribute("loop_ids", 0)
                .attribute(&self.name, &self.name)
                .attribute("loop_ids", "repeated");
        }
        graph.operation("LoopEnd", "rows").ends_loop(begin);
        graph.result("y").inputs([self.steps.len() as u64]);
    }

    fn size(&self) -> Option<usize> {
        Some(self.steps.len())
    }
}

fn run_pass(name: &str, program: &mut Program, mode: &str) {
    match (name, mode) {
        ("RemoveIdentities", _) => program.steps.retain(|&step| step != ("Add", 0)),
        ("FuseAdds", "panic") => panic!("the pass is wrong"),
        ("FuseAdds", "abort") => std::process::abort(),
        ("FuseAdds", _) => program.steps.dedup_by(|next, kept| {
            let fuses = (kept.0, next.0) == ("Add", "Add");
            kept.1 += if fuses { next.1 } else { 0 };
            fuses
        }),
        ("Lower", _) => {
            let by_eight = program.steps.iter_mut().filter(|step| **step == ("Multiply", 8));
            by_eight.for_each(|step| *step = ("Shift", 3));
        }
        _ => {}
    }
}

fn compile(subgraph: &Subgraph, program: &mut Program, mode: &str) {
    for place in 1..30 {
        let name = match place {
            5 => "RemoveIdentities".into(),
            12 => "FuseAdds".into(),
            _ => format!("Check{place}"),
        };
        subgraph.optional(&name, program, |program| run_pass(&name, program, mode));
    }
    subgraph.required("Lower", program, |program| run_pass("Lower", program, mode));
    subgraph.dump_final(program);
}

/// Passes inside a pass, on an IR that is only text.
fn compile_text(name: &str) {
    let subgraph = snippets::SWITCHES.subgraph(name);
    let mut text = format!("load {name}\nnop\nstore\n");
    subgraph.required("Outer", &mut text, |text| {
        subgraph.optional("../Inner", text, |text| *text = text.replace("nop\n", ""));
    });
    subgraph.dump_final(&text);
    subgraph.dump_final("");
}

fn compile_in(mode: &str, name: &str) {
    let steps = vec![("Add", 0), ("Multiply", 8), ("Add", 1), ("Add", 2)];
    let is_unprintable = mode == "unprintable";
    let mut program = Program { name: name.into(), steps, is_unprintable, walks: Cell::new(0) };
    match mode {
        "text" => return compile_text(name),
        "own" => compile(&OWN.subgraph(name), &mut program, mode),
        "absent" => {
            COMPILED_OUT.init();
            compile(&COMPILED_OUT.subgraph(name), &mut program, mode);
        }
        _ => compile(&snippets::SWITCHES.subgraph(name), &mut program, mode),
    }
    println!("{} in {} steps, {} walks", program.run(5), program.steps.len(), program.walks.get());
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (mode, names) = arguments.split_first().expect("a mode");
    if mode == "capture" {
        compile_in(mode, "before");
        let capture = debugcaps::capture("window.json")
            .set("OV_SNIPPETS_DUMP_LIR", "passes=final name_modifier=subgraph_name");
        let capture = capture.start().unwrap();
        compile_in(mode, "during");
        capture.finish().unwrap();
        return compile_in(mode, "after");
    }
    std::thread::scope(|scope| {
        for name in names {
            scope.spawn(|| compile_in(mode, name));
        }
    });
}
