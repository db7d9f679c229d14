type: object
required: [town]
properties:
  town: { type: string }
  opensAt: { type: string }
