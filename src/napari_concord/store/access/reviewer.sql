-- What the policies of `rules.py` ask, and the signing of a reviewer's rows.

CREATE FUNCTION concord_access.is_reviewer() RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM concord_access.login WHERE name = session_user::text AND role = 'reviewer'
    );
END $$;

-- Whether the rater holds the adjudication, or may come to. An imported reference does not.
CREATE FUNCTION concord_access.is_adjudicated(wanted integer) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN concord_access.is_reviewer()
        AND EXISTS (SELECT FROM rater WHERE id = wanted AND kind = 'reference')
        AND (EXISTS (SELECT FROM reading WHERE rater_id = wanted AND based_on IS NOT NULL)
             OR NOT EXISTS (SELECT FROM reading WHERE rater_id = wanted));
END $$;

CREATE FUNCTION concord_access.sign() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF concord_access.is_reviewer() THEN
        NEW.actor := (SELECT person FROM concord_access.own_login());
        NEW.at_utc := least(NEW.at_utc, clock_timestamp() AT TIME ZONE 'UTC');
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER sign BEFORE INSERT ON edit FOR EACH ROW
WHEN (row_security_active('edit'::regclass)) EXECUTE FUNCTION concord_access.sign();

CREATE TRIGGER sign BEFORE INSERT ON event FOR EACH ROW
WHEN (row_security_active('event'::regclass)) EXECUTE FUNCTION concord_access.sign();
