resource "postgresql_role" "readers" {
  name = "readers"
}

resource "postgresql_role" "app" {
  name              = "app"
  login             = true
  password          = "first-password"
  connection_limit  = 5
  roles             = [postgresql_role.readers.name]
  search_path       = ["$user", "sales"]
  statement_timeout = 30000
}

resource "postgresql_role" "job" {
  name                = "nightly job"
  login               = true
  password_wo         = "first-job-password"
  password_wo_version = "1"
}

resource "postgresql_database" "shop" {
  name  = "shop"
  owner = postgresql_role.app.name
}

resource "postgresql_schema" "sales" {
  name     = "sales"
  database = postgresql_database.shop.name
}

resource "postgresql_grant" "sales" {
  database    = postgresql_database.shop.name
  schema      = postgresql_schema.sales.name
  role        = postgresql_role.readers.name
  object_type = "schema"
  privileges  = ["USAGE"]
}

resource "postgresql_grant" "connect" {
  database    = postgresql_database.shop.name
  role        = postgresql_role.readers.name
  object_type = "database"
  privileges  = ["CONNECT"]
}
