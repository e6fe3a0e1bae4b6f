//! Reads an operand and the methods, `.await`s and `?`s that follow it.

use std::mem;
use std::rc::Rc;

use proc_macro2::{Group, Ident, TokenStream, TokenTree};

use super::names;
use super::outline::{Call, Failure, Form, Node, Part};
use super::reader::{Read, Reader};
use super::tokens::{arguments, skip_turbofish};
use crate::resource::syntax::is_punct;

/// What is known about the value of an expression.
#[derive(Clone, Default)]
pub struct Value {
    /// The call that it comes straight from.
    pub call: Option<usize>,
    /// The awaited calls whose outcome it is. If it is used as a `Result`, they can fail.
    pub results: Vec<usize>,
    /// What awaiting it would run, if it is a future whose nodes are in sight.
    future: Vec<Node>,
    /// The variable or field that it is read from.
    name: String,
    /// It comes from a local variable or an `.await`, and not straight from `self` or a function.
    is_local: bool,
    /// It is an API's reply, still to be decoded.
    pub is_reply: bool,
    is_from_lookup: bool,
    is_accepted: bool,
}

impl Value {
    pub fn future(node: Node, results: Vec<usize>) -> Self {
        Self {
            future: vec![node],
            results,
            ..Self::default()
        }
    }

    pub fn one_of(values: impl IntoIterator<Item = Self>) -> Self {
        Self {
            results: values.into_iter().flat_map(|value| value.results).collect(),
            ..Self::default()
        }
    }
}

