-- Whose each login is, and giving and taking its rights.
-- These rows are no part of the study, so restoring a backup brings back no revoked login.

CREATE SCHEMA concord_access;
CREATE SCHEMA concord_annotator;

CREATE TABLE concord_access.login (
    name text PRIMARY KEY,
    role text NOT NULL CHECK (role IN ('annotator', 'reviewer', 'lead')),
    person text NOT NULL,
    rater_id integer  -- as it then was; raters can be merged since
);

CREATE INDEX ix_event_merges ON event (id) WHERE action = 'merge raters';

CREATE FUNCTION concord_access.rater_now(wanted integer) RETURNS integer
LANGUAGE plpgsql STABLE AS $$
BEGIN
    WHILE wanted IS NOT NULL AND NOT EXISTS (SELECT FROM rater WHERE id = wanted) LOOP
        SELECT (detail ->> 'into')::integer INTO wanted FROM event
        WHERE action = 'merge raters' AND detail ->> 'id' = wanted::text ORDER BY id DESC LIMIT 1;
    END LOOP;
    RETURN wanted;
END $$;

CREATE VIEW concord_access.login_now AS
SELECT login.name, login.role, coalesce(rater.name, login.person) AS person, rater.id AS rater_id
FROM concord_access.login LEFT JOIN rater ON rater.id = concord_access.rater_now(login.rater_id);

-- By `session_user`, which SET ROLE leaves as it is.
CREATE FUNCTION concord_access.own_login() RETURNS SETOF concord_access.login_now
LANGUAGE plpgsql STABLE SECURITY DEFINER ROWS 1 AS $$
BEGIN
    RETURN QUERY SELECT * FROM concord_access.login_now WHERE name = session_user::text;
END $$;

CREATE FUNCTION concord_access.all_logins() RETURNS SETOF concord_access.login_now
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT * FROM concord_access.login_now
$$;

CREATE FUNCTION concord_access.take_rights(login_name text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    schemas text := format('SCHEMA %I, concord_access, concord_annotator', current_schema());
    objects text;
BEGIN
    FOREACH objects IN ARRAY ARRAY['ALL TABLES IN', 'ALL SEQUENCES IN', ''] LOOP
        EXECUTE format('REVOKE ALL ON %s %s FROM %I', objects, schemas, login_name);
    END LOOP;
    EXECUTE format(
        'REVOKE ALL ON ALL FUNCTIONS IN SCHEMA concord_access, concord_annotator FROM %I', login_name
    );
    EXECUTE format('REVOKE ALL ON DATABASE %I FROM %I', current_database(), login_name);
    EXECUTE format('ALTER ROLE %I IN DATABASE %I RESET ALL', login_name, current_database());
END $$;

CREATE FUNCTION concord_access.give_rights(login_name text, its_role text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    tables text := quote_ident(current_schema());
    rights text[] := ARRAY[
        format('CONNECT ON DATABASE %I', current_database()), 'USAGE ON SCHEMA concord_access'
    ];
    settings text[] := ARRAY['search_path = ' || tables];
    one text;
BEGIN
    IF its_role = 'annotator' THEN
        rights := rights || ARRAY[
            'USAGE ON SCHEMA concord_annotator',
            'SELECT ON ALL TABLES IN SCHEMA concord_annotator',
            'EXECUTE ON ALL FUNCTIONS IN SCHEMA concord_annotator'
        ];
        -- The planner cannot size a function's rows, and would join two views in a loop.
        settings := ARRAY['search_path = concord_annotator', 'enable_nestloop = off', 'jit = off'];
    ELSE
        rights := rights || ARRAY[
            'USAGE ON SCHEMA ' || tables,
            'SELECT ON ALL TABLES IN SCHEMA ' || tables,
            'SELECT ON ALL SEQUENCES IN SCHEMA ' || tables,
            'EXECUTE ON FUNCTION concord_access.all_logins'
        ];
    END IF;
    IF its_role = 'reviewer' THEN
        rights := rights || concord_access.reviewer_rights();
    ELSIF its_role = 'lead' THEN
        rights := rights || ARRAY[
            'INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ' || tables,
            'USAGE, UPDATE ON ALL SEQUENCES IN SCHEMA ' || tables,
            'EXECUTE ON FUNCTION concord_access.put_login, concord_access.drop_login'
        ];
    END IF;
    FOREACH one IN ARRAY rights LOOP
        EXECUTE format('GRANT %s TO %I', one, login_name);
    END LOOP;
    FOREACH one IN ARRAY settings LOOP
        EXECUTE format('ALTER ROLE %I IN DATABASE %I SET %s', login_name, current_database(), one);
    END LOOP;
END $$;

-- A login that this study did not make is never altered: CREATE ROLE refuses its name.
CREATE FUNCTION concord_access.put_login(
    login_name text, its_role text, its_person text, its_rater_id integer, verifier text
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    LOCK concord_access.login IN EXCLUSIVE MODE;  -- two grants on one table cannot overlap
    IF EXISTS (SELECT FROM concord_access.login JOIN pg_roles ON rolname = name
               WHERE name = login_name) THEN
        PERFORM concord_access.take_rights(login_name);
    ELSE
        EXECUTE format('CREATE ROLE %I', login_name);
    END IF;
    EXECUTE format('ALTER ROLE %I LOGIN PASSWORD %L', login_name, verifier);
    DELETE FROM concord_access.login WHERE name = login_name;
    INSERT INTO concord_access.login VALUES (login_name, its_role, its_person, its_rater_id);
    PERFORM concord_access.give_rights(login_name, its_role);
END $$;

-- The rights go first, so a session that is still open can do nothing more.
CREATE FUNCTION concord_access.drop_login(login_name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    LOCK concord_access.login IN EXCLUSIVE MODE;
    DELETE FROM concord_access.login WHERE name = login_name;
    IF FOUND AND EXISTS (SELECT FROM pg_roles WHERE rolname = login_name) THEN
        PERFORM concord_access.take_rights(login_name);
        BEGIN
            EXECUTE format('DROP ROLE %I', login_name);
        EXCEPTION WHEN dependent_objects_still_exist THEN  -- such as a temporary table of theirs
            EXECUTE format('ALTER ROLE %I NOLOGIN PASSWORD NULL', login_name);
        END;
    END IF;
END $$;
