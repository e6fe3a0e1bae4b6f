terraform {
  required_providers {
    nimbus = { source = "example.com/crudline/nimbus" }
  }
}

variable "endpoint" {
  type = string
}

provider "nimbus" {
  endpoint = var.endpoint
}

resource "nimbus_cluster" "web" {
  name     = "web"
  size     = 3
  password = "correct horse"

  timeouts {
    create = "1m"
  }
}

resource "nimbus_volume" "data" {
  name = "data"
  size = 10
}

resource "nimbus_token" "deploy" {
  description = "Deploys to ${nimbus_cluster.web.id}"
}

output "cluster_state" {
  value = nimbus_cluster.web.state
}
