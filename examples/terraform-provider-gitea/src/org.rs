//! `gitea_org`: a name that is the ID, and that can change.

use crate::api::edit;
use crate::prelude::*;

/// An organization.
#[derive(Clone, PartialEq, Schema, Serialize, Deserialize)]
pub struct Org {
    #[serde(rename = "username")]
    name: String,
    #[schema(computed)]
    full_name: Option<String>,
    #[schema(computed)]
    description: Option<String>,
    #[schema(computed)]
    website: Option<String>,
    #[schema(result, stable)]
    id: u64,
}

/// The handlers.
pub struct Orgs(pub Client);

#[resource(consistency = "0s")]
impl Orgs {
    fn id(org: &Org) -> String {
        org.name.clone()
    }

    // An old name redirects.
    fn current_id(org: &Org) -> String {
        org.name.clone()
    }

    fn uid(org: &Org) -> u64 {
        org.id
    }

    async fn create(&self, org: &Org) -> Result<Done<(String, Org)>> {
        let made: Org = self.0.post(path!("orgs"), org).await?;
        Ok(Done((made.name.clone(), made)))
    }

    async fn read(&self, name: &str) -> Result<Status<Org>> {
        Ok(Status::Ready(self.0.get(path!("orgs/{}", name)).await?))
    }

    async fn update(&self, name: &str, new: &Org, cx: &Cx<Org>) -> Result<Done<Org>> {
        if name != new.name {
            let rename = json!({ "new_name": new.name });
            let () = self.0.post(path!("orgs/{}/rename", name), rename).await?;
        }
        let path = path!("orgs/{}", new.name);
        edit(&self.0, path, changes(new, cx)?).await.map(Done)
    }

    async fn delete(&self, name: &str) -> Result<()> {
        self.0.delete(path!("orgs/{}", name)).await
    }
}
