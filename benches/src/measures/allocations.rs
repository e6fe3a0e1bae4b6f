//! Heap allocations for a create and one read.

use std::time::Duration;

use anyhow::Result;

use crate::work::{Api, ByHand, Contender, Crudline, repeat, runtime};

pub fn report() -> Result<()> {
    println!(
        "  in 1,000 operations: {} against {}",
        count::<Crudline>()?,
        count::<ByHand>()?
    );
    Ok(())
}

fn count<C: Contender>() -> Result<u64> {
    let contender = C::new(Api { reads_hang: false }, Duration::from_secs(1200));
    let runtime = runtime()?;
    // Thread-locals allocate on first use.
    let mut outcome = runtime.block_on(repeat(&contender, 1));
    let counted =
        allocation_counter::measure(|| outcome = runtime.block_on(repeat(&contender, 1000)));
    outcome.map(|()| counted.count_total)
}

#[test]
fn a_create_and_its_read_allocate_nothing() {
    assert_eq!(count::<Crudline>().unwrap(), 0);
}
