//! rocMLIR's rules, on a failing example of each and on the configs that rocMLIR ships.

use crate::assert_has;
use debugcaps::tuning::Constraints;
use debugcaps::tuning::rocmlir::{Config, Family, Target};

fn target(names: &str) -> Target {
    let (arch, data_type) = names.split_once(' ').unwrap();
    Target::new(arch, data_type).unwrap()
}

/// Seven fields are the start of a v4 string.
fn config(target: &Target, text: &str) -> Config {
    let is_short = text.split(',').count() == 7 && !text.contains(':');
    target.parse(&if is_short { format!("v4:{text},1,1,2,0,0,1,1") } else { text.into() }).unwrap()
}

/// `table` has a config and the first rule that it breaks on each line.
#[track_caller]
fn assert_first_broken(target: Target, table: &str) {
    for (text, rule) in table.lines().filter_map(|line| line.trim().split_once(' ')) {
        let config = config(&target, text);
        assert_eq!(target.explain(&config).err().map(|it| it.name()), Some(rule.trim()), "{text}");
        assert_eq!(target.explain_all(&config)[0].name(), rule.trim());
        assert!(!target.allows(&config));
    }
}

#[track_caller]
fn assert_valid(names: &str, configs: &str) {
    let target = target(names);
    for text in configs.split_whitespace() {
        assert_eq!(target.explain(&config(&target, text)), Ok(()));
    }
}

#[test]
fn each_non_accel_example_fails_first_on_its_own_rule() {
    assert_first_broken(
        target("gfx1030 f32"),
        "96,64,64,8,2,2   block-size
         64,64,64,8,8,2   m-per-thread
         64,64,64,8,2,1   n-per-thread
         64,64,64,8,3,2   thread-divides-block
         256,32,32,8,4,4  cluster-divides-block
         256,32,128,4,2,2 copy-per-thread
         256,128,32,4,2,2 copy-per-thread
         64,512,64,8,4,4  copy-fits-tile
         64,64,512,8,4,4  copy-fits-tile",
    );
}

#[test]
fn each_mfma_example_fails_first_on_its_own_rule() {
    assert_first_broken(
        target("gfx942 f16"),
        "256,256,8,32,32,32,8  max-block-size
         64,64,8,16,16,32,8    xdl-fits-wave
         72,64,8,32,32,32,8    whole-steps
         32,64,8,64,32,32,8    min-block-size
         96,64,8,64,32,32,8    m-wave-divides-block
         64,96,8,32,64,32,8    n-wave-divides-block
         96,96,8,48,96,32,8    xdl-divides-m-wave
         96,96,8,96,48,32,8    xdl-divides-n-wave
         64,64,4,16,16,16,1    copy-per-thread
         v4:128,64,8,64,32,32,4,9,2,0,8,64,0,1  force-unroll
         64,64,8,32,32,8,8     mfma-instruction
         128,128,2,64,64,2,1,1 kpack-covers-k-base
         64,64,2,32,32,16,8    kpacks-cover-spans
         64,64,4,32,32,32,1    k-covers-instruction
         v4:64,64,8,32,32,16,8,1,5,2,0,0,1,1  schedule-version
         1024,32,8,1024,32,32,1 copy-fits-tile
         32,64,8,64,32,8,1,1   wave-fits-block",
    );
}

#[test]
fn each_wmma_example_fails_first_on_its_own_rule() {
    assert_first_broken(
        target("gfx1100 f16"),
        "256,256,8,32,32,16,8  max-block-size
         64,64,8,16,16,32,8    xdl-is-16
         64,64,8,8,32,16,8     xdl-fits-wave
         64,64,2,16,16,16,8    whole-steps
         32,64,8,64,32,16,8    min-block-size
         96,64,8,64,32,16,8    m-wave-divides-block
         64,96,8,32,64,16,8    n-wave-divides-block
         48,48,8,24,48,16,8    xdl-divides-m-wave
         48,48,8,48,24,16,8    xdl-divides-n-wave
         v4:128,128,8,64,32,16,8,1,1,2,0,0,0,1  force-unroll
         64,64,2,32,32,16,4    input-divides-k
         256,128,8,64,128,1,1,1 input-divides-k
         16,256,4,16,16,16,4   copy-per-thread",
    );
    let forced = target("gfx1100 f32").with_family(Family::Wmma);
    for target in [forced, target("gfx1201 fp8_bf8"), target("gfx1250 i8")] {
        assert_first_broken(target, "32,32,8,16,16,16,16 wmma-instruction");
    }
}

