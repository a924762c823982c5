-- name: last_rate_use
SELECT seq FROM rate_uses WHERE bucket = :bucket ORDER BY seq DESC LIMIT 1;

-- name: rate_use
SELECT at FROM rate_uses WHERE bucket = :bucket AND seq = :seq;

-- name: add_rate_use
INSERT INTO rate_uses (bucket, seq, at) VALUES (:bucket, :seq, :now);

-- name: forget_rate_uses
DELETE FROM rate_uses WHERE bucket = :bucket AND seq <= :seq;

-- name: forget_old_rate_uses
DELETE FROM rate_uses WHERE at < :before;
