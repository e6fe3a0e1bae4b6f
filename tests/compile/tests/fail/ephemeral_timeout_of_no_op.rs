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

    async fn close(&self, _login: &u64) -> Result<(), Error> {
        Ok(())
    }
}

fn main() {
    crudline_terraform::serve(Logins);
}
