//! Finds the calls in a handler's body that the checks care about.
//!
//! It sees tokens, not names resolved, and a false alarm is worse than a miss. So it skips whatever
//! may run elsewhere or never: closures, stored `async` blocks, nested functions, statements under
//! `#[cfg]`, and the arguments of macros and `spawn`.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};

use super::syntax::{flatten, is_group, is_punct, is_word, text};

/// Where std and the async runtimes keep their `sleep`. Any other may be a call to the API.
const TIMER_MODULES: [&str; 3] = ["thread", "time", "task"];

#[derive(Clone, Copy)]
pub enum Blocking {
    ThreadSleep,
    /// A bare `sleep(…);`, whose import is out of sight.
    UnawaitedSleep,
    BlockOn,
}

#[derive(Default)]
pub struct Scan {
    pub blocking: Vec<(Blocking, Span)>,
    /// The keyword of the first loop that sleeps.
    pub waiting_loop: Option<Span>,
    /// Where the body attaches an operation to an `Accepted`.
    pub attaches_operation: Option<Span>,
    /// Where the body makes an `Accepted` that has only an operation.
    pub omits_id: Option<Span>,
    finds_polling: bool,
    has_interval: bool,
    imports_thread_sleep: bool,
}

/// A loop whose body is still to come.
struct Header {
    keyword: Span,
    /// The header of a `while` runs on every turn, and that of a `for` once.
    repeats: bool,
    /// Each `match` in the header has braces of its own.
    open_matches: usize,
}

impl Scan {
    /// With `finds_polling`, a sleep in a loop counts as the loop's mistake, not as its own.
    pub fn of(body: &Group, printed: &str, finds_polling: bool) -> Self {
        let mut scan = Self {
            finds_polling,
            has_interval: finds_polling && printed.contains("interval"),
            ..Self::default()
        };
        // Searching text is far cheaper than walking tokens, and rules out nearly every body.
        let words = ["sleep", "block_on", "with_operation", "without_id"];
        if scan.has_interval || words.iter().any(|word| printed.contains(word)) {
            let compact: String = printed.split_whitespace().collect();
            scan.imports_thread_sleep = compact.contains("thread::sleep;");
            scan.tokens(body.stream(), None);
        }
        scan
    }

