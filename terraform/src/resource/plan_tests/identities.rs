//! IDs that pass to another object, objects that pass to another ID, and replies that are lost.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crudline::{Accepted, Error, Status, resource};
use tokio::time::sleep;

use super::core::{Action, Core, value};
use crate::Schema;

#[derive(Schema)]
struct RepoSpec {
    owner: String,
    name: String,
    #[terraform(default)]
    archived: bool,
}

impl RepoSpec {
    fn path(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }
}

#[derive(Clone, PartialEq, Schema)]
struct Repo {
    owner: String,
    name: String,
    archived: bool,
    #[terraform(stable)]
    serial: u32,
    #[terraform(sensitive, stable)]
    deploy_key: Option<String>,
}

impl Repo {
    fn path(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }
}

#[derive(Default)]
struct Forge {
    repos: Vec<Repo>,
    made: u32,
    redirects: BTreeMap<String, String>,
    loses_a_reply: bool,
}

#[derive(Clone, Default)]
struct Api(Arc<Mutex<Forge>>);

impl Api {
    fn forge(&self) -> MutexGuard<'_, Forge> {
        self.0.lock().unwrap()
    }

    fn serials(&self) -> Vec<u32> {
        self.forge().repos.iter().map(|repo| repo.serial).collect()
    }

    fn rename_owner(&self, owner: &str, leaves_redirect: bool) {
        let Forge {
            repos, redirects, ..
        } = &mut *self.forge();
        for repo in repos {
            let old = repo.path();
            repo.owner = owner.to_owned();
            redirects.extend(leaves_redirect.then(|| (old, repo.path())));
        }
    }

    async fn post(&self, spec: &RepoSpec) -> Result<Accepted<String, Repo>, Error> {
        let mut forge = self.forge();
        if forge.repos.iter().any(|repo| repo.path() == spec.path()) {
            return Err(Error::conflict("the name is taken"));
        }
        forge.made += 1;
        let repo = Repo {
            owner: spec.owner.clone(),
            name: spec.name.clone(),
            archived: spec.archived,
            serial: forge.made,
            deploy_key: None,
        };
        forge.repos.push(repo.clone());
        if std::mem::take(&mut forge.loses_a_reply) {
            return Err(Error::ambiguous("the connection was reset"));
        }
        let deploy_key = Some(format!("deploy-key-{}", repo.serial));
        Ok(Accepted::new(spec.path()).with_state(Repo { deploy_key, ..repo }))
    }

    async fn with_repo<T>(&self, path: &str, act: impl FnOnce(&mut Repo) -> T) -> Result<T, Error> {
        let Forge {
            repos, redirects, ..
        } = &mut *self.forge();
        let path = redirects.get(path).map_or(path, String::as_str);
        let repo = repos.iter_mut().find(|repo| repo.path() == path);
        repo.map(act)
            .ok_or_else(|| Error::not_found("no such repo"))
    }

    async fn remove(&self, path: &str) -> Result<(), Error> {
        sleep(Duration::from_secs(5)).await;
        self.forge().repos.retain(|repo| repo.path() != path);
        Ok(())
    }
}

macro_rules! repos {
    ($name:ident { $($identity:tt)* }) => {
        struct $name(Api);

        #[resource(timeouts(default = "5m"))]
        impl $name {
            $($identity)*

            async fn create(&self, spec: &RepoSpec) -> Result<Accepted<String, Repo>, Error> {
                self.0.post(spec).await
            }

            async fn read(&self, id: &str) -> Result<Status<Repo>, Error> {
                self.0.with_repo(id, |repo| Status::Ready(repo.clone())).await
            }

            async fn update(&self, id: &str, spec: &RepoSpec) -> Result<(), Error> {
                self.0.with_repo(id, |repo| repo.archived = spec.archived).await
            }

            fn settled(spec: &RepoSpec, seen: &Repo) -> bool {
                spec.archived == seen.archived
            }

            async fn delete(&self, id: &str) -> Result<(), Error> {
                self.0.remove(id).await
            }
        }
    };
}

