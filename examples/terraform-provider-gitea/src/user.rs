//! `gitea_user`: arguments that no read shows.

use crate::prelude::*;

/// A user.
#[derive(Clone, PartialEq, Schema, Serialize, Deserialize)]
pub struct User {
    #[schema(replace)]
    username: String,
    email: String,
    #[schema(unreported, sensitive)]
    #[serde(skip_deserializing)]
    password: String,
    /// Whether a destroy also deletes the user's repositories and memberships.
    #[schema(never_sent, default)]
    #[serde(skip)]
    purge: bool,
    #[schema(result, stable)]
    id: u64,
}

/// The handlers.
pub struct Users(pub Client);

#[resource(consistency = "0s")]
impl Users {
    fn id(user: &User) -> String {
        user.username.clone()
    }

    fn uid(user: &User) -> u64 {
        user.id
    }

    async fn create(&self, user: &User) -> Result<Done<(String, User)>> {
        let mut body = json!(user);
        body["must_change_password"] = false.into();
        let made: User = self.0.post(path!("admin/users"), body).await?;
        Ok(Done((made.username.clone(), made)))
    }

    async fn read(&self, name: &str) -> Result<Status<User>> {
        Ok(Status::Ready(self.0.get(path!("users/{}", name)).await?))
    }

    async fn update(&self, name: &str, new: &User, cx: &Cx<User>) -> Result<Done<User>> {
        let (path, mut body) = (path!("admin/users/{}", name), changes(new, cx)?);
        body["login_name"] = name.into();
        self.0.patch(path, body).await.map(Done)
    }

    async fn delete(&self, name: &str, user: Option<&User>) -> Result<()> {
        let purge = user.is_some_and(|user| user.purge);
        let path = path!("admin/users/{}", name).query("purge", purge);
        self.0.delete(path).await
    }
}
