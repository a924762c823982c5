-- name: approvals_for_binding
SELECT * FROM approvals WHERE binding = :binding AND expires_at > :now ORDER BY created_at;

-- name: approval_by_id
SELECT * FROM approvals WHERE id = :id AND expires_at > :now;

-- name: pending_approvals
SELECT * FROM approvals WHERE state = 'pending' AND expires_at > :now ORDER BY created_at, id;

-- name: add_approval
INSERT INTO approvals (
    id, binding, tool_name, caller, state, args, prompt, roles, created_at, lifetime_ms, expires_at
) VALUES (
    :id, :binding, :tool_name, :caller, 'pending', :args, :prompt, :roles, :now, :lifetime_ms,
    :now + :lifetime_ms
);

-- name: decide_approval
UPDATE approvals
SET state = :state, decided_by = :decided_by, reason = :reason, expires_at = :now + lifetime_ms
WHERE id = :id AND state = 'pending';

-- name: use_approval
DELETE FROM approvals WHERE id = :id AND state = :state AND expires_at > :now;

-- name: forget_expired_approvals
DELETE FROM approvals WHERE expires_at <= :now;
