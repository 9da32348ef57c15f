//! What a run of tests has and has not proved, which the harness's "ok" does not say.

use anyhow::Result;
use serde_json::Value;
use std::fmt::Write;

/// The word in the JSON line, and that in the summary.
const GROUPS: [(&str, &str); 6] = [
    ("verified", "proved"),
    ("bounded", "bounded"),
    ("sampled", "sampled"),
    ("incomplete", "incomplete"),
    ("unchecked", "not checked"),
    ("failed", "failed"),
];
/// Of each group, so many tests are named.
const MAX_NAMED: usize = 12;

const FURTHER: &str = "\
help: only \"proved\" covers every execution. To go further with one test, name it and set
      `FSV_MAX_DURATION=10m`, or give it fewer threads and turns. `FSV_JSON=FILE` has every result.
";

fn field<'a>(result: &'a Value, key: &str) -> &'a str {
    result[key].as_str().unwrap_or_default()
}

fn group(result: &Value) -> &str {
    if result["unchecked"] == true { "unchecked" } else { field(result, "verdict") }
}

/// `lines` has one of JSON for each check.
pub fn text(lines: &str) -> Result<String> {
    let mut results = lines.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    results.sort_by_cached_key(|it| [field(it, "binary"), field(it, "model")].map(str::to_owned));
    let (mut text, mut counts) = (String::new(), Vec::new());
    for (key, word) in GROUPS {
        let members = Vec::from_iter(results.iter().filter(|it| group(it) == key));
        counts.extend(
            (!members.is_empty() || key == "verified").then(|| format!("{} {word}", members.len())),
        );
        let is_news = |result: &&&Value| key != "verified" || !field(result, "notes").is_empty();
        let named = Vec::from_iter(members.iter().filter(is_news));
        for result in named.iter().take(MAX_NAMED) {
            let detail = match key {
                "failed" => field(result, "kind").to_owned(),
                "verified" | "unchecked" => field(result, "notes").to_owned(),
                _ => format!("{}. {}", field(result, "coverage"), field(result, "notes")),
            };
            writeln!(
                text,
                "{word:>12} {} {}: {}",
                field(result, "binary"),
                field(result, "model"),
                detail.trim_end()
            )?;
        }
        if named.len() > MAX_NAMED {
            writeln!(text, "{word:>12} and {} more", named.len() - MAX_NAMED)?;
        }
    }
    writeln!(text, "fsv: {}", counts.join(", "))?;
    let falls_short =
        results.iter().any(|it| matches!(group(it), "bounded" | "sampled" | "incomplete"));
    Ok(text + if falls_short { FURTHER } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proof_is_named_only_if_there_is_more_to_say() {
        let lines = r#"{"binary":"a","model":"quiet","verdict":"verified"}
            {"binary":"a","model":"leaky","verdict":"verified","notes":"It leaks."}
            {"binary":"a","model":"net","verdict":"incomplete","unchecked":true,"notes":"A socket."}"#;
        let expected = "      proved a leaky: It leaks.\n not checked a net: A socket.\nfsv: 2 proved, 1 not checked\n";
        assert_eq!(text(lines).unwrap(), expected);
    }
}