impl Reader<'_> {
    /// `tokens` start with something other than punctuation, which is always consumed.
    pub fn chain<'t>(&mut self, tokens: &'t [TokenTree]) -> Read<'t> {
        let first_call = self.calls.len();
        let (mut value, mut rest) = self.operand(tokens);
        let mut own_calls = Vec::from_iter(value.call);
        // How many tokens are left after the last link that bears on a failure.
        let mut after_failure = None;
        loop {
            let bears_on_failure;
            (value, rest, bears_on_failure) = match rest {
                [mark, after @ ..] if is_punct(mark, '?') => {
                    let is_outcome = !value.results.is_empty();
                    (self.propagated(value), after, is_outcome)
                }
                [dot, TokenTree::Ident(word), after @ ..]
                    if is_punct(dot, '.') && word == "await" =>
                {
                    let value = self.awaited(value, word);
                    own_calls.extend(&value.results);
                    (value, after, true)
                }
                [dot, TokenTree::Ident(name), after @ ..] if is_punct(dot, '.') => {
                    if let Some((arguments, after)) = arguments(after) {
                        let converts =
                            !value.results.is_empty() && names::converts_error(&name.to_string());
                        let value = self.method(value, name, arguments);
                        own_calls.extend(value.call);
                        (value, after, converts)
                    } else {
                        (field(&value, name.to_string()), after, false)
                    }
                }
                [dot, TokenTree::Literal(_), after @ ..] if is_punct(dot, '.') => {
                    (field(&value, String::new()), after, false)
                }
                _ => break,
            };
            if bears_on_failure {
                after_failure = Some(rest.len());
            }
        }

        // In `check_response(request.send().await?, …).await`, the whole of it is the one call.
        let is_sequel = |call: &usize| self.calls[*call].part == Part::Sequel;
        if own_calls.first().is_some_and(is_sequel) {
            own_calls.extend(first_call..self.calls.len());
        } else {
            // Those from a block or a variable have chains of their own.
            own_calls.retain(|call| self.calls[*call].written.is_empty());
        }
        let length = tokens.len() - after_failure.unwrap_or(rest.len());
        let written: Rc<[TokenTree]> = tokens[..length].into();
        for call in own_calls {
            self.calls[call].written = written.clone();
        }
        (value, rest)
    }

    pub fn may_fail(&mut self, value: &Value, failure: Failure) {
        for &call in &value.results {
            self.calls[call].failure = failure;
        }
    }

    fn operand<'t>(&mut self, tokens: &'t [TokenTree]) -> Read<'t> {
        if let Some(read) = self.control_flow(tokens) {
            return read;
        }
        match tokens {
            [TokenTree::Ident(first), rest @ ..] => self.path(first, rest),
            [TokenTree::Group(group), rest @ ..] => (self.block(group), rest),
            _ => (Value::default(), tokens.get(1..).unwrap_or_default()),
        }
    }

    /// A variable, or a call of a function or macro.
    fn path<'t>(&mut self, first: &'t Ident, mut rest: &'t [TokenTree]) -> Read<'t> {
        let (mut qualifier, mut name) = (None, first);
        while let [one, two, TokenTree::Ident(next), after @ ..] = skip_turbofish(rest)
            && is_punct(one, ':')
            && is_punct(two, ':')
        {
            (qualifier, name, rest) = (Some(name.to_string()), next, after);
        }
        if let Some((arguments, after)) = arguments(rest) {
            return (self.function(qualifier, name, arguments), after);
        }
        match skip_turbofish(rest) {
            [bang, TokenTree::Group(arguments), after @ ..] if is_punct(bang, '!') => {
                (self.macro_call(name, arguments), after)
            }
            [bang, _, TokenTree::Group(_), after @ ..]
                if is_punct(bang, '!') && name == "macro_rules" =>
            {
                (Value::default(), after)
            }
            rest => (self.variable(name.to_string()), rest),
        }
    }

    fn variable(&mut self, name: String) -> Value {
        let known = self.variables.get_mut(&name).map(|stored| Value {
            // A future runs only once.
            future: mem::take(&mut stored.future),
            ..stored.clone()
        });
        let known = known.unwrap_or_default();
        Value {
            is_local: name != "self",
            is_reply: known.is_reply || names::is_reply(&name),
            name,
            ..known
        }
    }

    fn function(&mut self, qualifier: Option<String>, name: &Ident, arguments: &Group) -> Value {
        let is_ours = (qualifier.as_deref()).is_some_and(|ty| self.functions.is_own_type(ty));
        let mut value = if !is_ours && names::joins(&name.to_string()) {
            self.joined(name, arguments)
        } else {
            self.call(
                Value::default(),
                name,
                Form::Function(qualifier),
                arguments,
                is_ours,
            )
        };
        value.is_accepted = (value.call).is_some_and(|call| self.calls[call].is("Accepted", "new"));
        value
    }

    fn method(&mut self, receiver: Value, name: &Ident, arguments: &Group) -> Value {
        let method = name.to_string();
        if method == "lookup" && self.cx == Some(&receiver.name) {
            return self.lookup(name, arguments);
        }
        if names::needs_result(&method) {
            self.may_fail(&receiver, Failure::Handled);
        }
        let keeps_reply = names::keeps_reply(&method);
        let mut results = receiver.results.clone();
        results.retain(|_| names::keeps_result(&method));
        let inherited = Value {
            is_local: receiver.is_local,
            is_reply: receiver.is_reply && keeps_reply,
            is_from_lookup: receiver.is_from_lookup && keeps_reply,
            // A call without arguments, such as `self.pool()`, counts as a field of that name.
            name: match arguments.stream().is_empty() {
                true => method.clone(),
                false => String::new(),
            },
            is_accepted: receiver.is_accepted,
            ..Value::default()
        };
        let form = if receiver.is_accepted {
            Form::MethodOfAccepted
        } else {
            Form::Method
        };
        let is_ours = receiver.name == "self";
        let called = self.call(receiver, name, form, arguments, is_ours);
        results.extend(called.results);
        results.extend(called.call.filter(|_| names::checks_status(&method)));
        Value {
            call: called.call,
            future: called.future,
            results,
            ..inherited
        }
    }

    /// `is_ours` says that it is called on the block's own type, and so may be a helper.
    fn call(
        &mut self,
        receiver: Value,
        name: &Ident,
        form: Form,
        arguments: &Group,
        is_ours: bool,
    ) -> Value {
        let given = self.list(arguments);
        let call = self.record(name, form, arguments.stream());
        let helper = is_ours.then(|| self.functions.named(name)).flatten();
        self.calls[call].helper = helper;
        self.calls[call].part = part(&name.to_string(), &receiver, &given);

        // What is given a future, as `timeout` or `Box::pin` is, is taken to run that and no more.
        let mut value = Value::default();
        if !name.to_string().starts_with("spawn") {
            for wrapped in [receiver].into_iter().chain(given) {
                if !wrapped.future.is_empty() {
                    value.future.extend(wrapped.future);
                    value.results.extend(wrapped.results);
                }
            }
        }
        if !helper.is_some_and(|helper| self.functions.header(helper).is_async) {
            self.nodes.push(Node::Call(call));
        } else if value.future.is_empty() {
            value = Value::future(Node::Call(call), vec![call]);
        }
        value.call = Some(call);
        value
    }

    fn lookup(&mut self, name: &Ident, arguments: &Group) -> Value {
        let first_step = self.nodes.len();
        let given = self.list(arguments);
        let future: Vec<_> = given.into_iter().flat_map(|value| value.future).collect();
        // An `.await` among the arguments has ended, or failed, before the lookup begins.
        for node in &self.nodes[first_step..] {
            if let Node::Call(call) = *node
                && self.calls[call].part != Part::Local
            {
                self.calls[call].part = Part::OutsideLookup;
            }
        }
        let call = self.record(name, Form::Method, arguments.stream());
        self.calls[call].part = Part::Lookup;
        Value {
            call: Some(call),
            is_from_lookup: true,
            ..Value::future(Node::Lookup(call, future), Vec::new())
        }
    }

    fn macro_call(&mut self, name: &Ident, arguments: &Group) -> Value {
        let spelt = name.to_string();
        if names::joins(&spelt) {
            return self.joined(name, arguments);
        }
        if names::evaluates_arguments(&spelt)
            || (names::logs(&spelt) && arguments.to_string().contains("await"))
        {
            self.list(arguments);
        }
        self.record(name, Form::Macro, TokenStream::new());
        if names::never_returns(&spelt) {
            self.nodes.push(Node::Return);
        }
        Value::default()
    }

    fn joined(&mut self, name: &Ident, arguments: &Group) -> Value {
        // A lookup that runs beside a write may fail after it, so it counts as coming after.
        let mut futures = self.list(arguments);
        futures.sort_by_key(|future| future.is_from_lookup);
        for future in futures {
            let outcome = self.awaited(future, name);
            self.may_fail(&outcome, Failure::Handled);
        }
        // Its nodes have been taken, so awaiting it is no further call.
        Value::future(Node::Async(Vec::new()), Vec::new())
    }

    fn awaited(&mut self, mut value: Value, keyword: &Ident) -> Value {
        let is_in_sight = !value.future.is_empty();
        self.nodes.append(&mut value.future);
        if !is_in_sight && value.call.is_none() {
            let call = self.record(keyword, Form::Method, TokenStream::new());
            self.nodes.push(Node::Call(call));
            value.call = Some(call);
        }
        if let Some(call) = value.call.take() {
            self.calls[call].is_awaited = true;
            value.is_reply |= self.calls[call].name == "send";
            if !is_in_sight {
                value.results = vec![call];
            }
        }
        value.is_local = true;
        value.name.clear();
        value
    }

    fn propagated(&mut self, mut value: Value) -> Value {
        self.may_fail(&value, Failure::Propagated);
        value.results.clear();
        value.call = None;
        value
    }

    fn record(&mut self, name: &Ident, form: Form, arguments: TokenStream) -> usize {
        self.calls.push(Call {
            name: name.clone(),
            form,
            arguments,
            helper: None,
            is_awaited: false,
            is_dropped: false,
            failure: Failure::Unseen,
            part: Part::Request,
            written: Rc::new([]),
        });
        self.calls.len() - 1
    }
}

fn part(name: &str, receiver: &Value, arguments: &[Value]) -> Part {
    let reads_receiver = receiver.is_local && names::reads_body(name);
    let decodes = names::decodes(name);
    if names::waits(name) {
        Part::Request
    } else if (names::locks(name) && arguments.is_empty()) || name == "sleep" {
        Part::Local
    } else if names::opens_connection(name, &receiver.name, arguments.len()) {
        Part::Opening
    } else if (reads_receiver && receiver.is_from_lookup)
        || (decodes && arguments.iter().any(|given| given.is_from_lookup))
    {
        Part::OutsideLookup
    } else if reads_receiver
        || decodes
        || (names::completes(name) && arguments.is_empty())
        || (receiver.is_reply && arguments.is_empty())
        || arguments.iter().any(|given| given.is_reply)
    {
        Part::Sequel
    } else {
        Part::Request
    }
}

fn field(of: &Value, name: String) -> Value {
    Value {
        name,
        is_local: of.is_local,
        ..Value::default()
    }
}
