//! The `#[resource]` and `#[ephemeral]` attributes. `mode` and `kind` say how they differ.
//!
//! | Stage | Files |
//! | --- | --- |
//! | Parse | `settings` and `entry` for the arguments, `block`, `attributes` and `handler` for the item |
//! | Wait for what only the compiler knows | `relay` |
//! | Check | `fields` on the struct, `signature` and `body/` within a handler, `check/` across settings and handlers |
//! | Expand | `expand`, with `types`, `constants`, `methods` and `ephemeral` |
//!
//! No stage stops at a mistake. Each adds to one `Report`, and the author's item is always emitted.

mod attributes;
mod block;
mod body;
mod check;
mod constants;
mod entry;
mod ephemeral;
mod expand;
mod fields;
mod handler;
mod kind;
mod methods;
mod mode;
mod relay;
pub(crate) mod report;
mod settings;
mod signature;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;
mod types;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use block::{Block, Struct};
use handler::Handlers;
pub use mode::Mode;
use relay::Resumed;
use report::Report;
use settings::{Place, Settings};

pub fn attribute(mode: Mode, arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut report = Report::default();
    let (arguments, item) = attributes::merge_stacked(mode, arguments, item);
    let keyword = syntax::item_keyword(&item);
    let at = keyword.as_ref().map_or_else(Span::call_site, Ident::span);
    let output = match &keyword {
        Some(keyword) if keyword == "impl" => on_impl(mode, arguments, item, &mut report),
        _ if mode == Mode::Ephemeral => {
            report.at(
                at,
                "`#[ephemeral]` goes on a plain `impl` block",
                "put it, with its settings, on the `impl` block that holds `open`",
            );
            item
        }
        Some(keyword) if keyword == "struct" => on_struct(arguments, item, &mut report),
        _ => {
            report.at(
                at,
                "`#[resource]` goes on a struct or on its `impl` block",
                "put it, with its settings, on the `impl` block that holds `create` and `read`",
            );
            match keyword {
                // Its block will still look for these settings.
                Some(keyword) if keyword == "enum" => on_struct(arguments, item, &mut report),
                _ => item,
            }
        }
    };
    quote!(#output #report)
}

pub fn resume(input: TokenStream) -> TokenStream {
    let resumed = match Resumed::parse(input) {
        Ok(resumed) => resumed,
        Err(error) => return error.into_compile_error(),
    };
    let mut report = Report::default();
    if resumed.settings.place == Place::Nowhere {
        check::no_settings(&resumed.block, &mut report);
    }
    implement(&resumed.block, &resumed.settings, &resumed.decided, report)
}

fn on_struct(arguments: TokenStream, item: TokenStream, report: &mut Report) -> TokenStream {
    match syn::parse2::<Struct>(item.clone()) {
        Ok(parsed) => {
            let is_misplaced = report.count() > 0;
            let settings = Settings::parse(Mode::Managed, arguments, Place::Struct, report);
            let published = relay::publish(&parsed, &settings);
            let markers = expand::struct_markers(&parsed, &settings, is_misplaced);
            let item = fields::without_unshareable(item, &settings.runtime());
            quote!(#item #published #markers)
        }
        // The compiler parses an item before its attributes run, and has reported this already.
        Err(_) => item,
    }
}

fn on_impl(
    mode: Mode,
    arguments: TokenStream,
    item: TokenStream,
    report: &mut Report,
) -> TokenStream {
    let block = match Block::parse(mode, item.clone()) {
        Ok(block) => block,
        Err(error) => {
            let Some((name, inherent)) = block::without_trait(mode, &item) else {
                report.push(error);
                return item;
            };
            let (attribute, implemented) = (mode.attribute(), mode.trait_name());
            report.at(
                name.span(),
                format!(
                    "`#[{attribute}]` implements `{implemented}` itself, from a plain `impl` block"
                ),
                format!("remove `{implemented} for`"),
            );
            return on_impl(mode, arguments, inherent, report);
        }
    };
    let generated = if arguments.is_empty() && mode == Mode::Managed {
        relay::fetch_settings(&block)
    } else {
        let settings = Settings::parse(mode, arguments, Place::Impl, report);
        implement(&block, &settings, &[], Report::default())
    };
    let inherent = expand::inherent_impl(&block);
    quote!(#inherent #generated)
}

/// `decided` holds the value of each `#[cfg]` in the block that the compiler has evaluated so far.
fn implement(
    block: &Block,
    settings: &Settings,
    decided: &[bool],
    mut report: Report,
) -> TokenStream {
    if let Some(predicate) = block.conditions().nth(decided.len()) {
        return relay::decide(predicate, block, settings, decided);
    }
    let handlers = Handlers::collect(block, decided, &mut report);
    check::resource(block, settings, &handlers, &mut report);
    match block.mode {
        Mode::Managed => expand::resource(block, settings, &handlers, report),
        Mode::Ephemeral => expand::ephemeral(block, settings, &handlers, &report),
    }
}
