//! The closing comparison of the cloud with the records.

use anyhow::{Result, ensure};
use nimbus_sim::Object;

use crate::screen;

/// Fails if an object has no record, or a record no object.
pub fn compare(objects: &[Object], held: &[&str]) -> Result<()> {
    screen::scene(
        "Did anything leak?",
        "The cloud's objects, beside the records that are held.",
    );
    let mut leaked = 0;
    for Object { id, name, .. } in objects {
        let is_held = held.contains(&id.as_str());
        leaked += usize::from(!is_held);
        let fate = if is_held { "has a record" } else { "LEAKED" };
        screen::line(format_args!("   {id:<11} {name:<13} {fate}"));
    }
    ensure!(leaked == 0, "{leaked} of {} objects leaked", objects.len());
    for id in held {
        ensure!(
            objects.iter().any(|object| object.id == *id),
            "{id} has a record and no object"
        );
    }
    screen::verdict(format_args!(
        "{} objects, {} records, 0 leaked.",
        objects.len(),
        held.len()
    ));
    Ok(())
}

#[cfg(test)]
mod tests {
    use nimbus_sim::{Kind, Simulator};

    #[tokio::test]
    async fn a_leak_or_a_stale_record_is_an_error() {
        let cloud = Simulator::start().await.unwrap();
        let id = cloud.add(Kind::Volume, "data", 1);
        let audit =
            |held: &[&str]| super::compare(&cloud.objects(), held).map_err(|e| e.to_string());
        assert_eq!(audit(&[&id]), Ok(()));
        assert_eq!(audit(&[]).unwrap_err(), "1 of 1 objects leaked");
        assert_eq!(
            audit(&[&id, "volume-9"]).unwrap_err(),
            "volume-9 has a record and no object"
        );
    }
}
