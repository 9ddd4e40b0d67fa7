//! An emulator cannot fork while other threads run.

mod native {
    use crate::*;
    use std::collections::BTreeMap;

    /// The pid of each writer, and how many ranges it wrote.
    type Writers = BTreeMap<String, (u64, u64)>;

    fn said(stdout: &str) -> Writers {
        let writer = |line: &str| {
            let [name, pid, count] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            (name.to_owned(), (pid.parse().unwrap(), count.parse().unwrap()))
        };
        stdout.lines().map(writer).collect()
    }

    fn read_back(sandbox: &Sandbox) -> Writers {
        let mut writers = Writers::new();
        for file in sandbox.files() {
            let is_journal = file.ends_with(".journal");
            let trace =
                if is_journal { recovered(&sandbox.path(&file)) } else { sandbox.trace(&file) };
            assert!(trace.events("i", "events dropped").is_empty(), "{file}");
            for slice in trace.named("work") {
                let name = slice.args["writer"].as_str().unwrap();
                let (pid, count) = writers.entry(name.into()).or_insert((slice.pid, 0));
                assert_eq!((slice.pid, slice.args["i"].as_u64()), (*pid, Some(*count)), "{name}");
                assert!(slice.path.ends_with("turn/work") && !slice.is_unfinished(), "{slice:?}");
                *count += 1;
            }
        }
        writers
    }

    #[test]
    fn what_threads_forks_captures_and_kills_wrote_is_what_is_read() {
        let (mut writers, mut killed) = (0, 0);
        for seed in 0..10 {
            let (whole, windows) = (Sandbox::new(), Sandbox::new());
            for (sandbox, mut command) in [
                (&whole, scenario(&whole, &format!("stress_whole_run {seed}"))),
                (&windows, switched_off(&windows, &format!("stress_windows {seed}"))),
            ] {
                let written = said(&command.succeeds().stdout);
                assert_eq!(read_back(sandbox), written, "{command:?}");
                writers += written.len();
                killed += sandbox.files().iter().filter(|it| it.ends_with(".journal")).count();
            }
        }
        assert!(writers > 200 && killed > 20, "{writers} writers, {killed} killed");
    }
}
