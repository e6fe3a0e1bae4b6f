//! A resource with schema versions, an immutable one, and a data source.

use crudline::{Cx, Error, Status, resource};
use crudline_terraform::{Attributes, BoxError, DataSource, MovedState, Schema};
use serde::{Deserialize, Serialize};

use crate::folder::Folder;

#[derive(Clone, Schema, Serialize, Deserialize)]
#[terraform(version = 2, upgrade = upgrade)]
pub struct Disk {
    name: String,
    size_gb: u64,
}

fn upgrade(from: u32, state: &mut Attributes) -> Result<(), BoxError> {
    if from == 0 {
        let size = state.remove("capacity").ok_or("it has no capacity")?;
        state.insert("size".to_owned(), size);
    } else {
        let size = state.remove("size").ok_or("it has no size")?;
        let gigabytes = size.as_str().and_then(|size| size.strip_suffix("GB"));
        state.insert(
            "size_gb".to_owned(),
            gigabytes.ok_or("its size is not in GB")?.into(),
        );
    }
    Ok(())
}

pub struct Disks(pub Folder);

#[resource(timeouts(create = "90s"), retain)]
impl Disks {
    async fn create(&self, disk: &Disk) -> Result<String, Error> {
        // Like some file systems, this API decomposes accents in its IDs.
        let id = disk.name.replace('é', "e\u{301}");
        self.0.put(&id, disk)?;
        Ok(id)
    }

    async fn read(&self, id: &str) -> Result<Status<Disk>, Error> {
        Ok(match self.0.get(id)? {
            Status::Ready(disk) if self.0.flag("failed") => {
                Status::Failed(disk, "it melted".into())
            }
            status => status,
        })
    }
}

#[derive(Schema)]
#[terraform(deprecated = "Keys end in May.")]
pub struct KeySpec {
    number: u32,
    /// Never reported.
    seed: String,
    #[terraform(default = 256)]
    bits: u32,
}

#[derive(Clone, Schema, Serialize, Deserialize)]
pub struct Key {
    number: u32,
}

pub struct Keys(pub Folder);

#[resource(timeouts(create = "1m", delete = "1m"), consistency = "1ms")]
impl Keys {
    async fn create(&self, spec: &KeySpec) -> Result<u32, Error> {
        self.0.log(&format!("create {}", spec.seed))?;
        self.0.put(
            &spec.number.to_string(),
            &Key {
                number: spec.number,
            },
        )?;
        Ok(spec.number)
    }

    async fn read(&self, id: &u32) -> Result<Status<Key>, Error> {
        self.0.get(&id.to_string())
    }

    async fn delete(&self, id: &u32) -> Result<(), Error> {
        self.0.log("delete")?;
        self.0.remove(&id.to_string())
    }
}

#[derive(Schema)]
pub struct FilesQuery {
    #[terraform(default = ".json", length = 1..)]
    suffix: String,
}

#[derive(Clone, Schema)]
pub struct FileNames {
    names: std::collections::BTreeSet<String>,
}

pub struct Files(pub Folder);

impl DataSource for Files {
    type Query = FilesQuery;
    type Output = FileNames;

    async fn read_with(
        &self,
        query: &FilesQuery,
        cx: &Cx<FileNames>,
    ) -> Result<Option<FileNames>, Error> {
        if self.0.flag("warns") {
            cx.warn("Listings end in May");
        }
        self.read(query).await
    }

    async fn read(&self, query: &FilesQuery) -> Result<Option<FileNames>, Error> {
        if self.0.flag("busy") {
            return Err(Error::transient("the folder is busy"));
        }
        if self.0.flag("unlisted") {
            return Err(Error::not_found("listings were withdrawn in May"));
        }
        let mut names = self.0.names()?;
        names.retain(|name| name.ends_with(&query.suffix));
        Ok((!names.is_empty()).then(|| FileNames {
            names: names.into_iter().collect(),
        }))
    }
}

/// Takes over a key that was tracked by a built-in `terraform_data`, with its arguments as `input`.
pub fn key_from_terraform_data(old: &mut MovedState) -> Result<(), BoxError> {
    let input = old.attributes.get("input").ok_or("it has no input")?;
    let input = input.get("value");
    let moved = [("id", "number"), ("number", "number"), ("bits", "bits")];
    old.attributes = moved
        .map(|(to, from)| (to.to_owned(), input.get(from).clone()))
        .into();
    Ok(())
}
