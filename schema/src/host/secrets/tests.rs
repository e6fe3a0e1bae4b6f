use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{MASK, Patterns, Secrets};

fn masked(secret: &str, text: &str) -> String {
    let mut secrets = Secrets::new();
    secrets.add(secret);
    secrets.masked(text).replace(MASK, "***")
}

#[test]
fn every_common_spelling_is_masked() {
    let secret = "p\"a\\s s/<é>&😀\t+1";
    let json = serde_json::to_string(secret).unwrap();
    let debug = format!("{secret:?}");
    let debug_of_json = format!("{json:?}");
    for echo in [
        secret,
        &json[1..json.len() - 1],
        &debug[1..debug.len() - 1],
        &debug_of_json[3..debug_of_json.len() - 3],
        &secret.escape_default().to_string(),
        &secret.as_bytes().escape_ascii().to_string(),
        r#"p\"a\\s s\/\u003c\u00E9\u003e\u0026\ud83d\ude00\t+1"#,
        "p%22a%5Cs%20s%2F%3C%C3%A9%3E%26%F0%9F%98%80%09%2B1",
        "p%22a%5cs+s%2f%3c%c3%a9%3e%26%f0%9f%98%80%09%2b1",
        "p%22a\\\\s%20s/%3C%C3%A9%3E&%F0%9F%98%80%09+1",
        "p&quot;a\\s s&#x2F;&lt;é&gt;&amp;😀&#9;+1",
    ] {
        assert_eq!(
            masked(secret, &format!("bad: {echo}, twice: {echo}")),
            "bad: ***, twice: ***",
            "{echo}"
        );
    }
}

#[test]
fn base64_and_trimmed_echoes_are_masked() {
    assert_eq!(masked("hunter2!x", "got aHVudGVyMiF4"), "got ***");
    assert_eq!(masked("hunter2\n", "Bearer hunter2."), "Bearer ***.");
}

#[test]
fn a_secret_inside_longer_base64_is_masked_at_any_alignment() {
    for secret in ["hunter2", "hunter22", "hunter222", "p?>~", "???>>>~~~\n"] {
        for before in ["", "u:", "me:", "user:", "admin:", "someone"] {
            for after in ["", "!", "\"}"] {
                let plain = format!("{before}{secret}{after}");
                let standard = STANDARD.encode(&plain);
                let in_url = standard
                    .replace('+', "%2B")
                    .replace('/', "%2F")
                    .replace('=', "%3D");
                for echo in [standard, URL_SAFE_NO_PAD.encode(&plain), in_url] {
                    assert_eq!(
                        masked(secret, &format!("sent Basic {echo}, and {echo}.")),
                        "sent Basic ***, and ***.",
                        "{plain:?} as {echo}"
                    );
                }
            }
        }
    }
    let other = STANDARD.encode("user:hunter3");
    assert_eq!(masked("gatherer", &other), other);
}

#[test]
fn one_line_of_a_key_is_masked() {
    assert_eq!(
        masked("BEGIN\nMIIEvQIBADAN\nEND", "near   MIIEvQIBADAN"),
        "near   ***"
    );
}

#[test]
fn a_short_secret_is_masked_only_as_a_word() {
    assert_eq!(
        masked("a", "create failed: password 'a'"),
        "create failed: password '***'"
    );
    assert_eq!(masked("", "nothing to hide"), "nothing to hide");
}

#[test]
fn overlapping_secrets_leave_nothing_between_them() {
    let mut secrets = Secrets::new();
    for secret in ["abcdef", "defghi", "cdef"] {
        secrets.add(secret);
    }
    assert_eq!(secrets.masked("<abcdefghi>"), format!("<{MASK}>"));
}

#[test]
fn a_short_secret_is_masked_where_a_longer_one_is_no_word() {
    let mut secrets = Secrets::new();
    for secret in ["a", "a-b"] {
        secrets.add(secret);
    }
    assert_eq!(secrets.masked("a-bc a-b"), format!("{MASK}-bc {MASK}"));
}

#[test]
fn each_of_many_similar_secrets_is_masked_and_nothing_else() {
    let mut secrets = Secrets::new();
    for number in (1000..3000).step_by(2) {
        secrets.add(&format!("password-{number}"));
    }
    assert_eq!(
        secrets.masked("password-1000 password-1001 password-29980 password-"),
        format!("{MASK} password-1001 {MASK}0 password-")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn patterns_are_found_as_by_trying_each(
        all in prop::collection::btree_set("[aéè]{1,4}", 0..20),
        text in "[aéè]{0,6}",
    ) {
        let mut patterns = Patterns::new();
        patterns.extend(all.iter().cloned());
        let starts = all.iter().rev().filter(|pattern| text.starts_with(*pattern));
        prop_assert_eq!(
            Vec::from_iter(patterns.at_start_of(&text)),
            Vec::from_iter(starts.map(String::len))
        );
    }
}

#[test]
fn broken_escapes_pass_through() {
    let text = r"\ \u \u{ \u{d800} \ud83d \xé %é %F0%9F &; &#; &#xé; &é é\";
    assert_eq!(masked("secret", text), text);
}
