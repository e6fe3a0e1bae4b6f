//! Blocks of configuration. Each resource is named `it`, and `more` holds further lines for it.

pub const SOURCE: &str = "example.com/crudline/nimbus";

pub const CLUSTER: &str = "nimbus_cluster.it";
pub const VOLUME: &str = "nimbus_volume.it";
pub const TOKEN: &str = "nimbus_token.it";

pub fn cluster(size: i64, more: &str) -> String {
    format!("resource \"nimbus_cluster\" \"it\" {{\nname = \"main\"\nsize = {size}\n{more}\n}}\n")
}

pub fn volume(size: i64, more: &str) -> String {
    format!("resource \"nimbus_volume\" \"it\" {{\nname = \"data\"\nsize = {size}\n{more}\n}}\n")
}

pub fn token(more: &str) -> String {
    format!("resource \"nimbus_token\" \"it\" {{\ndescription = \"ci\"\n{more}\n}}\n")
}

pub fn all_three(size: i64) -> String {
    cluster(size, "") + &volume(size, "") + &token("")
}

pub fn cluster_data(id: &str) -> String {
    format!("data \"nimbus_cluster\" \"it\" {{\nid = {id:?}\n}}\n")
}

/// A `timeouts` block, for a resource or the provider.
pub fn timeout(operation: &str, limit: &str) -> String {
    format!("timeouts {{\n{operation} = {limit:?}\n}}\n")
}
