//! Lets the scan use AVX-512 where the compiler has it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(compiler_has_avx512)");
    #[cfg(feature = "gpu-debug")]
    if version_check::is_min_version("1.89.0") == Some(true) {
        println!("cargo::rustc-cfg=compiler_has_avx512");
    }
}
