//! Values as people type them. Each parser's `Err` says what it accepts.

use std::{env, fmt::Display, str::FromStr, time::Duration};

/// Removes spaces and quotes from both ends.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "\"'`".contains(c))
}

/// The index of `text` in `words`, whatever its letter case and word separators.
pub fn word(text: &str, words: &[&str]) -> Result<usize, String> {
    let letters = |text: &str| text.replace(['_', '-', ' '], "").to_lowercase();
    let wanted = letters(trim(text));
    let found = words.iter().position(|word| letters(word) == wanted);
    found.ok_or_else(|| one_of(words))
}

/// Lists alternatives: "`a`, `b` or `c`".
pub fn one_of(words: &[&str]) -> String {
    match words {
        [] => String::new(),
        [only] => format!("`{only}`"),
        [most @ .., last] => format!("`{}` or `{last}`", most.join("`, `")),
    }
}

/// A whole number within `least..=most`. `_` may group its digits.
pub fn number<T: FromStr + PartialOrd + Display>(
    text: &str,
    least: T,
    most: T,
) -> Result<T, String> {
    let parsed = trim(text).replace('_', "").parse().ok();
    parsed
        .filter(|number| (&least..=&most).contains(&number))
        .ok_or_else(|| format!("a whole number from {least} to {most}"))
}

/// On or off.
pub fn switch(text: &str) -> Result<bool, String> {
    let words = ["0", "1", "false", "true", "off", "on", "no", "yes"];
    let index = word(text, &words).map_err(|_| "`true` or `false` (or `1` or `0`)")?;
    Ok(index % 2 == 1)
}

/// A time such as `500ms` or `2 min`. A bare number counts seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let text = trim(text).replace('_', "").to_lowercase();
    let amount = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[amount.len()..] {
        "ms" => 0.001,
        "" | "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hour" | "hours" => 3600.0,
        _ => f64::NAN,
    };
    let amount = amount.trim().parse().unwrap_or(f64::NAN);
    Duration::try_from_secs_f64(amount * unit)
        .map_err(|_| "a time such as `500ms`, `30s`, `5min` or `2h`".into())
}

/// Part `i/n`, counted from 1.
pub fn shard(text: &str) -> Result<(u32, u32), String> {
    let parse = |(part, parts)| {
        let parts = number(parts, 1, u32::MAX).ok()?;
        Some((number(part, 1, parts).ok()?, parts))
    };
    let parsed = text.split_once('/').and_then(parse);
    parsed.ok_or_else(|| "`i/n` with i from 1 to n, such as `2/4`".into())
}

/// `None` for `none` or `off`, and otherwise what `parse` gives.
pub fn optional<T>(
    text: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    match word(text, &["none", "off"]) {
        Ok(_) => Ok(None),
        Err(_) => parse(text)
            .map(Some)
            .map_err(|accepts| format!("{accepts}, or `none`")),
    }
}

/// The whole error for a value that `option` does not take.
pub fn refusal(option: &str, text: &str, accepts: &str) -> String {
    format!("`{option}` accepts {accepts}, not `{}`", text.trim())
}

/// Parses an environment variable. A blank one counts as unset.
pub fn variable<T>(
    name: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    match env::var(name) {
        Ok(text) if !text.trim().is_empty() => parse(&text)
            .map(Some)
            .map_err(|accepts| refusal(name, &text, &accepts)),
        Err(env::VarError::NotUnicode(_)) => Err(format!("`{name}` is not valid Unicode")),
        _ => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;

    #[test]
    fn case_spaces_and_quotes_do_not_matter() {
        for text in ["data_race", " DataRace ", "'data race'", "DATA-RACE\n"] {
            assert_eq!(text.parse(), Ok(Kind::DataRace));
        }
        assert_eq!(number(" 10_000 ", 1, u64::MAX), Ok(10_000));
        assert_eq!(switch(" On"), Ok(true));
        assert_eq!(switch("0"), Ok(false));
        assert_eq!(shard("\" 2 / 4\""), Ok((2, 4)));
        assert_eq!(duration("1.5 MIN"), Ok(Duration::from_secs(90)));
        assert_eq!(duration("3"), Ok(Duration::from_secs(3)));
        assert_eq!(optional("None", duration), Ok(None));
    }

    #[test]
    fn values_out_of_range_are_refused() {
        for text in ["0/4", "5/4", "1/0", "2", "1/2/3", "/"] {
            assert!(shard(text).is_err(), "{text}");
        }
        for text in ["-1s", "inf", "nan", "1e400", "3 weeks", "", "é"] {
            assert!(duration(text).is_err(), "{text}");
        }
        assert!(number("0", 1, 9).is_err());
        assert!(number("4294967296", 0, u32::MAX).is_err());
    }
}
