//! Names and numbers as the page shows them.

/// Spells out characters that would be invisible or reorder the text. `maud` escapes the markup.
pub fn visible(name: &str) -> String {
    let hidden =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    name.chars()
        .map(|c| if hidden(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

pub fn kilobytes(bytes: u64) -> String {
    format!("{:.1} kB", bytes as f64 / 1000.0)
}

pub fn decibels(psnr: Option<f64>) -> String {
    psnr.map_or("identical".into(), |psnr| format!("{psnr:.1} dB"))
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}
