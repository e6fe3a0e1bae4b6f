//! The `provider` block, and the habits of Gitea's API.

use crudline::BoxError;
use crudline::rest::{Auth, Paging};
use serde::de::{DeserializeOwned, Deserializer};
use serde_json::{Map, Value};

use crate::prelude::*;

/// Manages a Gitea server.
#[derive(Schema)]
#[schema(exactly_one_of(token, password))]
pub struct Config {
    /// Where the server is, such as `https://git.example.com`.
    #[schema(env = "GITEA_URL")]
    url: String,
    /// An access token. It can manage everything but `gitea_token`.
    #[schema(env = "GITEA_TOKEN", sensitive)]
    token: Option<String>,
    /// The user to sign in as, with `password`.
    #[schema(env = "GITEA_USERNAME")]
    username: Option<String>,
    /// That user's password.
    #[schema(env = "GITEA_PASSWORD", sensitive, requires = username)]
    password: Option<String>,
}

/// Makes no call, so that the handlers' retries cover a server that is still starting.
pub async fn connect(config: Config) -> Result<Client, BoxError> {
    let base = format!("{}/api/v1", config.url.trim().trim_end_matches('/'));
    let client = Client::new(&base, error)?.with_paging(Paging::numbered("page"));
    client.authenticate(match config.username.zip(config.password) {
        Some((username, password)) => Auth::basic(&username, &password),
        None => Auth::bearer(&config.token.unwrap_or_default())?,
    });
    Ok(client)
}

/// Gitea has no error codes. A taken name is a 400, 403, 409 or 422, and one lasting refusal a 500.
fn error(body: &Value) -> Option<BoxError> {
    // An old name of an organization that has since been deleted gets this as plain text.
    let plain = body.as_str().filter(|text| *text == "user does not exist");
    let message = body["message"].as_str().or(plain)?;
    let says = |words| message.contains(words);
    Some(match message {
        _ if says("already exist") || says("used already") => Error::conflict(message).into(),
        _ if says("still has ownership") => Error::fatal(message).into(),
        _ => message.into(),
    })
}

/// For an edit that clears each field that it isn't sent, also those that this provider doesn't know.
pub(crate) async fn edit<T: DeserializeOwned>(
    api: &Client,
    path: Path,
    changes: Value,
) -> Result<T> {
    let mut whole: Map<String, Value> = api.get(path.clone()).await?;
    whole.extend(changes.as_object().cloned().unwrap_or_default());
    api.patch(path, whole).await
}

/// A reply has a whole user or organization where a request has its name.
pub(crate) fn name_of<'de, D: Deserializer<'de>>(owner: D) -> Result<String, D::Error> {
    let owner = Value::deserialize(owner)?;
    Ok(owner["username"].as_str().unwrap_or_default().to_owned())
}
