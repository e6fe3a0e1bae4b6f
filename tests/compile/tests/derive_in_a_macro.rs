//! A derive that `macro_rules!` adds has another hygiene than the struct's own attributes.

use crudline_schema::Schema;

macro_rules! with_schema {
    ($item:item) => {
        #[derive(Schema)]
        $item
    };
}

with_schema! {
    struct Disk {
        #[schema(same = str::eq_ignore_ascii_case)]
        name: String,
        #[schema(replace_if = |old, new| new < old, validate = is_whole)]
        size: u32,
    }
}

fn is_whole(size: &u32) -> Result<(), &'static str> {
    size.is_multiple_of(10).then_some(()).ok_or("is not whole")
}

#[test]
fn its_functions_see_their_arguments() {
    assert_eq!(Disk::fields().len(), 2);
}
