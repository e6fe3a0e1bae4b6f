use crate::prelude::*;
use crudline::BoxError;
use crudline::rest::Auth;
use crudline_terraform::{Provider, Schema};
#[derive(Clone, Schema)] struct Queue { name: String }
struct Queues { api: Client }
#[resource(retain)]
impl Queues {
    async fn create(&self, _: &Queue) -> Result<String, Error> { todo!() }
    async fn read(&self, _: &str) -> Result<Status<Queue>, Error> { todo!() }
}
#[derive(Schema)]
struct Config {
    #[schema(env = "ACME_URL", default = "https://api.acme.example")]
    url: String,
    #[schema(env = "ACME_TOKEN", sensitive)]
    token: String,
}

async fn connect(config: Config) -> Result<Client, BoxError> {
    let client = Client::new(&config.url, |body| Some(body["error"].as_str()?.to_owned()))?;
    client.authenticate(Auth::bearer(&config.token)?);
    Ok(client)
}

fn main() -> std::process::ExitCode {
    Provider::new("acme", connect)
        .endpoint(Client::url)
        .resource("queue", |api| Queues { api })
        .serve()
}
