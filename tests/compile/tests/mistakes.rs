//! Each file in `fail/` makes one mistake, and its snapshot is what the author then reads.
//!
//! After changing a message, run `TRYBUILD=overwrite cargo test -p crudline-ui-tests` and read the diff.

#[test]
fn each_mistake_gives_its_error() {
    trybuild::TestCases::new().compile_fail("tests/fail/*.rs");
}
