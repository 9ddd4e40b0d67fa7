//! Properties of the parser of each type of switch.

use debugcaps::{ByteSize, Options, SwitchValue};
use fastrand::Rng;
use std::fmt::Debug;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, Default, PartialEq, Options)]
enum Level {
    #[default]
    Off,
    VeryLoud,
    #[options(name = "11")]
    Eleven,
}

#[derive(Clone, Debug, Default, PartialEq, Options)]
struct Grammar {
    levels: Vec<Level>,
    label: String,
    limit: Option<i32>,
    quiet: bool,
}

fn read<T: SwitchValue>(text: &str) -> Option<T> {
    T::from_variable(text.as_ref()).ok().flatten()
}

fn pieces(random: &mut Rng, from: &[&str]) -> String {
    (0..random.usize(..8)).map(|_| *random.choice(from).unwrap()).collect()
}

#[test]
fn booleans_follow_the_one_rule() {
    for on in [
        "1",
        "y",
        "YES",
        "t",
        "True",
        "oN",
        "2",
        "-1",
        "+1",
        "0x1",
        "01",
        "08",
        " 1\n",
        "99999999999999999999999",
    ] {
        assert_eq!(read(on), Some(true), "{on:?}");
    }
    for off in ["", " ", "0", "N", "no", "F", "false", "OFF", "0x0", "-0", "00"] {
        assert_eq!(read(off), Some(false), "{off:?}");
    }
    for neither in ["1abc", "0x", "-", "--1", "1.0", "enabled", "o n"] {
        assert_eq!(read::<bool>(neither), None, "{neither:?}");
    }
}

#[test]
fn sizes_take_any_usual_spelling() {
    for text in
        ["2G", "2g", "2 GB", "2GiB", "2048M", "2_147_483_648", "2147483648B", "0.001953125T"]
    {
        assert_eq!(read(text), Some(ByteSize(2 << 30)), "{text:?}");
    }
    for text in ["G", "-1M", "2X", "1e30", "nan", "inf", "1,5G"] {
        assert_eq!(read::<ByteSize>(text), None, "{text:?}");
    }
}

#[test]
fn every_value_parses_back_from_its_text() {
    fn check<T: SwitchValue + PartialEq + Debug>(value: T) {
        assert_eq!(T::parse(&value.to_text()), Ok(value));
    }
    check(Grammar { label: r#"a"b'c"#.into(), quiet: true, ..Grammar::default() });
    let mut random = Rng::with_seed(1);
    for _ in 0..2000 {
        check(random.i64(..) >> random.u32(..64));
        check(random.u64(..) >> random.u32(..64));
        check(ByteSize(random.u64(..1 << 12) << random.u32(..41)));
        check((0..random.usize(..4)).map(|_| random.u8(..)).collect::<Vec<_>>());
        let levels = [Level::Off, Level::VeryLoud, Level::Eleven];
        check(Grammar {
            levels: (0..random.usize(..3)).map(|_| random.choice(levels).unwrap()).collect(),
            label: pieces(&mut random, &["a", " ", "=", ",", "é", "\"", "quiet"]),
            limit: random.bool().then(|| random.i32(..)),
            quiet: random.bool(),
        });
    }
}

#[test]
fn no_text_makes_a_parser_panic_and_padding_changes_nothing() {
    fn check<T: SwitchValue + PartialEq + Debug>(text: &str) -> bool {
        assert_eq!(read::<T>(text), read(&format!(" \t{text}\r\n")), "{text:?}");
        read::<T>(text).is_some()
    }
    let mut random = Rng::with_seed(2);
    let mut grammars_accepted = 0;
    for _ in 0..10_000 {
        let parts = [
            "label", "levels", "quiet", "=", " ", ",", "\"", "'", "0x", "-", "1", "é", "K", "iB",
            "off", "\u{a0}",
        ];
        let text = pieces(&mut random, &parts);
        let _ = [
            check::<bool>,
            check::<i8>,
            check::<f64>,
            check::<ByteSize>,
            check::<PathBuf>,
            check::<Vec<Level>>,
        ]
        .map(|check| check(&text));
        grammars_accepted += usize::from(check::<Grammar>(&text));
    }
    assert!(grammars_accepted > 50);
}
