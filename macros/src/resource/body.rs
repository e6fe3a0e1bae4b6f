//! The checks that read a handler's body, and the way to allow them.

use darling::ast::NestedMeta;
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use syn::spanned::Spanned;
use syn::{ExprPath, Meta};

use super::block::Function;
use super::kind::{Kind, Role};
use super::mode::Mode;
use super::report::{Report, is_typo, one_of};
use super::scan::{Blocking, Scan};
use super::signature::Shape;
use super::syntax::{flatten, is_punct, is_word, text};

const BLOCKING: &str = "blocking";
const POLLING: &str = "polling";
pub const NO_OP: &str = "no_op";
pub const UNPOLLED_OPERATION: &str = "unpolled_operation";
pub const UNUSED_KEY: &str = "unused_key";
pub const CX_IN_READ: &str = "cx_in_read";
pub const DIRECT_CALL: &str = "direct_call";
pub const CHECKS: [&str; 7] = [
    BLOCKING,
    POLLING,
    NO_OP,
    UNPOLLED_OPERATION,
    UNUSED_KEY,
    CX_IN_READ,
    DIRECT_CALL,
];

/// What is a mistake only in the light of the settings or the other handlers.
#[derive(Default)]
pub struct Findings {
    /// The body is a literal `Ok(())`.
    pub is_no_op: bool,
    /// Where the body attaches an operation to an `Accepted`.
    pub attaches_operation: Option<Span>,
    /// Where the body makes an `Accepted` that has only an operation.
    pub omits_id: Option<Span>,
    /// The key of a `find` that takes the spec and never uses the key.
    pub ignores_key: Option<Span>,
    /// The method by which `read` asks its `cx` for something that may change its answer.
    pub asks_cx: Option<Ident>,
    /// The checks that the author has turned off for this handler.
    pub allowed: Vec<&'static str>,
}

pub fn check(
    mode: Mode,
    kind: Kind,
    function: &Function,
    shape: Option<&Shape>,
    report: &mut Report,
) -> Findings {
    let allowed = allowed_checks(mode, function, report);
    let printed = function.body.to_string();
    let finds_polling = kind == Kind::Create && !allowed.contains(&POLLING);
    let scan = Scan::of(&function.body, &printed, finds_polling);
    if let Some(keyword) = scan.waiting_loop {
        report.at(
            keyword,
            "this loop waits inside `create`, where a timeout or a crash would lose the object's ID",
            format!(
                "return the ID as soon as it is known, and have `read` return `Status::Pending` until the object is ready\nnote: {}",
                mode.how_to_allow(POLLING, kind),
            ),
        );
    }
    if !allowed.contains(&BLOCKING) {
        for &(call, at) in &scan.blocking {
            report_blocking(call, at, mode, kind, report);
        }
    }
    let checked = |handler, check| shape.filter(|_| kind == handler && !allowed.contains(&check));
    Findings {
        is_no_op: !allowed.contains(&NO_OP)
            && printed.contains("Ok")
            && is_ok_unit(function.body.stream()),
        attaches_operation: scan
            .attaches_operation
            .filter(|_| !allowed.contains(&UNPOLLED_OPERATION)),
        omits_id: scan.omits_id,
        ignores_key: checked(Kind::Find, UNUSED_KEY).and_then(|shape| ignored_key(shape, &printed)),
        asks_cx: checked(Kind::Read, CX_IN_READ)
            .and_then(|shape| shape.parameter(Role::Cx)?.name.as_ref())
            .and_then(|cx| question_to(&cx.to_string(), function.body.stream())),
        allowed,
    }
}

/// It goes by the printed body, since a format string may name the key too.
fn ignored_key(find: &Shape, printed: &str) -> Option<Span> {
    find.parameter(Role::GivenSpec)?;
    let key = find.parameter(Role::Key)?;
    let is_used = printed
        .split(|character: char| !character.is_alphanumeric() && character != '_')
        .any(|word| {
            let is_stub = word == "todo" || word == "unimplemented";
            is_stub || word == "request_key" || key.name.as_ref().is_some_and(|name| name == word)
        });
    (!is_used).then(|| key.name.as_ref().map_or(key.ty.span(), Ident::span))
}

