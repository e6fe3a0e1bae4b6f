use crudline_schema::Schema;

#[derive(Schema)]
struct Spec {
    #[schema(range = 10..=1)]
    size: u32,
    #[schema(pattern = "^[a-z+$")]
    name: String,
}

fn main() {}
