//! `#[derive(Schema)]`: a struct's fields as attributes.

use std::collections::HashSet;

use darling::FromAttributes;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Fields, Ident, Path};

use super::options::{
    Advice, Container, DefaultValue, FieldOptions, Variables, description, without_option,
};
use super::rules::call;
use super::{id, impl_attribute, impl_schema, marks, mistake, relations, write_only};

pub(super) struct Field<'a> {
    pub ident: &'a Ident,
    pub source: &'a syn::Field,
    pub name: String,
    pub options: FieldOptions,
}

pub(super) fn expand(
    input: &DeriveInput,
    container: &Container,
    root: &Path,
) -> darling::Result<TokenStream> {
    let fields = parse(input, container)?;
    let template = id::parse(container.id.as_ref(), input, &fields)?;
    let attributes = || {
        fields
            .iter()
            .filter(|field| !field.options.skip.is_present())
    };

    let entries = attributes().map(
        |Field {
             ident,
             source,
             name,
             ..
         }| {
            let ty = &source.ty;
            quote!((#name, <#ty as #root::__private::Attribute>::to_value(&self.#ident)))
        },
    );
    let attribute = impl_attribute(
        input,
        root,
        &quote! {
            #root::__private::Type::named::<Self>(|| {
                #root::__private::Type::object(<Self as #root::__private::Schema>::fields())
                    .with_deprecation(<Self as #root::__private::Schema>::DEPRECATED)
            })
        },
        &quote!(#root::__private::object([#(#entries),*])),
        &from_value(&fields, root),
    );

    let descriptors = (fields
        .iter()
        .zip(relations::calls(container, &fields, root)?))
    .filter(|(field, _)| !field.options.skip.is_present())
    .map(|(field, relations)| {
        let descriptor = field.descriptor(&relations, &fields, root);
        let implied = template.as_ref().and_then(|id| id.implied_option(field));
        quote!(#descriptor #implied)
    });
    let id_constant = template.iter().map(|id| id.constant(root));
    let id_items = template.as_ref().map(|id| id.items(input, root));
    let from_state = from_state(&fields, root);
    let deprecated = container.deprecated.iter().map(|Advice(advice)| advice);
    let replace_failed = container.replace_failed.is_present();
    let disposable = container.disposable.is_present();
    let about = description(&input.attrs);
    let version = container.version.map_or(0, |version| *version);
    let upgrade = container.upgrade.iter().map(|hook| {
        quote! {
            fn upgrade(__from: ::core::primitive::u32, __state: &mut #root::__private::Attributes)
                -> ::core::result::Result<(), #root::__private::BoxError> { #hook(__from, __state) }
        }
    });
    let schema = impl_schema(
        input,
        root,
        &quote!(#root::__private::Vec::from([#(#descriptors),*])),
        &quote! {
            const DESCRIPTION: &'static ::core::primitive::str = #about;
            const VERSION: ::core::primitive::u32 = #version;
            const REPLACE_FAILED: ::core::primitive::bool = #replace_failed;
            const DISPOSABLE: ::core::primitive::bool = #disposable;
            #(const DEPRECATED: ::core::option::Option<&'static ::core::primitive::str> =
                ::core::option::Option::Some(#deprecated);)*
            #(const ID: ::core::option::Option<#root::__private::id::IdTemplate> =
                ::core::option::Option::Some(#id_constant);)*
            #(#upgrade)*
            #from_state
        },
    );
    Ok(quote!(#attribute #schema #id_items))
}

/// Only a struct with results reads a state more strictly than a spec.
fn from_state(fields: &[Field<'_>], root: &Path) -> Option<TokenStream> {
    let results = fields.iter().filter(|it| it.options.result.is_present());
    let (names, types): (Vec<_>, Vec<_>) = results.map(|it| (&it.name, &it.source.ty)).unzip();
    (!names.is_empty()).then(|| {
        quote! {
            fn from_state(__value: &#root::__private::Value) -> ::core::result::Result<Self, #root::__private::String> {
                #(<#types as #root::__private::Attribute>::from_value(__value.get(#names))?;)*
                <Self as #root::__private::Attribute>::from_value(__value)
            }
        }
    })
}

/// Reads every field, and then matches on them all at once. With a `?` for each field, every early
/// return would drop the fields before it, which takes the compiler quadratic time and memory.
fn from_value(fields: &[Field<'_>], root: &Path) -> TokenStream {
    let (mut readings, mut bindings, mut initializers) = (Vec::new(), Vec::new(), Vec::new());
    for (index, field) in fields.iter().enumerate() {
        let ident = field.ident;
        let value = match (field.options.skip.is_present(), &field.options.default) {
            (true, Some(DefaultValue(value))) => quote!(#value),
            (true, None) => {
                quote_spanned!(field.source.ty.span()=> ::core::default::Default::default())
            }
            (false, _) => {
                let binding = format_ident!("__field{index}");
                readings.push(field.reading(root));
                bindings.push(binding.clone());
                quote!(#binding)
            }
        };
        initializers.push(quote!(#ident: #value));
    }
    let built = quote!(::core::result::Result::Ok(Self { #(#initializers),* }));
    if readings.is_empty() {
        return built;
    }
    quote! {
        let mut __reader = #root::__private::ObjectReader::new(__value);
        match (#(#readings,)*) {
            (#(::core::option::Option::Some(#bindings),)*) => #built,
            _ => ::core::result::Result::Err(__reader.into_error()),
        }
    }
}

fn parse<'a>(input: &'a DeriveInput, container: &Container) -> darling::Result<Vec<Field<'a>>> {
    let Data::Struct(DataStruct {
        fields: sources @ (Fields::Named(_) | Fields::Unit),
        ..
    }) = &input.data
    else {
        let message = "`Schema` is for structs with named fields; derive `Attribute` for this type";
        return Err(mistake(&input.ident, message));
    };
    let mut errors = darling::Error::accumulator();
    if container.text.is_present() {
        errors.push(mistake(
            &container.text.span(),
            "`text` goes with `#[derive(Attribute)]`",
        ));
    }
    for rule in container.rules.declarative() {
        errors.push(mistake(
            &rule,
            format!("`{rule}` goes on a field, or on a newtype"),
        ));
    }
    match (&container.version, &container.upgrade) {
        (Some(version), None) if **version > 0 => errors.push(mistake(
            &version.span(),
            "state from earlier versions needs a hook: add `upgrade = your_function`",
        )),
        (version, Some(hook)) if version.is_none_or(|version| *version == 0) => {
            errors.push(mistake(
                hook,
                "this hook would never run: add `version = 1`",
            ));
        }
        _ => {}
    }

    let mut fields: Vec<Field<'_>> = Vec::new();
    let mut names = HashSet::new();
    for source in sources {
        let options = errors.handle(FieldOptions::from_attributes(&source.attrs));
        let (Some(ident), Some(options)) = (&source.ident, options) else {
            continue;
        };
        let name = options
            .rename
            .as_ref()
            .map_or_else(|| ident.unraw().to_string(), |name| name.value());
        let field = Field {
            ident,
            source,
            name,
            options,
        };
        let checked = field.check(&input.ident, &mut names);
        errors.handle(checked.and_then(|()| marks::check(&field, container)));
        fields.push(field);
    }
    for Field {
        options, source, ..
    } in &fields
    {
        let name_of = |ident: &_| stored_name(&fields, ident);
        errors.handle(write_only::check(options, &source.ty, name_of));
    }
    errors.finish_with(fields)
}

/// The attribute name of the field `ident`, if there is one whose value is stored.
fn stored_name<'a>(fields: &'a [Field<'_>], ident: &Ident) -> Option<&'a str> {
    let Field { name, options, .. } = fields.iter().find(|field| field.ident == ident)?;
    (options.write_only.is_none() && !options.skip.is_present()).then_some(name)
}

impl Field<'_> {
    /// `names` has the earlier attributes' names, and gains this one's.
    fn check(&self, owner: &Ident, names: &mut HashSet<String>) -> darling::Result<()> {
        let Self { name, options, .. } = self;
        if options.skip.is_present() {
            return match options.for_attributes().next() {
                Some(flag) => Err(mistake(
                    &flag,
                    format!("`{flag}` has no effect beside `skip`; remove one"),
                )),
                None => Ok(()),
            };
        }
        let at = options
            .rename
            .as_ref()
            .map_or(self.ident.span(), |name| name.span());
        let valid = name.starts_with(|c: char| !c.is_ascii_digit())
            && name
                .chars()
                .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
        let taken = !names.insert(name.clone());
        let (at, message) = if !valid {
            (
                at,
                "an attribute's name has only lowercase letters, digits and `_`; set one with `rename = \"…\"`",
            )
        } else if taken {
            (at, "another field has this attribute name; rename one")
        } else if options.computed.is_present() && options.default.is_some() {
            (
                options.computed.span(),
                "with a `default`, the API never chooses the value; remove one",
            )
        } else if options.block.is_present() && options.default.is_some() {
            (
                options.block.span(),
                "a block can't have a `default`; remove one",
            )
        } else if options.replace.is_present() && options.replace_if.is_some() {
            (
                options.replace.span(),
                "with `replace`, every change replaces the object and `replace_if` is never asked; remove one",
            )
        } else if mentions(self.source.ty.to_token_stream(), owner) {
            (
                self.source.ty.span(),
                "a schema can't contain itself; flatten it, or add `#[schema(skip)]`",
            )
        } else {
            return Ok(());
        };
        Err(mistake(&at, message))
    }

    fn descriptor(&self, relations: &TokenStream, siblings: &[Self], root: &Path) -> TokenStream {
        let (name, ty) = (&self.name, &self.source.ty);
        let about = description(&self.source.attrs);
        let flags = self.options.flags();
        let write_only = write_only::builder(&self.options, |ident| stored_name(siblings, ident));
        let default = self.options.default.iter().map(|DefaultValue(value)| {
            // Typed as in the reading, so that a value of another type is one error, not two.
            quote!(.default({
                let __default: #ty = #value;
                <#ty as #root::__private::Attribute>::to_value(&__default)
            }))
        });
        let same = self.options.same.iter().map(|same| {
            let compared = without_option(ty);
            // Declared and used under one span, or a `macro_rules!` that adds the derive hides them.
            let arguments = quote_spanned!(same.span()=> __wanted, __seen,);
            let call = call(same, &arguments, root);
            quote!(.same(|__wanted, __seen| {
                #root::__private::same::<#compared>(__wanted, __seen, |#arguments| #call)
            }))
        });
        let replace_if = self.options.replace_if.iter().map(|function| {
            let arguments = quote_spanned!(function.span()=> __old, __new,);
            let call = call(function, &arguments, root);
            quote!(.replace_if(|__old, __new| {
                #root::__private::rules::replaces::<#ty>(__old, __new, |#arguments| #call)
            }))
        });
        let rules = self.options.rules.calls(ty, root);
        let deprecated = self.options.deprecated.iter().map(|Advice(advice)| advice);
        let env = self
            .options
            .env
            .iter()
            .map(|Variables(names)| quote!(.env(&[#(#names),*])));
        let options = Vec::from_iter(
            self.options
                .for_arguments()
                .map(|option| option.to_string()),
        );
        let options = (!options.is_empty()).then(|| quote!(.argument_options(&[#(#options),*])));
        quote! {
            #root::__private::Field::new(#name, #about, <#ty as #root::__private::Attribute>::ty() #rules)
                #(.#flags())* #(#default)* #(#same)* #(#replace_if)* #(.deprecated(#deprecated))*
                #(#env)* #write_only #relations #options
        }
    }

    fn reading(&self, root: &Path) -> TokenStream {
        let (name, ty) = (&self.name, &self.source.ty);
        let from_value = quote!(<#ty as #root::__private::Attribute>::from_value);
        // A spec has no value for a result, and a state has none for what isn't reported.
        let blank = quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default);
        match &self.options.default {
            None if self.options.result.is_present() => {
                quote!(__reader.result(#name, #from_value, #blank))
            }
            None if marks::mark(&self.options).is_some() => {
                quote!(__reader.field_or(#name, #from_value, #blank))
            }
            Some(DefaultValue(value)) => quote! {
                __reader.field_or(#name, #from_value, || { let __default: #ty = #value; __default })
            },
            None => quote!(__reader.field(#name, #from_value)),
        }
    }
}

/// Whether a type names `owner` itself, and not something of that name in another module.
fn mentions(ty: TokenStream, owner: &Ident) -> bool {
    let tokens: Vec<_> = ty.into_iter().collect();
    let is_colon = |index: Option<usize>| matches!(index.and_then(|index| tokens.get(index)), Some(TokenTree::Punct(p)) if p.as_char() == ':');
    tokens.iter().enumerate().any(|(index, token)| {
        matches!(token, TokenTree::Ident(ident) if ident == owner || ident == "Self")
            && !is_colon(index.checked_sub(1))
            && !is_colon(Some(index + 1))
    })
}
