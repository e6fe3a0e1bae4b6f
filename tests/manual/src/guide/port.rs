use crudline::{Error, Status, resource};
use crudline_terraform::{Provider, Schema};
#[derive(Clone, Schema)] struct Queue { name: String }
struct Queues(Config);
#[resource(retain)]
impl Queues {
    async fn create(&self, _: &Queue) -> Result<String, Error> { todo!() }
    async fn read(&self, _: &str) -> Result<Status<Queue>, Error> { todo!() }
}
/// The part of the Go provider's block that the Rust client needs.
#[derive(Clone, Schema)]
struct Config {
    #[schema(env = "ACME_ENDPOINT", default = "https://api.acme.example")]
    endpoint: String,
    #[schema(env = "ACME_TOKEN", sensitive)]
    token: String,
}

fn provider() -> Provider<Config> {
    Provider::new("acme", async |config: Config| Ok(config))
        .endpoint(|config| config.endpoint.clone())
        .resource("queue", Queues)
        .forward("go/terraform-provider-acme")
}

fn main() -> std::process::ExitCode { provider().serve() }
