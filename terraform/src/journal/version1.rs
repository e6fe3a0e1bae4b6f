//! Moves entries of format 1, which had a file each, into logs. Nothing says which folder they
//! were written in, so those logs count as copies.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use crudline::RequestKey;
use serde_json::{Map, Value, from_value, json};

use super::entry::Entry;
use super::folder;
use super::log::{Log, Sighting, about, read_from};

pub(super) fn migrate(folder: &Path) -> io::Result<()> {
    let (mut logs, mut moved) = (BTreeMap::new(), Vec::new());
    for file in fs::read_dir(folder).map_err(about(folder))? {
        let name = file?.file_name().to_string_lossy().into_owned();
        if let Some(Ok(_)) = name.strip_suffix(".json").map(str::parse::<RequestKey>) {
            let path = folder.join(name);
            add(&path, folder, &mut logs).map_err(about(&path))?;
            moved.push(path);
        }
    }
    logs.values_mut().try_for_each(Log::commit)?;
    let mut moved = moved.iter();
    moved.try_for_each(|path| fs::remove_file(path).map_err(about(path)))
}

fn add(path: &Path, folder: &Path, logs: &mut BTreeMap<String, Log>) -> io::Result<()> {
    let mut old = Value::Object(serde_json::from_slice::<Map<_, _>>(&read_from(path, 0)?)?);
    let owner: RequestKey = from_value(old["owner"].take())?;
    folder::remove_owner(folder, &owner.to_string());
    let word = folder::word_of(owner);
    let object = &old["object"];
    old["trace"] = json!({
        "key": old["key"],
        "id": object["id"],
        "progress": object["progress"],
        "secrets": object.get("secrets").unwrap_or(&json!([])),
    });
    old["stage"] = match old["stage"].take() {
        stage if stage.get("returned").is_some() => json!("answered"),
        stage if stage == "secret_lost" => json!("abandoned"),
        stage => stage,
    };
    (old["owner"], old["began_unix_ms"]) = (json!(word), old["began"].take());
    let entry: Entry = from_value(old.clone())?;

    let log = logs.entry(word.clone()).or_insert(Log::new(folder, &word));
    if !log.is_copy {
        log.catch_up()?;
        log.is_copy = true;
    }
    let resource = entry.resource.clone();
    // Otherwise the user had imported an object for this very create.
    if old["answered"] == false {
        log.put(entry);
    }
    for (field, sighting) in [
        ("imported", Sighting::Imported),
        ("held", Sighting::InState),
    ] {
        for id in from_value::<Vec<String>>(old[field].take())? {
            log.note(&(resource.clone(), id), None, sighting);
        }
    }
    Ok(())
}
