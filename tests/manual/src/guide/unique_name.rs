use crate::prelude::*;
struct TeamSpec { name: String }
#[derive(Clone, serde::Deserialize)] struct Team { id: u64, name: String }
struct Teams { api: Client }
#[resource(retain)]
impl Teams {
    async fn create(&self, _: &TeamSpec) -> Result<u64, Error> { todo!() }
    async fn read(&self, _: &u64) -> Result<Status<Team>, Error> { todo!() }
    fn unique_name(spec: &TeamSpec) -> String { spec.name.clone() }

    async fn import(&self, name: &str) -> Result<u64, Error> {
        let teams: Vec<Team> = self.api.list(path!("teams")).await?;
        let team = teams.iter().find(|team| team.name == name);
        Ok(team.ok_or(Error::not_found("no team has that name"))?.id)
    }
}
