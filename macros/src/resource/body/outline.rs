//! What the checks know about one function: its calls, and the paths that lead through them.

use std::rc::Rc;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};

pub struct Outline {
    /// Every call that is written in the function, even in a closure. Nodes index into this.
    pub calls: Vec<Call>,
    /// What runs as part of the function, in order.
    pub nodes: Vec<Node>,
}

#[derive(Clone)]
pub enum Node {
    Call(usize),
    /// A `cx.lookup`, with the nodes of the future that it is given.
    Lookup(usize, Vec<Node>),
    /// Exactly one of these runs.
    Branches(Vec<Vec<Node>>),
    Loop(Loop),
    /// An `async` block that is awaited. A `return` inside leaves only the block.
    Async(Vec<Node>),
    Return,
    Break,
    Continue,
}

#[derive(Clone)]
pub struct Loop {
    pub keyword: Span,
    /// It is a `for` over a collection, as opposed to a range.
    pub is_over_items: bool,
    pub body: Vec<Node>,
}

pub struct Call {
    pub name: Ident,
    pub form: Form,
    pub arguments: TokenStream,
    /// The position of the block's function that it calls.
    pub helper: Option<usize>,
    pub is_awaited: bool,
    /// It is a statement of its own, so nothing uses its value.
    pub is_dropped: bool,
    pub failure: Failure,
    pub part: Part,
    /// The chain of calls that it is in, as far as that can fail, for quoting in an error.
    pub written: Rc<[TokenTree]>,
}

#[derive(PartialEq, Eq)]
pub enum Form {
    /// With the path segment before its name, if there is one.
    Function(Option<String>),
    Method,
    /// A method of something that came from `Accepted::new`.
    MethodOfAccepted,
    Macro,
}

/// What the code around a call shows about its errors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// Nothing treats its value as a `Result`.
    Unseen,
    /// Its `Result` is matched, converted or returned.
    Handled,
    /// Its `Result` meets a `?`, so the code after it runs only if it worked.
    Propagated,
}

/// The part that an awaited call plays in talking to the API.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// It is a request of its own.
    Request,
    /// It opens the connection for a request that follows.
    Opening,
    /// It goes on with an earlier request, as decoding the reply does.
    Sequel,
    /// It waits for a lock, a permit or a timer in this process.
    Local,
    /// It is `cx.lookup`.
    Lookup,
    /// It belongs to a lookup, but runs before or after the future that the lookup is given.
    OutsideLookup,
}

impl Call {
    /// Whether it is `qualifier::name(…)`.
    pub fn is(&self, qualifier: &str, name: &str) -> bool {
        self.name == name && matches!(&self.form, Form::Function(Some(ours)) if ours == qualifier)
    }
}
