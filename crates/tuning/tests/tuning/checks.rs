//! What `check!` shows of the conditions that people write.

use debugcaps::tuning::{Checks, Constraints, Operand, Verdict, check};
use std::cell::Cell;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Type {
    F16,
    F32,
}

#[derive(PartialEq)]
struct Opaque(u8);

#[derive(Debug)]
struct Tile {
    m: u32,
    n: u32,
    shape: (u8, u8),
    name: String,
    kind: Type,
    sizes: Vec<u32>,
    occupancy: f32,
    atomics: bool,
}

impl Tile {
    const LIMIT: u32 = 100;

    fn new() -> Self {
        let (name, sizes, kind) = ("wide".into(), vec![8, 16], Type::F32);
        Self { m: 64, n: 3, shape: (1, 2), name, kind, sizes, occupancy: 0.1, atomics: true }
    }

    fn bytes(&self) -> u32 {
        self.m * 4
    }
}

/// The reason why `Tile::new` fails the condition, which the silent form must refuse too.
macro_rules! reason {
    (|$tile:ident| $(let $name:ident = $value:expr;)* => $condition:expr) => {{
        struct One;
        impl Constraints<Tile> for One {
            fn check(&self, $tile: &Tile, checks: &mut impl Checks) -> Verdict {
                $(let $name = $value;)*
                check!(checks, "one", $condition)
            }
        }
        assert!(!One.allows(&Tile::new()));
        One.explain(&Tile::new()).unwrap_err()
    }};
}

/// Also checks that the condition is shown as it is written.
macro_rules! shows {
    (|$tile:ident| $(let $name:ident = $value:expr;)* => $condition:expr, $operands:literal) => {{
        let reason = reason!(|$tile| $(let $name = $value;)* => $condition);
        assert_eq!(reason.condition(), stringify!($condition));
        assert_eq!(reason.operands_text(), $operands);
    }};
}

#[test]
fn a_reason_has_the_name_condition_operands_line_and_candidate() {
    struct Device(u32);
    const LINE: u32 = line!() + 3;
    impl Constraints<(u32, u32)> for Device {
        fn check(&self, &(m, n): &(u32, u32), checks: &mut impl Checks) -> Verdict {
            check!(checks, "threads", m * n <= self.0, "{m} rows are too many")
        }
    }
    assert_eq!(Device(1024).explain(&(32, 32)), Ok(()));
    let reason = Device(1024).explain(&(64, 32)).unwrap_err();
    assert_eq!(reason.operand("m * n"), Some(&Operand::Integer(2048)));
    assert_eq!(
        reason.to_string(),
        format!(
            "(64, 32) refused by threads: 64 rows are too many; needs m * n <= self.0, \
             but m * n = 2048, m = 64, n = 32, self.0 = 1024 ({}:{LINE})",
            file!()
        )
    );
}

#[test]
fn sums_calls_casts_and_constants_show_their_parts() {
    shows!(|t| => t.m << 1 < Tile::LIMIT, "t.m << 1 = 128, t.m = 64, Tile::LIMIT = 100");
    shows!(|t| => t.bytes() + 1 < 9, "t.bytes() + 1 = 257, t.bytes() = 256");
    shows!(|t| => 2 * (t.m + t.n) == 0, "2 * (t.m + t.n) = 134, (t.m + t.n) = 67, t.m = 64, t.n = 3");
    shows!(|t| => t.n as i64 > -1 + 9, "t.n as i64 = 3, t.n = 3, -1 + 9 = 8");
    shows!(|t| => size_of::<Option<u8>>() > t.sizes.len(),
        "size_of::<Option<u8>>() = 2, t.sizes.len() = 2, t.sizes = [8, 16]");
    shows!(|t| => t.sizes[1] < 9, "t.sizes[1] = 16, t.sizes = [8, 16]");
    shows!(|t| => t.shape.0 == t.shape.1, "t.shape.0 = 1, t.shape.1 = 2");
    shows!(|t| => t.occupancy >= 0.5, "t.occupancy = 0.1");
}

#[test]
fn logic_ranges_and_patterns_show_their_parts() {
    shows!(|t| => t.m > 1 && t.n > 4, "t.m = 64, t.n = 3");
    shows!(|t| => !t.atomics || t.kind == Type::F16, "t.atomics = true, t.kind = F32, Type::F16 = F16");
    shows!(|t| => !(t.m % 3 == 1 && t.atomics), "t.m % 3 = 1, t.m = 64, t.atomics = true");
    shows!(|t| let top = 4; => (2..=top).contains(&t.m), "top = 4, t.m = 64");
    shows!(|t| => t.sizes.contains(&t.n), "t.sizes = [8, 16], t.n = 3");
    shows!(|t| let n = t.n; => n.is_power_of_two(), "n = 3");
    shows!(|t| => matches!(t.kind, Type::F16), "t.kind = F32");
    shows!(|t| => t.name == "tall", "t.name = \"wide\"");
}

#[test]
fn closures_branches_moves_and_types_without_debug_still_compile() {
    let closure = reason!(|t| => t.sizes.iter().all(|&size| size > t.m));
    assert_eq!(closure.operands_text(), "t.sizes = [8, 16]");
    reason!(|t| => if t.m < t.n { t.atomics } else { t.m == 1 });
    reason!(|t| => match t.kind { Type::F16 => t.m > 1, Type::F32 => t.m < 1 });
    reason!(|t| let owned = t.sizes.clone(); => owned.into_iter().any(u32::is_power_of_two) && t.n == 0);
    reason!(|t| => t.sizes.iter().copied().map(u64::from).sum::<u64>() < <u8 as Into<u64>>::into(3));
    assert_eq!(reason!(|t| => Opaque(t.shape.0) == Opaque(9)).operands_text(), "t.shape.0 = 1");
}

