use crate::prelude::*;
use crudline::rest::Auth;
struct Disks { api: Client, login: Client }
#[resource(retain)]
impl Disks {
    async fn create(&self, _: &DiskSpec) -> Result<u64, Error> { todo!() }
    async fn read(&self, _: &u64) -> Result<Status<Disk>, Error> { todo!() }
    async fn reauthenticate(&self) -> Result<(), Error> {
        let token: String = self.login.post(path!("tokens"), json!({})).await?;
        self.api.authenticate(Auth::bearer(&token)?);
        Ok(())
    }
}
