//! What a name suggests. The attribute can't resolve names, so these go by convention.

/// Methods that a `Result` has and an `Option` lacks.
pub fn needs_result(method: &str) -> bool {
    matches!(
        method,
        "ok" | "err" | "is_ok" | "is_err" | "is_ok_and" | "is_err_and"
    ) || converts_error(method)
}

pub fn converts_error(method: &str) -> bool {
    matches!(
        method,
        "map_err" | "inspect_err" | "context" | "with_context"
    )
}

/// Methods that give a `Result` if they are called on one.
pub fn keeps_result(method: &str) -> bool {
    matches!(
        method,
        "map" | "and_then" | "or" | "or_else" | "inspect" | "transpose"
    ) || converts_error(method)
}

/// Methods that give the reply that they are called on, or its body.
pub fn keeps_reply(method: &str) -> bool {
    matches!(method, "into_body" | "into_inner" | "unwrap" | "expect")
        || converts_error(method)
        || checks_status(method)
}

/// Though it is not awaited, this is where a 404 becomes an error.
pub fn checks_status(method: &str) -> bool {
    method.starts_with("error_for_status")
}

pub fn is_reply(variable: &str) -> bool {
    matches!(last_word(variable), "response" | "resp" | "reply")
}

/// Methods that read more of the reply, or of the stream of pages, that they are called on.
pub fn reads_body(method: &str) -> bool {
    const METHODS: [&str; 13] = [
        "body",
        "bytes",
        "chunk",
        "collect",
        "into_json",
        "json",
        "message",
        "next",
        "read_to_end",
        "read_to_string",
        "text",
        "try_collect",
        "try_next",
    ];
    METHODS.contains(&method) || method.starts_with("into_") || checks_status(method)
}

/// Functions that read a reply that they are given.
pub fn decodes(function: &str) -> bool {
    const PREFIXES: [&str; 8] = [
        "check_response",
        "check_status",
        "decode",
        "deserialize",
        "parse",
        "read_body",
        "read_json",
        "to_bytes",
    ];
    PREFIXES.iter().any(|prefix| function.starts_with(prefix))
}

/// Calls that only complete what an earlier one began.
pub fn completes(call: &str) -> bool {
    matches!(call, "commit" | "flush" | "all_pages")
}

pub fn turns_page(call: &str) -> bool {
    has_word(call, &["page", "pages", "next", "more"])
}

/// Calls that poll, which makes requests of its own even in a chain.
pub fn waits(call: &str) -> bool {
    has_word(call, &["wait", "until", "poll"])
}

/// `receiver` is the variable or field that it is called on.
pub fn opens_connection(call: &str, receiver: &str, arguments: usize) -> bool {
    match call.strip_prefix("get_") {
        // With an argument, `get_connection` reads an object of that name, such as a VPN's.
        Some(_) if arguments > 0 => false,
        got => {
            matches!(
                got.unwrap_or(call),
                "begin"
                    | "client"
                    | "conn"
                    | "connect"
                    | "connect_to"
                    | "connection"
                    | "session"
                    | "transaction"
            ) || (call == "get" && last_word(receiver) == "pool" && arguments == 0)
        }
    }
}

/// Whether any name in this code suggests a write.
pub fn mentions_write(code: &str) -> bool {
    const VERBS: [&str; 7] = ["add", "create", "insert", "patch", "post", "put", "update"];
    let mut words = code.split(|character: char| !character.is_alphanumeric());
    words.any(|word| VERBS.contains(&word.to_lowercase().as_str()))
}

/// Methods that take a lock or a permit, if they have no arguments.
pub fn locks(method: &str) -> bool {
    matches!(method.trim_end_matches("_owned"), "lock" | "acquire")
}

/// Functions and macros that await each of their arguments.
pub fn joins(name: &str) -> bool {
    let name = name.trim_end_matches(|character: char| character.is_ascii_digit());
    matches!(name, "join" | "try_join")
}

pub fn logs(macro_name: &str) -> bool {
    matches!(
        macro_name,
        "trace"
            | "debug"
            | "info"
            | "warn"
            | "error"
            | "event"
            | "log"
            | "print"
            | "println"
            | "eprint"
            | "eprintln"
    )
}

/// Macros that are known to evaluate their arguments where they stand.
pub fn evaluates_arguments(macro_name: &str) -> bool {
    matches!(
        macro_name,
        "assert" | "assert_eq" | "dbg" | "ensure" | "format" | "json" | "matches" | "vec"
    )
}

/// Macros that stand for code that is yet to be written.
pub fn is_stub(macro_name: &str) -> bool {
    matches!(macro_name, "todo" | "unimplemented")
}

pub fn never_returns(macro_name: &str) -> bool {
    matches!(macro_name, "bail" | "panic" | "unreachable") || is_stub(macro_name)
}

/// Calls that only copy or build a value, or pass a remark to `cx`.
pub fn has_no_effect(call: &str) -> bool {
    call.starts_with(char::is_uppercase)
        || matches!(
            call,
            "clone" | "default" | "drop" | "into" | "progress" | "to_owned" | "to_string" | "warn"
        )
}

fn last_word(name: &str) -> &str {
    name.rsplit('_').next().unwrap_or(name)
}

fn has_word(name: &str, words: &[&str]) -> bool {
    name.split('_').any(|word| words.contains(&word))
}
