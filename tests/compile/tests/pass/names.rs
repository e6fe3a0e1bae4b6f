//! Expansions rely on no name that the author could hide or take.

use super::grace_seconds;

#[no_implicit_prelude]
mod without_prelude {
    #[::crudline::resource(retain, grace = "1s")]
    pub struct OnStruct;
    super::super::handlers!(#[::crudline::resource] impl OnStruct);

    pub struct OnImpl;
    super::super::handlers!(#[::crudline::resource(retain, grace = "2s")] impl OnImpl);
}

#[allow(dead_code, non_camel_case_types)]
mod shadowed {
    struct Result;
    struct Option;
    struct Ok;
    struct Err;
    struct Some;
    struct None;
    struct Vec;
    struct String;
    struct Future;
    struct Send;
    struct Sync;
    struct ToOwned;
    struct Error;
    struct Duration;
    struct bool;
    struct str;
    mod core {}
    mod std {}
    mod crudline {}

    /// The resource's own name is in the prelude too.
    #[::crudline::resource(retain, grace = "3s")]
    pub struct Box;
    super::super::handlers!(#[::crudline::resource] impl Box);
}

mod beside_a_glob {
    #[allow(dead_code)]
    mod api {
        pub struct Bucket;
        pub const SECONDS: u64 = 4;
    }
    #[allow(clippy::wildcard_imports)]
    use api::*;

    #[crudline::resource(retain, grace = "4s")]
    struct Bucket;
    super::super::handlers!(#[crudline::resource] impl Bucket);

    #[test]
    fn the_local_name_wins() {
        assert_eq!(super::grace_seconds::<Bucket>(), SECONDS);
    }
}

mod like_a_derive {
    #[crudline::resource(retain, grace = "5s")]
    #[derive(Clone, Hash)]
    pub struct Hash;
    super::super::handlers!(#[crudline::resource] impl Hash);
}

#[allow(non_camel_case_types)]
#[crudline::resource(retain)]
struct r#type;
super::handlers!(#[crudline::resource] impl r#type);

#[test]
fn each_has_its_settings() {
    assert_eq!(grace_seconds::<without_prelude::OnStruct>(), 1);
    assert_eq!(grace_seconds::<without_prelude::OnImpl>(), 2);
    assert_eq!(grace_seconds::<shadowed::Box>(), 3);
    assert_eq!(grace_seconds::<like_a_derive::Hash>(), 5);
    assert_eq!(<r#type as crudline::Resource>::NAME, "type");
}
