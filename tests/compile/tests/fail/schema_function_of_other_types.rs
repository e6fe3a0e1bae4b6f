use crudline_schema::Schema;

#[derive(Schema)]
#[schema(validate = ordered(min, max))]
struct Spec {
    #[schema(validate = is_even)]
    min: u32,
    #[schema(replace_if = shrinks)]
    max: Option<u32>,
}

fn is_even(number: &u32) -> bool {
    number % 2 == 0
}

fn ordered(_min: &u32, _max: &u32) -> Result<(), String> {
    Ok(())
}

fn shrinks(old: &u32, new: &u32) -> bool {
    new < old
}

fn main() {}
