//! Compares a report with its file in `snapshots/`. `SNAPSHOTS=overwrite` rewrites the files.

use std::path::Path;

use crudline_test::Report;

#[track_caller]
pub fn assert_matches(name: &str, text: &str) {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/check/snapshots/{name}.txt"));
    if std::env::var_os("SNAPSHOTS").is_some_and(|value| value == "overwrite") {
        std::fs::write(&path, text).unwrap();
    }
    let expected = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(text == expected, "expected:\n{expected}\nbut got:\n{text}");
}

/// The report, with IDs numbered as they appear, so that it doesn't depend on earlier cases.
pub fn text_of(report: &Report) -> String {
    let mut text = format!("{report}\n");
    for prefix in ["cluster-", "db-", "disk-", "vault-", "op-"] {
        let mut numbers = Vec::new();
        let mut parts = text.split(prefix);
        let mut renumbered = parts.next().unwrap().to_owned();
        for part in parts {
            let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
            let number = &part[..part.len() - rest.len()];
            if !numbers.contains(&number) {
                numbers.push(number);
            }
            let place = numbers.iter().position(|known| *known == number).unwrap();
            renumbered += &format!("{prefix}{}{rest}", place + 1);
        }
        text = renumbered;
    }
    text
}
