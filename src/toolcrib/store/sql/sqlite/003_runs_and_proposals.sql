-- A workflow that is running, or that stopped part of the way and may be resumed.
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    identity TEXT NOT NULL, -- a digest of its key; without one, of its caller and arguments
    fingerprint TEXT NOT NULL,
    owner TEXT, -- the process that runs it now, if one does
    lease_until INTEGER NOT NULL,
    expires_at INTEGER -- null for ever
);

CREATE INDEX runs_by_identity ON runs (identity);

CREATE TABLE run_steps (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL,
    name TEXT NOT NULL,
    output TEXT NOT NULL,
    UNIQUE (run, name)
);

CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    tool_name TEXT NOT NULL,
    caller TEXT NOT NULL,
    spec TEXT NOT NULL,
    outcome TEXT NOT NULL,
    created_at INTEGER NOT NULL
);
