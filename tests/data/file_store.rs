use crudline::{BoxError, Record, Store};
use serde::Serialize;
use std::{io::ErrorKind, path::PathBuf};
use tokio::{fs, io::AsyncWriteExt};

/// One object's record, such as `web.json`, in a folder that only its owner can read.
struct File(PathBuf);

impl<Id: Serialize + Sync, State: Serialize + Sync> Store<Id, State> for File {
    async fn save(&self, record: &Record<Id, State>) -> Result<(), BoxError> {
        // The runner may drop a write, so replace the file in one step.
        let draft = self.0.with_extension("tmp");
        let mut file = fs::File::create(&draft).await?;
        file.write_all(&serde_json::to_vec(record)?).await?;
        file.flush().await?; // tokio reports a failed write here, and not from `sync_all`
        file.sync_all().await?;
        Ok(fs::rename(&draft, &self.0).await?)
    }

    async fn remove(&self, _: &Record<Id, State>) -> Result<(), BoxError> {
        match fs::remove_file(&self.0).await {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }
}
