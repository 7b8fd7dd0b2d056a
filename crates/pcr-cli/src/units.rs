//! Sizes and counts, as people write them.

/// Reads a size such as `4096`, `1.5GB` or `64MiB`.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    // The parser takes neither a plus sign nor `.5`, and of all white space only the space.
    let text = text.replace(char::is_whitespace, " ");
    let text = text.trim_start().strip_prefix('+').unwrap_or(text.trim_start());
    let zero = if matches!(text.as_bytes(), [b'.', b'0'..=b'9', ..]) { "0" } else { "" };
    parse_size::parse_size(format!("{zero}{text}"))
        .map_err(|_| "give a size such as 4096, 20MB or 64MiB".into())
}

/// A size in decimal units, such as `81.2 MB`.
pub fn bytes(count: u64) -> String {
    let mut size = count as f64;
    for unit in ["kB", "MB", "GB", "TB", "PB", "EB"] {
        size /= 1000.0;
        if count >= 1000 && size < 999.95 {
            return format!("{size:.1} {unit}");
        }
    }
    format!("{count} B")
}

/// A count with its noun, such as `1 class` or `5 classes`.
pub fn counted(count: u64, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ if noun.ends_with('s') => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}

/// A time such as `40 ms` or `12.5 s`.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        ..100.0 => format!("{seconds:.1} s"),
        _ => format!("{seconds:.0} s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_in_decimal_and_binary_units() {
        let sizes = [("4096", 4096), ("64MiB", 64 << 20), ("1.5 gb", 1_500_000_000), ("2k", 2000)];
        for (text, size) in sizes {
            assert_eq!(parse_bytes(text), Ok(size), "{text}");
        }
        for text in ["", "MB", "-1", "12 parsecs", "nan", "1e30", "1,5GB"] {
            assert!(parse_bytes(text).is_err(), "{text}");
        }
    }

    #[test]
    fn unusual_spellings_keep_their_released_values() {
        for (text, size) in [
            (".5GB", 500_000_000),
            (" +.5 Ki", 512),
            ("+7", 7),
            ("5.k", 5000),
            ("1e3", 1000),
            ("2.5E-1MiB", 1 << 18),
            ("1.5\u{a0}tb", 1_500_000_000_000),
            ("3\tPiB", 3 << 50),
            ("8 ", 8),
            ("9b", 9),
            ("9iB", 9),
            ("2.5", 3),
            ("0.0004k", 0),
        ] {
            assert_eq!(parse_bytes(text), Ok(size), "{text}");
        }
        for text in [".", ".MB", "+", "++1", "inf", "1kk", "5MB/s"] {
            assert!(parse_bytes(text).is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_are_shown_in_the_nearest_unit() {
        assert_eq!([999, 1000, 999_960].map(bytes), ["999 B", "1.0 kB", "1.0 MB"]);
    }
}