#[test]
fn only_some_chips_have_the_schedules_that_load_straight_into_shared_memory() {
    for (chip, last) in [("gfx908", 2), ("gfx90a", 2), ("gfx942", 4), ("gfx950", 4), ("gfx1201", 2)]
    {
        let target = target(&format!("{chip} f16"));
        let with =
            |version| config(&target, &format!("v4:64,64,8,32,32,16,8,1,{version},2,0,0,1,1"));
        assert_eq!(target.explain(&with(last)), Ok(()));
        assert_eq!(target.explain(&with(last + 1)).unwrap_err().name(), "schedule-version");
        assert_eq!(target.nearest_valid(&with(last + 1)), [with(1)]);
    }
}

#[test]
fn a_kpack_below_k_base_needs_double_buffering_and_a_whole_instruction() {
    assert_valid("gfx942 f16", "v3:64,64,8,32,32,2,1,2,2,1,1 v3:64,64,4,32,32,2,1,4,2,1,1");
    assert_valid("gfx942 fp8", "v3:64,64,8,32,16,4,1,2,2,1,1");
    assert_first_broken(
        target("gfx942 f16"),
        "v3:64,64,8,32,32,2,1,1,2,1,1 kpack-covers-k-base
         v3:64,64,8,32,32,2,1,3,2,1,1 kpack-covers-k-base
         v3:64,64,8,32,32,3,1,2,2,1,1 kpack-divides-k-base
         v3:64,64,4,32,16,2,1,2,2,1,1 k-covers-instruction",
    );
}

#[test]
fn tiles_must_fit_in_shared_memory_and_twice_if_they_are_double_buffered() {
    let (full, doubled) = ("v3:256,256,8,64,32,4,1,1,2,1,1", "v3:256,256,8,64,32,4,1,2,2,1,1");
    assert_valid("gfx942 f32", full);
    assert_valid("gfx950 f32", doubled);
    for (names, text) in [
        ("gfx942 f32", doubled),
        ("gfx942 f32", "v3:256,256,16,64,32,4,1,3,2,1,1"),
        ("gfx1100 f16", "256,256,8,64,64,16,16"),
        ("gfx1030 f32", "256,128,128,128,4,4"),
    ] {
        let target = target(names);
        let config = config(&target, text);
        assert_eq!(target.explain(&config).unwrap_err().name(), "lds-fits", "{text}");
        assert_eq!(target.lds_bytes(&config), Some(131_072));
        assert!(!target.nearest_valid(&config).is_empty());
    }
}

#[test]
fn instructions_that_rocmlir_leaves_unused_serve_a_forced_family() {
    for (names, family) in [("gfx940 f16", Family::Mfma), ("gfx1250 f32", Family::Wmma)] {
        let target = target(names).with_family(family);
        assert_eq!(target.explain(&config(&target, "64,64,8,32,32,16,8")), Ok(()));
    }
}

#[test]
fn the_configs_that_rocmlir_ships_are_valid() {
    assert_valid(
        "gfx1030 f32",
        "v3:128,128,128,16,4,4,1,1,2 v3:128,128,128,4,2,4,1,1,2 v3:64,64,128,8,2,4,1,1,2
         v3:128,32,32,16,2,4,1,1,2 v3:256,32,128,8,2,2,1,1,2 v3:64,64,64,8,2,2,1,1,2
         v3:64,32,32,4,2,4,1,1,2 64,48,48,8,3,3",
    );
    let older = "256,128,128,K,4,4 128,128,64,K,4,4 128,64,128,K,4,4 64,64,64,K,4,4 \
                 64,64,32,K,4,2 64,32,64,K,2,4 64,32,32,K,2,2";
    for k in ["16", "8", "4"] {
        assert_valid("gfx906 f32", &older.replace('K', k));
    }
    assert_valid(
        "gfx908 f32",
        "128,64,4,128,16,16,4 64,32,8,32,16,16,4 32,16,8,16,16,16,8 128,128,8,64,64,8,1,1",
    );
    assert_valid(
        "gfx942 f16",
        "64,16,8,16,16,16,8 64,128,4,32,64,32,8 128,128,2,64,64,32,8 256,32,2,128,32,32,4
         128,256,8,64,128,16,8 128,128,2,64,64,16,1,1",
    );
    assert_valid("gfx90a i8", "64,64,8,32,32,16,16 64,256,8,64,64,16,4 128,64,8,32,64,32,8");
    assert_valid(
        "gfx1100 f16",
        "128,64,4,128,16,16,8 128,128,8,64,32,16,8 16,16,4,16,16,16,4 32,32,8,32,32,16,16",
    );
}

