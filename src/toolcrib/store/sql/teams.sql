-- name: add_token
INSERT INTO tokens (id, hash, caller, note, created_at, expires_at)
VALUES (:id, :hash, :caller, :note, :created_at, :expires_at);

-- name: token_by_hash
SELECT * FROM tokens WHERE hash = :hash;

-- name: all_tokens
SELECT * FROM tokens ORDER BY created_at, id;

-- name: any_token
SELECT id FROM tokens LIMIT 1;

-- name: revoke_token
UPDATE tokens SET revoked_at = COALESCE(revoked_at, :now) WHERE id = :id;

-- name: disabled_tools
SELECT * FROM disabled_tools;

-- name: disable_tool
INSERT INTO disabled_tools (tool_name, caller, reason, at) VALUES (:tool_name, :caller, :reason, :now)
ON CONFLICT (tool_name) DO UPDATE
SET caller = excluded.caller, reason = excluded.reason, at = excluded.at;

-- name: enable_tool
DELETE FROM disabled_tools WHERE tool_name = :tool_name;

-- name: open_alerts
SELECT * FROM alerts ORDER BY name, subject;

-- name: open_alert
INSERT INTO alerts (name, subject, seen_at) VALUES (:name, :subject, :now) ON CONFLICT DO NOTHING;

-- name: prolong_alert
UPDATE alerts SET seen_at = :now WHERE name = :name AND subject = :subject;

-- name: close_alert
DELETE FROM alerts WHERE name = :name AND subject = :subject AND seen_at <= :before;
