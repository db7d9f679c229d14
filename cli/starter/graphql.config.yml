# For an editor's GraphQL extension. Keep `schema` in step with mainstay.yaml.
schema: [schema.graphqls, .mainstay/directives.graphqls]
documents: [page.graphql]
