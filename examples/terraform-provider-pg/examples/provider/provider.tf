# The rest comes from PGUSER and PGPASSWORD.
provider "pg" {
  host        = "db.example.com"
  sslmode     = "verify-full"
  sslrootcert = "system"
}
