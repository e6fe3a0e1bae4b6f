//! `gitea_token`: a one-time secret, and no read by ID.

use std::collections::BTreeSet;

use crate::prelude::*;

/// A user's access token. The provider needs a `password` for these.
#[derive(Clone, PartialEq, Schema, Serialize, Deserialize)]
#[schema(id = "{username}/{name}")]
pub struct Token {
    #[serde(skip)]
    username: String,
    name: String,
    #[schema(same = same_scopes)]
    scopes: BTreeSet<String>,
    /// The secret, which an imported token lacks.
    #[schema(result, stable, sensitive)]
    #[serde(rename = "sha1")]
    token: Option<String>,
    #[schema(result, stable)]
    id: u64,
}

/// The handlers.
pub struct Tokens(pub Client);

#[resource(consistency = "0s")]
impl Tokens {
    fn id(token: &Token) -> TokenId {
        token.id()
    }

    fn uid(token: &Token) -> u64 {
        token.id
    }

    async fn create(&self, token: &Token) -> Result<Done<(TokenId, Token)>> {
        let tokens = path!("users/{}/tokens", token.username);
        let made = token.id().fill(self.0.post(tokens, token).await?);
        Ok(Done((made.id(), made)))
    }

    async fn read(&self, id: &TokenId, cx: &Cx<Token>) -> Result<Status<Token>> {
        let all: Vec<Token> = self.0.list(path!("users/{}/tokens", id.username)).await?;
        let token = cx.last_state().and_then(|last| last.token);
        let found = all.into_iter().find(|it| it.name == id.name);
        let found = found.map(|found| id.fill(Token { token, ..found }));
        Ok(found.map_or(Status::Gone, Status::Ready))
    }

    // By its number, since Gitea would take a name of digits for another token's.
    async fn delete(&self, id: &TokenId, cx: &Cx<Token>) -> Result<()> {
        let number = cx.uid().unwrap_or_default();
        let path = path!("users/{}/tokens/{}", id.username, number);
        self.0.delete(path).await
    }
}

/// `write:issue` absorbs `read:issue`.
fn same_scopes(wanted: &BTreeSet<String>, seen: &BTreeSet<String>) -> bool {
    let is_granted =
        |it: &String| seen.contains(it) || seen.contains(&it.replace("read:", "write:"));
    seen.is_subset(wanted) && wanted.iter().all(is_granted)
}
