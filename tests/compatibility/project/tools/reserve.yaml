name: reserve
description: Reserve an item. Each run gives another id.
version: "1.0"
effect: write
request:
  type: object
  required: [sku]
  properties: {sku: {type: string}}
run:
  javascript: return crypto.randomUUID()
idempotency: {key: [sku], scope: global, window: forever}
