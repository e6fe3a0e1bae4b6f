//! `gitea_team`, whose name is unique beside its ID, and `gitea_membership`.

use std::collections::BTreeMap;

use crate::prelude::*;

/// A team in an organization. Import one by its number, or as `<org>/<name>`.
#[derive(Clone, PartialEq, Schema, Serialize, Deserialize)]
pub struct Team {
    #[schema(replace)]
    #[serde(rename = "organization", deserialize_with = "crate::api::name_of")]
    org: String,
    name: String,
    #[schema(computed)]
    description: Option<String>,
    /// Its access to each unit, such as `"repo.code" = "write"`.
    units_map: BTreeMap<String, String>,
    #[schema(result, stable)]
    id: u64,
}

/// The handlers.
pub struct Teams(pub Client);

#[resource(consistency = "0s")]
impl Teams {
    fn unique_name(team: &Team) -> String {
        format!("{}/{}", team.org, team.name).to_lowercase()
    }

    async fn import(&self, text: &str) -> Result<u64> {
        let Some((org, name)) = text.split_once('/') else {
            return text.parse().map_err(Error::fatal);
        };
        let all: Vec<Team> = self.0.list(path!("orgs/{}/teams", org)).await?;
        let found = all.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        Ok(found.ok_or(Error::not_found("no team has that name"))?.id)
    }

    async fn create(&self, team: &Team) -> Result<Done<(u64, Team)>> {
        let made: Team = self.0.post(path!("orgs/{}/teams", team.org), team).await?;
        Ok(Done((made.id, made)))
    }

    async fn read(&self, id: &u64) -> Result<Status<Team>> {
        self.0.get(path!("teams/{}", id)).await.map(Status::Ready)
    }

    // The reply leaves out the organization.
    async fn update(&self, id: &u64, new: &Team, cx: &Cx<Team>) -> Result<Done<Team>> {
        let team = self
            .0
            .patch(path!("teams/{}", id), changes(new, cx)?)
            .await?;
        let org = cx.last_state().map_or(new.org.clone(), |last| last.org);
        Ok(Done(Team { org, ..team }))
    }

    async fn delete(&self, id: &u64) -> Result<()> {
        self.0.delete(path!("teams/{}", id)).await
    }
}

/// A user's place in a team.
#[derive(Schema)]
#[schema(id = "{team_id}/{username}")]
pub struct Member {
    team_id: u64,
    username: String,
}

/// The handlers.
pub struct Memberships(pub Client);

#[resource(consistency = "0s", idempotent_create(keyless))]
impl Memberships {
    async fn create(&self, member: &Member) -> Result<Done<(MemberId, ())>> {
        self.0.put::<()>(at(&member.id()), ()).await?;
        Ok(Done((member.id(), ())))
    }

    async fn read(&self, id: &MemberId) -> Result<Status<()>> {
        self.0.get(at(id)).await.map(Status::Ready)
    }

    async fn delete(&self, id: &MemberId) -> Result<()> {
        self.0.delete(at(id)).await
    }
}

fn at(id: &MemberId) -> Path {
    path!("teams/{}/members/{}", id.team_id, id.username)
}