#[test]
fn each_chip_and_type_has_its_own_instruction() {
    for (names, name, expected) in [
        ("gfx942 f32", "kBase", 1),
        ("gfx908 bf16", "kBase", 2),
        ("gfx90a bf16", "kBase", 4),
        ("gfx90a i8", "kBase", 4),
        ("gfx942 i8", "kBase", 8),
        ("gfx942 bf8_fp8", "kBase", 8),
        ("gfx950 fp4", "kBase", 32),
        ("gfx1151 i8", "inputLength", 16),
        ("gfx1200 bf8", "inputLength", 8),
        ("gfx1250 fp8", "inputLength", 32),
        ("gfx1250 fp6", "inputLength", 64),
    ] {
        let target = target(names);
        let derived = target.derived(&config(&target, "64,64,4,32,32,16,8"));
        assert!(derived.contains(&(name, expected)), "{names}: {derived:?}");
    }
}

#[test]
fn older_strings_mean_what_the_family_says() {
    for (names, text, expected) in [
        ("gfx942 f16", "v3:64,64,8,32,16,4,2,3,2,1,1", [32, 32, 16]),
        ("gfx942 f16", "v3:128,64,8,64,32,4,9,2,2,0,1", [64, 32, 32]),
        ("gfx942 f16", "v2:256,64,8,16,32,4,1,1,1", [64, 64, 32]),
        ("gfx1100 f16", "v3:128,64,8,64,32,4,9,2,2,0,1", [64, 32, 16]),
    ] {
        let target = target(names);
        let config = config(&target, text);
        let values = [target.derived(&config), config.fields()].concat();
        let value = |name| values.iter().find(|(known, _)| *known == name).unwrap().1;
        assert_eq!(["mPerWave", "nPerWave", "mnPerXdl"].map(value), expected, "{text}");
    }
}

#[test]
fn what_does_not_parse_says_what_would() {
    let error = |names, text: &str| target(names).parse(text).unwrap_err().to_string();
    for names in ["gfx1030 f32", "gfx942 f16", "gfx1100 f16"] {
        for text in ["", "128,64,8,64,32,4,9,2,2,0,1", "v5:1,2,3,4,5,6", "v0:", "a,b,c,d,e,f"] {
            error(names, text);
        }
        assert!(error(names, &"9,".repeat(100_000)).len() < 200);
    }
    for (names, text, words) in [
        ("gfx1030 f32", "v3:64,32,32,4,2,4,1,1", "has 9 fields, and this has 8"),
        ("gfx1030 f32", "64,32,3.5,4,2,4", "nPerBlock is \"3.5\", which is not a whole number"),
        ("gfx1030 f32", "64,99999999999999999999,32,4,2,4", "mPerBlock is \"99999"),
        ("gfx942 f16", "v3:128,64,8,64,32,4,9,2,2,1", "has 11 fields"),
        ("gfx942 f16", "v4:64,64,8,32,32,16,4,4,3,2,1", "start it with v3:"),
        ("gfx942 f16", "attn:v1:32,32,32,32,32,32,1,1", "Only the configs of a GEMM"),
        ("gfx1100 f32", "v4:64,64,8,32,32,16,8,1,1,2,0,0,1,1", "f32 on gfx1100 is non-accel"),
    ] {
        assert_has(&error(names, text), words);
    }
}

#[test]
fn targets_and_configs_are_read_as_people_write_them() {
    let clean = target("gfx942 f16");
    for arch in [
        "gfx942:sramecc+:xnack-",
        " GFX942\n",
        "amdgcn-amd-amdhsa:gfx942:xnack-",
        "amdgcn-amd-amdhsa--gfx942",
    ] {
        assert_eq!(Target::new(arch, "FP16"), Ok(clean));
    }
    for text in [" v2: 64, 64,8,32,16,+4,1,1,1\r\n", "perf_config = \"v2:64,64,8,32,16,4,1,1,1\""] {
        assert_eq!(clean.parse(text), clean.config(2, &[64, 64, 8, 32, 16, 4, 1, 1, 1]));
    }
    assert_has(&Target::new("gfx943", "f16").unwrap_err().to_string(), "gfx942");
    for (arch, data_type) in [("", "f16"), ("gfx1199", "f16"), ("gfx942", ""), ("gfx942", "fp4")] {
        assert!(Target::new(arch, data_type).is_err());
    }
    for names in
        ["gfx1030 f16", "gfx1100 f32", "gfx1100 fp8", "gfx90a fp8", "gfx941 f16", "gfx1250 f32"]
    {
        assert_eq!(target(names).family(), Family::NonAccel);
    }
    let foreign = config(&target("gfx1030 f32"), "64,64,64,8,2,2");
    assert_eq!(clean.explain(&foreign).unwrap_err().name(), "family");
}

