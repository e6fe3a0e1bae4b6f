//! A label that can be searched, batched reads, an import by name, and a zone to lock.

use crudline::{Cx, Error, RequestKey, Status, resource};
use crudline_test::Check;

use self::Mistake::*;
use super::{delete, small_and_large, status};
use crate::cloud::{ApiError, Cloud, Item, Phase, Spec};

#[derive(Clone, Copy, PartialEq)]
pub enum Mistake {
    ClientRetriesCreate,
    CreateIgnoresName,
    /// `update` makes up for this one.
    CreateIgnoresSize,
    CreatePanics,
    FindByName,
    FindByAnotherLabel,
    FindOnlyRunning,
    FindReadsOnePage,
    CreatingIsReady,
    DeletingIsGone,
    RunningIsPending,
    TombstoneIsPending,
    UpdateByDifference,
    UpdateOmitsSize,
    NoChangeIsFatal,
    SettledIgnoresSize,
    SettledInOtherUnits,
    SettledByRequest,
    DeleteByName,
    ReadManyPairsByPlace,
    ReadManyIsAlwaysReady,
    ImportReturnsName,
    LockOnOwnName,
}

/// It has no version, so it is equal to an earlier state of the same size.
#[derive(Clone, PartialEq)]
pub struct Disk {
    name: String,
    size: u32,
    wanted_size: u32,
}

pub struct Disks {
    pub api: Cloud,
    pub mistake: Option<Mistake>,
}

pub fn check(api: &Cloud, mistake: Option<Mistake>) -> Check<'_, Disks> {
    let disks = Disks {
        api: api.clone(),
        mistake,
    };
    let check = Check::new(disks)
        .specs(small_and_large())
        .census(async || api.ids().await)
        .import_text(|_| "web".to_owned());
    // A small crowd keeps the other tests quick.
    match mistake {
        Some(FindReadsOnePage) => check,
        _ => check.page_size(3),
    }
}

#[resource(timeouts(default = "10m"), batch = 50)]
impl Disks {
    fn lock(&self, spec: &Spec) -> String {
        match self.mistake {
            Some(LockOnOwnName) => spec.name.to_owned(),
            _ => "zone".to_owned(),
        }
    }

    // Some of its mistakes are ones that the attribute would refuse.
    #[resource(allow(several_calls))]
    async fn create(&self, spec: &Spec, cx: &Cx<Disk>) -> Result<String, Error> {
        let mut spec = spec.clone();
        match self.mistake {
            Some(CreateIgnoresName) => spec.name = "unnamed",
            Some(CreateIgnoresSize) => spec.size = 10,
            // It takes the slow first reply for lost.
            Some(ClientRetriesCreate) => drop(self.api.create(&spec, None, None).await?),
            _ => {}
        }
        let label = Some(format!("key={}", cx.request_key()));
        let id = self.api.create(&spec, None, label).await?.id;
        if self.mistake == Some(CreatePanics) {
            id.parse::<u64>().expect("an ID is a number");
        }
        Ok(id)
    }

    async fn find(&self, key: &RequestKey, spec: Option<&Spec>) -> Result<Vec<String>, Error> {
        let has_label = |item: &Item, name| item.label == Some(format!("{name}={key}"));
        let first_page: Vec<_> = self.api.items().into_iter().take(50).collect();
        let found = self.api.search(|item| match self.mistake {
            Some(FindReadsOnePage) => has_label(item, "key") && first_page.contains(item),
            Some(FindByName) => {
                has_label(item, "key") || spec.is_some_and(|it| it.name == item.name)
            }
            Some(FindByAnotherLabel) => has_label(item, "request-key"),
            Some(FindOnlyRunning) => has_label(item, "key") && item.phase == Phase::Running,
            _ => has_label(item, "key"),
        });
        Ok(found.await?.into_iter().map(|item| item.id).collect())
    }

    async fn import(&self, name: &str) -> Result<String, Error> {
        match &self.api.search(|item| item.name == name).await?[..] {
            _ if self.mistake == Some(ImportReturnsName) => Ok(name.to_owned()),
            [item] => Ok(item.id.clone()),
            _ => Err(Error::fatal("no disk has that name, or several do")),
        }
    }

    async fn read(&self, id: &str) -> Result<Status<Disk>, Error> {
        Ok(self.status(self.api.get(id).await?))
    }

    async fn read_many(&self, ids: &[String]) -> Result<Vec<(String, Status<Disk>)>, Error> {
        let items = self.api.search(|item| ids.contains(&item.id)).await?;
        let pair = |(place, mut item): (usize, Item)| match self.mistake {
            Some(ReadManyPairsByPlace) => (ids[place].clone(), self.status(item)),
            Some(ReadManyIsAlwaysReady) => {
                item.phase = Phase::Running;
                (item.id.clone(), self.status(item))
            }
            _ => (item.id.clone(), self.status(item)),
        };
        Ok(items.into_iter().enumerate().map(pair).collect())
    }

    async fn update(&self, id: &str, spec: &Spec, cx: &Cx<Disk>) -> Result<(), Error> {
        let last_size = cx.last_state().map_or(0, |last| last.size);
        let change = self.api.change(id, |item| {
            item.size = match self.mistake {
                Some(UpdateByDifference) => item.size + spec.size - last_size,
                Some(UpdateOmitsSize) => return Ok(()),
                _ if item.size == spec.size => return Err(ApiError::NoChange),
                _ => spec.size,
            };
            Ok(())
        });
        match change.await {
            Err(ApiError::NoChange) if self.mistake != Some(NoChangeIsFatal) => Ok(()),
            outcome => Ok(outcome.map(drop)?),
        }
    }

    fn settled(&self, spec: &Spec, seen: &Disk) -> bool {
        match self.mistake {
            Some(SettledIgnoresSize) => spec.name == seen.name,
            // It is right for the smallest size, which is the API's default.
            Some(SettledInOtherUnits) => spec.size == 10 || spec.size * 1024 == seen.size,
            Some(SettledByRequest) => spec.size == seen.wanted_size,
            _ => spec.name == seen.name && spec.size == seen.size,
        }
    }

    async fn delete(&self, id: &str, spec: &Spec) -> Result<(), Error> {
        if self.mistake == Some(DeleteByName) {
            for item in self.api.search(|item| item.name == spec.name).await? {
                delete(&self.api, &item.id).await?;
            }
            return Ok(());
        }
        delete(&self.api, id).await
    }

    fn status(&self, mut item: Item) -> Status<Disk> {
        item.phase = match (self.mistake, item.phase) {
            (Some(CreatingIsReady), Phase::Creating) => Phase::Running,
            // This API shows a resize only in the two sizes.
            (_, Phase::Updating) => Phase::Running,
            (Some(DeletingIsGone), Phase::Deleting) => Phase::Deleted,
            (Some(RunningIsPending), Phase::Running) => Phase::Creating,
            (Some(TombstoneIsPending), Phase::Deleted) => Phase::Deleting,
            (_, phase) => phase,
        };
        status(item).map(|item| Disk {
            name: item.name,
            size: item.size,
            wanted_size: item.wanted_size,
        })
    }
}
