//! Finds a page's shell examples, and compares what they print with what the page shows.
//!
//! A block of `sh` has commands alone. In a block of `console`, each command starts with `$ ` and is
//! followed by its whole output, in which a line of only `…` stands for any lines. A command that
//! does not succeed ends with `# exits with N`. Two words may follow a block's language:
//!
//! - `live`: the output is of a real run, so its times, pids and addresses may be any.
//! - `pytorch`: the commands start PyTorch or Triton, and so run only on request.

use regex_lite::Regex;

const GAP: &str = "…";

pub(crate) struct Example {
    pub(crate) command: String,
    pub(crate) needs_pytorch: bool,
    is_live: bool,
    /// Empty if the page does not show the output.
    shown: Vec<String>,
}

pub(crate) fn examples(page: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    let blocks = page.split("```").skip(1).step_by(2);
    for (heading, lines) in blocks.filter_map(|block| block.split_once('\n')) {
        let words: Vec<_> = heading.split(' ').collect();
        match words[0] {
            "sh" => {}
            "console" => assert!(lines.starts_with("$ "), "no command prints this:\n{lines}"),
            _ => continue,
        }
        for line in lines.replace("\\\n", " ").lines() {
            match line.strip_prefix("$ ").or((words[0] == "sh").then_some(line)) {
                Some(command) => examples.push(Example {
                    command: command.into(),
                    needs_pytorch: words.contains(&"pytorch"),
                    is_live: words.contains(&"live"),
                    shown: Vec::new(),
                }),
                None => examples.last_mut().unwrap().shown.push(line.into()),
            }
        }
    }
    examples
}

impl Example {
    pub(crate) fn status(&self) -> &str {
        self.command.split_once("# exits with ").map_or("0", |(_, status)| status)
    }

    pub(crate) fn shows(&self, printed: &str) -> bool {
        let comparable = |text: &str| match self.is_live {
            true => without_what_varies(text),
            false => text.to_owned(),
        };
        let shown = comparable(&self.shown.join("\n"));
        let printed = comparable(printed);
        let shown: Vec<_> = shown.lines().map(str::trim_end).collect();
        let printed: Vec<_> = printed.lines().map(str::trim_end).collect();
        shown.is_empty() || lines_match(&shown, &printed)
    }
}

fn lines_match(shown: &[&str], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        [GAP, rest @ ..] => {
            (0..=printed.len()).any(|left_out| lines_match(rest, &printed[left_out..]))
        }
        [line, rest @ ..] => printed.first() == Some(line) && lines_match(rest, &printed[1..]),
    }
}

fn without_what_varies(output: &str) -> String {
    const VARYING: [(&str, &str); 6] = [
        (r"\d[\d,.]* ?(ns|µs|ms|s)\b", "TIME"),
        // A share of a time.
        (r"[\d.]+%", "SHARE"),
        (r"0x[0-9a-f]{8,}", "ADDRESS"),
        (r"\b(pid|tid|[Pp]rocess) \d+", "$1 ID"),
        (r"debugcaps: \[\d+\]", "debugcaps: [ID]"),
        // A column is as wide as its widest time.
        (r" +", " "),
    ];
    VARYING.iter().fold(output.to_owned(), |text, (pattern, placeholder)| {
        Regex::new(pattern).unwrap().replace_all(&text, *placeholder).into_owned()
    })
}

#[test]
fn an_output_must_be_whole_but_for_its_gaps_and_a_live_runs_times() {
    let shows = |heading: &str, shown: &str, printed: &str| {
        examples(&format!("```{heading}\n$ true\n{shown}\n```"))[0].shows(printed)
    };
    assert!(shows("console", "a\n…\nd", "a\nb\nc\nd\n"));
    assert!(!shows("console", "a\n…\nc", "a\nb\nc\nd\n"));
    assert!(!shows("console", "b\n…", "a\nb\n"));
    assert!(!shows("console", "rank 2", "rank 2 is late\n"));
    assert!(!shows("console", "rank 2 took 5 ms", "rank 2 took 6 ms\n"));
    assert!(shows("console live", "rank 2 took 5 ms", "rank 2 took  1.20 s\n"));
    assert!(!shows("console live", "rank 2 took 5 ms", "rank 3 took 5 ms\n"));
}
