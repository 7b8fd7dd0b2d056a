//! Sizes and counts, as people write them.

/// Reads a size such as `4096`, `1.5GB` or `64MiB`.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let refuse = || "give a size such as 4096, 20MB or 64MiB".to_string();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = text[number.len()..].to_ascii_lowercase();
    let prefix = unit.strip_suffix('b').unwrap_or(&unit);
    let (letter, base) = prefix.strip_suffix('i').map_or((prefix, 1000f64), |rest| (rest, 1024.0));
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|&known| known == letter);
    let bytes = number.trim().parse::<f64>().map_err(|_| refuse())?
        * base.powi(power.ok_or_else(refuse)? as i32);
    if (0.0..u64::MAX as f64).contains(&bytes) { Ok(bytes.round() as u64) } else { Err(refuse()) }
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
    fn sizes_are_shown_in_the_nearest_unit() {
        assert_eq!([999, 1000, 999_960].map(bytes), ["999 B", "1.0 kB", "1.0 MB"]);
    }
}