repos!(Named {
    fn id(spec: &RepoSpec) -> String {
        spec.path()
    }
});

repos!(Numbered {
    fn id(spec: &RepoSpec) -> String {
        spec.path()
    }

    fn uid(repo: &Repo) -> u32 {
        repo.serial
    }
});

repos!(Redirected {
    fn current_id(&self, repo: &Repo) -> String {
        repo.path()
    }
});

#[tokio::test(start_paused = true)]
async fn one_apply_frees_a_name_and_takes_it_again() {
    let (api, config) = (Api::default(), value!({ "owner": "ann", "name": "web" }));
    let mut old = Core::serving(Named(api.clone()));
    old.apply(&config).await;
    let mut new = old.sibling();
    tokio::join!(old.destroy(), new.apply(&config));
    assert_eq!(api.serials(), [2]);
    assert_eq!(new.plan(&config).await, Action::Nothing);
    assert_eq!(*new.state.get("serial"), 2.into());
}

#[tokio::test(start_paused = true)]
async fn a_child_is_followed_in_the_apply_that_renames_its_parent() {
    let (before, after) = (
        value!({ "owner": "ann", "name": "web" }),
        value!({ "owner": "bea", "name": "web" }),
    );
    for leaves_redirect in [false, true] {
        let api = Api::default();
        let mut core = match leaves_redirect {
            true => Core::serving(Redirected(api.clone())),
            false => Core::serving(Numbered(api.clone())),
        };
        core.apply(&before).await;
        api.rename_owner("bea", leaves_redirect);
        core.apply_without_refresh(&after, &after).await.unwrap();
        assert_eq!(*core.state.get("id"), "bea/web".into());
        assert_eq!(core.plan(&after).await, Action::Nothing);
        assert_eq!((api.serials(), core.take_warnings()), (vec![1], vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_follows_a_redirect() {
    let api = Api::default();
    let mut core = Core::serving(Redirected(api.clone()));
    core.apply(&value!({ "owner": "ann", "name": "web" })).await;
    api.rename_owner("bea", true);
    assert_eq!(
        core.plan(&value!({ "owner": "bea", "name": "web" })).await,
        Action::Nothing
    );
    assert_eq!(*core.state.get("id"), "bea/web".into());
    assert_eq!(*core.state.get("deploy_key"), "deploy-key-1".into());
}

#[tokio::test(start_paused = true)]
async fn an_update_of_something_else_keeps_the_id_of_an_object_that_can_move() {
    let api = Api::default();
    let mut core = Core::serving(Redirected(api.clone()));
    core.apply(&value!({ "owner": "ann", "name": "web" })).await;
    api.rename_owner("bea", true);
    let archived = value!({ "owner": "ann", "name": "web", "archived": true });
    core.apply_without_refresh(&archived, &archived)
        .await
        .unwrap();
    assert_eq!(*core.state.get("id"), "ann/web".into());
    core.refresh().await;
    assert_eq!(*core.state.get("id"), "bea/web".into());
}

#[tokio::test(start_paused = true)]
async fn a_create_whose_one_time_secret_was_lost_fails_and_keeps_its_object() {
    let (api, config) = (Api::default(), value!({ "owner": "ann", "name": "web" }));
    api.forge().loses_a_reply = true;
    let mut core = Core::serving(Named(api.clone()));
    let error = core.try_apply(&config, &config).await.unwrap_err();
    assert!(
        error.detail.contains("only that had `deploy_key`"),
        "{error:?}"
    );
    assert!(
        error
            .detail
            .contains("the next apply will delete and replace it")
    );
    assert!(!error.detail.contains("untaint"));
    assert_eq!(*core.state.get("id"), "ann/web".into());

    // That is what core does with a tainted object.
    core.refresh().await;
    core.destroy().await;
    core.apply(&config).await;
    assert_eq!(*core.state.get("deploy_key"), "deploy-key-2".into());
    assert_eq!(api.serials(), [2]);
}
