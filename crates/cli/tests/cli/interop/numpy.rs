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
