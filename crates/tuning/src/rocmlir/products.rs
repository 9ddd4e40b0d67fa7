//! The chips inside AMD's products.

/// Mobile models have other chips than their namesakes, so a name must match whole.
const PRODUCTS: [(&str, &str); 20] = [
    ("gfx900", "mi25 vega56 vega64"),
    ("gfx906", "mi50 mi60 vii"),
    ("gfx908", "mi100"),
    ("gfx90a", "mi200 mi210 mi250 mi250x"),
    ("gfx942", "mi300 mi300a mi300x mi308x mi325 mi325x"),
    ("gfx950", "mi350 mi350x mi355 mi355x"),
    ("gfx1010", "5600 5700 w5700"),
    ("gfx1012", "5500 w5500"),
    ("gfx1030", "6800 6900 6950 v620 w6800"),
    ("gfx1031", "6700 6750"),
    ("gfx1032", "6600 6650 w6600"),
    ("gfx1035", "660m 680m"),
    ("gfx1100", "7900 w7800 w7900"),
    ("gfx1101", "7700 7800 v710 w7700"),
    ("gfx1102", "7600 w7500 w7600"),
    ("gfx1103", "740m 760m 780m"),
    ("gfx1150", "880m 890m"),
    ("gfx1151", "8050s 8060s"),
    ("gfx1200", "9060"),
    ("gfx1201", "9070 r9700"),
];

/// The words around a model that do not change its chip, in the order in which they are taken off.
const BEFORE: [&str; 6] = ["amd", "radeon", "instinct", "ai", "pro", "rx"];
const AFTER: [&str; 6] = ["graphics", "vf", "oam", "xtx", "xt", "gre"];

/// `product` is in lower case, as in `mi300x` or `amd radeon rx 7900 xtx`.
pub(super) fn chip_of(product: &str) -> Option<&'static str> {
    // The driver calls two products "MI250X/MI250".
    let first = product.split('/').next()?.replace("(tm)", "");
    let letters: String = first.chars().filter(char::is_ascii_alphanumeric).collect();
    let model = BEFORE.iter().fold(&*letters, |rest, word| rest.strip_prefix(word).unwrap_or(rest));
    let model = AFTER.iter().fold(model, |rest, word| rest.strip_suffix(word).unwrap_or(rest));
    let has_it = |models: &str| models.split(' ').any(|known| known == model);
    PRODUCTS.iter().find(|(_, models)| has_it(models)).map(|(chip, _)| *chip)
}
