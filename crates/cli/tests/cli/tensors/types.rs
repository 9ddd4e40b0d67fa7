//! Narrow types, and orders in memory.

use super::saved::*;
use super::{diff, first, npy_of};
use crate::tool::*;
use serde_json::json;

#[test]
fn scales_of_e8m0_are_powers_of_two_that_must_be_equal() {
    let scales = |last| [raw("scale", "F8_E8M0", &[3], &[127, 120, last])];
    assert_eq!(verdict(&scales(3), &scales(3), ""), "status 0");
    assert_eq!(verdict(&scales(3), &scales(4), "--precision f4"), "scale");
    let widened = [tensor("scale", "F32", &[3], &[1.0, 1.0 / 128.0, 4.0])];
    assert_eq!(verdict(&scales(129), &widened, ""), "status 0");
    assert_eq!(verdict(&scales(130), &widened, ""), "scale");
}

#[test]
fn packed_fp4_has_its_first_value_in_the_low_half() {
    let packed = [raw("w", "F4", &[2, 8], &[0x10, 0x32, 0x54, 0x76, 0x98, 0xba, 0xdc, 0xfe])];
    let positive = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];
    let mut values = [&positive[..], &scaled(&positive, -1.0)].concat();
    assert_eq!(verdict(&packed, &[tensor("w", "F32", &[2, 8], &values)], "--atol 0"), "status 0");
    values.swap(2, 3);
    assert_eq!(verdict(&packed, &[tensor("w", "F32", &[2, 8], &values)], "--atol 0"), "w");
}

fn floats(values: &[f32]) -> Vec<u8> {
    let bytes = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    npy_of("<f4", &format!("{},", values.len()), &bytes)
}

#[test]
fn a_byte_with_no_type_is_worked_out_or_given_and_never_assumed() {
    let tool = Tool::new();
    tool.write("bytes.npy", npy_of("|V1", "4,", &[0x38, 0x3c, 0xc2, 0x4b]));
    let as_e4m3 = [1.0, 1.5, -2.5, 5.5];
    for (factor, name) in [(1.0, "f8e4m3 fits"), (0.5, "f8e4m3fnuz fits")] {
        tool.write("wide.npy", floats(&as_e4m3.map(|value| value * factor)));
        assert_has(diff(&tool, "wide.npy bytes.npy", 0)["notes"][0].as_str().unwrap(), name);
    }
    diff(&tool, "wide.npy bytes.npy --precision f8e4m3", 1);
    tool.write("wide.npy", floats(&[-900.0, 0.001, 70.0, -5.0]));
    assert_has(&tool.refuses("diff wide.npy bytes.npy"), "Name it with --precision");

    tool.write("other.npy", npy_of("|V1", "4,", &[0x38, 0x3c, 0xc2, 0x6b]));
    diff(&tool, "bytes.npy bytes.npy", 0);
    assert_has(&tool.refuses("diff bytes.npy other.npy"), "neither file names their one-byte type");
    let named = diff(&tool, "bytes.npy other.npy --precision f8e4m3", 1);
    assert_eq!(first(&named)["worst"], json!({"index": [3], "a": 5.5, "b": 88.0}));
}

/// The same tensor in both orders, as `c.npy` and `fortran.npy`. Each value is its place in the first.
fn write_both_orders(tool: &Tool, [x, y, z]: [u32; 3]) {
    let shape = format!("{x}, {y}, {z}");
    let place = |at: u32| (at % x * y + at / x % y) * z + at / (x * y);
    let bytes = |place: &dyn Fn(u32) -> u32| {
        Vec::from_iter((0..x * y * z).flat_map(|at| (place(at) as f32).to_le_bytes()))
    };
    tool.write("c.npy", npy_of("<f4", &shape, &bytes(&|at| at)));
    let mut fortran = npy_of("<f4", &shape, &bytes(&place));
    let flag = fortran.windows(5).position(|word| word == b"False").unwrap();
    fortran[flag..][..5].copy_from_slice(b"True ");
    tool.write("fortran.npy", fortran);
}

#[test]
fn any_shape_in_fortran_order_has_the_same_values() {
    let mut random = fastrand::Rng::with_seed(1);
    let shapes = Vec::from_iter((0..12).map(|_| [(); 3].map(|()| random.u32(0..9))));
    for shape in shapes {
        let tool = Tool::new();
        write_both_orders(&tool, shape);
        assert_eq!(diff(&tool, "c.npy fortran.npy", 0)["tensors"][0]["max_error"], 0.0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_tensor_in_fortran_order_needs_less_memory_than_it_has_bytes() {
    use test_support::Run;
    let tool = Tool::new();
    write_both_orders(&tool, [301, 7, 3001]);
    let kilobytes = tool.read("fortran.npy").len() / 1024;
    let script = format!(r#"ulimit -d {kilobytes}; exec "$0" diff c.npy fortran.npy"#);
    let mut limited = tool.folder.command("sh");
    let outcome = limited.args(["-c", &script, env!("CARGO_BIN_EXE_debugcaps")]).succeeds();
    assert_has(&outcome.stdout, "Their values are equal");
}
