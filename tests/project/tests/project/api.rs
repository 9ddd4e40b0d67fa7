//! The public API is promised for good. A line that leaves a file of `api/` is a break.

/// It needs the release of Rust whose rustdoc writes the JSON that `public-api` reads.
mod interop {
    use crate::*;
    use test_support::{assert_snapshot, target_dir};

    #[test]
    fn the_public_api_is_the_one_in_the_snapshots() {
        let rustdoc = root().join("tests/project/rustdoc-json.sh");
        let json = target_dir().join("rustdoc-json");
        let _ = std::fs::remove_dir_all(&json);
        let libraries = published().into_iter().filter(|package| {
            let is_library = |target: &Value| target["kind"][0] == "lib";
            package["targets"].as_array().unwrap().iter().any(is_library)
                && package["name"] != "debugcaps-collector"
        });
        // Cargo would think that it had written these pages already, were it not for the changing flag.
        let fresh = format!("--cfg run_{}", std::process::id());
        let mut document = cargo("doc --workspace --all-features --no-deps --lib");
        document
            .env("RUSTDOC", rustdoc)
            .env("RUSTDOCFLAGS", fresh)
            .env("JSON_FOLDER", &json)
            .succeeds();

        for package in libraries {
            let name = package["name"].as_str().unwrap();
            let api = public_api::Builder::from_rustdoc_json(
                json.join(name.replace('-', "_")).with_extension("json"),
            );
            let api = api.omit_blanket_impls(true).build().unwrap();
            assert_snapshot(
                &root().join("tests/project/api").join(name).with_extension("txt"),
                &api.to_string(),
            );
        }
    }
}
