# `mainstay generate` reads this, and writes the Go side of the storefront.
schema: [schema.graphqls]
exec:
  filename: resolvers/storefront/generated.go
model:
  filename: resolvers/storefront/model/models_gen.go
resolver:
  layout: follow-schema
  dir: resolvers/storefront
  filename_template: "{name}.resolvers.go"
omit_resolver_fields: true
omit_root_models: true
omit_gqlgen_version_in_file_notice: true
skip_mod_tidy: true
