//! The mistakes in an `#[ephemeral]` block that `tests/compile` doesn't show.

use proc_macro2::TokenStream;

use crate::resource::{Mode, attribute};

const OPEN: &str = "async fn open(&self, spec: &Spec) -> Result<Login, Error> { call().await }";
const KEYED_OPEN: &str =
    "async fn open(&self, cx: &Cx<Login>) -> ApiResult<Login> { call(cx).await }";
const CLOSE: &str = "async fn close(&self, login: &Login) -> Result<(), Error> { call().await }";
const FIND: &str =
    "async fn find(&self, key: &RequestKey) -> Result<Option<Login>, Error> { call(key).await }";

/// The text of each error.
fn errors(settings: &str, handlers: &[&str]) -> Vec<String> {
    let item = format!("impl Logins {{ {} }}", handlers.join("\n"));
    let parse = |text: &str| text.parse::<TokenStream>().unwrap();
    let output = attribute(Mode::Ephemeral, parse(settings), parse(&item)).to_string();
    let errors = output.split("compile_error").skip(1);
    errors.map(str::to_owned).collect()
}

#[test]
fn what_has_an_effect_is_accepted() {
    for (settings, handlers) in [
        ("", &[OPEN][..]),
        (
            r#"timeouts(open = "1m", default = "9s"), grace = "1m""#,
            &[OPEN, CLOSE],
        ),
        ("idempotent_open(keyless)", &[OPEN, CLOSE]),
        ("idempotent_open", &[KEYED_OPEN, CLOSE]),
        (
            r#"consistency = "1s", attempt = "2m""#,
            &[KEYED_OPEN, FIND, CLOSE],
        ),
    ] {
        assert_eq!(errors(settings, handlers), [""; 0], "{settings}");
    }
}

#[test]
fn each_mistake_is_one_error() {
    let lifetime = "fn lifetime() -> Duration { HOUR }";
    let (public, sleeping) = (
        format!("pub {OPEN}"),
        OPEN.replace("call()", "thread::sleep(d); call()"),
    );
    let (blocking, by_value) = (OPEN.replace("async", ""), OPEN.replace("&Spec", "Spec"));
    let keyless_find = FIND.replace(", key: &RequestKey", "");
    for (settings, handlers, expected) in [
        ("", &[CLOSE][..], "has no `open` handler"),
        (
            r#"timeouts(open = "1m", default = "9s")"#,
            &[OPEN],
            "`default` timeout is never used",
        ),
        (
            r#"timeouts(create = "1m")"#,
            &[OPEN],
            "expected `open`, `renew`, `close` or `default`",
        ),
        (r#"timeouts(open = "soon")"#, &[OPEN], "soon"),
        (
            r#"attempt = "5m""#,
            &[OPEN],
            "`attempt` limit is never reached",
        ),
        (r#"grace = "1m""#, &[OPEN], "`grace` is never used"),
        (
            r#"consistency = "1s""#,
            &[OPEN, CLOSE],
            "`consistency` is never used",
        ),
        (
            "idempotent_open",
            &[KEYED_OPEN],
            "`idempotent_open` is never used",
        ),
        (
            "idempotent_open",
            &[OPEN, CLOSE],
            "relies on the request key",
        ),
        ("", &[OPEN, FIND, CLOSE], "`find` relies on the request key"),
        ("", &[KEYED_OPEN, FIND], "`find` is never used"),
        (
            "",
            &[KEYED_OPEN, &keyless_find, CLOSE],
            "`find` handler has the wrong parameters",
        ),
        ("", &[OPEN, lifetime], "`lifetime` is never used"),
        ("", &[&public], "must be private"),
        ("", &[&sleeping], "`#[ephemeral(allow(blocking))]`"),
        ("", &[&blocking], "must be `async`"),
        ("", &[&by_value], "by shared reference"),
        (
            "",
            &[OPEN, &CLOSE.replace("&Login", "Login")],
            "by shared reference",
        ),
    ] {
        let errors = errors(settings, handlers);
        assert!(
            errors.len() == 1 && errors[0].contains(expected),
            "{expected}: {errors:?}"
        );
    }
}
