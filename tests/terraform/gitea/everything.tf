resource "gitea_org" "it" {
  name        = "acme"
  description = "Makes things"
}

resource "gitea_repo" "it" {
  owner               = gitea_org.it.name
  name                = "site"
  description         = "The site"
  auto_init           = true
  default_merge_style = "squash"
  has_wiki            = false
  deletion_protection = false
}

resource "gitea_user" "it" {
  username = "clerk"
  email    = "clerk@example.com"
  password = "first-password"
  purge    = false
}

resource "gitea_token" "it" {
  username = gitea_user.it.username
  name     = "ci"
  scopes   = ["read:user", "write:user"]
}

resource "gitea_team" "it" {
  org       = gitea_org.it.name
  name      = "Dev"
  units_map = { "repo.code" = "write" }
}

resource "gitea_membership" "it" {
  team_id  = gitea_team.it.id
  username = gitea_user.it.username
}

resource "gitea_label" "it" {
  owner       = gitea_repo.it.owner
  repo        = gitea_repo.it.name
  name        = "bug"
  color       = "#FF0000"
  description = "Broken"
}

resource "gitea_webhook" "it" {
  owner  = gitea_repo.it.owner
  repo   = gitea_repo.it.name
  url    = "http://127.0.0.1/hook"
  secret = "signing-key"
  events = ["issues"]
  active = false
}

resource "gitea_protection" "it" {
  owner              = gitea_repo.it.owner
  repo               = gitea_repo.it.name
  rule_name          = gitea_repo.it.default_branch
  required_approvals = 1
}

resource "gitea_secret" "it" {
  owner            = gitea_repo.it.owner
  repo             = gitea_repo.it.name
  name             = "deploy_key"
  value_wo         = "first-value"
  value_wo_version = 1
}
