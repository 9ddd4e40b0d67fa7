//! Tells strict JSON from the near misses that the scanner accepts, and mends those.

/// Appends `value`, which the scanner has accepted, as strict JSON with no white space.
pub(crate) fn rewrite(mut value: &[u8], out: &mut Vec<u8>) {
    while let Some((&first, rest)) = value.split_first() {
        value = match first {
            b' ' | b'\n' | b'\r' | b'\t' => rest,
            b'"' => {
                let length = string_length(rest).unwrap_or(rest.len());
                rewrite_string(&rest[..length], out);
                rest.get(length + 1..).unwrap_or_default()
            }
            b'{' | b'[' | b':' | b',' | b'}' | b']' => {
                if matches!(first, b'}' | b']') && out.last() == Some(&b',') {
                    out.pop();
                }
                out.push(first);
                rest
            }
            _ => {
                let (word, rest) = value.split_at(word_length(value).max(1));
                if is_word(word) {
                    out.extend(word);
                } else {
                    out.extend(mend_word(word).as_deref().unwrap_or("null").bytes());
                }
                rest
            }
        };
    }
}

fn rewrite_string(content: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    if is_string(content) {
        out.extend(content);
    } else {
        // One backslash that escapes nothing shows that the writer escaped none: in
        // `C:\Users\new`, the `\n` is no line break.
        let literal = escapes(content).any(|escape| escape == Escape::Invalid);
        let text = String::from_utf8_lossy(content);
        let mut rest = text.as_bytes();
        while let Some(&byte) = rest.first() {
            let mut length = 1;
            match (byte, escape(rest)) {
                (b'\\', Escape::Valid(n)) if !literal || matches!(rest[1], b'"' | b'\\') => {
                    length = n;
                    out.extend(&rest[..n]);
                }
                (b'\\', Escape::HalfAPair) if !literal => {
                    length = 6;
                    out.extend("\u{fffd}".bytes());
                }
                (b'\\', _) => out.extend(br"\\"),
                (..b' ', _) => out.extend(format!("\\u{byte:04x}").bytes()),
                _ => out.push(byte),
            }
            rest = &rest[length..];
        }
    }
    out.push(b'"');
}

/// Whether `content` may stand between quotes.
pub(crate) fn is_string(content: &[u8]) -> bool {
    content.iter().all(|&byte| byte >= b' ')
        && str::from_utf8(content).is_ok()
        && escapes(content).all(|escape| matches!(escape, Escape::Valid(_)))
}

#[derive(Clone, Copy, PartialEq)]
enum Escape {
    /// With its length.
    Valid(usize),
    /// A UTF-16 surrogate without its partner, which strict parsers refuse.
    HalfAPair,
    Invalid,
}

fn escapes(mut content: &[u8]) -> impl Iterator<Item = Escape> {
    std::iter::from_fn(move || {
        content = &content[memchr::memchr(b'\\', content)?..];
        let found = escape(content);
        content = &content[if let Escape::Valid(length) = found { length } else { 1 }..];
        Some(found)
    })
}

fn escape(bytes: &[u8]) -> Escape {
    let unit = |at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(br"\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))
    };
    match (bytes.get(1), unit(0)) {
        (Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't'), _) => Escape::Valid(2),
        (_, Some(0xd800..0xdc00)) if matches!(unit(6), Some(0xdc00..0xe000)) => Escape::Valid(12),
        (_, Some(0xd800..0xe000)) => Escape::HalfAPair,
        (_, Some(_)) => Escape::Valid(6),
        (_, None) => Escape::Invalid,
    }
}

/// Whether `word` is a JSON number, `true`, `false` or `null`.
pub(crate) fn is_word(word: &[u8]) -> bool {
    fn digits(bytes: &[u8]) -> Option<&[u8]> {
        let count = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(&bytes[count..])
    }
    let after_number = || {
        let unsigned = word.strip_prefix(b"-").unwrap_or(word);
        let mut rest = unsigned.strip_prefix(b"0").or_else(|| digits(unsigned))?;
        if let [b'.', decimals @ ..] = rest {
            rest = digits(decimals)?;
        }
        if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
            rest = digits(exponent)?;
        }
        Some(rest)
    };
    matches!(word, b"true" | b"false" | b"null") || after_number().is_some_and(<[u8]>::is_empty)
}

/// The JSON for a word as C, Python or JavaScript print it.
pub(crate) fn mend_word(word: &[u8]) -> Option<String> {
    let word = str::from_utf8(word).ok()?.to_ascii_lowercase();
    let sign = if word.starts_with('-') { "-" } else { "" };
    Some(match word.strip_prefix(['-', '+']).unwrap_or(&word) {
        "nan" | "nan(ind)" | "1.#qnan" | "1.#ind" => "\"NaN\"".to_owned(),
        "inf" | "infinity" | "1.#inf" => format!("\"{sign}Infinity\""),
        "none" | "undefined" => "null".to_owned(),
        word @ ("true" | "false" | "null") => word.to_owned(),
        hex if hex.starts_with("0x") => format!("\"{word}\""),
        _ => match word.parse::<i128>() {
            Ok(integer) => integer.to_string(),
            Err(_) => serde_json::Number::from_f64(word.parse().ok()?)?.to_string(),
        },
    })
}

/// The distance to the quote that ends the string in which `bytes` start.
pub(crate) fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at);
        }
        at += 2;
    }
}

/// The length of the number or bare word at the start of `bytes`.
pub(crate) fn word_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.#()".contains(byte)).count()
}
