use crudline_schema::Schema;

#[derive(Schema)]
#[schema(validate = check)]
struct Spec {
    #[schema(requires = pasword)]
    user: Option<String>,
    password: Option<String>,
}

fn main() {}
