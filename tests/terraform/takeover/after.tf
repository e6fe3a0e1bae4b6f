resource "postgresql_role" "readers" {
  name = "readers"
}

resource "postgresql_role" "app" {
  name             = "app"
  login            = true
  password         = "second-password"
  connection_limit = 10
  search_path      = ["sales"]
}

resource "postgresql_role" "job" {
  name                = "hourly job"
  login               = true
  password_wo         = "second-job-password"
  password_wo_version = "2"
  valid_until         = "2099-01-01 00:00:00+00"
}

resource "postgresql_database" "shop" {
  name             = "shop"
  owner            = postgresql_role.app.name
  connection_limit = 50
}

resource "postgresql_schema" "sales" {
  name     = "sales"
  database = postgresql_database.shop.name
  owner    = postgresql_role.app.name
}

resource "postgresql_grant" "sales" {
  database    = postgresql_database.shop.name
  schema      = postgresql_schema.sales.name
  role        = postgresql_role.readers.name
  object_type = "schema"
  privileges  = ["USAGE", "CREATE"]
}

resource "postgresql_grant" "connect" {
  database    = postgresql_database.shop.name
  role        = postgresql_role.readers.name
  object_type = "database"
  privileges  = ["CONNECT"]
}

# Made by the port, for Go to take back.
resource "postgresql_role" "new" {
  name        = "new"
  roles       = [postgresql_role.readers.name]
  assume_role = postgresql_role.readers.name
}

resource "postgresql_database" "new" {
  name        = "new"
  lc_collate  = "C"
  is_template = true
}

# Made by hand, and imported.
resource "postgresql_role" "old" {
  name            = "old"
  create_database = true
}

resource "postgresql_database" "old" {
  name = "old"
}

resource "postgresql_schema" "old" {
  name     = "old"
  database = postgresql_database.shop.name
}

import {
  to = postgresql_role.old
  id = "old"
}

import {
  to = postgresql_database.old
  id = "old"
}

import {
  to = postgresql_schema.old
  id = "shop.old"
}

data "postgresql_schemas" "shop" {
  database = postgresql_database.shop.name
}
