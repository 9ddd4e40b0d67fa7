//! Verdicts on real models in f16 and bf16 against f32, healthy and with planted faults.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Runs the models in PyTorch from conda-forge, each once. That takes about 10 GB.
pub(crate) fn record() -> PathBuf {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let [python, runs] = ["torch", "models"].map(|name| here.join("../../target/bench").join(name));
    if !python.exists() {
        let mut install = Command::new("micromamba");
        install.args("create --quiet --yes --channel conda-forge --prefix".split(' ')).arg(&python);
        install.args(["python=3.12", "pytorch-cpu", "transformers", "scikit-image", "safetensors"]);
        assert!(install.status().expect("micromamba starts").success());
    }
    let mut script = Command::new(python.join("bin/python"));
    script.arg("-B").arg(here.join("scripts/models.py")).arg(&runs);
    assert!(script.status().expect("Python starts").success());
    runs
}

/// A line of a model's `comparisons.tsv`.
struct Comparison<'a> {
    files: [&'a str; 2],
    /// That of the fault. A healthy run has none.
    layer: &'a str,
    cell: Cell<'a>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cell<'a> {
    table: &'a str,
    types: &'a str,
    kind: &'a str,
    size: &'a str,
}

#[derive(Default)]
struct Counts {
    right_layer: u32,
    other_layer: u32,
    passed: u32,
}

impl<'a> Comparison<'a> {
    fn parse(line: &'a str) -> Self {
        let [table, a, b, types, kind, size, layer] = Vec::from_iter(line.split('\t'))[..] else {
            panic!("a line has seven fields: {line}");
        };
        Self { files: [a, b], layer, cell: Cell { table, types, kind, size } }
    }

    fn blamed_layer(&self, tool: &Path, model: &Path) -> Option<String> {
        let mut diff = Command::new(tool);
        diff.arg("diff").args(self.files.map(|file| model.join(format!("{file}.safetensors"))));
        // Files of one narrow type do not show that different kernels made them.
        if let Some(("f16" | "bf16", shared)) = self.cell.types.split_once('/') {
            diff.args(["--precision", shared]);
        }
        let result = crate::json_of(&mut diff);
        let first = &result["tensors"][result["first"].as_u64()? as usize];
        Some(first["a"]["layer"].as_str().expect("a layer's name").to_owned())
    }
}

pub(crate) fn measure(tool: &Path, folder: &Path) {
    let models = folder.read_dir().expect("a folder").flatten().map(|entry| entry.path());
    let with_list = |model: PathBuf| {
        let list = std::fs::read_to_string(model.join("comparisons.tsv")).ok()?;
        Some((model, list))
    };
    let lists: BTreeMap<_, _> = models.filter_map(with_list).collect();
    let mut cells = BTreeMap::<Cell, Counts>::new();
    for (model, list) in &lists {
        for line in list.lines() {
            let comparison = Comparison::parse(line);
            let blamed = comparison.blamed_layer(tool, model);
            let counts = cells.entry(comparison.cell).or_default();
            match blamed {
                None => counts.passed += 1,
                Some(layer) if layer == comparison.layer => counts.right_layer += 1,
                Some(layer) => {
                    println!("{}: {line} is blamed on {layer}", model.display());
                    counts.other_layer += 1;
                }
            }
        }
    }
    println!("table      types      fault    size   its layer  another  passed");
    for (Cell { table, types, kind, size }, Counts { right_layer, other_layer, passed }) in cells {
        println!(
            "{table:<10} {types:<10} {kind:<8} {size:<6} {right_layer:>9} {other_layer:>8} {passed:>7}"
        );
    }
}
