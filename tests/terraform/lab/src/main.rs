//! A provider for what the Nimbus example can't show. Its cloud is a folder of JSON files.

mod folder;
mod functions;
mod hog;
mod lease;
mod pool;
mod ported;
mod probe;
mod site;
mod small;
mod thing;
mod unusual;
mod vault;

use std::process::ExitCode;

use crudline_terraform::{Identity, Provider, Schema};

use folder::Folder;

#[derive(Schema)]
struct Config {
    #[terraform(default = "cloud", env = "LAB_FOLDER", length = 1..)]
    folder: String,
    #[terraform(sensitive, env = "LAB_TOKEN")]
    token: Option<String>,
    /// Half of a credential, and not sensitive.
    user: Option<String>,
}

fn main() -> ExitCode {
    Provider::new("lab", async |config: Config| {
        tracing::debug!(user = config.user, "connecting");
        Folder::open(config.folder, config.token)
    })
    .endpoint(Folder::address)
    .resource("thing", thing::Things)
    .resource("probe", probe::Probes)
    .resource("pool", pool::Pools)
    .resource("site", site::Sites)
    .resource("disk", small::Disks)
    .resource("key", small::Keys)
    .resource("hog", hog::Hogs)
    .resource("image", unusual::Images)
    .resource("user", unusual::Users)
    .resource("vault", vault::Vaults)
    .resource("machine", ported::Machines)
    .identity(
        "machine",
        Identity::new("{name}")
            .optional("folder", Folder::address)
            .version(2),
    )
    .provider_meta::<ported::Meta>()
    .lookup("vault", vault::Vaults, |vault| vault)
    .data_source("files", small::Files)
    .lookup("probe", probe::Probes, |probe| probe)
    .lookup("disk", small::Disks, |disk| disk)
    .ephemeral("lease", lease::Leases)
    .function::<functions::url>()
    .renamed("website", "site")
    .moved(
        "builtin/terraform/terraform_data",
        "key",
        small::key_from_terraform_data,
    )
    .serve()
}
