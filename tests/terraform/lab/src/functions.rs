//! Provider functions.

use crudline_terraform::{ArgumentError, Schema, function};

#[derive(Schema)]
pub struct Server {
    host: String,
    #[terraform(default = 443)]
    port: u16,
}

/// The URL of a path on a server.
#[function]
pub fn url(
    /// `https`, if null.
    scheme: Option<String>,
    server: Server,
    #[terraform(variadic)] path: Vec<String>,
) -> Result<String, ArgumentError> {
    assert_ne!(server.port, 13, "the port is unlucky");
    if server.host.is_empty() {
        return Err(ArgumentError::new("server", "it has no host"));
    }
    let (scheme, Server { host, port }) = (scheme.as_deref().unwrap_or("https"), server);
    Ok(format!("{scheme}://{host}:{port}/{}", path.join("/")))
}