#[test]
fn a_zero_negative_or_huge_field_is_refused_by_name() {
    let target = target("gfx942 f16");
    let fields = config(&target, "64,64,8,32,32,16,8").fields();
    for (place, (name, _)) in fields.iter().enumerate() {
        for bad in [0, -1, i64::MIN, 1 << 31, i64::MAX].into_iter().skip((place > 8).into()) {
            let mut values = Vec::from_iter(fields.iter().map(|(_, value)| *value));
            values[place] = bad;
            let reason = target.explain(&target.config(4, &values).unwrap()).unwrap_err();
            assert_has(reason.message().unwrap(), &format!("{name} is not in the range"));
            assert!(reason.message().unwrap().ends_with(&format!(": {bad}")));
        }
    }
}

const TARGETS: [&str; 10] = [
    "gfx1030 f32",
    "gfx908 bf16",
    "gfx90a f32",
    "gfx942 f16",
    "gfx942 fp8",
    "gfx950 fp4",
    "gfx1100 f16",
    "gfx1201 i8",
    "gfx1250 fp8",
    "gfx1250 fp4",
];

#[test]
fn no_config_makes_the_rules_panic_and_every_suggestion_is_valid() {
    let mut random = fastrand::Rng::with_seed(7);
    let plain = [1, 2, 3, 4, 8, 16, 16, 32, 32, 48, 64, 64, 128, 256];
    let extreme = [0, -1, -64, 65_535, 65_536, 65_537, 1 << 32, i64::MAX, i64::MIN];
    let (mut valid, mut mended) = (0, 0);
    for round in 0..20_000 {
        let target = target(random.choice(TARGETS).unwrap());
        let values = [(); 14].map(|()| {
            if random.u8(..16) == 0 { random.choice(extreme) } else { random.choice(plain) }
                .unwrap()
        });
        let version = random.u8(1..=4);
        let Some(config) = (6..=14).find_map(|count| target.config(version, &values[..count]).ok())
        else {
            continue;
        };
        assert_eq!(target.parse(&config.to_string()), Ok(config));
        let all = target.explain_all(&config);
        assert_eq!(target.allows(&config), all.is_empty(), "{config}");
        assert_eq!(target.explain(&config).err().as_ref(), all.first());
        target.derived(&config);
        valid += usize::from(all.is_empty());
        if round % 100 == 0 && !all.is_empty() {
            let nearest = target.nearest_valid(&config);
            assert!(!nearest.is_empty(), "{target:?} {config}");
            for suggestion in nearest {
                let typed_again = target.parse(&suggestion.to_string()).unwrap();
                assert_eq!(target.explain(&typed_again), Ok(()));
                assert!(target.lds_bytes(&typed_again).unwrap() <= target.lds_limit());
            }
            mended += 1;
        }
    }
    assert!(valid > 20 && mended > 150, "{valid} valid, {mended} mended");
}

#[test]
fn no_text_makes_the_parser_panic() {
    let mut random = fastrand::Rng::with_seed(8);
    let pieces = [
        "",
        ",",
        ":",
        "v",
        "v4:",
        "v255:",
        "-",
        "0",
        "9999999999",
        " ",
        "é",
        "\0",
        "\"",
        "=",
        "gfx",
    ];
    let mut parsed = 0;
    for _ in 0..20_000 {
        let clean = ["64,64,64,8,2,2", "v2:64,64,8,32,16,4,1,1,1", "gfx942:xnack-"];
        let mut text = random.choice(clean).unwrap().to_owned();
        for _ in 0..random.u8(1..4) {
            let boundary_from =
                |at| (at..text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len());
            let start = boundary_from(random.usize(..=text.len()));
            let end = boundary_from(start + random.usize(..3));
            text.replace_range(start..end, random.choice(pieces).unwrap());
        }
        let target = Target::new(&text, "f16").unwrap_or(target(random.choice(TARGETS).unwrap()));
        if let Ok(config) = target.parse(&text) {
            assert_eq!(target.allows(&config), target.explain_all(&config).is_empty());
            parsed += 1;
        }
    }
    assert!(parsed > 100, "{parsed}");
}
