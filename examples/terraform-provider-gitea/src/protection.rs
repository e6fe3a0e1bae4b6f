//! `gitea_protection`: a chosen ID with a slash in it.

use crate::prelude::*;

/// A rule that protects branches.
#[derive(Clone, PartialEq, Schema, Serialize, Deserialize)]
#[schema(id = "{owner}/{repo}/{rule_name}")]
pub struct Rule {
    #[serde(skip)]
    owner: String,
    #[serde(skip)]
    repo: String,
    /// A branch, or a pattern such as `release/*`.
    rule_name: String,
    #[schema(default)]
    required_approvals: u32,
}

/// The handlers.
pub struct Protections(pub Client);

#[resource(consistency = "0s")]
impl Protections {
    fn id(rule: &Rule) -> RuleId {
        rule.id()
    }

    async fn create(&self, rule: &Rule) -> Result<Done<(RuleId, Rule)>> {
        let rules = path!("repos/{}/{}/branch_protections", rule.owner, rule.repo);
        let made = rule.id().fill(self.0.post(rules, rule).await?);
        Ok(Done((made.id(), made)))
    }

    async fn read(&self, id: &RuleId) -> Result<Status<Rule>> {
        Ok(Status::Ready(id.fill(self.0.get(at(id)).await?)))
    }

    async fn update(&self, id: &RuleId, new: &Rule) -> Result<Done<Rule>> {
        Ok(Done(id.fill(self.0.patch(at(id), new).await?)))
    }

    async fn delete(&self, id: &RuleId) -> Result<()> {
        self.0.delete(at(id)).await
    }
}

fn at(id: &RuleId) -> Path {
    let (owner, repo, name) = (&id.owner, &id.repo, &id.rule_name);
    path!("repos/{}/{}/branch_protections/{}", owner, repo, name)
}
