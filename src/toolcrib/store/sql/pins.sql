-- name: changed_pins
SELECT pin FROM changed_pins;

-- name: note_changed_pin
INSERT INTO changed_pins (pin) VALUES (:pin) ON CONFLICT DO NOTHING;

-- name: forget_changed_pin
DELETE FROM changed_pins WHERE pin = :pin;
