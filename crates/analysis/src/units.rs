//! Times and counts, as traces, options and people write them.

pub use debugcaps_trace::model::Nanos;

/// About 146 years, so that the sum or difference of two times cannot overflow.
pub(crate) const MAX_NANOS: Nanos = Nanos::MAX / 2;

/// Reads microseconds exactly. A float would round Unix times to a quarter of a microsecond.
#[inline]
pub(crate) fn parse_micros(text: &[u8]) -> Option<Nanos> {
    static SCALES: [Nanos; 4] = [1000, 100, 10, 1];
    let digits = |value: Nanos, text: &[u8]| {
        let mut sum = (value, 0);
        while let Some(digit @ b'0'..=b'9') = text.get(sum.1) {
            sum = (sum.0.wrapping_mul(10).wrapping_add(Nanos::from(digit - b'0')), sum.1 + 1);
        }
        sum
    };
    let (whole, length) = digits(0, text);
    let decimals = text[length..].strip_prefix(b".").unwrap_or(&text[length..]);
    let (value, count) = digits(whole, decimals);
    if length == 0 || length + count > 18 || count < decimals.len() || count > 3 {
        return parse_scaled(text, 3);
    }
    value.checked_mul(SCALES[count]).filter(|&nanos| nanos <= MAX_NANOS)
}

/// A decimal number times ten to the power `power`, rounded to the nearest integer.
pub(crate) fn parse_scaled(text: &[u8], power: i32) -> Option<Nanos> {
    let text = str::from_utf8(text).ok()?.trim();
    let (digits, exponent) = match text.split_once(['e', 'E']) {
        Some((digits, exponent)) => (digits, exponent.parse::<i16>().ok()?),
        None => (text, 0),
    };
    let unsigned = digits.strip_prefix(['-', '+']).unwrap_or(digits);
    let (whole, decimals) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let all = || whole.bytes().chain(decimals.bytes());
    if all().next().is_none() || !all().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let kept = whole.len() as i64 + i64::from(exponent) + i64::from(power);
    let mut digits = all().map(|byte| Nanos::from(byte - b'0'));
    let mut value: Nanos = 0;
    for _ in 0..kept {
        value = value.checked_mul(10)?.checked_add(digits.next().unwrap_or(0))?;
    }
    value = value.checked_add(Nanos::from(kept >= 0 && digits.next().is_some_and(|d| d >= 5)))?;
    (value <= MAX_NANOS).then_some(if text.starts_with('-') { -value } else { value })
}

/// Reads an option such as `1.5s` or `200 us`.
pub fn parse_duration(text: &str) -> Result<Nanos, String> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let (power, factor) = match unit {
        "ns" => (0, 1),
        "us" | "µs" | "μs" => (3, 1),
        "ms" => (6, 1),
        "s" | "sec" => (9, 1),
        "m" | "min" => (9, 60),
        "h" => (9, 3600),
        "" if number == "0" => (0, 1),
        _ => return Err("give a unit (ns, us, ms, s, min or h), as in 1.5s".to_owned()),
    };
    parse_scaled(number.as_bytes(), power)
        .and_then(|nanos| nanos.checked_mul(factor))
        .filter(|nanos| (0..=MAX_NANOS).contains(nanos))
        .ok_or_else(|| "give a time of zero or more, such as 200us or 1.5s".to_owned())
}

/// A time to three figures, such as `12.3 ms`.
pub fn duration(nanos: Nanos) -> String {
    let size = nanos.unsigned_abs() as f64;
    let (scale, unit) = match size {
        ..999.5 => return format!("{nanos} ns"),
        ..999.5e3 => (1e3, "µs"),
        ..999.5e6 => (1e6, "ms"),
        _ => (1e9, "s"),
    };
    let decimals = usize::from(size / scale < 99.95) + usize::from(size / scale < 9.995);
    format!("{:.decimals$} {unit}", nanos as f64 / scale)
}

/// How much of `whole` a part is, from 0 to 1.
pub fn share(part: Nanos, whole: Nanos) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// A share in a sentence, such as `8%`. Only all or nothing is called so.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent < 0.95 => format!("{:.1}%", percent.max(0.1)),
        percent if percent > 99.0 && percent < 100.0 => "99%".into(),
        percent => format!("{percent:.0}%"),
    }
}

/// A number with its thousands marked, such as `12,345`.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1 event` or `1,200 events`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn microseconds_round_trip_exactly_in_every_spelling() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let nanos = random.i64(-MAX_NANOS..MAX_NANOS) >> random.u32(0..62);
            let (sign, size) = (if nanos < 0 { "-" } else { "" }, nanos.abs());
            let text = format!("{sign}{}.{:03}", size / 1000, size % 1000);
            assert_eq!(parse_micros(text.as_bytes()), Some(nanos));
            assert_eq!(parse_micros(format!("{nanos}e-3").as_bytes()), Some(nanos));
            assert_eq!(parse_micros(format!("{nanos}.4E-03").as_bytes()), Some(nanos));
        }
        assert_eq!(parse_micros(b"0.29999999999999993"), Some(300));
        for bad in ["", ".", "-", "1.2.3", "NaN", "1e400", "1700000000000000000", "0x10"] {
            assert_eq!(parse_micros(bad.as_bytes()), None, "{bad}");
        }
    }

    #[test]
    fn durations_are_read_as_people_type_them() {
        for text in ["1.5s", "1500ms", " 1500 MS ", "1500000µs", "1.5e9ns", "0.025min"] {
            assert_eq!(parse_duration(text), Ok(1_500_000_000), "{text}");
        }
        for text in ["5", "-1s", "ms", "1,5s", "9999999999h"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn durations_are_shown_to_three_figures() {
        let shown = [999, 1000, 12_345, 999_499, 999_500, -2_500_000_000].map(duration);
        assert_eq!(shown, ["999 ns", "1.00 µs", "12.3 µs", "999 µs", "1.00 ms", "-2.50 s"]);
    }
}
