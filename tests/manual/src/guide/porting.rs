fn provider() -> crudline_terraform::Provider<()> { todo!() }
use crudline_test::{Porting, PortingError};

fn check_the_port() -> Result<(), PortingError> {
    let report = Porting::new(provider(), "target/debug/go/terraform-provider-acme")
        .state("tests/users.tfstate") // Optional: what `terraform state pull` prints.
        .accept("acme_queue.legacy_mode") // Optional: a change that you mean to make.
        .check()?;
    report.assert_passed();
    Ok(())
}
