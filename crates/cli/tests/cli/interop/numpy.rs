//! References that the real NumPy and safetensors wrote.

use crate::tensors::{chain, diff, dump, first};
use crate::tool::*;
use serde_json::json;
use test_support::Run;
use test_support::interop::pip;

const SAVE: &str = "
import os, numpy as np
from safetensors.numpy import save_file
x = np.arange(6).reshape(2, 3)
arrays = {'z': (x * 2).astype('f2'), '/m/b': (x * 4).astype('f4'), 'a': x * 8.0, 'a#2': x * 16}
save_file(arrays, 'reference.safetensors', metadata={'made by': 'a test'})
os.mkdir('reference')
np.save('reference/z.npy', arrays['z'].astype('>i2'))
np.save('reference/_m_b.npy', np.asfortranarray(arrays['/m/b']))
np.save('reference/a.npy', arrays['a'][None])
with open('reference/a#2.npy', 'wb') as file:
    np.lib.format.write_array(file, arrays['a#2'].astype('u1'), version=(3, 0))
";

#[test]
fn npy_files_and_a_safetensors_file_are_references() {
    let tool = Tool::new();
    let packages = [test_support::interop::numpy(), pip("safetensors", &["safetensors==0.8.0"])];
    let path = std::env::join_paths(packages).unwrap();
    tool.folder.command("python3").env("PYTHONPATH", path).args(["-c", SAVE]).succeeds();
    dump(&tool, "dump", &[], chain(0.5));
    for reference in ["reference", "reference.safetensors"] {
        let agreed = diff(&tool, &format!("{reference} dump --atol 0 --rtol 0"), 0);
        assert_eq!(agreed["tensors"].as_array().unwrap().len(), 4);
        let result = diff(&tool, &format!("{reference} dump --iteration 1"), 1);
        assert_eq!(first(&result)["b"]["layer"], "mul:/m/b");
        assert_eq!(first(&result)["worst"], json!({"index": [1, 1], "a": 16.0, "b": 16.5}));
    }
}

/// Saves pairs whose second sides differ in one layer, and prints NumPy's own figures for that.
const SAVE_TYPES: &str = "
import json, os, ml_dtypes, numpy as np
from safetensors.numpy import save_file
random = np.random.default_rng(1)
figures = {}
for dtype in [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, np.float16, np.complex64, np.complex128]:
    name, a = np.dtype(dtype).name, random.normal(size=(3, 700)) * 10.0 ** random.integers(-3, 2, 700)
    a = (a * (1 + 2j) if 'complex' in name else a).astype(dtype)
    b = a.copy()
    b[1] = a[2].conj() if 'complex' in name else a[2]
    np.savez(f'{name}-a.npz', z=a, block=a, **{'block.inner': a}, last=a)
    np.savez_compressed(f'{name}-b.npz', z=a, block=b, **{'block.inner': b}, last=b)
    a, b = a.astype(complex), b.astype(complex)
    error = abs(a - b)
    figures[name] = [error.max(), int((error > 1e-5 + 1e-3 * np.maximum(abs(a), abs(b))).sum())]
os.mkdir('shards')
save_file({'x': np.float32([1.5])}, 'shards/m-1.safetensors')
save_file({'y': np.float32([2.5]).astype(ml_dtypes.bfloat16)}, 'shards/m-2.safetensors')
json.dump({'weight_map': {'x': 'm-1.safetensors', 'y': 'm-2.safetensors'}}, open('shards/m.safetensors.index.json', 'w'))
np.savez('whole.npz', x=np.float32([1.5]), y=np.float32([3.5]))
print(json.dumps(figures))
";

#[test]
fn archives_shards_and_rare_types_give_numpys_own_figures() {
    let tool = Tool::new();
    let packages =
        [pip("safetensors", &["safetensors==0.8.0"]), test_support::interop::onnx().into()];
    let path = packages.map(std::path::PathBuf::into_os_string).join(":".as_ref());
    let printed = tool
        .folder
        .command("python3")
        .env("PYTHONPATH", path)
        .args(["-c", SAVE_TYPES])
        .succeeds()
        .stdout;
    let figures: std::collections::BTreeMap<String, (f64, u64)> =
        serde_json::from_str(&printed).unwrap();
    for (name, (max_error, outside)) in figures {
        // NumPy's files do not name this one.
        let option = if name == "float8_e4m3fn" { "--precision float8_e4m3fn" } else { "" };
        let result = diff(&tool, &format!("{name}-a.npz {name}-b.npz {option}"), 1);
        let first = first(&result);
        assert_eq!(
            json!([first["a"]["layer"], first["outside"]]),
            json!(["block.inner", outside]),
            "{name}"
        );
        assert!((first["max_error"].as_f64().unwrap() / max_error - 1.0).abs() < 1e-12, "{name}");
    }
    for shards in ["shards", "shards/m.safetensors.index.json"] {
        let result = diff(&tool, &format!("whole.npz {shards}"), 1);
        assert_eq!((&result["first"], &first(&result)["max_error"]), (&json!(1), &json!(1.0)));
    }
}

const SAVE_NOTES: &str = "
import zipfile, numpy as np
for name, last in [('a', 2.5), ('b', 2.5), ('c', np.nan)]:
    np.savez(name, prompt='a cat', config={'layers': 2}, x=np.float32([1.5, last]))
    with zipfile.ZipFile(f'{name}.npz', 'a') as archive:
        archive.writestr('README.txt', 'made on Monday')
";

#[test]
fn members_of_an_archive_that_are_no_arrays_are_skipped_by_name() {
    let tool = Tool::new();
    let mut python = tool.folder.command("python3");
    python.env("PYTHONPATH", test_support::interop::numpy()).args(["-c", SAVE_NOTES]).succeeds();
    assert_has(
        &tool.run("diff a.npz b.npz").stderr,
        "no array of numbers: prompt, config, README.txt",
    );
    assert_eq!(first(&diff(&tool, "a.npz c.npz", 1))["a"]["layer"], "x");
    assert!(tool.run("report c.npz").stdout.starts_with("x has the first NaN"));
}
