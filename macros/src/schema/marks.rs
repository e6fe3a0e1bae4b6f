//! The options that let one struct be both a spec and a state, and `deletion_protection`.

use proc_macro2::Ident;
use quote::ToTokens;
use syn::spanned::Spanned;

use super::mistake;
use super::object::Field;
use super::options::{Container, FieldOptions, without_option};

/// A field can have at most one of these options.
const MARKS: [&str; 4] = ["result", "unreported", "create_only", "never_sent"];

pub(super) fn mark(options: &FieldOptions) -> Option<Ident> {
    options
        .flags()
        .find(|flag| MARKS.iter().any(|it| flag == it))
}

pub(super) fn check(field: &Field<'_>, container: &Container) -> darling::Result<()> {
    check_protection(field, container)?;
    let options = &field.options;
    let Some(mark) = mark(options).filter(|_| !options.skip.is_present()) else {
        return Ok(());
    };
    let named = |name| Ident::new(name, mark.span());
    let others = (options.for_attributes().filter(|option| *option != mark))
        .chain(options.default.iter().map(|_| named("default")))
        .chain(options.write_only.iter().map(|_| named("write_only")));
    let is_result = options.result.is_present();
    for other in others {
        let why = match other.to_string().as_str() {
            name if MARKS.contains(&name) => "a field has only one of them",
            "write_only" => "a write-only argument is never reported, and has its own rules",
            "sensitive" | "deprecated" => continue,
            "stable" | "keep" if is_result => continue,
            _ if is_result => "only the API gives a result its value",
            "computed" | "stable" | "keep" | "same" => "the API never shows this value",
            "replace" if mark == "never_sent" => "a new object would be no different",
            "replace_if" if mark != "unreported" => "no update could make the other changes",
            "deletion_protection" if mark == "create_only" => "no update could lift the protection",
            _ => continue,
        };
        let message = format!("`{mark}` and `{other}` don't go together, as {why}; remove one");
        return Err(mistake(&other, message));
    }
    Ok(())
}

fn check_protection(field: &Field<'_>, container: &Container) -> darling::Result<()> {
    let options = &field.options;
    if !options.deletion_protection.is_present() {
        return Ok(());
    }
    let ty = &field.source.ty;
    let message = if without_option(ty).to_token_stream().to_string() != "bool" {
        return Err(mistake(
            &ty.span(),
            "`deletion_protection` goes on a `bool`",
        ));
    } else if options.replace.is_present() || options.replace_if.is_some() {
        "only a replacement could lift this protection, and it forbids one; remove `replace`"
    } else if options.write_only.is_some() {
        "a destroy would not see a write-only flag; remove `write_only`"
    } else if container.replace_failed.is_present() || container.disposable.is_present() {
        "`replace_failed` and `disposable` replace an object unasked, which this flag forbids; remove one"
    } else {
        return Ok(());
    };
    Err(mistake(&options.deletion_protection.span(), message))
}

#[cfg(test)]
mod tests {
    use quote::quote;

    use crate::schema::derive_schema;

    #[test]
    fn each_misuse_is_one_error() {
        for (options, words) in [
            (quote!(result, never_sent), "only one of them"),
            (quote!(result, replace), "only the API gives"),
            (quote!(result, default), "only the API gives"),
            (quote!(result, one_of = [true]), "only the API gives"),
            (quote!(result, deletion_protection), "only the API gives"),
            (quote!(result, skip), "beside `skip`"),
            (quote!(unreported, write_only), "its own rules"),
            (quote!(unreported, keep), "never shows"),
            (quote!(create_only, computed), "never shows"),
            (quote!(create_only, replace_if = f), "no update could"),
            (quote!(create_only, deletion_protection), "no update could"),
            (quote!(never_sent, replace), "no different"),
            (quote!(deletion_protection, replace), "only a replacement"),
            (quote!(deletion_protection, write_only), "a destroy would"),
        ] {
            let input = quote!(
                struct S {
                    #[schema(#options)]
                    a: Option<bool>,
                }
            );
            let expansion = derive_schema(input, "host").to_string();
            assert_eq!(expansion.matches("compile_error").count(), 1, "{expansion}");
            assert!(expansion.contains(words), "{expansion}");
        }
    }

    #[test]
    fn protection_needs_a_bool_and_an_object_worth_keeping() {
        for (container, ty, words) in [
            (quote!(), quote!(String), "goes on a `bool`"),
            (quote!(#[schema(disposable)]), quote!(bool), "unasked"),
        ] {
            let input = quote!(#container struct S { #[schema(deletion_protection)] a: #ty });
            let expansion = derive_schema(input, "host").to_string();
            assert!(expansion.contains(words), "{expansion}");
        }
    }
}
