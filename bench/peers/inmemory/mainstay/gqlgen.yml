schema: [../schema.graphqls]
exec: { filename: generated.go, package: main }
model: { filename: models.go, package: main }
autobind: [github.com/mainstay/mainstay/bench/peers/inmemory/blog]
models: { Post: { fields: { user: { resolver: true } } } }
omit_root_models: true
skip_mod_tidy: true
skip_validation: true
