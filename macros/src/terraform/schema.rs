//! `#[derive(Schema)]`: a struct's fields as attributes.

use darling::FromAttributes;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Fields, Ident, Path};

use super::options::{Container, DefaultValue, FieldOptions, description};
use super::{impl_attribute, impl_schema, mistake};

struct Field<'a> {
    ident: &'a Ident,
    source: &'a syn::Field,
    name: String,
    options: FieldOptions,
}

pub(super) fn expand(input: &DeriveInput, container: &Container) -> darling::Result<TokenStream> {
    let fields = parse(input, container)?;
    let root = &container.root();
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
            quote!((#name, <#ty as #root::Attribute>::to_value(&self.#ident)))
        },
    );
    let initializers = fields.iter().map(|field| field.initializer(root));
    let attribute = impl_attribute(
        input,
        root,
        &quote!(#root::__private::Type::object(<Self as #root::Schema>::fields())),
        &quote!(#root::__private::object([#(#entries),*])),
        &quote!(::core::result::Result::Ok(Self { #(#initializers),* })),
    );

    let descriptors = attributes().map(|field| field.descriptor(root));
    let about = description(&input.attrs);
    let version = container.version.map_or(0, |version| *version);
    let upgrade = container.upgrade.iter().map(|hook| {
        quote! {
            fn upgrade(__from: ::core::primitive::u32, __state: &mut #root::Attributes)
                -> ::core::result::Result<(), #root::BoxError> { #hook(__from, __state) }
        }
    });
    let schema = impl_schema(
        input,
        root,
        &quote!(#root::__private::Vec::from([#(#descriptors),*])),
        &quote! {
            const DESCRIPTION: &'static ::core::primitive::str = #about;
            const VERSION: ::core::primitive::u32 = #version;
            #(#upgrade)*
        },
    );
    Ok(quote!(#attribute #schema))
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
        errors.handle(field.check(&input.ident, &fields));
        fields.push(field);
    }
    errors.finish_with(fields)
}

impl Field<'_> {
    fn check(&self, owner: &Ident, earlier: &[Field<'_>]) -> darling::Result<()> {
        let Self { name, options, .. } = self;
        if options.skip.is_present() {
            return match options.flags().next() {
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
        let taken = earlier
            .iter()
            .any(|field| field.name == *name && !field.options.skip.is_present());
        let filled_in = options.default.is_some() || options.computed.is_present();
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
        } else if options.block.is_present() && filled_in {
            (
                options.block.span(),
                "only the user can write a block; remove `block`, or `default` and `computed`",
            )
        } else if mentions(self.source.ty.to_token_stream(), owner) {
            (
                self.source.ty.span(),
                "a Terraform type can't contain itself; flatten it, or add `#[terraform(skip)]`",
            )
        } else {
            return Ok(());
        };
        Err(mistake(&at, message))
    }

    fn descriptor(&self, root: &Path) -> TokenStream {
        let (name, ty) = (&self.name, &self.source.ty);
        let about = description(&self.source.attrs);
        let flags = self.options.flags();
        let default = self.options.default.iter().map(|DefaultValue(value)| {
            // Typed as in the initializer, so that a value of another type is one error, not two.
            quote!(.default({
                let __default: #ty = #value;
                <#ty as #root::Attribute>::to_value(&__default)
            }))
        });
        quote! {
            #root::__private::Field::new(#name, #about, <#ty as #root::Attribute>::ty())
                #(.#flags())* #(#default)*
        }
    }

    fn initializer(&self, root: &Path) -> TokenStream {
        let (ident, name, ty) = (self.ident, &self.name, &self.source.ty);
        let stored =
            quote!(#root::__private::field(__value, #name, <#ty as #root::Attribute>::from_value)?);
        let value = match (self.options.skip.is_present(), &self.options.default) {
            (true, Some(DefaultValue(value))) => quote!(#value),
            (true, None) => quote_spanned!(ty.span()=> ::core::default::Default::default()),
            (false, Some(DefaultValue(value))) => {
                quote!(if __value.get(#name).is_null() { let __default: #ty = #value; __default } else { #stored })
            }
            (false, None) => stored,
        };
        quote!(#ident: #value)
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
