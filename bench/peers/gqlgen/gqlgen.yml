schema: [../blog.graphqls]
exec: { filename: generated/generated.go, package: generated }
model: { filename: generated/models.go, package: generated }
skip_mod_tidy: true
skip_validation: true
omit_gqlgen_version_in_file_notice: true
models:
  Post:
    fields:
      user: { resolver: true }
      batchedUser: { resolver: true }
      comments: { resolver: true }
      albums: { resolver: true }
