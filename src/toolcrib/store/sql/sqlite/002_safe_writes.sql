-- A row for each call that is writing now, may have written, or holds idempotency keys.
CREATE TABLE claims (
    id TEXT PRIMARY KEY, -- the request that first made the claim
    holder TEXT NOT NULL UNIQUE, -- the request that runs it: the same, unless it was taken over
    tool_name TEXT NOT NULL,
    caller TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    first_key TEXT, -- the one from which the key sent upstream was made
    key_text TEXT, -- the keys for a person to read, until it is done
    is_write INTEGER NOT NULL,
    state TEXT NOT NULL, -- running, done or unknown
    reason TEXT,
    owner TEXT NOT NULL, -- the process that runs it
    started_at INTEGER NOT NULL,
    lease_until INTEGER NOT NULL,
    window_ms INTEGER, -- null for ever
    expires_at INTEGER, -- set only once it is done
    result TEXT
);

CREATE INDEX claims_by_expiry ON claims (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX claims_unsettled ON claims (started_at) WHERE state <> 'done';

CREATE TABLE claim_keys (
    digest TEXT PRIMARY KEY,
    claim TEXT NOT NULL
) WITHOUT ROWID;

CREATE INDEX claim_keys_by_claim ON claim_keys (claim);

-- The times of each bucket's latest calls, numbered so that the Nth latest is one look-up.
CREATE TABLE rate_uses (
    bucket TEXT NOT NULL,
    seq INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (bucket, seq)
) WITHOUT ROWID;

CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    binding TEXT NOT NULL, -- a digest of the tool's version, the caller and the arguments
    tool_name TEXT NOT NULL,
    caller TEXT NOT NULL,
    state TEXT NOT NULL, -- pending, approved or denied; a row goes once it is used
    args TEXT NOT NULL,
    prompt TEXT NOT NULL,
    roles TEXT, -- null if anyone may decide
    created_at INTEGER NOT NULL,
    lifetime_ms INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    decided_by TEXT,
    reason TEXT
);

CREATE INDEX approvals_by_binding ON approvals (binding);

CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
);
