name: stars
description: Count a repository's stars.
request:
  type: object
  required: [repo]
  properties: {repo: {type: string}}
run:
  http: {method: GET, url: "https://api.example.com/repos/{repo}"}
select: {stars: count}
tests:
  - args: {repo: one}
    http: [{status: 200, json: {count: 7}}]
    expect: {stars: 7}
