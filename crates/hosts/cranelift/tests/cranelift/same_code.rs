//! The adapter runs Cranelift's passes itself, so it must be checked against `Context::compile`.

use cranelift_codegen::settings::{self, Configurable, Flags};
use cranelift_codegen::timing::{self, Pass, Profiler};
use cranelift_codegen::{Context, isa};
use std::any::Any;
use std::cell::Cell;
use std::fmt::Write;
use std::rc::Rc;
use test_support::Sandbox;

/// A chain of blocks with arithmetic, some of them unreachable, some passing constants on.
fn random_function(random: &mut fastrand::Rng) -> String {
    let mut text = String::from("function %f(i64, f32) -> i64, f32 {\n");
    let blocks = random.u32(1..6);
    for block in 0..blocks {
        let first = block * 100;
        writeln!(text, "block{block}(v{first}: i64, v{}: f32):", first + 50).unwrap();
        let last = first + random.u32(1..12);
        for value in first + 1..=last {
            let (a, b) = (random.u32(first..value), random.u32(first..value));
            match random.choice(["iconst", "iadd", "imul", "band", "bxor", "ishl", "load"]).unwrap() {
                "iconst" => writeln!(text, "v{value} = iconst.i64 {}", random.u8(..9)),
                "load" => writeln!(text, "v{value} = load.i64 v{a}"),
                opcode => writeln!(text, "v{value} = {opcode} v{a}, v{b}"),
            }
            .unwrap();
        }
        writeln!(text, "v{} = fadd v{1}, v{1}", first + 51, first + 50).unwrap();
        let values = format!("v{last}, v{}", first + 51);
        if block + 1 == blocks {
            writeln!(text, "return {values}").unwrap();
        } else {
            let (a, b) = (random.u32(1..blocks), random.u32(block + 1..blocks));
            writeln!(text, "brif v{last}, block{a}({values}), block{b}({values})").unwrap();
        }
    }
    text + "}"
}

struct Counting(Rc<Cell<u32>>);

impl Profiler for Counting {
    fn start_pass(&self, pass: Pass) -> Box<dyn Any> {
        self.0.set(self.0.get() + u32::from(pass == Pass::regalloc));
        Box::new(())
    }
}

#[test]
fn with_every_switch_on_the_code_is_cranelifts_own_and_its_profiler_still_runs() {
    let folder = Sandbox::new();
    let settings =
        format!("passes=all formats=all,text changed_only dir='{}'", folder.dir().display());
    let capture = debugcaps::capture(folder.path("trace.json"))
        .set("OV_SNIPPETS_DUMP_LIR", settings)
        .set("OV_SNIPPETS_ENABLE_MARKER", "1")
        .start()
        .unwrap();
    let allocations = Rc::new(Cell::new(0));
    timing::set_thread_profiler(Box::new(Counting(allocations.clone())));
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..40 {
        let mut flags = settings::builder();
        flags
            .set("opt_level", random.choice(["none", "speed", "speed_and_size"]).unwrap())
            .unwrap();
        for flag in ["enable_nan_canonicalization", "enable_verifier"] {
            flags.set(flag, &random.bool().to_string()).unwrap();
        }
        let isa = isa::lookup(target_lexicon::HOST).unwrap().finish(Flags::new(flags)).unwrap();
        let (text, wants_text) = (random_function(&mut random), random.bool());
        let [mut ours, mut theirs] = [(); 2].map(|()| {
            let function = cranelift_reader::parse_functions(&text).unwrap().remove(0);
            let mut context = Context::for_function(function);
            context.set_disasm(wants_text);
            context
        });
        let code = debugcaps_cranelift::compile(&mut ours, &*isa, &mut Default::default()).unwrap();
        assert!(code == *theirs.compile(&*isa, &mut Default::default()).unwrap(), "{text}");
        assert_eq!(ours.func.to_string(), theirs.func.to_string());
    }
    capture.finish().unwrap();
    assert_eq!(allocations.get(), 80);
    assert_eq!(folder.trace("trace.json").named("Register allocation").len(), 40);
    assert_eq!(folder.files().iter().filter(|name| name.ends_with("Final_text.txt")).count(), 40);
}
