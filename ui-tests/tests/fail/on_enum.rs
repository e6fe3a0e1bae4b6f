use crudline::resource;

#[resource(timeouts(default = "20m"))]
enum Clusters {
    Regional,
}

fn main() {
    let _ = Clusters::Regional;
}
