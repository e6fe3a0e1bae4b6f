//! The block's functions, each known by its position, and read only when a check needs it.

use std::cell::OnceCell;

use proc_macro2::Ident;
use syn::{FnArg, Pat};

use super::allow::{Lint, allowed};
use super::outline::Outline;
use super::reader;
use crate::resource::block::{Block, Function};
use crate::resource::report::Report;
use crate::resource::syntax::text;

pub struct Functions<'a> {
    pub block: &'a Block,
    all: Vec<Entry<'a>>,
}

struct Entry<'a> {
    function: &'a Function,
    name: String,
    allowed: Vec<Lint>,
    printed: OnceCell<String>,
    header: OnceCell<Header>,
    outline: OnceCell<Outline>,
}

/// What a function's signature says about its body.
#[derive(Default)]
pub struct Header {
    pub is_async: bool,
    pub returns_result: bool,
    /// The name of each parameter after `self`, unless it is a pattern.
    pub parameters: Vec<Option<String>>,
    /// The name of the one that is the `Cx`.
    pub cx: Option<String>,
}

impl<'a> Functions<'a> {
    /// Reports any mistake in their `allow` lists.
    pub fn of(block: &'a Block, report: &mut Report) -> Self {
        let entry = |function: &'a Function| Entry {
            function,
            name: function.name.to_string(),
            allowed: allowed(block.mode, function, report),
            printed: OnceCell::new(),
            header: OnceCell::new(),
            outline: OnceCell::new(),
        };
        let all = block.functions().map(entry).collect();
        Self { block, all }
    }

    pub fn get(&self, function: usize) -> &'a Function {
        self.all[function].function
    }

    /// One under `#[cfg]` may not be the one in this build, so it is left unread.
    pub fn named(&self, name: &Ident) -> Option<usize> {
        let name = name.to_string();
        (self.all.iter()).position(|entry| entry.name == name && entry.function.condition.is_none())
    }

    pub fn is_own_type(&self, name: &str) -> bool {
        name == "Self" || self.block.name == name
    }

    pub fn allowed(&self, function: usize) -> &[Lint] {
        &self.all[function].allowed
    }

    pub fn allows(&self, function: usize, lint: Lint) -> bool {
        self.allowed(function).contains(&lint)
    }

    /// The note that tells how to turn `lint` off for this function.
    pub fn how_to_allow(&self, function: usize, lint: Lint) -> String {
        lint.how_to_allow(self.block.mode, &self.all[function].name)
    }

    /// The body as text. Searching that is far cheaper than walking tokens.
    pub fn printed(&self, function: usize) -> &str {
        let entry = &self.all[function];
        entry
            .printed
            .get_or_init(|| entry.function.body.to_string())
    }

    /// Whether the body has the name of another of the block's functions.
    pub fn may_call_helper(&self, function: usize) -> bool {
        let (printed, own) = (self.printed(function), &self.all[function].name);
        (self.all.iter()).any(|other| other.name != *own && printed.contains(&other.name))
    }

    pub fn header(&self, function: usize) -> &Header {
        let entry = &self.all[function];
        entry.header.get_or_init(|| Header::of(entry.function))
    }

    pub fn outline(&self, function: usize) -> &Outline {
        let outline = &self.all[function].outline;
        outline.get_or_init(|| reader::outline(self, function))
    }

    /// `function` and each helper that it leads to, once.
    pub fn with_helpers(&self, function: usize) -> Vec<usize> {
        let (mut found, mut next) = (vec![function], 0);
        while let Some(&caller) = found.get(next) {
            next += 1;
            if !self.may_call_helper(caller) {
                continue;
            }
            for helper in self
                .outline(caller)
                .calls
                .iter()
                .filter_map(|call| call.helper)
            {
                if !found.contains(&helper) {
                    found.push(helper);
                }
            }
        }
        found
    }
}

impl Header {
    fn of(function: &Function) -> Self {
        let Ok((_, signature)) = function.parse_signature() else {
            return Self::default();
        };
        let mut header = Self {
            is_async: signature.asyncness.is_some(),
            returns_result: text(&signature.output).contains("Result")
                || function.kind.is_some_and(|kind| !kind.is_plain()),
            ..Self::default()
        };
        for input in &signature.inputs {
            let FnArg::Typed(input) = input else { continue };
            let name = match &*input.pat {
                Pat::Ident(pattern) => Some(pattern.ident.to_string()),
                _ => None,
            };
            // Under an alias, only its own name gives it away.
            let is_named_so = matches!(name.as_deref(), Some("cx" | "ctx" | "context"));
            if is_named_so || text(&input.ty).contains("Cx") {
                header.cx.clone_from(&name);
            }
            header.parameters.push(name);
        }
        header
    }
}
