//! Reads a body's statements and control flow into an outline. `chain` reads the calls.
//!
//! It takes any tokens at all, since a body may be half typed. A false alarm is worse than a miss,
//! so it leaves out whatever may run elsewhere or never: closures, futures that it doesn't see
//! awaited, nested functions, statements under `#[cfg]`, and the arguments of unknown macros.

use std::collections::HashMap;
use std::mem;

use proc_macro2::{Delimiter, Group, Spacing, TokenTree};

use super::chain::Value;
use super::functions::Functions;
use super::outline::{Call, Failure, Loop, Node, Outline, Part};
use super::tokens::{
    async_block, ends_item, is_any, is_result_pattern, pattern_length, skip_attribute, skip_item,
    skip_past, starts_braces,
};
use crate::resource::syntax::{flatten, is_group, is_punct, is_word};

/// A piece of code that has been read: what it gives, and the tokens after it.
pub type Read<'t> = (Value, &'t [TokenTree]);

/// Where an expression stands, which decides what ends it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// A statement or a `match` arm, which may end with a closing brace.
    Statement,
    /// An argument, or the value of a `let`.
    Item,
    /// Between `if`, `while`, `in` or `match` and the braces.
    Header,
}

pub struct Reader<'a> {
    pub functions: &'a Functions<'a>,
    pub calls: Vec<Call>,
    pub nodes: Vec<Node>,
    pub variables: HashMap<String, Value>,
    /// The name of the function's `Cx` parameter.
    pub cx: Option<&'a str>,
    returns_result: bool,
}

pub fn outline<'a>(functions: &'a Functions<'a>, function: usize) -> Outline {
    let header = functions.header(function);
    let mut reader = Reader {
        functions,
        calls: Vec::new(),
        nodes: Vec::new(),
        variables: HashMap::new(),
        cx: header.cx.as_deref(),
        returns_result: header.returns_result,
    };
    let value = reader.block(&functions.get(function).body);
    reader.returned(&value);
    Outline {
        calls: reader.calls,
        nodes: reader.nodes,
    }
}

