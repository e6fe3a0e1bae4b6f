//! The checks that read a handler's body.
//!
//! They see tokens, not names resolved, and a false alarm is worse than a miss. So they skip
//! whatever may run elsewhere: closures, nested functions, and the arguments of macros and `spawn`.

use darling::ast::NestedMeta;
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::Meta;

use super::block::Function;
use super::kind::Kind;
use super::report::{Report, is_typo, one_of};
use super::syntax::{flatten, is_group, is_punct, is_word, text};

const BLOCKING: &str = "blocking";
const POLLING: &str = "polling";
pub const NO_OP: &str = "no_op";
pub const UNPOLLED_OPERATION: &str = "unpolled_operation";
const CHECKS: [&str; 4] = [BLOCKING, POLLING, NO_OP, UNPOLLED_OPERATION];

/// What is a mistake only in the light of the settings or the other handlers.
#[derive(Default)]
pub struct Findings {
    /// The body is a literal `Ok(())`.
    pub is_no_op: bool,
    /// Where the body attaches an operation to an `Accepted`.
    pub attaches_operation: Option<Span>,
}

pub fn check(kind: Kind, function: &Function, report: &mut Report) -> Findings {
    let allowed = allowed_checks(function, report);
    // Printing is far cheaper than walking tokens, and rules out nearly every body.
    let printed = function.body.to_string();
    let mut scan = Scan {
        kind,
        blocking: !allowed.contains(&BLOCKING),
        polling: kind == Kind::Create && !allowed.contains(&POLLING),
        reported_loop: false,
        attaches_operation: None,
        report,
    };
    if ["sleep", "block_on", "with_operation"]
        .iter()
        .any(|word| printed.contains(word))
    {
        scan.tokens(function.body.stream(), None);
    }
    Findings {
        is_no_op: !allowed.contains(&NO_OP)
            && printed.contains("Ok")
            && is_ok_unit(function.body.stream()),
        attaches_operation: scan
            .attaches_operation
            .filter(|_| !allowed.contains(&UNPOLLED_OPERATION)),
    }
}

pub fn how_to_allow(check: &str, kind: Kind) -> String {
    format!(
        "if this is intended, put `#[resource(allow({check}))]` on `{}`",
        kind.name()
    )
}

fn allowed_checks(function: &Function, report: &mut Report) -> Vec<&'static str> {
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
                "on a handler, `#[resource]` takes only `allow(…)`",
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

/// `Ok(())`, with or without `return` or a path.
fn is_ok_unit(body: TokenStream) -> bool {
    let tokens = flatten(body);
    let expression = match tokens.as_slice() {
        [first, middle @ .., last] if is_word(first, "return") && is_punct(last, ';') => middle,
        all => all,
    };
    let [path @ .., ok, TokenTree::Group(arguments)] = expression else {
        return false;
    };
    is_word(ok, "Ok")
        && path
            .iter()
            .all(|token| matches!(token, TokenTree::Ident(_)) || is_punct(token, ':'))
        && text(arguments.stream()) == "()"
}

struct Scan<'a> {
    kind: Kind,
    blocking: bool,
    polling: bool,
    reported_loop: bool,
    attaches_operation: Option<Span>,
    report: &'a mut Report,
}

