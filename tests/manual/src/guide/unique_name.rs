use crate::prelude::*;
struct TeamSpec { org: String, name: String }
#[derive(Clone, serde::Deserialize)] struct Team { id: u64, name: String }
struct Teams { api: Client }
#[resource(retain)]
impl Teams {
    async fn create(&self, _: &TeamSpec) -> Result<u64, Error> { todo!() }
    async fn read(&self, _: &u64) -> Result<Status<Team>, Error> { todo!() }
    fn unique_name(spec: &TeamSpec) -> String { format!("{}/{}", spec.org, spec.name) }

    async fn import(&self, text: &str) -> Result<u64, Error> {
        let Some((org, name)) = text.split_once('/') else {
            return text.parse().map_err(Error::fatal); // Users import by the ID too.
        };
        let teams: Vec<Team> = self.api.list(path!("orgs/{}/teams", org)).await?;
        let team = teams.iter().find(|team| team.name.eq_ignore_ascii_case(name));
        Ok(team.ok_or(Error::not_found("no team has that name"))?.id)
    }
}
