//! A small client for JSON APIs. Each method makes one request, and classifies its error.
//!
//! ```
//! use crudline::rest::{Auth, Client, path};
//! use crudline::{BoxError, Error};
//!
//! #[derive(serde::Deserialize)]
//! struct Label { name: String }
//!
//! fn connect(url: &str, token: &str) -> Result<Client, BoxError> {
//!     let client = Client::new(url, |body| Some(body["message"].as_str()?.to_owned()))?;
//!     client.authenticate(Auth::bearer(token)?);
//!     Ok(client)
//! }
//!
//! async fn label(client: &Client, project: &str, number: u64) -> Result<Label, Error> {
//!     client.get(path!("projects/{}/labels/{}", project, number)).await
//! }
//! ```

mod auth;
mod changes;
mod client;
mod decode;
mod paging;
mod path;

pub use self::auth::Auth;
pub use self::changes::{changes, changes_with_blanks, merge_patch};
pub use self::client::{Client, SetupError};
pub use self::paging::Paging;
pub use self::path::Path;
#[doc(hidden)]
pub use self::path::Segment;
#[doc(inline)]
pub use crate::__rest_path as path;
