use crate::prelude::*;
#[derive(Clone, serde::Deserialize)] struct Token { id: u64, secret: Option<String> }
struct Tokens { api: Client }
#[resource(retain)]
impl Tokens {
    async fn create(&self, name: &str) -> Result<Accepted<u64, Token>, Error> {
        let token: Token = self.api.post(path!("tokens"), json!({ "name": name })).await?;
        Ok(Accepted::new(token.id).with_state(token))
    }

    async fn read(&self, id: &u64, cx: &Cx<Token>) -> Result<Status<Token>, Error> {
        let token: Token = self.api.get(path!("tokens/{}", id)).await?;
        let secret = cx.last_state().and_then(|last| last.secret);
        Ok(Status::Ready(Token { secret, ..token }))
    }
}
