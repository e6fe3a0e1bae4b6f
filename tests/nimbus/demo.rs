//! The demo, as `cargo run -p demo` runs it.

use std::process::Command;

#[test]
fn every_scene_plays_and_nothing_leaks() {
    let mut demo = Command::new(env!("CARGO_BIN_EXE_demo"));
    let output = demo.env("NO_COLOR", "1").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success(),
        "{text}{}",
        String::from_utf8_lossy(&output.stderr)
    );

    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut rest = words.as_str();
    for expected in [
        "delete cluster-1 succeeded",
        "`operation` cut off after 2s",
        "`find` gave the ID",
        "out of capacity",
        "delete cluster-4 succeeded",
        "\"cluster-5\" was cancelled",
        "never matched the spec",
        "3 objects, 3 records, 0 leaked",
    ] {
        let found = rest.split_once(expected);
        (_, rest) = found.unwrap_or_else(|| panic!("{expected:?} is missing or early in:\n{text}"));
    }
}