/// The first `cx.last_state` or `cx.op`, at any depth.
fn question_to(cx: &str, body: TokenStream) -> Option<Ident> {
    let tokens = flatten(body);
    (0..tokens.len()).find_map(|at| match &tokens[at..] {
        [TokenTree::Group(group), ..] => question_to(cx, group.stream()),
        [name, dot, TokenTree::Ident(method), ..]
            if is_word(name, cx)
                && is_punct(dot, '.')
                && (method == "last_state" || method == "op") =>
        {
            Some(method.clone())
        }
        _ => None,
    })
}

fn report_blocking(call: Blocking, at: Span, mode: Mode, kind: Kind, report: &mut Report) {
    let blocks = |call| {
        format!(
            "`{call}` blocks the thread, so no deadline can interrupt `{}`",
            kind.name()
        )
    };
    let wait = match mode {
        Mode::Managed => {
            "use `tokio::time::sleep(…).await`, or return `Status::Pending` from `read` to wait"
        }
        Mode::Ephemeral => "use `tokio::time::sleep(…).await`",
    };
    let (problem, fix) = match call {
        Blocking::ThreadSleep => (blocks("thread::sleep"), wait),
        Blocking::UnawaitedSleep => (
            "this `sleep` is not awaited, so it either blocks the thread or does nothing"
                .to_owned(),
            wait,
        ),
        Blocking::BlockOn => (blocks("block_on"), "`.await` the future instead"),
    };
    report.at(
        at,
        problem,
        format!("{fix}\nnote: {}", mode.how_to_allow(BLOCKING, kind)),
    );
}

fn allowed_checks(mode: Mode, function: &Function, report: &mut Report) -> Vec<&'static str> {
    let mut allowed = Vec::new();
    for (span, options) in &function.options {
        let names = match syn::parse2(options.clone()) {
            Ok(Meta::List(list)) if list.path.is_ident("allow") => {
                NestedMeta::parse_meta_list(list.tokens).ok()
            }
            _ => None,
        };
        let Some(names) = names else {
            let help = "settings go in the attribute on the struct or the `impl` block";
            report.at(
                *span,
                format!(
                    "on a handler, `#[{}]` takes only `allow(…)`",
                    mode.attribute()
                ),
                help,
            );
            continue;
        };
        for name in names {
            let typed = text(&name);
            let meant = CHECKS.into_iter().find(|check| is_typo(&typed, check));
            allowed.extend(meant);
            if meant != Some(&typed) {
                let help = meant.map_or_else(
                    || format!("expected {}", one_of(&CHECKS)),
                    |meant| format!("did you mean `{meant}`?"),
                );
                report.over(name, format!("unknown check `{typed}`"), help);
            }
        }
    }
    allowed
}

/// `Ok(())` in any spelling, after nothing but lines such as `let _ = id;`.
pub fn is_ok_unit(body: TokenStream) -> bool {
    match flatten(body).as_slice() {
        [keyword, blank, _, names, end, rest @ ..]
            if is_word(keyword, "let")
                && is_word(blank, "_")
                && only_names(names)
                && is_punct(end, ';') =>
        {
            is_ok_unit(rest.iter().cloned().collect())
        }
        [first, value @ .., last] if is_word(first, "return") && is_punct(last, ';') => {
            is_ok_unit(value.iter().cloned().collect())
        }
        [TokenTree::Group(block)] => is_ok_unit(block.stream()),
        [path @ .., TokenTree::Group(arguments)] if text(arguments.stream()) == "()" => {
            let path = path.iter().skip_while(|token| is_word(token, "return"));
            syn::parse2::<ExprPath>(path.cloned().collect()).is_ok_and(|call| {
                call.path
                    .segments
                    .last()
                    .is_some_and(|last| last.ident == "Ok")
            })
        }
        _ => false,
    }
}

/// A variable, or a tuple of them.
fn only_names(token: &TokenTree) -> bool {
    match token {
        TokenTree::Group(tuple) => tuple
            .stream()
            .into_iter()
            .all(|token| matches!(token, TokenTree::Ident(_)) || is_punct(&token, ',')),
        token => matches!(token, TokenTree::Ident(_)),
    }
}
