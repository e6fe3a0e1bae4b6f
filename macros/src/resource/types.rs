//! Works out the resource's ID, spec and state types from its handlers.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Type;

use super::block::Block;
use super::handler::Handlers;
use super::kind::{Kind, Role};
use super::syntax::{argument, is_named, text};

pub struct Types<'a> {
    /// What handlers borrow for the ID: `str` where the ID is a `String`.
    pub id: &'a Type,
    pub owned_id: TokenStream,
    pub spec: &'a Type,
    pub state: TokenStream,
}

impl<'a> Types<'a> {
    /// `None` if `create` or `read` is missing or misshapen.
    pub fn infer(block: &Block, handlers: &'a Handlers, runtime: &TokenStream) -> Option<Self> {
        let (create, read) = (handlers.shape(Kind::Create)?, handlers.shape(Kind::Read)?);
        let borrowed = |role| -> Vec<_> {
            handlers
                .shapes()
                .filter_map(|shape| shape.borrowed(role))
                .collect()
        };
        let state = match read
            .success()
            .and_then(|status| argument(status, "Status", 0))
        {
            Some(state) => state.to_token_stream(),
            None => hidden_state(block, &read.output, runtime),
        };
        let created = create.success().map(id_in_reply);
        let id = prevailing(read.borrowed(Role::Id)?, &borrowed(Role::Id), created);
        Some(Self {
            id,
            owned_id: owned(id, created, runtime),
            spec: prevailing(create.borrowed(Role::Spec)?, &borrowed(Role::Spec), None),
            state,
        })
    }
}

fn id_in_reply(reply: &Type) -> &Type {
    match argument(reply, "Done", 0) {
        Some(Type::Tuple(pair)) => pair.elems.first(),
        _ => argument(reply, "Accepted", 0),
    }
    .unwrap_or(reply)
}

/// Avoids the projection where it can: without `Clone`, it fails in every signature.
fn owned(id: &Type, created: Option<&Type>, runtime: &TokenStream) -> TokenStream {
    if is_named(id, "str") {
        quote!(#runtime::__private::String)
    } else if created.is_some_and(|created| text(created) == text(id)) {
        id.to_token_stream()
    } else {
        quote!(<#id as #runtime::__private::ToOwned>::Owned)
    }
}

/// `preferred`, unless it is outvoted. The handler that differs from the rest then gets the error.
fn prevailing<'a>(
    preferred: &'a Type,
    candidates: &[&'a Type],
    witness: Option<&Type>,
) -> &'a Type {
    let ballots: Vec<String> = candidates
        .iter()
        .copied()
        .chain(witness)
        .map(text)
        .collect();
    let votes = |ballot: &String| ballots.iter().filter(|other| *other == ballot).count();
    let to_beat = votes(&text(preferred));
    // A `str` or a slice can be borrowed from the preferred type, so it is no rival.
    let is_view = |ty: &Type| is_named(ty, "str") || matches!(ty, Type::Slice(_));
    let rival = candidates
        .iter()
        .zip(&ballots)
        .find(|(ty, ballot)| votes(ballot) > to_beat && !is_view(ty));
    rival.map_or(preferred, |(ty, _)| ty)
}

/// The state type, where `read`'s return type is an alias or a mistake.
fn hidden_state(block: &Block, output: &Type, runtime: &TokenStream) -> TokenStream {
    // A projection that fails is reported wherever the resource is used. Probing first makes it
    // succeed, and leaves one error at `read`. A constant can't depend on generic parameters, though.
    let layers = if may_be_generic(output, block) {
        quote!(2)
    } else {
        let probe = quote!(#runtime::__private::Probe::<#output>);
        quote!({
            use #runtime::__private::NoLayer as _;
            #probe::RESULT + #probe::STATUS
        })
    };
    quote!(<#output as #runtime::__private::StateOf<#layers>>::State)
}

fn may_be_generic(ty: &Type, block: &Block) -> bool {
    let generics = &block.generics;
    let types = generics.type_params().map(|parameter| &parameter.ident);
    let constants = generics.const_params().map(|parameter| &parameter.ident);
    let names: Vec<_> = types.chain(constants).collect();
    let written = text(ty);
    let mut words =
        written.split(|character: char| !character.is_alphanumeric() && character != '_');
    written.contains(['\'', '!'])
        || words.any(|word| word == "Self" || names.iter().any(|name| *name == word))
}
