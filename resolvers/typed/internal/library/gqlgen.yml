schema: [library.graphqls, gateway.graphqls]
exec: { filename: generated.go, package: library }
model: { filename: model/models_gen.go }
autobind: [github.com/mainstay/mainstay/resolvers/typed/internal/library/model]
omit_root_models: true
skip_mod_tidy: true
skip_validation: true
directives:
  note: { skip_runtime: true }
models:
  Point: { model: github.com/mainstay/mainstay/resolvers/typed/internal/library/model.Point }
  Settings: { model: "map[string]interface{}" }
  Changes: { model: "map[string]interface{}" }
  Format:
    model: github.com/mainstay/mainstay/resolvers/typed/internal/library/model.Format
    enum_values:
      PAPER: { value: github.com/mainstay/mainstay/resolvers/typed/internal/library/model.Paper }
      AUDIO: { value: github.com/mainstay/mainstay/resolvers/typed/internal/library/model.Audio }
  Book:
    fields:
      title: { fieldName: Name }
      author: { resolver: true }
      loans: { resolver: true, batch: true }
  Author:
    fields:
      secret: { resolver: true }
  Filter:
    fields:
      author: { resolver: true }
