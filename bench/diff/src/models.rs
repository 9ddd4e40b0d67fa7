//! Verdicts on real models in f16 and bf16 against f32, healthy and with planted faults.

use harness::build_tool;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Runs the models in PyTorch from conda-forge, once. That takes about 5 GB.
pub(crate) fn record() -> PathBuf {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let [python, runs] = ["torch", "models"].map(|name| here.join("../../target/bench").join(name));
    if !python.exists() {
        let mut install = Command::new("micromamba");
        install.args("create --quiet --yes --channel conda-forge --prefix".split(' ')).arg(&python);
        install.args(["python=3.12", "pytorch-cpu", "transformers", "scikit-image", "safetensors"]);
        assert!(install.status().expect("micromamba starts").success());
    }
    if !runs.exists() {
        let mut script = Command::new(python.join("bin/python"));
        assert!(
            script
                .arg(here.join("scripts/models.py"))
                .arg(&runs)
                .status()
                .expect("it starts")
                .success()
        );
    }
    runs
}

pub(crate) fn measure(folder: &Path) {
    let (tool, mut counts) = (build_tool(), BTreeMap::<_, [u32; 3]>::new());
    for model in folder.read_dir().expect("a folder").flatten().map(|it| it.path()) {
        let runs = std::fs::read_to_string(model.join("runs.tsv")).unwrap_or_default();
        for (line, form) in
            runs.lines().flat_map(|line| ["inputs", "outputs"].map(|form| (line, form)))
        {
            let [file, precision, kind, size, layer] = Vec::from_iter(line.split('\t'))[..] else {
                continue;
            };
            let reference = model.join(form).with_extension("safetensors");
            let result = crate::json_of(
                Command::new(&tool).arg("diff").arg(reference).arg(model.join(file)),
            );
            let blamed = result["first"]
                .as_u64()
                .map(|first| &result["tensors"][first as usize]["a"]["layer"]);
            let outcome = blamed.map_or(2, |blamed| usize::from(blamed != layer));
            if outcome == 1 {
                println!(
                    "{}, {form}: {line} is blamed on {}",
                    model.display(),
                    blamed.unwrap_or_default()
                );
            }
            counts.entry([precision, kind, size].map(String::from)).or_default()[outcome] += 1;
        }
    }
    println!(
        "Type, weights changed, and size of the fault: its layer / another layer / rounding only"
    );
    for ([precision, kind, size], counts) in counts {
        println!("{precision:<5} {kind:<5} {size:<6} {counts:?}");
    }
}
