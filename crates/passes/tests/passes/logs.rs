use debugcaps_passes::compare::{Compile, compare};
use debugcaps_passes::find::Finder;
use debugcaps_passes::read;
use debugcaps_passes::summary::{Change, Filter, Keep, Summariser};
use fastrand::Rng;
use std::io::Read;

/// Each instruction is an operation on two earlier values, of which the first is the argument.
#[derive(Clone, PartialEq)]
struct Program(Vec<(u8, [usize; 2])>);

impl Program {
    fn new(random: &mut Rng) -> Self {
        Self(
            (1..random.usize(2..30))
                .map(|value| (random.u8(..3), [random.usize(..value), random.usize(..value)]))
                .collect(),
        )
    }

    /// It may come out the same.
    fn disturbed(&self, random: &mut Rng) -> Self {
        let mut next = self.clone();
        let at = random.usize(..next.0.len());
        match random.u8(..5) {
            0 => next.0[at].0 = random.u8(..3),
            1 => next.0[at].1[random.usize(..2)] = random.usize(..=at),
            2 => next.0.push((0, [at, at])),
            _ => {}
        }
        next
    }

    /// As a dump after `pass`, with names of its own.
    fn dump(&self, is_mlir: bool, pass: &str, function: &str, random: &mut Rng) -> String {
        let mut names: Vec<_> = (0..=self.0.len()).collect();
        random.shuffle(&mut names);
        let dialect = if is_mlir { "test." } else { "" };
        let line = |(at, (operation, [left, right])): (usize, &(u8, [usize; 2]))| {
            format!(
                "  %{} = {dialect}op{operation} %{}, %{}\n",
                names[at + 1],
                names[*left],
                names[*right]
            )
        };
        let body: String = self.0.iter().enumerate().map(line).collect();
        let argument = names[0];
        if is_mlir {
            format!(
                "// -----// IR Dump After {pass} //----- //\nfunc.func @{function}(%{argument}: i32) {{\n{body}}}\n\n"
            )
        } else {
            format!(
                "*** IR Dump After {pass} on {function} ***\ndefine i32 @{function}(i32 %{argument}) {{\n{body}}}\n"
            )
        }
    }
}

fn changes(log: impl Read) -> Vec<Change> {
    let mut summariser = Summariser::new(
        Filter::default(),
        Keep { changes: usize::MAX, bytes: usize::MAX, texts: false },
    );
    read::log(log, &mut summariser).unwrap();
    summariser.summary.changes
}

fn compile(log: &[u8]) -> Compile {
    let mut compile = Compile::default();
    read::log(log, &mut compile).unwrap();
    compile
}

#[test]
fn a_pass_has_a_change_and_a_diff_exactly_if_it_did_more_than_rename() {
    let mut random = Rng::with_seed(1);
    for is_mlir in [false, true] {
        // Long enough for headers and dumps to lie across the reader's chunks.
        let mut program = Program::new(&mut random);
        let mut log = program.dump(is_mlir, "Start", "f", &mut random);
        let mut expected = Vec::new();
        for number in 0..2000 {
            let mut next = program.disturbed(&mut random);
            next.0.truncate(30);
            let pass = format!("Pass{number}");
            log += &next.dump(is_mlir, &pass, "f", &mut random);
            expected.extend((next != program).then_some(pass));
            program = next;
        }
        let found = changes(log.as_bytes());
        assert!(log.len() > 1 << 20 && expected.len() > 300);
        assert_eq!(Vec::from_iter(found.iter().map(|change| change.pass.clone())), expected);
        // Only one instruction was touched, whatever became of the names.
        let size = |change: &Change| {
            change.diff.lines().skip(2).filter(|line| line.starts_with(['+', '-'])).count()
        };
        assert!(found.iter().all(|change| size(change) > 0));
        assert!(found.iter().filter(|change| size(change) > 2).count() < found.len() / 5);
    }
}

#[test]
fn two_compiles_part_at_the_planted_pass_in_whatever_order_threads_wrote() {
    let mut random = Rng::with_seed(2);
    for _ in 0..200 {
        let planted = [random.usize(1..12), random.usize(1..12), random.usize(1..12)];
        let seed = random.u64(..);
        let logs = [false, true].map(|is_faulty| {
            let mut pending = Vec::new();
            for (function, planted) in planted.into_iter().enumerate() {
                let mut work = Rng::with_seed(seed ^ function as u64);
                let mut program = Program::new(&mut work);
                let name = format!("f{function}");
                let mut dumps = Vec::new();
                for number in 0..12 {
                    program = program.disturbed(&mut work);
                    let mut shown = program.clone();
                    shown.0.extend((is_faulty && number >= planted).then_some((9, [0, 0])));
                    dumps.insert(0, shown.dump(true, &format!("Pass{number}"), &name, &mut random));
                    // The pipelines differ by a pass that does nothing.
                    if !is_faulty && number % 4 == 0 {
                        dumps.insert(0, shown.dump(true, "Idle", &name, &mut random));
                    }
                }
                pending.push(dumps);
            }
            let mut log = String::new();
            while pending.iter().any(|dumps| !dumps.is_empty()) {
                log.extend(pending[random.usize(..3)].pop());
            }
            compile(log.as_bytes())
        });
        let partings = compare(logs.each_ref()).partings;
        let found = Vec::from_iter(
            partings
                .iter()
                .map(|parting| format!("{} {}", parting.pass().unwrap(), parting.subgraph)),
        );
        let mut expected = Vec::from_iter(planted.into_iter().zip(0..));
        expected.sort();
        assert_eq!(
            found,
            Vec::from_iter(
                expected.iter().map(|(pass, function)| format!("Pass{pass} f{function}"))
            )
        );
    }
}

#[test]
fn no_damage_makes_a_reader_panic_or_a_log_differ_from_itself() {
    let mut random = Rng::with_seed(3);
    let samples = [
        &include_bytes!("../../../cli/tests/samples/passes/llvm.log")[..],
        include_bytes!("../../../cli/tests/samples/passes/mlir.log"),
    ];
    let pattern = regex::bytes::Regex::new("add").unwrap();
    for _ in 0..1500 {
        let mut log = samples[random.usize(..2)].to_vec();
        for _ in 0..random.usize(1..6) {
            let other = samples[random.usize(..2)];
            let start = random.usize(..other.len());
            let piece = &other[start..other.len().min(start + random.usize(..200))];
            let at = random.usize(..=log.len());
            log.splice(at..log.len().min(at + random.usize(..200)), piece.iter().copied());
        }
        changes(&log[..]);
        let mut finder = Finder::new(pattern.clone(), Filter::default());
        read::log(&log[..], &mut finder).unwrap();
        assert!(compare([&compile(&log), &compile(&log)]).partings.is_empty());
    }
}
