//! `#[schema(id = "{owner}/{name}")]`: the type of an ID that is made of fields.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, LitStr, Path, Type};

use super::mistake;
use super::object::Field;

/// Types that have no value, several, or one that doesn't survive being written as text.
const NO_PARTS: [&str; 8] = [
    "Option", "Vec", "BTreeSet", "HashSet", "BTreeMap", "HashMap", "f32", "f64",
];

pub(super) struct Template<'a> {
    prefix: String,
    /// Each part, and the text that follows it.
    parts: Vec<(&'a Field<'a>, String)>,
}

/// Reads the struct's template, if it has one, and checks each field's `in_place` against it.
pub(super) fn parse<'a>(
    source: Option<&LitStr>,
    input: &DeriveInput,
    fields: &'a [Field<'a>],
) -> darling::Result<Option<Template<'a>>> {
    let template = source.map(|source| match input.generics.params.is_empty() {
        true => Template::parse(&source.value(), fields).map_err(|why| mistake(source, why)),
        false => Err(mistake(source, "a generic struct can't have an `id`")),
    });
    let template = template.transpose()?;
    for field in fields.iter().filter(|it| it.options.in_place.is_present()) {
        let options = &field.options;
        let message = if !template.as_ref().is_some_and(|it| it.has(field)) {
            "`in_place` is for a field that the struct's `id = \"…\"` names; remove it"
        } else if options.replace.is_present() || options.replace_if.is_some() {
            "`in_place` says that no change replaces the object; remove it, or `replace`"
        } else {
            continue;
        };
        return Err(mistake(&options.in_place.span(), message));
    }
    Ok(template)
}

impl<'a> Template<'a> {
    fn parse(text: &str, fields: &'a [Field<'a>]) -> Result<Self, String> {
        let mut pieces = text.split('{');
        let mut template = Self {
            prefix: pieces.next().unwrap_or_default().to_owned(),
            parts: Vec::new(),
        };
        for piece in pieces {
            let (name, after) = piece.split_once('}').ok_or("a `{` has no `}`")?;
            let field = (fields.iter().find(|field| field.ident.unraw() == name))
                .ok_or_else(|| format!("this struct has no field `{name}`"))?;
            if template.has(field) {
                return Err(format!("`{name}` is in this ID twice"));
            }
            check_part(field).map_err(|why| format!("`{name}` can't be part of an ID: {why}"))?;
            template.parts.push((field, after.to_owned()));
        }
        let Some(((_, suffix), others)) = template.parts.split_last() else {
            return Err("name the ID's fields, as in `id = \"{owner}/{name}\"`".to_owned());
        };
        let mut ends = others.iter().map(|(_, after)| after);
        let is_separator = |c: char| c.is_ascii_punctuation() && c != '%';
        if !ends.all(|after| after.starts_with(is_separator))
            || !(suffix.is_empty() || suffix.starts_with(is_separator))
        {
            return Err("follow each part with a separator, such as `/` or `:`".to_owned());
        }
        let has_stray_brace = text.matches('}').count() > template.parts.len();
        if has_stray_brace || text.contains(char::is_whitespace) {
            return Err("an ID's template has no space, and no `}` without a `{`".to_owned());
        }
        Ok(template)
    }

    fn has(&self, field: &Field<'_>) -> bool {
        self.parts.iter().any(|(part, _)| part.ident == field.ident)
    }

    /// An ID stays as it is, unless the author says that an update can change it.
    pub fn implied_option(&self, field: &Field<'_>) -> Option<TokenStream> {
        let options = &field.options;
        let is_fixed =
            self.has(field) && !options.in_place.is_present() && options.replace_if.is_none();
        is_fixed.then(|| match options.result.is_present() {
            true => quote!(.stable()),
            false => quote!(.replace()),
        })
    }

    /// An expression of the type `IdTemplate`.
    pub fn constant(&self, root: &Path) -> TokenStream {
        let prefix = &self.prefix;
        let parts = (self.parts.iter()).map(|(Field { name, .. }, after)| quote!((#name, #after)));
        quote!(#root::__private::id::IdTemplate::new(#prefix, &[#(#parts),*]))
    }

    /// The ID's type, and the way to it from the struct.
    pub fn items(&self, input: &DeriveInput, root: &Path) -> TokenStream {
        let (owner, visibility) = (&input.ident, &input.vis);
        let id = format_ident!("{owner}Id", span = owner.span());
        let (support, template) = (quote!(#root::__private::id), self.constant(root));
        let parts = || self.parts.iter().map(|(field, _)| *field);
        let idents = Vec::from_iter(parts().map(|field| field.ident));
        let names = Vec::from_iter(parts().map(|field| &field.name));
        let declarations = parts().map(|Field { ident, source, .. }| {
            let (visibility, ty) = (&source.vis, &source.ty);
            let about = format!("The object's `{ident}`.");
            quote!(#[doc = #about] #visibility #ident: #ty)
        });
        let copy = |Field { ident, source, .. }: &Field<'_>| {
            let function = quote_spanned!(source.ty.span()=> copy);
            quote!(#support::#function(&self.#ident))
        };
        let copies = Vec::from_iter(parts().map(copy));
        let arguments = parts().filter(|field| !field.options.result.is_present());
        let fills = arguments.map(|field| {
            let (ident, copy) = (field.ident, copy(field));
            quote!(object.#ident = #copy;)
        });
        let about =
            format!("The ID of a [`{owner}`], which is printed and parsed by its template.");
        let (result, text) = (
            quote!(::core::result::Result),
            quote!(#root::__private::String),
        );
        quote! {
            #[doc = #about]
            #visibility struct #id { #(#declarations),* }

            #[allow(dead_code)]
            impl #owner {
                /// The ID that these fields make.
                #visibility fn id(&self) -> #id { #id { #(#idents: #copies),* } }
            }

            #[allow(dead_code, unused_mut)]
            impl #id {
                /// Sets the arguments that are part of this ID, for an API whose replies leave them out.
                #[must_use]
                #visibility fn fill(&self, mut object: #owner) -> #owner { #(#fills)* object }

                fn __text(&self) -> #text {
                    let parts = [#((#names, #root::__private::Attribute::to_value(&self.#idents))),*];
                    #template.format(&#root::__private::object(parts)).unwrap_or_default()
                }
            }

            #[automatically_derived]
            impl ::core::clone::Clone for #id {
                fn clone(&self) -> Self { Self { #(#idents: #copies),* } }
            }
            #[automatically_derived]
            impl ::core::fmt::Display for #id {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result { f.pad(&self.__text()) }
            }
            #[automatically_derived]
            impl ::core::fmt::Debug for #id {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    ::core::fmt::Debug::fmt(&self.__text(), f)
                }
            }
            #[automatically_derived]
            impl ::core::cmp::PartialEq for #id {
                fn eq(&self, other: &Self) -> ::core::primitive::bool { self.__text() == other.__text() }
            }
            #[automatically_derived]
            impl ::core::cmp::Eq for #id {}
            #[automatically_derived]
            impl ::core::hash::Hash for #id {
                fn hash<H: ::core::hash::Hasher>(&self, hasher: &mut H) { ::core::hash::Hash::hash(&self.__text(), hasher) }
            }
            #[automatically_derived]
            impl ::core::str::FromStr for #id {
                type Err = #support::IdError;
                fn from_str(text: &::core::primitive::str) -> #result<Self, Self::Err> {
                    let parts = #support::parse::<#owner>(#template, text)?;
                    #result::Ok(Self { #(#idents: #support::part(#template, &parts, #names)?),* })
                }
            }
            #[automatically_derived]
            impl #support::Serialize for #id {
                fn serialize<S: #support::Serializer>(&self, serializer: S) -> #result<S::Ok, S::Error> {
                    serializer.collect_str(self)
                }
            }
            #[automatically_derived]
            impl<'de> #support::Deserialize<'de> for #id {
                fn deserialize<D: #support::Deserializer<'de>>(deserializer: D) -> #result<Self, D::Error> {
                    #support::deserialize(deserializer)
                }
            }
        }
    }
}

