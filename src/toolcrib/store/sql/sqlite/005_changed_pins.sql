-- The pins that some process last saw an upstream depart from.
CREATE TABLE changed_pins (
    pin TEXT PRIMARY KEY
);
