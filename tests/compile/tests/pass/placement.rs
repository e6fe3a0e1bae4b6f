//! A bare `impl` finds its struct's settings wherever the two are.

use crudline::{Error, Status, resource};

use super::{grace_seconds, handlers};

handlers!(#[resource] impl DeclaredLater);

#[resource(retain, grace = "1s")]
struct DeclaredLater(#[allow(dead_code)] u8);

mod structs {
    use crudline::resource;

    #[resource(retain, grace = "2s")]
    pub struct Imported;

    #[resource(retain, grace = "3s")]
    pub(super) struct ByPath {}

    #[resource(retain, grace = "4s")]
    pub(crate) struct Renamed;

    #[resource(retain, grace = "5s")]
    pub struct Globbed;
}

mod impls {
    use crudline::resource;

    use super::handlers;
    pub use super::structs::Imported;
    use super::structs::Renamed as Other;

    handlers!(#[resource] impl Imported);
    handlers!(#[resource] impl super::structs::ByPath);
    handlers!(#[resource] impl Other);
}

mod glob {
    #[allow(clippy::wildcard_imports)]
    use super::structs::*;

    super::handlers!(#[crudline::resource] impl Globbed);
}

#[test]
fn across_modules() {
    assert_eq!(grace_seconds::<DeclaredLater>(), 1);
    assert_eq!(grace_seconds::<impls::Imported>(), 2);
    assert_eq!(grace_seconds::<structs::ByPath>(), 3);
    assert_eq!(grace_seconds::<structs::Renamed>(), 4);
    assert_eq!(grace_seconds::<structs::Globbed>(), 5);
}

#[test]
fn inside_a_function() {
    #[resource(retain, grace = "6s")]
    struct OnStruct;
    handlers!(#[resource] impl OnStruct);

    struct OnImpl;
    handlers!(#[resource(retain, grace = "7s")] impl OnImpl);

    assert_eq!(grace_seconds::<OnStruct>(), 6);
    assert_eq!(grace_seconds::<OnImpl>(), 7);
}

macro_rules! from_fragments {
    ($vis:vis $name:ident, $grace:expr, $id:ty, $handler_vis:vis $create:ident $body:block, #[$meta:meta], $($item:item)*) => {
        #[resource(retain, grace = $grace)]
        $vis struct $name;

        #[resource]
        impl $name {
            #[$meta]
            $handler_vis async fn $create(&self, _spec: &()) -> Result<$id, Error> $body

            $($item)*
        }
    };
}

from_fragments! {
    pub Assembled, "8s", String, create { Ok(Self::PREFIX.to_owned()) }, #[cfg(test)],

    const PREFIX: &'static str = "a";

    /// Documented.
    async fn read(&self, _id: &str) -> Result<Status<()>, Error> {
        Ok(Status::Gone)
    }
}

#[test]
fn inside_macro_rules() {
    assert_eq!(grace_seconds::<Assembled>(), 8);
}
