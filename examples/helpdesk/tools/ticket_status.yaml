name: ticket_status
description: Look up a ticket by its id.
owner: support-platform@example.com
request:
  type: object
  required: [id]
  properties:
    id: {type: string, pattern: "^T-[0-9]+$"}
run:
  http:
    url: "${HELPDESK_URL}/tickets/{id}"
    auth: {bearer: "${HELPDESK_TOKEN}"}
select: {status: data.state, priority: data.priority, contact: data.contact}
errors:
  NO_SUCH_TICKET: {http_status: 404, guidance: Ask the user to check the ticket's id.}
tests:
  - args: {id: T-9}
    http: [{json: {data: {state: open, priority: P2}}}]
    expect: {status: open}
