//! Go's duration syntax.

use std::time::Duration;

use crudline::{format_duration, parse_timeout};

/// What Go 1.26's `time.ParseDuration` gives, in nanoseconds, or null if it refuses.
#[derive(serde::Deserialize)]
struct GoResult {
    input: String,
    nanos: Option<i64>,
}

#[test]
fn results_are_those_of_go() {
    let results: Vec<GoResult> =
        serde_json::from_str(include_str!("../data/go-durations.json")).unwrap();
    assert!(results.len() > 100);
    for GoResult { input, nanos } in results {
        let ours = parse_timeout(&input).map_err(|error| error.to_string());
        match nanos {
            Some(nanos @ 1..) => assert_eq!(
                ours,
                Ok(Duration::from_nanos(nanos.unsigned_abs())),
                "{input:?}"
            ),
            // Go wraps this sum round to zero.
            Some(0) if input.len() > 40 => assert!(ours.unwrap_err().contains("too long")),
            Some(_) => assert!(ours.unwrap_err().contains("greater than zero"), "{input:?}"),
            None => assert!(ours.is_err(), "{input:?}"),
        }
    }
}

#[test]
fn errors_say_what_to_type() {
    for (input, advice) in [
        ("1d", r#"unknown unit "d"; write "24h""#),
        ("1.5 days", r#"write "36h""#),
        ("2w", r#"write "336h""#),
        ("20M", r#"unknown unit "M"; write "20m""#),
        ("20 minutes", r#"it contains a space; write "20m""#),
        (" 1h 30m\n", r#"write "1h30m""#),
        ("1h30", r#"a unit is missing; write "1h30m""#),
        ("600", r#"write "600s" or "600m""#),
        ("5Ms", r#"write "5ms""#),
        ("2562048h", r#"write at most "2562047h""#),
        ("1 0m", r#"write something like "30s", "20m" or "1h30m""#),
        ("never", r#"write something like "30s", "20m" or "1h30m""#),
        (
            &"1s".repeat(1000),
            r#"more than 256 bytes; write something like "30s", "20m" or "1h30m""#,
        ),
    ] {
        let error = parse_timeout(input).unwrap_err().to_string();
        assert!(error.ends_with(advice), "{error}");
    }
}

#[test]
fn formatting_round_trips() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..10_000 {
        let duration = Duration::from_nanos((rng.u64(..) >> rng.u32(1..64)).max(1));
        let text = format_duration(duration).to_string();
        assert_eq!(parse_timeout(&text), Ok(duration), "{text}");
    }
}

#[test]
fn whatever_is_suggested_is_valid() {
    let pieces = [
        "0", "1", "9", "99999999", ".", " ", "-", "+", "h", "M", "s", "d", "µ", "min", "é",
    ];
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let input: String = (0..rng.usize(0..7))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect();
        if let Err(error) = parse_timeout(&input) {
            let message = error.to_string();
            let suggestion = message.rsplit('"').nth(1).unwrap();
            assert!(parse_timeout(suggestion).is_ok(), "{message}");
        }
    }
}