    /// `enclosing_loop` is the keyword of the outermost loop around these tokens.
    fn tokens(&mut self, stream: TokenStream, enclosing_loop: Option<Span>) {
        let tokens = flatten(stream);
        let mut header = None::<Header>;
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            let (before, after) = (&tokens[..index], &tokens[index + 1..]);
            let skip_past = |end: fn(&TokenTree) -> bool| {
                after.iter().position(end).map_or(after.len(), |at| at + 1)
            };
            let repeating = header.as_ref().filter(|header| header.repeats);
            let mut in_loop = enclosing_loop.or(repeating.map(|header| header.keyword));
            index += 1;
            match token {
                TokenTree::Punct(bar) if bar.as_char() == '|' && starts_closure(before) => {
                    index += skip_past(|token| is_punct(token, ';'));
                }
                TokenTree::Punct(pound) if pound.as_char() == '#' && is_cfg(after.first()) => {
                    index += skip_past(|token| is_punct(token, ';'));
                }
                TokenTree::Ident(word) if word == "fn" => {
                    index += skip_past(|token| {
                        is_group(token, Delimiter::Brace) || is_punct(token, ';')
                    });
                }
                TokenTree::Ident(word) if word == "loop" || word == "while" || word == "for" => {
                    let binds_lifetime = after.first().is_some_and(|next| is_punct(next, '<'));
                    header = (!binds_lifetime).then(|| Header {
                        keyword: word.span(),
                        repeats: word != "for",
                        open_matches: 0,
                    });
                }
                TokenTree::Ident(word) if word == "match" => {
                    if let Some(header) = &mut header {
                        header.open_matches += 1;
                    }
                }
                TokenTree::Ident(_) => self.call(before, token, after, in_loop),
                TokenTree::Group(group) if !may_run_elsewhere(before, after) => {
                    if let Some(open) = &mut header
                        && group.delimiter() == Delimiter::Brace
                        && !is_operand_or_pattern(before, after)
                    {
                        if let Some(fewer) = open.open_matches.checked_sub(1) {
                            open.open_matches = fewer;
                        } else {
                            in_loop = in_loop.or(Some(open.keyword));
                            header = None;
                        }
                    }
                    self.tokens(group.stream(), in_loop);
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
        let arguments = match after.first() {
            Some(TokenTree::Group(list)) if list.delimiter() == Delimiter::Parenthesis => {
                list.stream()
            }
            _ => return,
        };
        let follows = |character| before.last().is_some_and(|last| is_punct(last, character));
        let is_awaited = matches!(after, [_, _, keyword, ..] if is_word(keyword, "await"));
        let sleeps = (is_word(name, "sleep") || is_word(name, "sleep_until"))
            && !follows('.')
            && (!follows(':')
                || TIMER_MODULES
                    .iter()
                    .any(|module| is_qualified_by(before, module)));
        let ticks =
            self.has_interval && is_word(name, "tick") && is_awaited && arguments.is_empty();

        if self.finds_polling && in_loop.is_some() && (sleeps || ticks) {
            self.waiting_loop = self.waiting_loop.or(in_loop);
        } else if sleeps && !is_awaited {
            if is_qualified_by(before, "thread") || (self.imports_thread_sleep && !follows(':')) {
                self.blocking.push((Blocking::ThreadSleep, name.span()));
            } else if is_statement(before, after) && text(arguments).contains("Duration") {
                self.blocking.push((Blocking::UnawaitedSleep, name.span()));
            }
        } else if is_word(name, "block_on") && !is_awaited && may_be_future(arguments) {
            self.blocking.push((Blocking::BlockOn, name.span()));
        } else if is_word(name, "without_id") && is_qualified_by(before, "Accepted") {
            self.omits_id = self.omits_id.or(Some(name.span()));
        } else if is_word(name, "new") && is_qualified_by(before, "Accepted") {
            let mut methods = after[1..]
                .chunks(3)
                .take_while(|call| is_punct(&call[0], '.'))
                .filter_map(|call| call.get(1));
            let attach = methods.find(|method| is_word(method, "with_operation"));
            self.attaches_operation = self.attaches_operation.or(attach.map(TokenTree::span));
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

fn is_cfg(brackets: Option<&TokenTree>) -> bool {
    matches!(brackets, Some(TokenTree::Group(group))
        if flatten(group.stream()).first().is_some_and(|name| is_word(name, "cfg")))
}

/// Whether the group between these tokens is a stored `async` block, or holds the arguments of a
/// macro or of a spawning call.
fn may_run_elsewhere(before: &[TokenTree], after: &[TokenTree]) -> bool {
    let is_stored = |equals, keyword| {
        is_punct(equals, '=')
            && is_word(keyword, "async")
            && after.first().is_some_and(|next| is_punct(next, ';'))
    };
    match before {
        [.., TokenTree::Ident(name), bang] if is_punct(bang, '!') => {
            name != "if" && name != "while"
        }
        [.., rules, _, _] if is_word(rules, "macro_rules") => true,
        [.., equals, keyword] | [.., equals, keyword, _] if is_stored(equals, keyword) => true,
        [.., TokenTree::Ident(name)] => name.to_string().starts_with("spawn"),
        _ => false,
    }
}

/// Whether the braces between these tokens belong to a loop's header, rather than end it.
fn is_operand_or_pattern(before: &[TokenTree], after: &[TokenTree]) -> bool {
    let opens_operand = |last| {
        ["in", "while", "unsafe", "async"]
            .iter()
            .any(|word| is_word(last, word))
    };
    before.last().is_some_and(opens_operand)
        || after
            .first()
            .is_some_and(|next| is_punct(next, '=') || is_word(next, "in"))
}

/// Whether the call between these tokens is a statement of its own, so that its result is dropped.
fn is_statement(before: &[TokenTree], after: &[TokenTree]) -> bool {
    before
        .last()
        .is_none_or(|last| is_punct(last, ';') || is_group(last, Delimiter::Brace))
        && after.get(1).is_some_and(|next| is_punct(next, ';'))
}

fn may_be_future(arguments: TokenStream) -> bool {
    !matches!(
        flatten(arguments).first(),
        None | Some(TokenTree::Literal(_))
    )
}

fn is_qualified_by(before: &[TokenTree], parent: &str) -> bool {
    matches!(before, [.., name, first, second] if is_word(name, parent) && is_punct(first, ':') && is_punct(second, ':'))
}
