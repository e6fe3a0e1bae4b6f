//! A resource with write-only arguments, on an API that echoes them wherever it can.

use std::collections::BTreeMap;

use crudline::{Cx, Done, Error, Status, resource};
use crudline_terraform::Schema;
use serde::{Deserialize, Serialize};

use crate::folder::Folder;

#[derive(Clone, Debug, Schema, Serialize, Deserialize)]
pub struct Vault {
    /// The API shows it in lower case.
    name: String,
    #[terraform(write_only(version = password_version))]
    password: Option<String>,
    password_version: Option<u32>,
    #[terraform(write_only)]
    recovery: Option<Recovery>,
    owners: Option<BTreeMap<String, Owner>>,
    #[terraform(block)]
    guest: Vec<Guest>,
}

#[derive(Clone, Debug, Schema, Serialize, Deserialize)]
struct Recovery {
    phrase: String,
    #[terraform(default = 3)]
    tries: u8,
}

#[derive(Clone, Debug, Schema, Serialize, Deserialize)]
struct Owner {
    #[terraform(write_only(required))]
    key: Option<String>,
}

#[derive(Clone, Debug, Schema, Serialize, Deserialize)]
struct Guest {
    name: String,
    #[terraform(write_only)]
    address: Option<std::net::IpAddr>,
}

pub struct Vaults(pub Folder);

#[resource(timeouts(default = "1h"), consistency = "1ms", idempotent_create)]
impl Vaults {
    async fn create(&self, spec: &Vault, cx: &Cx<Vault>) -> Result<String, Error> {
        let id = cx.request_key().to_string();
        self.write("create", &id, spec, cx)?;
        Ok(id)
    }

    async fn read(&self, id: &str) -> Result<Status<Vault>, Error> {
        self.0.log("read")?;
        Ok(match self.0.get(id)? {
            Status::Ready(vault) if self.0.flag("pending") => Status::Pending(vault),
            status => status,
        })
    }

    async fn configure(&self, _id: &str, spec: &Vault, _: Vault) -> Result<(), Error> {
        self.0.log(&format!("configure {:?}", spec.password))
    }

    async fn update(&self, id: &str, spec: &Vault, cx: &Cx<Vault>) -> Result<Done<Vault>, Error> {
        self.write("update", id, spec, cx).map(Done)
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        self.0.remove(id)
    }

    fn write(&self, handler: &str, id: &str, spec: &Vault, cx: &Cx<Vault>) -> Result<Vault, Error> {
        self.0.log(&format!("{handler} {:?}", spec.password))?;
        tracing::info!("{handler} sends {spec:?}");
        cx.warn(format_args!("The API was sent {spec:?}"));
        if self.0.flag("refuses") {
            return Err(Error::fatal(format!("refused {spec:?}")));
        }
        let vault = Vault {
            name: spec.name.to_lowercase(),
            ..spec.clone()
        };
        self.0.put(id, &vault)?;
        Ok(vault)
    }
}
