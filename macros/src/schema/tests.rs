use proc_macro2::TokenStream;
use quote::quote;

use super::{derive_attribute, derive_schema};

#[track_caller]
fn assert_one_error(expansion: TokenStream, words: &str) {
    let expansion = expansion.to_string();
    assert_eq!(expansion.matches("compile_error").count(), 1, "{expansion}");
    assert!(expansion.contains(words), "{expansion}");
    assert!(expansion.contains("Attribute for S"), "{expansion}");
}

#[test]
fn each_mistake_on_a_struct_is_one_error() {
    for (input, words) in [
        (quote! { enum S {} }, "derive `Attribute`"),
        (
            quote! { struct S { #[schema(sensitve)] a: u8 } },
            "Did you mean `sensitive`",
        ),
        (quote! { struct S { diskSize: u8 } }, "lowercase"),
        (
            quote! { struct S { #[schema(rename = "")] a: u8 } },
            "lowercase",
        ),
        (
            quote! { struct S { a: u8, #[schema(rename = "a")] b: u8 } },
            "another field",
        ),
        (
            quote! { struct S { #[schema(skip, sensitive)] a: u8 } },
            "beside `skip`",
        ),
        (
            quote! { struct S { #[schema(computed, default)] a: u8 } },
            "never chooses",
        ),
        (
            quote! { struct S { #[schema(block, default)] a: B } },
            "can't have a `default`",
        ),
        (
            quote! { struct S { #[schema(rnage = 1..)] a: u8 } },
            "Did you mean `range`",
        ),
        (
            quote! { struct S { #[schema(range = 5)] a: u8 } },
            "write a range",
        ),
        (
            quote! { struct S { #[schema(range = -1..=-5)] a: i8 } },
            "no value is in",
        ),
        (
            quote! { struct S { #[schema(length = 1..1)] a: String } },
            "no value is in",
        ),
        (
            quote! { struct S { #[schema(pattern = "(")] a: String } },
            "no regular expression",
        ),
        (
            quote! { struct S { #[schema(one_of = [])] a: String } },
            "list the values",
        ),
        (
            quote! { struct S { #[schema(each())] a: Vec<u8> } },
            "needs a rule",
        ),
        (
            quote! { struct S { #[schema(skip, range = 1..)] a: u8 } },
            "beside `skip`",
        ),
        (
            quote! { struct S { #[schema(requires = b)] a: Option<u8> } },
            "no field `b`",
        ),
        (
            quote! { struct S { #[schema(requires = "b")] a: Option<u8> } },
            "without quotes",
        ),
        (
            quote! { struct S { #[schema(conflicts_with = a)] a: Option<u8> } },
            "to itself",
        ),
        (
            quote! { struct S { #[schema(requires = b)] a: Option<u8>, #[schema(skip)] b: u8 } },
            "no user can set",
        ),
        (
            quote! { struct S { #[schema(replace, replace_if = f)] a: u8 } },
            "never asked",
        ),
        (
            quote! { struct S { #[schema(deprecated)] a: u8 } },
            "what to do instead",
        ),
        (
            quote! { struct S { #[schema(env = "$HOME")] a: u8 } },
            "name a variable",
        ),
        (
            quote! { #[schema(exactly_one_of(a))] struct S { a: Option<u8> } },
            "at least two",
        ),
        (
            quote! { #[schema(validate = f)] struct S { a: u8 } },
            "name the fields",
        ),
        (
            quote! { #[schema(length = 1..)] struct S { a: u8 } },
            "goes on a field",
        ),
        (quote! { struct S { children: Vec<S> } }, "contain itself"),
        (
            quote! { #[schema(version = 1)] struct S {} },
            "needs a hook",
        ),
        (
            quote! { #[schema(upgrade = hook)] struct S {} },
            "never run",
        ),
    ] {
        assert_one_error(derive_schema(input, "host"), words);
    }
}

#[test]
fn each_mistake_on_a_type_is_one_error() {
    for (input, words) in [
        (quote! { struct S { a: u8 } }, "derive `Schema`"),
        (
            quote! { struct S(#[schema(sensitive)] String); },
            "on the fields",
        ),
        (
            quote! { #[schema(length = 1..)] enum S { A } },
            "variants are the rule",
        ),
        (
            quote! { #[schema(replace_failed)] struct S(u8); },
            "derives `Schema`",
        ),
        (quote! { enum S { A(u8) } }, "a variant with fields"),
        (quote! { enum S { HttpProxy, HTTPProxy } }, "http_proxy"),
    ] {
        assert_one_error(derive_attribute(input, "host"), words);
    }
}

#[test]
fn a_namesake_from_another_module_is_no_recursion() {
    let expansion = derive_schema(quote! { struct S { inner: api::S } }, "host");
    assert!(!expansion.to_string().contains("compile_error"));
}

#[test]
fn the_code_names_only_the_crate_that_exported_the_derive() {
    let input = quote! { struct S { #[schema(replace)] #[terraform(default = 1)] a: u8 } };
    let expansion = derive_schema(input, "host").to_string();
    assert!(
        expansion.contains(". replace () . default ("),
        "{expansion}"
    );
    assert!(!expansion.contains("crudline"), "{expansion}");
}
