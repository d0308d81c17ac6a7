-- A result's last columns lie behind its 30 kB of draws. With this, finding a case's current one reads none.
DROP INDEX posteriors_by_case;
CREATE INDEX posteriors_by_case ON posteriors (case_id, model, dust_profile, precision);
