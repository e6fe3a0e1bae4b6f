use crudline::resource;

struct Clusters;

#[resource(timeouts(default = "20m"))]
impl Default for Clusters {
    fn default() -> Self {
        Self
    }
}

fn main() {
    let _ = Clusters::default();
}
