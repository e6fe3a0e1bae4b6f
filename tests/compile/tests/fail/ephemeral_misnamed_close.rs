extern crate crudline_ui_tests as crudline_terraform;

use crudline::Error;
use crudline_terraform::ephemeral;
use crudline_ui_tests::api;

struct Logins;

#[ephemeral(timeouts(close = "1m"))]
impl Logins {
    async fn open(&self) -> Result<u64, Error> {
        api::create("login").await
    }

    async fn revoke(&self, login: &u64) -> Result<(), Error> {
        api::delete(*login).await
    }
}

fn main() {
    crudline_terraform::serve(Logins);
}
