#![deny(warnings, clippy::pedantic)]
#![deny(elided_lifetimes_in_paths, unused_qualifications, unused_results)]
#![forbid(unsafe_code)]

mod attributes;
mod bodies;
mod names;
mod optional_handlers;
mod placement;
mod types;

/// The smallest set of handlers, under the given attribute.
macro_rules! handlers {
    (#[$attribute:meta] impl $name:ty) => {
        #[$attribute]
        impl $name {
            async fn create(&self, spec: &u32) -> ::core::result::Result<u32, ::crudline::Error> {
                ::core::result::Result::Ok(*spec)
            }

            async fn read(
                &self,
                _id: &u32,
            ) -> ::core::result::Result<::crudline::Status<()>, ::crudline::Error> {
                ::core::result::Result::Ok(::crudline::Status::Gone)
            }
        }
    };
}
use handlers;

/// Compiles only if the macro inferred these types.
fn has_types<R, Id, Spec: ?Sized, State>()
where
    R: crudline::Resource<Id = Id, Spec = Spec, State = State> + ?Sized,
{
}

fn grace_seconds<R: crudline::Resource>() -> u64 {
    R::SETTINGS.grace().as_secs()
}
