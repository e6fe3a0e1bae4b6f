//! A resource as a port from Go's SDK declares it.

use std::collections::BTreeSet;

use crudline::{Cx, Error, Status, resource};
use crudline_terraform::{Schema, TerraformCx};
use serde::{Deserialize, Serialize};

use crate::folder::Folder;

#[derive(Schema)]
pub struct Meta {
    module_name: String,
}

#[derive(Clone, Schema, Serialize, Deserialize)]
pub struct Machine {
    #[terraform(replace)]
    name: String,
    #[terraform(replace, same = |wanted: &str, seen: &str| seen.rsplit('/').next() == Some(wanted))]
    zone: Option<String>,
    #[terraform(replace)]
    encrypted: Option<bool>,
    roles: Option<BTreeSet<String>>,
    #[terraform(deprecated = "Use roles.")]
    role: Option<String>,
    #[terraform(block, as_list)]
    boot: Option<Disk>,
    #[terraform(block)]
    extra: BTreeSet<Disk>,
    #[terraform(block, as_list, computed)]
    scratch: Option<Disk>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Schema, Serialize, Deserialize)]
struct Disk {
    size: u32,
    iops: Option<u32>,
}

pub struct Machines(pub Folder);

#[resource(timeouts(default = "1m"), settled = crudline_terraform::settled)]
impl Machines {
    async fn create(&self, spec: &Machine, cx: &Cx<Machine>) -> Result<String, Error> {
        self.store(spec, cx)?;
        Ok(spec.name.clone())
    }

    async fn read(&self, id: &str) -> Result<Status<Machine>, Error> {
        self.0.get(id)
    }

    async fn update(&self, _: &str, spec: &Machine, cx: &Cx<Machine>) -> Result<(), Error> {
        self.store(spec, cx)
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        self.0.remove(id)
    }
}

impl Machines {
    fn store(&self, spec: &Machine, cx: &Cx<Machine>) -> Result<(), Error> {
        let module = cx.provider_meta::<Meta>().map(|meta| meta.module_name);
        self.0.log(&format!("write for {module:?}"))?;
        let mut machine = spec.clone();
        machine.zone = machine.zone.map(|zone| format!("zones/{zone}"));
        machine.scratch.get_or_insert(Disk {
            size: 5,
            iops: None,
        });
        self.0.put(&spec.name, &machine)
    }
}
