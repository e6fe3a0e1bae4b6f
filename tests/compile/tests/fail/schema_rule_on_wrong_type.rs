use crudline_schema::Schema;

#[derive(Schema)]
struct Spec {
    #[schema(range = 1..)]
    name: String,
    #[schema(length = 1..)]
    size: Option<u32>,
    #[schema(pattern = "^a")]
    labels: Vec<String>,
    #[schema(one_of = [true])]
    public: bool,
    #[schema(each(length = 1..))]
    zone: String,
}

fn main() {}