impl Scan<'_> {
    /// `enclosing_loop` is the keyword of the outermost loop around these tokens.
    fn tokens(&mut self, stream: TokenStream, enclosing_loop: Option<Span>) {
        let tokens = flatten(stream);
        let mut loop_header = None;
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            let (before, after) = (&tokens[..index], &tokens[index + 1..]);
            let skip_past = |end: fn(&TokenTree) -> bool| {
                after.iter().position(end).map_or(after.len(), |at| at + 1)
            };
            index += 1;
            match token {
                TokenTree::Punct(bar) if bar.as_char() == '|' && starts_closure(before) => {
                    index += skip_past(|token| is_punct(token, ';'));
                }
                TokenTree::Ident(word) if word == "fn" => {
                    index += skip_past(|token| {
                        is_group(token, Delimiter::Brace) || is_punct(token, ';')
                    });
                }
                TokenTree::Ident(word) if word == "loop" || word == "while" || word == "for" => {
                    let binds_lifetime = after.first().is_some_and(|next| is_punct(next, '<'));
                    loop_header = (!binds_lifetime).then(|| word.span());
                }
                TokenTree::Ident(_) => {
                    self.call(before, token, after, enclosing_loop.or(loop_header))
                }
                TokenTree::Group(group) if !may_run_elsewhere(before) => {
                    self.tokens(group.stream(), enclosing_loop.or(loop_header));
                    let is_pattern = after
                        .first()
                        .is_some_and(|next| is_punct(next, '=') || is_word(next, "in"));
                    if group.delimiter() == Delimiter::Brace && !is_pattern {
                        loop_header = None;
                    }
                }
                _ => {}
            }
        }
    }

    fn call(
        &mut self,
        before: &[TokenTree],
        name: &TokenTree,
        after: &[TokenTree],
        in_loop: Option<Span>,
    ) {
        if !after
            .first()
            .is_some_and(|next| is_group(next, Delimiter::Parenthesis))
        {
            return;
        }
        let is_method = before.last().is_some_and(|token| is_punct(token, '.'));
        let is_awaited = matches!(after, [_, _, keyword, ..] if is_word(keyword, "await"));
        let sleeps = !is_method && (is_word(name, "sleep") || is_word(name, "sleep_until"));

        if let Some(keyword) = in_loop.filter(|_| sleeps && self.polling) {
            self.polls(keyword);
        } else if sleeps && !is_awaited && is_qualified_by(before, "thread") {
            self.blocks(name, "thread::sleep", "use `tokio::time::sleep(…).await`, or return `Status::Pending` from `read` to wait");
        } else if is_word(name, "block_on") && !is_awaited {
            self.blocks(name, "block_on", "`.await` the future instead");
        } else if is_word(name, "new") && is_qualified_by(before, "Accepted") {
            let mut methods = after[1..]
                .chunks(3)
                .take_while(|call| is_punct(&call[0], '.'))
                .filter_map(|call| call.get(1));
            let attach = methods.find(|method| is_word(method, "with_operation"));
            self.attaches_operation = self.attaches_operation.or(attach.map(TokenTree::span));
        }
    }

    fn blocks(&mut self, name: &TokenTree, call: &str, fix: &str) {
        if self.blocking {
            self.report.at(
                name.span(),
                format!(
                    "`{call}` blocks the thread, so no deadline can interrupt `{}`",
                    self.kind.name()
                ),
                format!("{fix}\nnote: {}", how_to_allow(BLOCKING, self.kind)),
            );
        }
    }

    fn polls(&mut self, keyword: Span) {
        if !std::mem::replace(&mut self.reported_loop, true) {
            self.report.at(
                keyword,
                "this loop waits inside `create`, where a timeout or a crash would lose the object's ID",
                format!(
                    "return the ID as soon as it is known, and have `read` return `Status::Pending` until the object is ready\nnote: {}",
                    how_to_allow(POLLING, self.kind),
                ),
            );
        }
    }
}

/// Whether a `|` after these tokens opens a closure, as opposed to being an operator.
fn starts_closure(before: &[TokenTree]) -> bool {
    match before.last() {
        None => true,
        Some(TokenTree::Punct(punct)) => !matches!(punct.as_char(), '|' | '?'),
        Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::Brace,
        Some(token) => ["move", "async", "return", "break", "mut"]
            .iter()
            .any(|word| is_word(token, word)),
    }
}

/// Whether a group after these tokens holds the arguments of a macro or of a spawning call.
fn may_run_elsewhere(before: &[TokenTree]) -> bool {
    match before {
        [.., TokenTree::Ident(name), bang] if is_punct(bang, '!') => {
            name != "if" && name != "while"
        }
        [.., rules, _, _] if is_word(rules, "macro_rules") => true,
        [.., TokenTree::Ident(name)] => name.to_string().starts_with("spawn"),
        _ => false,
    }
}

fn is_qualified_by(before: &[TokenTree], parent: &str) -> bool {
    matches!(before, [.., name, first, second] if is_word(name, parent) && is_punct(first, ':') && is_punct(second, ':'))
}
