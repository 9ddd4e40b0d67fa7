//! Python programs that know nothing of debugcaps.

mod interop;

use crate::tool::{Tool, assert_has};

#[test]
fn bad_options_for_tensors_are_refused_before_the_program_runs() {
    let tool = Tool::with("");
    for (options, cause) in [
        ("--dump d --dump-steps first", "--dump-steps"),
        ("--dump-steps 1", "--dump <FOLDER>"),
        ("--dump in.json/d", "cannot make the folder in.json/d"),
        ("--check-values --paused", "--paused"),
    ] {
        assert_has(&tool.refuses(&format!("run {options} -- touch ran")), cause);
    }
    assert_eq!(tool.folder.files(), ["in.json"]);
}

#[test]
fn the_hooks_are_never_put_where_another_user_can_write() {
    use std::os::unix::fs::PermissionsExt;
    use test_support::Run;
    let tool = Tool::new();
    let folder = |name: &str, mode| {
        let path = tool.folder.path(name);
        std::fs::create_dir(&path).unwrap();
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(mode)).unwrap();
        path
    };
    let (private, sticky, open) = (folder("a", 0o700), folder("b", 0o1777), folder("c", 0o777));
    let run = |cache, temporary| {
        let mut command = tool.recording("--collect torch -- printenv PYTHONPATH");
        command.env("XDG_CACHE_HOME", cache).env("TMPDIR", temporary).env("PYTHONPATH", "/mine");
        command.outcome()
    };
    for (cache, place) in [(&private, &private), (&open, &sticky)] {
        let printed = run(cache, &sticky).stdout;
        let (ours, users) = printed.trim().split_once(':').unwrap();
        assert!(ours.starts_with(place.to_str().unwrap()), "{ours}");
        assert!(std::path::Path::new(ours).join("sitecustomize.py").is_file());
        assert_eq!(users, "/mine");
    }
    let refused = run(&open, &open);
    assert_eq!((refused.status.code(), &*refused.stdout), (Some(2), ""));
    assert_has(&refused.stderr, "another user can write to");
}
