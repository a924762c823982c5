-- A revoked token keeps its row: that any row exists is what turns authentication on.
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    caller TEXT NOT NULL, -- as JSON, with its roles, scopes, segment and workspace
    note TEXT,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER
);

CREATE TABLE disabled_tools (
    tool_name TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    reason TEXT,
    at INTEGER NOT NULL
);

-- The alerts that are firing. Whoever adds or removes a row is the one that says so.
CREATE TABLE alerts (
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    seen_at INTEGER NOT NULL,
    PRIMARY KEY (name, subject)
);

-- Narrow, so that filters and figures need not read the records themselves.
CREATE INDEX audit_by_time ON audit (at, kind, tool_name, status, latency_us, caller);
