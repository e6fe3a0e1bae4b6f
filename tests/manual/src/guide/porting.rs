use crudline_test::{Porting, PortingError};
fn provider() -> crudline_terraform::Provider<()> { todo!() }
fn check() -> Result<(), PortingError> {
    let report = Porting::new(provider(), "target/debug/go/terraform-provider-acme")
        .state("tests/users.tfstate") // Optional: what `terraform state pull` prints.
        .check()?;
    report.assert_passed();
Ok(()) }
