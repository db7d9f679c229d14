# Swagger 2, as Springfox writes it: inheritance, collection formats and form fields.
swagger: 2.0
info: { title: Kennel, version: 1.0 }
host: kennel.example
basePath: /v1
schemes: [http, https]
consumes: [application/json]
produces: ["*/*"]
securityDefinitions:
  basic: { type: basic }
security: [{ basic: [] }]
paths:
  /animals:
    get:
      operationId: getAnimalsUsingGET_1
      parameters:
        - { name: ids, in: query, required: true, type: array, items: { type: integer, format: int64 } }
        - { name: colour, in: query, type: array, collectionFormat: multi, items: { type: string } }
      responses:
        200:
          description: The animals.
          schema: { $ref: "#/definitions/Page«Animal»" }
    post:
      operationId: admitUsingPOST
      parameters:
        - { name: animal, in: body, required: true, schema: { $ref: "#/definitions/Animal" } }
      responses:
        200:
          description: The animal.
          schema: { $ref: "#/definitions/Animal" }
  /animals/{id}/meals:
    post:
      consumes: [application/x-www-form-urlencoded]
      parameters:
        - { name: id, in: path, required: true, type: string }
        - { name: food, in: formData, required: true, type: string }
        - { name: grams, in: formData, type: integer }
      responses:
        204: { description: Fed. }
  /motto:
    get:
      produces: [text/plain]
      responses:
        200: { description: A line of text., schema: { type: string } }
  /report:
    get:
      produces: [text/csv]
      responses:
        200: { description: A table., schema: { type: string } }
definitions:
  Page«Animal»:
    type: object
    required: [content]
    properties:
      totalElements: { type: integer, format: int64 }
      content: { type: array, items: { $ref: "#/definitions/Animal" } }
  Animal:
    type: object
    discriminator: species
    required: [species, name]
    properties:
      species: { type: string }
      name: { type: string }
      admitted: { type: string, format: date, example: 2024-03-01, x-nullable: true }
  Dog:
    allOf:
      - $ref: "#/definitions/Animal"
      - { type: object, properties: { walksPerDay: { type: integer } } }
  Cat:
    allOf:
      - $ref: "#/definitions/Animal"
      - { type: object, properties: { indoor: { type: boolean } } }
