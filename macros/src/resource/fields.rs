//! Checks the fields of an annotated struct.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{ItemStruct, Type};

use super::expand::error_type;
use super::report::message;
use super::syntax::{argument, text};

/// Types that can't be shared between threads, each with the one to use instead.
const UNSHAREABLE: [(&str, &str); 2] = [("Rc", "Arc"), ("RefCell", "Mutex")];

/// The struct, with an error in place of each such type. Left as it is, one of them would give a
/// dozen errors, at every handler and every use of the resource.
pub fn without_unshareable(item: TokenStream, runtime: &TokenStream) -> TokenStream {
    let printed = text(&item);
    let may_have_one = UNSHAREABLE.iter().any(|(name, _)| printed.contains(name));
    let Some(Ok(mut parsed)) = may_have_one.then(|| syn::parse2::<ItemStruct>(item.clone())) else {
        return item;
    };
    for field in &mut parsed.fields {
        let is_it = |(name, _): &(&str, &str)| argument(&field.ty, name, 0).is_some();
        if let Some((name, instead)) = UNSHAREABLE.into_iter().find(is_it) {
            let message = message(
                format!(
                    "`{name}` can't be shared between threads, and a resource's operations may run on any"
                ),
                format!("use `std::sync::{instead}`"),
            );
            let error = syn::Error::new_spanned(&field.ty, message).into_compile_error();
            field.ty = Type::Verbatim(error_type(runtime, Some(error)));
        }
    }
    parsed.into_token_stream()
}
