//! `gitea_repo`, whose changes take steps, and the data source `gitea_repos`.

use crudline_terraform::DataSource;

use crate::prelude::*;

/// A repository.
#[derive(Clone, PartialEq, Schema, Serialize, Deserialize)]
#[schema(id = "{owner}/{name}")]
pub struct Repo {
    /// A user or an organization. Changing it transfers the repository.
    #[schema(in_place)]
    #[serde(deserialize_with = "crate::api::name_of", skip_serializing)]
    owner: String,
    #[schema(in_place)]
    name: String,
    #[schema(computed)]
    description: Option<String>,
    #[schema(default)]
    private: bool,
    /// Whether a new repository gets a first commit.
    #[schema(create_only, default)]
    #[serde(default)]
    auto_init: bool,
    #[schema(computed, stable)]
    default_branch: Option<String>,
    #[schema(computed, stable)]
    default_merge_style: Option<String>,
    #[schema(computed, stable)]
    has_wiki: Option<bool>,
    /// While this is true, a plan to destroy the repository fails.
    #[schema(never_sent, deletion_protection, default)]
    #[serde(skip)]
    deletion_protection: bool,
    #[schema(result, stable)]
    id: u64,
}

/// The handlers.
pub struct Repos(pub Client);

#[resource(consistency = "0s")]
impl Repos {
    fn id(repo: &Repo) -> RepoId {
        repo.id()
    }

    // It moves when its owner is renamed, and the old path redirects.
    fn current_id(repo: &Repo) -> RepoId {
        repo.id()
    }

    fn uid(repo: &Repo) -> u64 {
        repo.id
    }

    // Gitea ignores the last settings here, so the runner goes on to call `update`.
    async fn create(&self, repo: &Repo) -> Result<Done<(RepoId, Repo)>> {
        let repos = path!("admin/users/{}/repos", repo.owner);
        let made: Repo = self.0.post(repos, repo).await?;
        Ok(Done((made.id(), made)))
    }

    async fn read(&self, id: &RepoId) -> Result<Status<Repo>> {
        self.0.get(at(id)).await.map(Status::Ready)
    }

    async fn update(&self, id: &RepoId, new: &Repo, cx: &Cx<Repo>) -> Result<Done<Repo>> {
        if !id.owner.eq_ignore_ascii_case(&new.owner) {
            let transfer = path!("repos/{}/{}/transfer", id.owner, id.name);
            let to = json!({ "new_owner": new.owner });
            return self.0.post(transfer, to).await.map(Done);
        }
        let mut body = changes(new, cx)?;
        // Without this, Gitea ignores the style.
        if body.get("default_merge_style").is_some() {
            body["has_pull_requests"] = true.into();
        }
        self.0.patch(at(id), body).await.map(Done)
    }

    async fn delete(&self, id: &RepoId) -> Result<()> {
        self.0.delete(at(id)).await
    }
}

fn at(id: &RepoId) -> Path {
    path!("repos/{}/{}", id.owner, id.name)
}

/// An organization's repositories.
#[derive(Schema)]
pub struct Query {
    org: String,
}

/// What `gitea_repos` finds.
#[derive(Clone, Schema)]
pub struct Listing {
    repos: Vec<Repo>,
}

impl DataSource for Repos {
    type Query = Query;
    type Output = Listing;

    async fn read(&self, query: &Query) -> Result<Option<Listing>> {
        let repos = self.0.list(path!("orgs/{}/repos", query.org)).await?;
        Ok(Some(Listing { repos }))
    }
}
