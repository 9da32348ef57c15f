//! The HTML page, the DOT graph and the JSON line.

use crate::programs::{self, HOSTILE};
use fsv::model::Builder;
use std::{env, fs, path::Path, process::Command};

#[test]
fn hostile_text_stays_text_in_json() {
    let mut builder = Builder::new();
    builder.name = Some(format!("{HOSTILE}\u{1}\u{2028}"));
    let report = builder.explore(programs::hostile);
    let line: serde_json::Value = serde_json::from_str(&report.json()).unwrap();
    assert_eq!(line["model"], builder.name.unwrap());
    assert_eq!(line["replay"], report.replay.unwrap());
}

#[test]
fn hostile_text_stays_text_in_the_graph() {
    insta::assert_snapshot!(Builder::new().explore(programs::hostile).dot().unwrap());
}

#[test]
fn hostile_text_stays_text_in_the_page() {
    let mut builder = Builder::new();
    builder.name = Some(HOSTILE.into());
    let page = builder.explore(programs::hostile).html().unwrap();
    assert_eq!(page.matches("<script").count(), 1);
    assert_eq!(page.matches("</script").count(), 1);
    assert!(!page.contains("<img") && !page.contains("http:") && !page.contains("https:"));

    let probe = "[document.images.length, document.querySelectorAll('.lanes b')[2].textContent]";
    if let Some(seen) = in_browser("hostile", &page, probe) {
        assert_eq!(seen, serde_json::json!([0, HOSTILE.replace("\r\n", "\n")]));
    }
}

#[test]
fn the_page_draws_arrows_and_steps_by_keyboard() {
    let page = Builder::new().explore(programs::stale_read).html().unwrap();
    let probe = r#"(() => {
        const text = (selector) => document.querySelector(selector).textContent;
        const press = (key) => dispatchEvent(new KeyboardEvent("keydown", { key }));
        const shown = () => [...document.querySelectorAll(".row")].filter((it) => it.offsetHeight).length;
        const paper = () => getComputedStyle(document.body).backgroundColor;
        const arrows = [...document.querySelectorAll("svg g")].map((it) => it.classList[0]);
        const [start, rows, colour] = [text(".row.current code"), shown(), paper()];
        ["Home", "ArrowDown", "a", "t"].forEach(press);
        const [step, line] = [text(".row.current code"), text(".line.current")];
        return { arrows, start, step, line, unfolds: shown() > rows, themes: paper() != colour };
    })()"#;
    let expected = serde_json::json!({
        "arrows": ["ReadsFrom", "Missed"],
        "start": "panics in assert_eq!",
        "step": "ready.store(true, Relaxed)",
        "line": "19            ready.store(true, Relaxed);",
        "unfolds": true,
        "themes": true,
    });
    if let Some(seen) = in_browser("stepping", &page, probe) {
        assert_eq!(seen, expected);
    }
}

/// The value of a JavaScript expression on `page` in headless Chromium, if that is installed.
fn in_browser(name: &str, page: &str, expression: &str) -> Option<serde_json::Value> {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("page-{name}"));
    let file = directory.join("page.html");
    // As bytes, so that nothing in it is escaped on the way out.
    let bytes = format!("new TextEncoder().encode(JSON.stringify({expression}))");
    let probe = format!("<script>document.title += '@@' + {bytes} + '@@'</script>");
    fs::create_dir_all(&directory).unwrap();
    fs::write(&file, page.replace("</body>", &probe)).unwrap();

    let mut browser = Command::new(env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--dump-dom",
        "--disable-sync",
    ]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    browser.arg("--host-resolver-rules=MAP * ~NOTFOUND");
    browser.arg(format!(
        "--user-data-dir={}",
        directory.join("profile").display()
    ));
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&fs::metadata(&file).unwrap()) == 0 {
        browser.arg("--no-sandbox");
    }
    let Ok(output) = browser.arg(&file).output() else {
        eprintln!("the page was not checked in a browser: set CHROMIUM, or put `chromium` on PATH");
        return None;
    };
    let dom = String::from_utf8(output.stdout).unwrap();
    assert!(!dom.contains("<title>owned"));
    let bytes = dom.split("@@").nth(1).unwrap().split(',');
    let bytes: Vec<u8> = bytes.map(|byte| byte.parse().unwrap()).collect();
    Some(serde_json::from_slice(&bytes).unwrap())
}
