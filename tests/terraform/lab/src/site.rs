//! A resource whose API respells what it is given, adds to it, and omits some.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use crudline::{Error, Status, resource};
use crudline_terraform::Schema;
use serde::{Deserialize, Serialize};

use crate::folder::Folder;

#[derive(Schema)]
pub struct SiteSpec {
    /// Stored in lower case.
    #[terraform(replace)]
    name: String,
    /// Stored in lower case too, which the provider's author knows.
    #[terraform(replace, same = str::eq_ignore_ascii_case)]
    region: Option<String>,
    /// JSON, stored compact.
    policy: Option<String>,
    /// Stored in lower case.
    #[terraform(sensitive)]
    key: Option<String>,
    /// The API adds `owner`.
    labels: Option<BTreeMap<String, String>>,
    /// Reads back as `""` if unset.
    note: Option<String>,
    /// The API chooses 60 if unset.
    ttl: Option<u32>,
    address: Option<IpAddr>,
    /// Never reported.
    #[terraform(block, replace)]
    seed: Vec<Seed>,
    #[terraform(block)]
    link: BTreeSet<LinkSpec>,
}

#[derive(Schema)]
struct Seed {
    file: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Schema)]
struct LinkSpec {
    subnet: String,
    address: Option<String>,
}

#[derive(Clone, Schema, Serialize, Deserialize)]
pub struct Site {
    /// The API's own number. The object's ID is `zone/<name>`.
    id: u64,
    name: String,
    region: Option<String>,
    policy: Option<String>,
    key: Option<String>,
    labels: BTreeMap<String, String>,
    note: Option<String>,
    ttl: u32,
    address: Option<IpAddr>,
    link: Vec<Link>,
}

#[derive(Clone, Schema, Serialize, Deserialize)]
struct Link {
    subnet: String,
    address: String,
    handle: String,
}

pub struct Sites(pub Folder);

#[resource(
    timeouts(create = "1m", update = "1m", delete = "1m"),
    consistency = "1ms"
)]
impl Sites {
    async fn create(&self, spec: &SiteSpec) -> Result<String, Error> {
        self.0.log("create")?;
        self.write(spec)?;
        Ok(format!("zone/{}", spec.name.to_lowercase()))
    }

    async fn read(&self, id: &str) -> Result<Status<Site>, Error> {
        Ok(match self.0.get(file(id))? {
            Status::Ready(site) if self.0.flag("pending") => Status::Pending(site),
            status => status,
        })
    }

    async fn update(&self, _id: &str, spec: &SiteSpec) -> Result<(), Error> {
        self.0.log("update")?;
        if self.0.flag("update.is-lost") {
            return Ok(());
        }
        self.write(spec)
    }

    /// Written as by someone who doesn't know that the API respells anything.
    fn settled(spec: &SiteSpec, seen: &Site) -> bool {
        spec.policy == seen.policy && spec.labels.as_ref() == Some(&seen.labels)
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        self.0.log("delete")?;
        self.0.remove(file(id))
    }

    fn write(&self, spec: &SiteSpec) -> Result<(), Error> {
        let policy = spec
            .policy
            .as_deref()
            .map(serde_json::from_str::<serde_json::Value>);
        let mut labels = spec.labels.clone().unwrap_or_default();
        labels.insert("owner".to_owned(), "the-api".to_owned());
        let links = spec.link.iter().rev().map(|link| {
            let address = link.address.as_deref().unwrap_or("10.0.0.9");
            Link {
                subnet: link.subnet.clone(),
                address: address.to_owned(),
                handle: format!("nic-{address}"),
            }
        });
        let site = Site {
            id: 42,
            name: spec.name.to_lowercase(),
            region: spec.region.as_deref().map(str::to_lowercase),
            policy: policy
                .transpose()
                .map_err(Error::fatal)?
                .map(|policy| policy.to_string()),
            key: spec.key.as_deref().map(str::to_lowercase),
            labels,
            note: Some(spec.note.clone().unwrap_or_default()),
            ttl: spec.ttl.unwrap_or(60),
            address: spec.address,
            link: links.collect(),
        };
        self.0.put(&site.name, &site)
    }
}

fn file(id: &str) -> &str {
    id.trim_start_matches("zone/")
}
