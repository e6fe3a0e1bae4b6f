//! What the pages quote is what the code says, and their links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

fn files(patterns: &[&str]) -> Vec<PathBuf> {
    let matches = |pattern: &&str| {
        let pattern = format!("{}/{pattern}", glob::Pattern::escape(ROOT));
        let found: Vec<_> = glob::glob(&pattern).unwrap().map(Result::unwrap).collect();
        assert!(!found.is_empty(), "nothing matches {pattern}");
        found
    };
    patterns.iter().flat_map(matches).collect()
}

fn pages() -> Vec<PathBuf> {
    files(&["*.md", "docs/**/*.md", "*/doc/*.md", "examples/*/README.md"])
}

/// Each of the page's tags, with the text that directly follows it.
fn tags(page: &str) -> Vec<(Tag<'_>, String)> {
    let mut found: Vec<(Tag<'_>, String)> = Vec::new();
    for event in Parser::new(page) {
        match (event, found.last_mut()) {
            (Event::Start(tag), _) => found.push((tag, String::new())),
            (Event::Text(text) | Event::Code(text), Some((_, all))) => all.push_str(&text),
            _ => {}
        }
    }
    found
}

#[test]
fn code_that_is_not_a_doctest_is_part_of_a_file_that_is_compiled() {
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let sources = files(&[
        "tests/manual/src/guide/*.rs",
        "examples/quickstart/src/*.rs",
        "examples/standalone/src/*.rs",
        "examples/terraform-provider-gitea/src/label.rs",
        "tests/terraform/lab/cli/documented.rs",
    ]);
    let sources: Vec<_> = sources.iter().map(|it| unindented(&read(it))).collect();
    for page in pages() {
        for (tag, code) in tags(&read(&page)) {
            if matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(kind)) if &*kind == "rust,ignore")
            {
                let is_compiled = sources.iter().any(|it| it.contains(&unindented(&code)));
                assert!(is_compiled, "no file has this part of {page:?}:\n{code}");
            }
        }
    }
}

#[test]
fn errors_and_findings_are_quoted_as_they_are_printed() {
    let snapshots = "testing/tests/check/snapshots";
    for (page, printed) in [
        (
            "README.md",
            "tests/compile/tests/fail/timeout_without_handler.stderr".into(),
        ),
        (
            "README.md",
            format!("{snapshots}/a_new_key_for_each_attempt.txt"),
        ),
        (
            "docs/testing.md",
            format!("{snapshots}/a_delete_that_fails_if_repeated.txt"),
        ),
    ] {
        let printed = read(printed);
        let first = printed.split("\n\n").next().unwrap();
        assert!(read(page).contains(first), "{page} lacks:\n{first}");
    }
}

/// As GitHub makes them from the headings.
fn anchors(page: &str) -> Vec<String> {
    let is_kept = |it: &char| it.is_alphanumeric() || "-_ ".contains(*it);
    let headings = tags(page).into_iter();
    (headings.filter(|(tag, _)| matches!(tag, Tag::Heading { .. })))
        .map(|(_, text)| {
            text.to_lowercase()
                .chars()
                .filter(is_kept)
                .collect::<String>()
        })
        .map(|text| text.replace(' ', "-"))
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for (tag, _) in tags(&read(&page)) {
            let (Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) = tag else {
                continue;
            };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = match file {
                "" => page.clone(),
                _ if file.starts_with("https://") => continue,
                _ => page.parent().unwrap().join(file),
            };
            let has_anchor = || anchors(&read(&target)).iter().any(|it| it == anchor);
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