impl Reader<'_> {
    /// Gives the nodes that `read` finds, and doesn't add them to the current path.
    pub fn apart<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> (Vec<Node>, T) {
        let outer = mem::take(&mut self.nodes);
        let result = read(self);
        (mem::replace(&mut self.nodes, outer), result)
    }

    pub fn block(&mut self, braces: &Group) -> Value {
        let tokens = flatten(braces.stream());
        let (mut value, mut rest) = (Value::default(), tokens.as_slice());
        while !rest.is_empty() {
            (value, rest) = self.expression(rest, Position::Statement);
            if let [end, after @ ..] = rest
                && ends_item(end)
            {
                if let Some(call) = mem::take(&mut value).call {
                    self.calls[call].is_dropped = is_punct(end, ';');
                }
                rest = after;
            }
        }
        value
    }

    /// The values of a list of arguments.
    pub fn list(&mut self, group: &Group) -> Vec<Value> {
        let tokens = flatten(group.stream());
        let (mut values, mut rest) = (Vec::new(), tokens.as_slice());
        while !rest.is_empty() {
            let (value, after) = self.expression(rest, Position::Item);
            values.push(value);
            rest = after.get(1..).unwrap_or_default();
        }
        values
    }

    /// Operators are passed over, so the value is that of the last operand.
    fn expression<'t>(&mut self, tokens: &'t [TokenTree], position: Position) -> Read<'t> {
        let (mut value, mut rest) = (Value::default(), tokens);
        let (mut after_operand, mut assigns) = (false, false);
        while let [token, after @ ..] = rest {
            let before = &tokens[..tokens.len() - rest.len()];
            // A range may have no end, as in `for page in 1.. {`.
            let is_whole = after_operand || before.last().is_some_and(|last| is_punct(last, '.'));
            if ends_item(token)
                || (position == Position::Header && is_whole && is_group(token, Delimiter::Brace))
            {
                break;
            }
            match token {
                TokenTree::Punct(bar) if bar.as_char() == '|' && !after_operand => {
                    (value, rest) = self.closure(after);
                }
                TokenTree::Punct(pound) if pound.as_char() == '#' => {
                    return (value, skip_attribute(after));
                }
                TokenTree::Punct(operator) => {
                    assigns |= operator.as_char() == '=';
                    let is_or = operator.as_char() == '|' && operator.spacing() == Spacing::Joint;
                    // The second bar of `||` opens no closure, and a label is no variable.
                    let is_pair = is_or || operator.as_char() == '\'';
                    rest = after.get(usize::from(is_pair)..).unwrap_or_default();
                    after_operand = false;
                }
                _ if is_any(token, &["as", "const", "move", "mut", "unsafe"]) => {
                    (after_operand, rest) = (false, after);
                }
                _ if is_word(token, "async") && async_block(after).is_none() => rest = after,
                _ if is_word(token, "fn") => return (value, skip_item(after)),
                _ if is_word(token, "let") => {
                    (value, rest) = (Value::default(), self.binding(after, position));
                    after_operand = true;
                }
                _ if is_any(token, &["return", "break", "continue"]) => {
                    return (Value::default(), self.jump(token, after));
                }
                _ => {
                    (value, rest) = self.chain(rest);
                    // What is only lent is not decoded, which would use it up.
                    value.is_reply &= !before.last().is_some_and(|last| is_punct(last, '&'));
                    after_operand = true;
                    let starts_statement = position == Position::Statement && before.is_empty();
                    if starts_statement && starts_braces(token) {
                        break;
                    }
                }
            }
        }
        (if assigns { Value::default() } else { value }, rest)
    }

    /// An `if`, `match`, loop or `async` block, if that is what `tokens` start with.
    pub fn control_flow<'t>(&mut self, tokens: &'t [TokenTree]) -> Option<Read<'t>> {
        let (keyword, after) = tokens.split_first()?;
        if is_word(keyword, "if") {
            Some(self.conditional(after))
        } else if is_word(keyword, "match") {
            Some(self.arms(after))
        } else if is_any(keyword, &["loop", "while", "for"]) {
            Some((Value::default(), self.repetition(keyword, after)))
        } else if is_word(keyword, "async") {
            let (braces, rest) = async_block(after)?;
            let (nodes, value) = self.apart(|reader| reader.block(braces));
            Some((Value::future(Node::Async(nodes), value.results), rest))
        } else {
            None
        }
    }

    fn braces<'t>(&mut self, tokens: &'t [TokenTree]) -> Read<'t> {
        match tokens {
            [TokenTree::Group(braces), rest @ ..] => (self.block(braces), rest),
            rest => (Value::default(), rest),
        }
    }

    fn conditional<'t>(&mut self, tokens: &'t [TokenTree]) -> Read<'t> {
        let (_, rest) = self.expression(tokens, Position::Header);
        let (then, (first, rest)) = self.apart(|reader| reader.braces(rest));
        let (otherwise, (second, rest)) = self.apart(|reader| match rest {
            [keyword, next, after @ ..] if is_word(keyword, "else") && is_word(next, "if") => {
                reader.conditional(after)
            }
            [keyword, after @ ..] if is_word(keyword, "else") => reader.braces(after),
            rest => (Value::default(), rest),
        });
        self.nodes.push(Node::Branches(vec![then, otherwise]));
        (Value::one_of([first, second]), rest)
    }

    fn arms<'t>(&mut self, tokens: &'t [TokenTree]) -> Read<'t> {
        let (matched, rest) = self.expression(tokens, Position::Header);
        let [TokenTree::Group(braces), rest @ ..] = rest else {
            return (Value::default(), rest);
        };
        let tokens = flatten(braces.stream());
        let (mut arms, mut branches, mut values) = (tokens.as_slice(), Vec::new(), Vec::new());
        let is_arrow = |pair: &[TokenTree]| is_punct(&pair[0], '=') && is_punct(&pair[1], '>');
        while let Some(arrow) = arms.windows(2).position(is_arrow) {
            let mut head = arms[..arrow].splitn(2, |token| is_word(token, "if"));
            if head.next().is_some_and(is_result_pattern) {
                self.may_fail(&matched, Failure::Handled);
            }
            let (nodes, (value, after)) = self.apart(|reader| {
                reader.expression(head.next().unwrap_or_default(), Position::Item);
                reader.expression(&arms[arrow + 2..], Position::Statement)
            });
            branches.push(nodes);
            values.push(value);
            arms = after;
        }
        self.nodes.push(Node::Branches(branches));
        (Value::one_of(values), rest)
    }

    fn repetition<'t>(&mut self, keyword: &TokenTree, tokens: &'t [TokenTree]) -> &'t [TokenTree] {
        let (mut rest, mut is_over_items) = (tokens, false);
        if is_word(keyword, "for") {
            // Without `in`, it binds a lifetime or implements a trait.
            let mut pattern = tokens.iter().take_while(|token| !ends_item(token));
            let Some(at) = pattern.position(|token| is_word(token, "in")) else {
                return tokens;
            };
            let header = &tokens[at + 1..];
            (_, rest) = self.expression(header, Position::Header);
            let mut pairs = header[..header.len() - rest.len()].windows(2);
            is_over_items = !pairs.any(|pair| pair.iter().all(|token| is_punct(token, '.')));
        }
        let (body, rest) = self.apart(|reader| {
            // Unlike the header of a `for`, this one runs on every turn.
            if is_word(keyword, "while") {
                (_, rest) = reader.expression(rest, Position::Header);
            }
            reader.braces(rest).1
        });
        self.nodes.push(Node::Loop(Loop {
            keyword: keyword.span(),
            is_over_items,
            body,
        }));
        rest
    }

    /// What follows `let`.
    fn binding<'t>(&mut self, tokens: &'t [TokenTree], position: Position) -> &'t [TokenTree] {
        let (pattern, rest) = tokens.split_at(pattern_length(tokens));
        let initial = match rest {
            [equals, initial @ ..] if is_punct(equals, '=') => initial,
            rest => return rest,
        };
        let (value, mut rest) = match initial {
            // In a header, `&&` and a further condition may follow.
            [TokenTree::Ident(_) | TokenTree::Group(_), ..] if position == Position::Header => {
                self.chain(initial)
            }
            _ if position == Position::Header => self.expression(initial, position),
            _ => self.expression(initial, Position::Item),
        };
        // `let _ =` is how a `Result` is ignored.
        if is_result_pattern(pattern) || matches!(pattern, [blank] if is_word(blank, "_")) {
            self.may_fail(&value, Failure::Handled);
        }
        let mut names = pattern.iter().filter(|token| !is_word(token, "mut"));
        if let Some(TokenTree::Ident(name)) = names.next()
            && names.next().is_none_or(|next| is_punct(next, ':'))
        {
            self.variables.insert(name.to_string(), value);
        }
        if let [keyword, after @ ..] = rest
            && is_word(keyword, "else")
        {
            let otherwise;
            (otherwise, (_, rest)) = self.apart(|reader| reader.braces(after));
            self.nodes.push(Node::Branches(vec![Vec::new(), otherwise]));
        }
        rest
    }

    fn jump<'t>(&mut self, keyword: &TokenTree, tokens: &'t [TokenTree]) -> &'t [TokenTree] {
        let (value, rest) = self.expression(tokens, Position::Item);
        let node = if is_word(keyword, "return") {
            self.returned(&value);
            Node::Return
        } else if is_word(keyword, "break") {
            Node::Break
        } else {
            Node::Continue
        };
        self.nodes.push(node);
        rest
    }

    fn returned(&mut self, value: &Value) {
        if self.returns_result {
            self.may_fail(value, Failure::Handled);
        }
    }

    /// What follows the opening bar.
    fn closure<'t>(&mut self, tokens: &'t [TokenTree]) -> Read<'t> {
        let mut body = skip_past(tokens, |token| is_punct(token, '|'));
        if matches!(body, [minus, more, ..] if is_punct(minus, '-') && is_punct(more, '>')) {
            let braces = body
                .iter()
                .position(|token| is_group(token, Delimiter::Brace));
            body = &body[braces.unwrap_or(body.len())..];
        }
        let first_call = self.calls.len();
        let (_, (_, rest)) = self.apart(|reader| reader.expression(body, Position::Item));
        // `try_join_all(ids.map(|id| cx.lookup(…)))` awaits lookups, and no request of its own.
        let lookup =
            (first_call..self.calls.len()).find(|&call| self.calls[call].part == Part::Lookup);
        let future = |call| Value::future(Node::Lookup(call, Vec::new()), Vec::new());
        (lookup.map(future).unwrap_or_default(), rest)
    }
}
