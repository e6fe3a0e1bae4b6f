//! What the attribute's expansions call. Not public API: it changes with any release.

#[path = "private/checks.rs"]
mod checks;
#[path = "private/equality.rs"]
mod equality;
#[path = "private/parameters.rs"]
mod parameters;
#[path = "private/reply.rs"]
pub mod reply;
#[path = "private/schemas.rs"]
pub mod schemas;
#[path = "private/write_reply.rs"]
mod write_reply;

use std::pin::Pin;
use std::task::{Context, Poll};

pub use std::borrow::ToOwned;
pub use std::string::String;
pub use std::vec::Vec;

pub use crudline_macros::resume_resource;
use pin_project_lite::pin_project;

pub use self::checks::*;
pub use self::equality::Pair;
pub use self::parameters::*;
pub use self::reply::classify;
pub use self::write_reply::AsId;
use crate::Error;

/// Converts a handler's result. Unlike an `async` wrapper, it adds no state machine of its own.
///
/// Function pointers keep the conversions' bounds out of the returned type, where the compiler
/// would report an unmet one again.
#[inline]
pub fn adapt<F, T, E, U>(
    future: F,
    reply: fn(T) -> U,
    classify: fn(E) -> Error,
) -> Adapt<F, T, E, U>
where
    F: Future<Output = Result<T, E>>,
{
    Adapt {
        future,
        reply,
        classify,
    }
}

pin_project! {
    pub struct Adapt<F, T, E, U> {
        #[pin]
        future: F,
        reply: fn(T) -> U,
        classify: fn(E) -> Error,
    }
}

impl<F: Future<Output = Result<T, E>>, T, E, U> Future for Adapt<F, T, E, U> {
    type Output = Result<U, Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        this.future
            .poll(cx)
            .map_ok(this.reply)
            .map_err(this.classify)
    }
}
