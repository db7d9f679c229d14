# This subgraph calls no service.
schema: [schema.graphqls]
