-- Each process appends to a hash chain of its own. The writers form a chain too, so that
-- removing a whole writer shows.
CREATE TABLE audit_writers (
    number INTEGER PRIMARY KEY,
    started_at INTEGER NOT NULL,
    process TEXT NOT NULL,
    hash TEXT NOT NULL,
    last_seq INTEGER -- set when the writer closes
);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    writer INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    kind TEXT NOT NULL,
    request_id TEXT NOT NULL,
    at INTEGER NOT NULL, -- milliseconds since 1970
    tool_name TEXT NOT NULL,
    caller TEXT NOT NULL,
    status TEXT NOT NULL,
    latency_us INTEGER NOT NULL,
    details TEXT NOT NULL,
    payload_digest TEXT NOT NULL,
    hash TEXT NOT NULL,
    payload TEXT -- the chain covers its digest alone, so it can be pruned
);

CREATE INDEX audit_by_request ON audit (request_id);
