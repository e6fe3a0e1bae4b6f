//! Writes the items of an `Ephemeral` impl.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

use super::handler::{Handler, Handlers};
use super::kind::{Kind, Role};
use super::methods::{call, parameter_name, signature};
use super::mode::Mode;
use super::settings::Settings;
use super::signature::Shape;
use super::syntax::{is_unit, respan};

/// The types and methods. `None` if `open` is missing or misshapen.
pub fn items(settings: &Settings, handlers: &Handlers) -> Option<TokenStream> {
    let open = handlers.shape(Kind::Open)?;
    let spec = open.borrowed(Role::Spec);
    let spec = spec.map_or_else(|| quote!(()), ToTokens::to_token_stream);
    let opened = open.likely_success()?;
    let runtime = settings.runtime();
    let methods = (handlers.present.iter())
        .filter_map(|handler| Some(method(handler, handler.shape.as_ref()?, &runtime)));
    Some(quote! {
        type Spec = #spec;
        type Opened = #opened;
        #(#methods)*
    })
}

/// Stands in after an error, so that serving the type causes no second one.
pub fn stub() -> TokenStream {
    quote!(
        type Spec = ();
        type Opened = ();
    )
}

fn method(handler: &Handler, shape: &Shape, runtime: &TokenStream) -> TokenStream {
    let signature = signature(Mode::Ephemeral, handler.kind, runtime, handler.span);
    let call = call(handler, shape, |parameter| {
        let at = Span::call_site().located_at(parameter.ty.span());
        parameter_name(parameter.role, at).into_token_stream()
    });

    // A reply of the wrong type is reported at the handler's own return type.
    let written = shape.likely_success().unwrap_or(&shape.output);
    let reply = Ident::new("reply", Span::call_site().located_at(written.span()));
    let converted = match handler.kind {
        Kind::Lifetime => {
            let into = quote_spanned!(written.span()=> ::core::convert::Into::into(#reply));
            return quote!(#signature { let #reply = #call; #into });
        }
        Kind::Renew if is_unit(written) => {
            let opened = parameter_name(Role::Seen, Span::call_site());
            quote!({ let () = #reply; ::core::clone::Clone::clone(#opened) })
        }
        _ => quote!(#reply),
    };
    let classify = respan(quote!(#runtime::__private::classify), handler.span);
    quote! {
        #signature {
            async move {
                let #reply = #call.await.map_err(#classify)?;
                ::core::result::Result::Ok(#converted)
            }
        }
    }
}
