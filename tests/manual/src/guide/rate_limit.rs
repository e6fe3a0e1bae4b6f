use crate::prelude::*;
use crudline::Traffic;
use crudline_terraform::Provider;
use std::time::Duration;
fn limited(provider: Provider<Client>) -> Provider<Client> {
    provider.traffic(|_client| Traffic::new().with_rate(600, Duration::from_secs(60)))
}
