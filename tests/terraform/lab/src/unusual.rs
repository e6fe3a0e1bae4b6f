//! APIs that give an ID late, change it, or let the client choose and reuse it.

use crudline::{Accepted, Error, Operation, OperationStatus, Status, resource};
use crudline_terraform::Schema;
use serde::{Deserialize, Serialize};

use crate::folder::Folder;

#[derive(Schema, Serialize)]
pub struct ImageSpec {
    name: String,
    size: u32,
}

#[derive(Clone, Schema, Deserialize)]
pub struct Image {
    name: String,
    size: u32,
    /// Only the reply to the create may have it.
    #[terraform(sensitive, keep)]
    key: Option<String>,
}

/// A create gives only an operation, and each update makes a revision with an ID of its own.
pub struct Images(pub Folder);

#[resource(timeouts(create = "1m"), settled = crudline_terraform::settled)]
impl Images {
    async fn create(&self, image: &ImageSpec) -> Result<Accepted<String, Image>, Error> {
        self.0.log("create")?;
        self.0.put(&image_id(image), image)?;
        let key = self.0.flag("keyed").then(|| "shown once".to_owned());
        let first = Image {
            name: image.name.clone(),
            size: image.size,
            key,
        };
        Ok(Accepted::without_id(image_id(image).into()).with_state(first))
    }

    async fn operation(
        &self,
        operation: &Operation,
    ) -> Result<(OperationStatus, Option<String>), Error> {
        self.0.log("read")?;
        Ok(if self.0.flag("pending") {
            (OperationStatus::Running, None)
        } else if self.0.flag("failed") {
            (OperationStatus::Failed("no quota".into()), None)
        } else {
            (OperationStatus::Done, Some(operation.to_string()))
        })
    }

    async fn read(&self, id: &str) -> Result<Status<Image>, Error> {
        self.0.get(id)
    }

    async fn configure(&self, _: &str, _: &ImageSpec, _: &Image) -> Result<(), Error> {
        self.0.log("configure")
    }

    async fn import(&self, name: &str) -> Result<String, Error> {
        let files = self.0.names()?;
        let mut ids = files.iter().filter_map(|file| file.strip_suffix(".json"));
        let id = ids.find(|id| id.starts_with(&format!("{name}@")));
        Ok(id
            .ok_or_else(|| Error::not_found("no image has that name"))?
            .to_owned())
    }

    async fn update(&self, id: &str, image: &ImageSpec) -> Result<Accepted<String, Image>, Error> {
        self.0.remove(id)?;
        self.0.put(&image_id(image), image)?;
        Ok(Accepted::new(image_id(image)))
    }

    async fn delete(&self, id: &str, image: &ImageSpec) -> Result<(), Error> {
        self.0.log(&format!("delete {}", image.name))?;
        self.0.remove(id)
    }
}

fn image_id(image: &ImageSpec) -> String {
    format!("{}@{}", image.name, image.size)
}

#[derive(Schema)]
pub struct UserSpec {
    name: String,
    age: u32,
}

#[derive(Clone, Schema, Serialize, Deserialize)]
pub struct User {
    name: String,
    age: u32,
    #[terraform(stable)]
    serial: u32,
}

/// The name is the ID.
pub struct Users(pub Folder);

#[resource(consistency = "1s", settled = crudline_terraform::settled)]
impl Users {
    fn id(spec: &UserSpec) -> String {
        spec.name.clone()
    }

    fn uid(user: &User) -> u32 {
        user.serial
    }

    async fn create(&self, spec: &UserSpec) -> Result<String, Error> {
        self.write("create", spec, std::process::id()).await
    }

    async fn read(&self, name: &str) -> Result<Status<User>, Error> {
        self.0.log("read")?;
        Ok(match self.0.get(name)? {
            Status::Ready(user) if self.0.flag("pending") => Status::Pending(user),
            status => status,
        })
    }

    async fn update(&self, name: &str, spec: &UserSpec) -> Result<String, Error> {
        let Status::Ready(User { serial, .. }) = self.0.get(name)? else {
            return Err(Error::not_found("no such user"));
        };
        self.0.remove(name)?;
        self.write("update", spec, serial).await
    }

    async fn delete(&self, name: &str) -> Result<(), Error> {
        self.0.log("delete")?;
        self.0.remove(name)
    }

    async fn write(
        &self,
        call: &str,
        UserSpec { name, age }: &UserSpec,
        serial: u32,
    ) -> Result<String, Error> {
        self.0.put(
            name,
            &User {
                name: name.clone(),
                age: *age,
                serial,
            },
        )?;
        self.0.log(call)?;
        if self.0.flag("silent") {
            std::future::pending::<()>().await;
        }
        Ok(name.clone())
    }
}
