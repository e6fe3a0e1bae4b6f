//! `gitea_label`: the plain case.

use crate::prelude::*;

/// A label for a repository's issues.
#[derive(Clone, PartialEq, Schema, Serialize, Deserialize)]
#[schema(id = "{owner}/{repo}/{label_id}")]
pub struct Label {
    #[serde(skip)]
    owner: String,
    #[serde(skip)]
    repo: String,
    name: String,
    /// Six hexadecimal digits, with or without a `#`.
    #[schema(pattern = "^#?[0-9a-fA-F]{6}$", same = same_color)]
    color: String,
    #[schema(computed)]
    description: Option<String>,
    #[schema(result)]
    #[serde(rename = "id", skip_serializing)]
    label_id: u64,
}

/// The handlers.
pub struct Labels(pub Client);

#[resource(consistency = "0s")]
impl Labels {
    async fn create(&self, label: &Label) -> Result<Done<(LabelId, Label)>> {
        let labels = path!("repos/{}/{}/labels", label.owner, label.repo);
        let made = label.id().fill(self.0.post(labels, label).await?);
        Ok(Done((made.id(), made)))
    }

    async fn read(&self, id: &LabelId) -> Result<Status<Label>> {
        Ok(Status::Ready(id.fill(self.0.get(at(id)).await?)))
    }

    async fn update(&self, id: &LabelId, new: &Label, cx: &Cx<Label>) -> Result<Done<Label>> {
        let label = self.0.patch(at(id), changes(new, cx)?).await?;
        Ok(Done(id.fill(label)))
    }

    async fn delete(&self, id: &LabelId) -> Result<()> {
        self.0.delete(at(id)).await
    }
}

fn at(id: &LabelId) -> Path {
    path!("repos/{}/{}/labels/{}", id.owner, id.repo, id.label_id)
}

fn same_color(wanted: &str, seen: &str) -> bool {
    (wanted.trim_start_matches('#')).eq_ignore_ascii_case(seen.trim_start_matches('#'))
}
