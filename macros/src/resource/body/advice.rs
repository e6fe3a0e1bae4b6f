//! Words the errors that `calls` finds, with the line to write.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::allow::Lint;
use super::functions::Functions;
use super::outline::Call;
use crate::resource::kind::Kind;
use crate::resource::report::message;
use crate::resource::syntax::{is_punct, is_word};

/// Arguments that are longer than this are quoted as `…`.
const LONGEST_QUOTE: usize = 60;

/// `first` is the unmarked call that came before.
#[derive(Clone, Copy)]
pub enum Fault {
    SecondCall { first: usize },
    LateLookup { first: usize },
    RepeatedCall,
    MarkedWrite,
    OutsideLookup,
}

pub struct Advice<'a> {
    pub functions: &'a Functions<'a>,
    /// The handler, or the helper that has the mistake.
    pub function: usize,
    pub kind: Kind,
}

impl Advice<'_> {
    pub fn error(&self, fault: Fault, call: usize) -> syn::Error {
        let (name, cx) = (self.kind.name(), self.cx());
        let (problem, mut help) = match fault {
            Fault::SecondCall { first } if self.kind == Kind::Read => (
                "`read` makes a second call, whose \"not found\" would mean that the object is gone".to_owned(),
                format!(
                    "mark it as a read of something else: `{}`\nhelp: if this is the call that reads the object, mark the first: `{}`",
                    self.marked(call),
                    self.marked(first),
                ),
            ),
            Fault::SecondCall { first } => (
                "`create` makes a second call, so an error would not say whether the object was made".to_owned(),
                format!(
                    "if the first call makes the object, return its ID, and move this call to `configure` if it writes, or to `finish` if it reads\nhelp: if the first call only reads, mark it: `{}`",
                    self.marked(first),
                ),
            ),
            Fault::LateLookup { first } => (
                "this lookup comes after the write in `create`, so its failure would lose the object's ID".to_owned(),
                format!(
                    "return the ID, and move this read to `finish`, or to `configure` if a further write needs it\nhelp: if the call before it only reads, mark that too: `{}`",
                    self.marked(first),
                ),
            ),
            Fault::MarkedWrite => (
                "every call in `create` is marked as a lookup, which is sent again after any error".to_owned(),
                format!("remove `{cx}.lookup` from the call that makes the object, or a lost reply would make two"),
            ),
            Fault::RepeatedCall if self.kind == Kind::Read => (
                "`read` makes this call for each item, and any \"not found\" would mean that the object is gone".to_owned(),
                format!(
                    "mark it as a read of something else: `{}`\nhelp: return `Status::Gone` yourself if no item has the object",
                    self.marked(call),
                ),
            ),
            Fault::RepeatedCall => (
                "`create` makes this call in a loop, so an error would not say whether the object was made".to_owned(),
                format!(
                    "make the object with one call, return the ID, and send the rest from `configure`\nhelp: if this call only reads, mark it: `{}`",
                    self.marked(call),
                ),
            ),
            Fault::OutsideLookup => (
                format!("this runs outside the future that `{cx}.lookup` marks, so `{name}` would take its error to be about the object"),
                format!("send the request and read its reply in one block: `{cx}.lookup(async {{ … }}).await?`"),
            ),
        };
        let function = self.functions.get(self.function);
        if self.functions.header(self.function).cx.is_none() {
            help += &format!(
                "\nnote: to mark a call, add `cx: &Cx<State>` to `{}`",
                function.name
            );
        }
        help += "\nnote: ";
        help += &self
            .functions
            .how_to_allow(self.function, Lint::SeveralCalls);
        let written: TokenStream = self.call(call).written.iter().cloned().collect();
        if written.is_empty() {
            syn::Error::new(self.call(call).name.span(), message(problem, help))
        } else {
            syn::Error::new_spanned(written, message(problem, help))
        }
    }

    fn call(&self, call: usize) -> &Call {
        &self.functions.outline(self.function).calls[call]
    }

    fn cx(&self) -> &str {
        let named = &self.functions.header(self.function).cx;
        named.as_deref().unwrap_or("cx")
    }

    /// The call as it reads once it is marked.
    fn marked(&self, call: usize) -> String {
        let whole = &*self.call(call).written;
        let (chain, mark) = match whole {
            [chain @ .., last] if is_punct(last, '?') => (chain, "?"),
            chain => (chain, ""),
        };
        let text = TokenStream::from_iter(chain.iter().cloned()).to_string();
        let (cx, awaits) = (self.cx(), text.matches("await").count());
        let future = match chain {
            // It is awaited elsewhere, as by `try_join!`.
            _ if awaits == 0 => return format!("{cx}.lookup({})", quoted(chain)),
            [future @ .., _, last] if awaits == 1 && is_word(last, "await") => quoted(future),
            // With a `?` inside, the block needs to be told its error type.
            _ if text.contains('?') => format!("async {{ Ok::<_, Error>({}?) }}", quoted(chain)),
            _ => format!("async {{ {} }}", quoted(chain)),
        };
        format!("{cx}.lookup({future}).await{mark}")
    }
}

/// A chain on one line, spaced as its author wrote it.
fn quoted(chain: &[TokenTree]) -> String {
    let quote = |token: &TokenTree| {
        let TokenTree::Group(group) = token else {
            return token.to_string();
        };
        let text = group
            .span()
            .source_text()
            .unwrap_or_else(|| group.to_string());
        match group.delimiter() {
            _ if text.len() <= LONGEST_QUOTE && !text.contains('\n') => text,
            Delimiter::Brace => "{ … }".to_owned(),
            Delimiter::Bracket => "[…]".to_owned(),
            Delimiter::Parenthesis | Delimiter::None => "(…)".to_owned(),
        }
    };
    chain.iter().map(quote).collect()
}