#[test]
fn slices_options_bits_and_inferred_numbers_show_their_parts() {
    shows!(|t| => t.sizes[..1] == [1], "t.sizes[..1] = [8], t.sizes = [8, 16]");
    shows!(|t| => t.m.checked_mul(t.n) < Some(4),
        "t.m.checked_mul(t.n) = Some(192), t.m = 64, t.n = 3");
    shows!(|t| => t.m & (t.m - 1) != 0, "t.m & (t.m - 1) = 0, t.m = 64, (t.m - 1) = 63");
    shows!(|t| let least = 0.5; => t.occupancy > least, "t.occupancy = 0.1, least = 0.5");
    shows!(|t| => u64::from(t.m) > 1 << 40, "u64::from(t.m) = 64, t.m = 64, 1 << 40 = 1099511627776");
}

#[test]
fn types_in_brackets_are_not_taken_for_variables() {
    shows!(|t| => size_of::<[f32; 4]>() < t.sizes.len(),
        "size_of::<[f32; 4]>() = 16, t.sizes.len() = 2, t.sizes = [8, 16]");
    shows!(|t| => t.shape == <(u8, u8)>::default(), "t.shape = (1, 2), <(u8, u8)>::default() = (0, 0)");
}

#[test]
fn matches_shows_all_of_its_subject_and_may_move_it() {
    shows!(|t| => matches!((t.m, t.n), (16, 16) | (32, 8)), "t.m = 64, t.n = 3");
    reason!(|t| let owned = t.sizes.clone(); => matches!(owned.into_iter().max(), Some(1)));
}

#[test]
fn the_arguments_of_a_users_macro_keep_their_precedence() {
    macro_rules! square_fits {
        (|$tile:ident| $side:expr, $type:ty) => {
            reason!(|$tile| => $side.pow(2) < <$type>::from(100_u8))
        };
    }
    // Without its brackets, this would be 73, and pass.
    let reason = square_fits!(|t| t.m + t.n, u32);
    assert_eq!(reason.operand("(t.m + t.n).pow(2)"), Some(&Operand::Integer(67 * 67)));
}

#[test]
fn a_field_that_the_condition_skips_is_not_read() {
    static ABSENT: LazyLock<Tile> = LazyLock::new(|| panic!("there is no device"));
    shows!(|t| => !t.atomics && t.m < ABSENT.m, "t.atomics = true");
    shows!(|t| => std::convert::identity(!t.atomics && ABSENT.atomics), "t.atomics = true");
    shows!(|t| let top = 4; => t.m < 9 && t.n < top, "t.m = 64, top = 4");
}

#[test]
fn a_remembered_refusal_is_one_however_it_is_asked_for() {
    struct Cache(Cell<Verdict>);
    impl Constraints<u32> for Cache {
        fn check(&self, &step: &u32, checks: &mut impl Checks) -> Verdict {
            self.0.replace(check!(checks, "positive", step > 0))
        }
    }
    let cache = Cache(Cell::new(Ok(())));
    _ = cache.allows(&0);
    assert_eq!(cache.explain(&1).unwrap_err().name(), "remembered");
    _ = cache.allows(&0);
    assert_eq!(cache.explain_all(&1)[0].name(), "remembered");
}

#[test]
fn a_condition_is_evaluated_once_and_stops_early_whether_or_not_it_is_explained() {
    struct Counting(Cell<u32>);
    impl Counting {
        fn next(&self) -> u32 {
            self.0.replace(self.0.get() + 1)
        }
    }
    impl Constraints<u32> for Counting {
        fn check(&self, &step: &u32, checks: &mut impl Checks) -> Verdict {
            check!(
                checks,
                "divides",
                self.next() * 2 < 99 && step != 0 && 64 / step > self.next()
            )?;
            checks.so_far()?;
            check!(checks, "few", 64 / step < 8)?;
            check!(checks, "fewer", 64 / step < 4)
        }
    }
    for (step, calls, broken) in [(0, 1, 1), (1, 2, 2), (16, 2, 1), (32, 2, 0)] {
        let [silent, first, all] = [0; 3].map(|count| Counting(Cell::new(count)));
        assert_eq!(silent.allows(&step), broken == 0);
        assert_eq!(first.explain(&step).is_ok(), broken == 0);
        assert_eq!(all.explain_all(&step).len(), broken);
        assert_eq!([silent, first, all].map(|it| it.0.get()), [calls; 3]);
    }
}

#[test]
fn a_candidate_whose_debug_panics_or_is_endless_is_still_explained() {
    struct Awkward(bool);
    impl std::fmt::Debug for Awkward {
        fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            assert!(self.0);
            loop {
                out.write_str("é")?;
            }
        }
    }
    impl Constraints<Awkward> for Opaque {
        fn check(&self, _: &Awkward, checks: &mut impl Checks) -> Verdict {
            check!(checks, "never", self.0 > 0)
        }
    }
    let shown = |is_endless| Opaque(0).explain(&Awkward(is_endless)).unwrap_err();
    assert_eq!(shown(false).candidate(), "…[panicked]");
    assert_eq!(shown(true).candidate(), "é".repeat(500) + "…[cut]");
}
