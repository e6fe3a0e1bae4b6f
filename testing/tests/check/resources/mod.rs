//! One resource for each kind of API. Each is right, until it is told to make one of its mistakes.

pub mod clusters;
pub mod databases;
pub mod disks;
pub mod keys;
pub mod roles;
pub mod unusual;

use crudline::{Error, Status};

use crate::cloud::{ApiError, Cloud, Item, Phase, Spec, spec};

pub fn small_and_large() -> [Spec; 2] {
    [spec("web", 10), spec("web", 20)]
}

fn status(item: Item) -> Status<Item> {
    match item.phase {
        Phase::Running => Status::Ready(item),
        Phase::Failed => Status::Failed(item, "no capacity".into()),
        Phase::Deleted => Status::Gone,
        _ => Status::Pending(item),
    }
}

async fn delete(api: &Cloud, id: &str) -> Result<(), Error> {
    match api.delete(id).await {
        Ok(_) | Err(ApiError::AlreadyDeleting) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
