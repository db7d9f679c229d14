# OpenAPI 3.0: composition, awkward names and values, and every parameter style.
openapi: 3.0.3
info: { title: Harbour REST API, version: "2.1" }
servers:
  - url: https://{region}.harbour.example/v2
    variables: { region: { default: north } }
security: [{ bearer: [] }]
paths:
  /vessels:
    get:
      operationId: list_vessels
      tags: [vessels]
      summary: List vessels
      parameters:
        - { name: state, in: query, schema: { type: array, items: { $ref: "#/components/schemas/State" } } }
        - { name: flags, in: query, explode: false, schema: { type: array, items: { type: string } } }
        - { name: berths, in: query, style: pipeDelimited, explode: false, schema: { type: array, items: { type: integer } } }
        - { name: words, in: query, style: spaceDelimited, explode: false, schema: { type: array, items: { type: string } } }
        - { name: length, in: query, style: deepObject, explode: true, schema: { $ref: "#/components/schemas/Range" } }
        - { name: page, in: query, schema: { type: object, properties: { page_size: { type: integer, default: 20 }, after: { type: string } } } }
        - { name: sort, in: query, schema: { type: string, enum: [name, -name] } }
        - { name: near, in: query, content: { application/json: { schema: { $ref: "#/components/schemas/Position" } } } }
        - { name: extra, in: query, schema: { type: object, additionalProperties: true } }
        - { name: X-Request-Source, in: header, required: true, schema: { type: string } }
        - { name: X-Features, in: header, schema: { type: array, items: { type: string } } }
        - { name: locale, in: cookie, schema: { type: string } }
      responses:
        "200":
          description: The vessels.
          headers: { Link: { schema: { type: string } } }
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Vessel" } } } }
    post:
      operationId: register_vessel
      tags: [vessels]
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/Vessel" } } } }
      responses:
        "201": { $ref: "#/components/responses/Vessel" }
  /vessels/{vessel_id}:
    parameters:
      - { name: vessel_id, in: path, required: true, schema: { type: integer, format: int64 } }
    get:
      operationId: get_vessel
      tags: [vessels]
      responses:
        "200": { $ref: "#/components/responses/Vessel" }
        "404": { description: No such vessel. }
    patch:
      tags: [vessels]
      requestBody:
        required: true
        content:
          application/merge-patch+json:
            schema: { type: object, properties: { call_sign: { type: string, nullable: true }, state: { $ref: "#/components/schemas/State" } } }
      responses:
        "200": { $ref: "#/components/responses/Vessel" }
        "204": { description: Nothing changed. }
    delete:
      tags: [vessels]
      deprecated: true
      responses:
        "204": { description: Gone. }
  /vessels/{vessel_id}/photo:
    put:
      tags: [vessels]
      parameters:
        - { name: vessel_id, in: path, required: true, schema: { type: integer } }
      requestBody: { content: { image/png: { schema: { type: string, format: binary } } } }
      responses:
        "204": { description: Stored. }
  /charts/{zoom}/{tiles}/{layers}:
    get:
      operationId: getChart
      tags: [charts]
      parameters:
        - { name: zoom, in: path, required: true, style: label, schema: { type: integer } }
        - { name: tiles, in: path, required: true, schema: { type: array, items: { type: integer } } }
        - { name: layers, in: path, required: true, style: matrix, schema: { type: array, items: { type: string } } }
      responses:
        "200":
          description: Soundings by their position.
          content: { application/vnd.harbour+json: { schema: { type: object, additionalProperties: { type: number } } } }
  /charts/tides:
    get:
      operationId: watchTides
      tags: [charts]
      responses:
        "200":
          description: One event a minute.
          content: { text/event-stream: { schema: { type: object, required: [height], properties: { height: { type: number } } } } }
  /payments:
    post:
      operationId: pay
      tags: [payments]
      security: [{ key: [] }]
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/Payment" } } } }
      responses:
        "200":
          description: The payment.
          content: { application/json: { schema: { $ref: "#/components/schemas/Payment" } } }
  /payments/reminders:
    post:
      operationId: remind
      tags: [payments]
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [invoice_id]
              properties:
                invoice_id: { type: string }
                channels: { type: array, items: { type: string } }
                days: { type: array, items: { type: integer } }
            encoding: { days: { explode: false } }
      responses:
        "202": { description: Queued. }
  /crews:
    put:
      operationId: setCrew
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/Crew" } } } }
      responses:
        "200":
          description: The crew.
          content: { application/json: { schema: { $ref: "#/components/schemas/Crew" } } }
components:
  securitySchemes:
    bearer: { type: http, scheme: bearer }
    key: { type: apiKey, in: header, name: X-API-Key }
  responses:
    Vessel:
      description: The vessel.
      content: { application/json: { schema: { $ref: "#/components/schemas/Vessel" } } }
  schemas:
    Record:
      type: object
      required: [id]
      properties:
        id: { type: integer, format: int64, readOnly: true }
    Vessel:
      description: A ship that may use the harbour.
      allOf:
        - $ref: "#/components/schemas/Record"
        - type: object
          required: [name, state]
          properties:
            name: { type: string }
            call_sign: { type: string, nullable: true, description: 'As in "GBTT".' }
            state: { $ref: "#/components/schemas/State" }
            "@context": { type: string, readOnly: true }
            radio_pin: { type: string, writeOnly: true }
            tonnage: { type: integer, deprecated: true }
            tender: { nullable: true, description: The boat that it carries., allOf: [{ $ref: "#/components/schemas/Vessel" }] }
            position: { $ref: "#/components/schemas/Position" }
            holds: { type: object, additionalProperties: { $ref: "#/components/schemas/State" } }
            notes: { type: object }
    State:
      type: string
      enum: [moored, at-anchor, under way, 3rd-party-tow, "true"]
    Position:
      type: object
      required: [lat_deg, lon_deg]
      properties: { lat_deg: { type: number }, lon_deg: { type: number } }
    Range:
      type: object
      properties: { min: { type: integer }, max: { type: integer } }
    Payment:
      oneOf: [{ $ref: "#/components/schemas/Card" }, { $ref: "#/components/schemas/Transfer" }]
      discriminator:
        propertyName: method
        mapping: { card: "#/components/schemas/Card", bank-transfer: "#/components/schemas/Transfer" }
    Card:
      type: object
      required: [method, last_digits]
      properties: { method: { type: string }, last_digits: { type: string } }
    Transfer:
      type: object
      required: [method, iban]
      properties: { method: { type: string }, iban: { type: string } }
    Crew:
      type: object
      required: [crew_name]
      properties:
        crew_name: { type: string }
        watches: { type: array, items: { $ref: "#/components/schemas/Watch" } }
    Watch:
      type: object
      properties:
        starts_at: { type: string, format: date-time }
        relief_crew: { $ref: "#/components/schemas/Crew" }
