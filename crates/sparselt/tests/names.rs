//! The markers have upstream's names, without its slips.
#![cfg(feature = "tensile-marker")]

use debugcaps_sparselt as sparselt;
use test_support::Sandbox;

#[test]
fn markers_have_upstreams_names_and_close_when_a_call_unwinds() {
    let sandbox = Sandbox::new();
    let capture = debugcaps::capture(sandbox.path("trace.json"));
    let capture = capture
        .set("HIPSPARSELT_ENABLE_MARKER", "1")
        .set("TENSILE_ENABLE_MARKER", "1")
        .start()
        .unwrap();
    let failed = std::panic::catch_unwind(|| {
        let _call = sparselt::call!(SpMMACompressedSize);
        let _load = sparselt::load_code_object("lib/Kernels.co".as_ref());
        std::panic::resume_unwind(Box::new("an unsupported type"));
    });
    assert!(failed.is_err());
    drop(sparselt::unload_code_objects());
    drop(sparselt::call!(Destroy));
    capture.finish().unwrap();

    let expected = [
        "hipsparseLtSpMMACompressedSize",
        "hipsparseLtSpMMACompressedSize/loadCodeObjectFile: lib/Kernels.co",
        "UnloadCodeObjectFiles",
        "hipsparseLtDestroy",
    ];
    assert_eq!(sandbox.only_trace().paths(), expected);
}