fn check_part(
    Field {
        options, source, ..
    }: &Field<'_>,
) -> Result<(), &'static str> {
    let last = match &source.ty {
        Type::Path(ty) => ty.path.segments.last(),
        _ => None,
    };
    if options.skip.is_present() {
        Err("it is `skip`")
    } else if options.sensitive.is_present() || options.write_only.is_some() {
        Err("it is a secret, and IDs are printed")
    } else if options.create_only.is_present() || options.never_sent.is_present() {
        Err("it can change with no call")
    } else if last.is_some_and(|last| NO_PARTS.iter().any(|name| last.ident == name)) {
        Err("a part is always one string, whole number or bool")
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use quote::quote;

    use crate::schema::derive_schema;

    #[test]
    fn each_misuse_is_one_error() {
        let plain = quote!(b: u8);
        for (template, second, words) in [
            ("a/b", &plain, "name the ID's fields"),
            ("{a}/{c}", &plain, "no field `c`"),
            ("{a}/{b", &plain, "has no `}`"),
            ("{a}/b}", &plain, "no `}` without"),
            ("{a}/{a}", &plain, "twice"),
            ("{a}{b}", &plain, "with a separator"),
            ("{a}x{b}", &plain, "with a separator"),
            ("{a}/ {b}", &plain, "no space"),
            ("{a}/{b}", &quote!(b: Option<u8>), "always one"),
            ("{a}/{b}", &quote!(#[schema(sensitive)] b: u8), "a secret"),
            ("{a}/{b}", &quote!(#[schema(skip)] b: u8), "it is `skip`"),
            ("{a}/{b}", &quote!(#[schema(never_sent)] b: u8), "no call"),
            ("{a}", &quote!(#[schema(in_place)] b: u8), "is for a field"),
            (
                "{b}",
                &quote!(#[schema(in_place, replace)] b: u8),
                "or `replace`",
            ),
        ] {
            let input = quote!(#[schema(id = #template)] struct S { a: u8, #second });
            let expansion = derive_schema(input, "host").to_string();
            assert_eq!(expansion.matches("compile_error").count(), 1, "{expansion}");
            assert!(expansion.contains(words), "{template}: {expansion}");
        }
    }
}
