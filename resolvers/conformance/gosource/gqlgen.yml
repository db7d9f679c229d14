schema: [schema.graphqls]
exec:
  filename: generated.go
model:
  filename: models_gen.go
resolver:
  layout: follow-schema
  dir: .
omit_resolver_fields: true
omit_root_models: true
omit_gqlgen_version_in_file_notice: true
skip_mod_tidy: true
