-- Each connection appends to a hash chain of its own. The writers form a chain too, so that
-- removing a whole writer shows.
CREATE TABLE audit_writers (
    number BIGINT PRIMARY KEY,
    started_at BIGINT NOT NULL,
    process TEXT NOT NULL,
    hash TEXT NOT NULL,
    last_seq BIGINT -- set when the writer closes
);

CREATE TABLE audit (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    writer BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    kind TEXT NOT NULL,
    request_id TEXT NOT NULL,
    at BIGINT NOT NULL, -- milliseconds since 1970
    tool_name TEXT NOT NULL,
    caller TEXT NOT NULL,
    status TEXT NOT NULL,
    latency_us BIGINT NOT NULL,
    details TEXT NOT NULL,
    payload_digest TEXT NOT NULL,
    hash TEXT NOT NULL,
    payload TEXT -- the chain covers its digest alone, so it can be pruned
);

CREATE INDEX audit_by_request ON audit (request_id);
CREATE INDEX audit_unpruned ON audit (id) WHERE payload IS NOT NULL AND kind <> 'prune';

-- A row for each call that is writing now, may have written, or holds idempotency keys.
CREATE TABLE claims (
    id TEXT PRIMARY KEY, -- the request that first made the claim
    holder TEXT NOT NULL UNIQUE, -- the request that runs it: the same, unless it was taken over
    tool_name TEXT NOT NULL,
    caller TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    first_key TEXT, -- the one from which the key sent upstream was made
    key_text TEXT, -- the keys for a person to read, until it is done
    is_write BIGINT NOT NULL,
    state TEXT NOT NULL, -- running, done or unknown
    reason TEXT,
    owner TEXT NOT NULL, -- the process that runs it
    started_at BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    window_ms BIGINT, -- null for ever
    expires_at BIGINT, -- set only once it is done
    result TEXT
);

CREATE INDEX claims_by_expiry ON claims (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX claims_unsettled ON claims (started_at) WHERE state <> 'done';

CREATE TABLE claim_keys (
    digest TEXT PRIMARY KEY,
    claim TEXT NOT NULL
);

CREATE INDEX claim_keys_by_claim ON claim_keys (claim);

-- The times of each bucket's latest calls, numbered so that the Nth latest is one look-up.
CREATE TABLE rate_uses (
    bucket TEXT NOT NULL,
    seq BIGINT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (bucket, seq)
);

CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    binding TEXT NOT NULL, -- a digest of the tool's version, the caller and the arguments
    tool_name TEXT NOT NULL,
    caller TEXT NOT NULL,
    state TEXT NOT NULL, -- pending, approved or denied; a row goes once it is used
    args TEXT NOT NULL,
    prompt TEXT NOT NULL,
    roles TEXT, -- null if anyone may decide
    created_at BIGINT NOT NULL,
    lifetime_ms BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    decided_by TEXT,
    reason TEXT
);

CREATE INDEX approvals_by_binding ON approvals (binding);

CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    value BIGINT NOT NULL
);

-- A workflow that is running, or that stopped part of the way and may be resumed.
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    identity TEXT NOT NULL, -- a digest of its key; without one, of its caller and arguments
    fingerprint TEXT NOT NULL,
    owner TEXT, -- the process that runs it now, if one does
    lease_until BIGINT NOT NULL,
    expires_at BIGINT -- null for ever
);

CREATE INDEX runs_by_identity ON runs (identity);

CREATE TABLE run_steps (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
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
    created_at BIGINT NOT NULL
);

-- A revoked token keeps its row: that any row exists is what turns authentication on.
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    caller TEXT NOT NULL, -- as JSON, with its roles, scopes, segment and workspace
    note TEXT,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    revoked_at BIGINT
);

CREATE TABLE disabled_tools (
    tool_name TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    reason TEXT,
    at BIGINT NOT NULL
);

-- The alerts that are firing. Whoever adds or removes a row is the one that says so.
CREATE TABLE alerts (
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    PRIMARY KEY (name, subject)
);

-- Narrow, so that filters and figures need not read the records themselves.
CREATE INDEX audit_by_time ON audit (at, kind, tool_name, status, latency_us, caller);

-- Each lane's latest commit, from which it learns the fate of one whose reply was lost.
CREATE TABLE receipts (
    lane BIGINT PRIMARY KEY,
    serial BIGINT NOT NULL,
    at TIMESTAMPTZ NOT NULL
);

-- When the server was first reached after each start. Recovery from a crash keeps the
-- postmaster's start time, but empties unlogged tables, so that it counts as a start too.
CREATE UNLOGGED TABLE server_starts (
    postmaster TIMESTAMPTZ PRIMARY KEY,
    reached_at TIMESTAMPTZ NOT NULL
);

CREATE UNLOGGED TABLE owners (
    name TEXT PRIMARY KEY,
    postmaster TIMESTAMPTZ NOT NULL,
    seen_at TIMESTAMPTZ NOT NULL
);

-- The pins that some process last saw an upstream depart from.
CREATE TABLE changed_pins (
    pin TEXT PRIMARY KEY
);
