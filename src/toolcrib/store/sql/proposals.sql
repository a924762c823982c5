-- name: proposals
SELECT * FROM proposals ORDER BY created_at, id;

-- name: count_proposals
SELECT count(*) AS total FROM proposals WHERE caller = :caller;

-- name: proposal_by_id
SELECT * FROM proposals WHERE id = :id;

-- name: add_proposal
INSERT INTO proposals (id, tool_name, caller, spec, outcome, created_at)
VALUES (:id, :tool_name, :caller, :spec, :outcome, :now);

-- name: withdraw_proposal
DELETE FROM proposals WHERE tool_name = :tool_name AND caller = :caller;

-- name: remove_proposal
DELETE FROM proposals WHERE id = :id;
