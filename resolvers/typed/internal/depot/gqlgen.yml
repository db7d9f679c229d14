schema: [depot.graphqls]
exec: { filename: generated.go, package: depot }
model: { filename: models_gen.go, package: depot }
federation: { filename: federation.go, package: depot, version: 2 }
omit_root_models: true
skip_mod_tidy: true
skip_validation: true
models:
  Parcel: { model: github.com/mainstay/mainstay/resolvers/typed/internal/depot.Parcel }
  Shelf: { model: github.com/mainstay/mainstay/resolvers/typed/internal/depot.Shelf }
  Day: { model: github.com/99designs/gqlgen/graphql.Time }
