name: repo_stars
description: Count the stars of a public GitHub repository.
request:
  type: object
  required: [owner, repo]
  properties:
    owner: {type: string}
    repo: {type: string}
run:
  http:
    method: GET
    url: "https://api.github.com/repos/{owner}/{repo}"
select: {stars: stargazers_count}
response:
  type: object
  required: [stars]
  properties:
    stars: {type: integer}
tests:
  # The recorded reply stands in for the server, so the test needs no network.
  - args: {owner: python, repo: cpython}
    http: [{status: 200, json: {stargazers_count: 7, forks: 2}}]
    expect: {stars: 7}
