use crudline_schema::Schema;

#[derive(Schema)]
#[schema(exactly_one_of(image, snapshot))]
struct Spec {
    image: String,
    snapshot: Option<String>,
}

fn main() {}
