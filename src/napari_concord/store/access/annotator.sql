-- All that an annotator's login can do, besides reading the views of `rules.py`.

-- What an annotator knows a reading's patch by. A patch's own id tells when it was added, and would
-- show which patches come back each time that the queues are dealt.
ALTER TABLE reading ADD blind_id integer;
UPDATE reading SET blind_id = -shuffled.number
FROM (SELECT uuid, row_number() OVER (ORDER BY random()) AS number FROM reading) shuffled
WHERE shuffled.uuid = reading.uuid;
ALTER TABLE reading ALTER blind_id SET NOT NULL;
ALTER TABLE reading ALTER blind_id ADD GENERATED ALWAYS AS IDENTITY (CYCLE);

CREATE FUNCTION concord_access.me() RETURNS integer LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN concord_access.rater_now((
        SELECT rater_id FROM concord_access.login
        WHERE name = session_user::text AND role = 'annotator'
    ));
END $$;

CREATE FUNCTION concord_access.anchor_id() RETURNS integer LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT (settings ->> 'anchor_id')::integer FROM study);
END $$;

-- Places are counted afresh, since a gap or a fraction would show what was dealt apart.
CREATE FUNCTION concord_annotator.own_readings()
RETURNS TABLE (uuid varchar, blind_id integer, place double precision)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT uuid, blind_id,
        CASE WHEN queue_position IS NOT NULL THEN rank() OVER (ORDER BY queue_position) END
    FROM reading
    WHERE rater_id = (SELECT concord_access.me())
        AND (queue_position IS NOT NULL OR head IS NOT NULL)
    ORDER BY queue_position, uuid
$$;

CREATE FUNCTION concord_access.may_take(wanted text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM reading JOIN rater ON rater.id = reading.rater_id
        WHERE uuid = wanted AND rater_id = concord_access.me() AND NOT paused
            AND concord_access.is_served(uuid)
    )
$$;

-- The locks are those of `queues.claim`, in its order.
CREATE FUNCTION concord_annotator.claim_reading(wanted text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM FROM study FOR SHARE;
    PERFORM FROM reading WHERE uuid = wanted AND rater_id = concord_access.me() FOR UPDATE;
    IF NOT concord_access.may_take(wanted) THEN
        RETURN false;
    END IF;
    INSERT INTO handout (reading, patch_id, rater_id, round, repeat, packed)
    SELECT uuid, patch_id, rater_id, round, repeat, false FROM reading WHERE uuid = wanted
    ON CONFLICT DO NOTHING;
    RETURN true;
END $$;

-- The first of `prefill.offered_models` that has read every patch, since a gap would tell.
CREATE FUNCTION concord_access.prefill_model() RETURNS integer LANGUAGE sql STABLE AS $$
    SELECT rater.id
    FROM rater LEFT JOIN LATERAL (
        SELECT id, (detail ->> 'newest_rater_id')::integer AS newest_rater_id FROM event
        WHERE action = 'choose prefill' AND detail ->> 'rater_id' = rater.id::text
        ORDER BY id DESC LIMIT 1
    ) choice ON true
    WHERE kind = 'model' AND rater.id IS DISTINCT FROM concord_access.anchor_id()
        AND (SELECT (settings ->> 'prefill')::boolean FROM study)
        AND (choice.id IS NOT NULL OR NOT EXISTS (
            SELECT FROM event WHERE action = 'learn'
                AND 'learned-' || left(detail ->> 'checksum', 6) = split_part(rater.name, ' (', 1)
        ))
        AND (SELECT count(*) FROM patch WHERE NOT excluded) = (
            SELECT count(DISTINCT patch_id) FROM reading
            WHERE rater_id = rater.id AND state = 'finished'
                AND NOT (SELECT excluded FROM patch WHERE id = patch_id)
        )
    ORDER BY coalesce(choice.newest_rater_id, rater.id) DESC, choice.id DESC NULLS LAST
    LIMIT 1
$$;

-- The changes that add up to the proposals for a claimed patch, oldest first.
CREATE FUNCTION concord_annotator.prefill(its_blind_id integer)
RETURNS TABLE (model_id integer, packed bytea) LANGUAGE sql STABLE SECURITY DEFINER AS $$
    WITH RECURSIVE line AS (
        (
            SELECT proposed.rater_id, proposed.head AS earlier, NULL::bytea AS packed, 0 AS depth
            FROM reading proposed
            WHERE proposed.state = 'finished'
                AND proposed.rater_id = (SELECT concord_access.prefill_model())
                AND proposed.patch_id = (
                    SELECT patch_id FROM reading
                    WHERE blind_id = its_blind_id AND rater_id = (SELECT concord_access.me())
                        AND (head IS NOT NULL OR EXISTS (SELECT FROM handout WHERE reading = uuid))
                )
            ORDER BY round DESC, repeat DESC LIMIT 1
        )
        UNION ALL
        SELECT line.rater_id, CASE WHEN snapshot.points IS NULL THEN edit.parent END::varchar(32),
            coalesce(snapshot.points, edit.payload), depth + 1
        FROM line JOIN edit ON edit.uuid = line.earlier
            LEFT JOIN snapshot ON snapshot.edit = edit.uuid
    )
    SELECT rater_id, packed FROM line WHERE depth > 0 ORDER BY depth DESC
$$;

-- The own reading that an edit belongs to, locked. As in `journal.py`, one that was handed over
-- since it was shown is made again, so that the work is kept.
CREATE FUNCTION concord_access.locked_target(its_reading text, its_parent text) RETURNS reading
LANGUAGE plpgsql AS $$
DECLARE
    me integer := concord_access.me();
    target reading;
    shown handout;
BEGIN
    IF its_parent IS NOT NULL THEN
        SELECT * INTO target FROM reading
        WHERE uuid = (SELECT edit.reading FROM edit WHERE edit.uuid = its_parent) AND rater_id = me
        FOR UPDATE;
        RETURN target;
    END IF;
    SELECT * INTO target FROM reading WHERE uuid = its_reading AND rater_id = me FOR UPDATE;
    SELECT * INTO shown FROM handout
    WHERE handout.reading = its_reading AND concord_access.rater_now(rater_id) = me;
    IF target.uuid IS NULL AND shown.patch_id IS NOT NULL THEN
        INSERT INTO reading
            (uuid, patch_id, rater_id, round, repeat, state, assisted, active_s, note, cells)
        VALUES (its_reading, shown.patch_id, me, shown.round, shown.repeat, 'queued', false, 0, '', 0)
        ON CONFLICT DO NOTHING;
        SELECT * INTO target FROM reading
        WHERE (patch_id, rater_id, round, repeat) = (shown.patch_id, me, shown.round, shown.repeat)
        FOR UPDATE;
    ELSIF target.head IS NULL AND shown.reading IS NULL
        AND NOT concord_access.may_take(its_reading) THEN
        RETURN NULL;
    END IF;
    RETURN target;
END $$;

-- Whether nobody has worked on a reading since that edit. A look or a merge of classes is no work.
CREATE FUNCTION concord_access.is_idle_since(head text, since text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    WHILE head IS DISTINCT FROM since LOOP
        SELECT parent INTO head FROM edit
        WHERE uuid = head AND (operation = 'time' OR detail -> 'repair' IS NOT NULL);
        IF NOT FOUND THEN
            RETURN false;
        END IF;
    END LOOP;
    RETURN true;
END $$;

-- `history.store` for one edit or, if it is `late`, what the journal does with it. The server says
-- who made it, and works out the reading's row. Returns a value of `own_queue.Appended`.
CREATE FUNCTION concord_annotator.append_edit(
    its_uuid text, its_reading text, its_parent text, its_operation text, its_payload bytea,
    its_detail json, its_state text, its_active_s double precision, its_at_utc timestamp,
    its_cells integer, its_points bytea, late boolean
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    target reading;
    follows boolean;
BEGIN
    IF (
        its_uuid ~ '^[0-9a-f]{32}$' AND its_state IN ('open', 'finished', 'unusable')
        AND its_active_s BETWEEN 0 AND 1e9 AND its_cells >= 0 AND late IS NOT NULL
        AND its_operation NOT IN ('replace', 'resolve', 'reopen')
        AND (its_operation <> 'time' OR length(its_payload) = length(concord_access.no_change()))
        AND (its_points IS NULL OR its_operation = 'finish')
        AND (its_detail IS NULL OR json_typeof(its_detail) = 'object'
             AND NOT its_detail::jsonb ?| ARRAY['based_on', 'repair', 'sent', 'sent_back'])
    ) IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = 'An annotator cannot make that edit';
    END IF;
    target := concord_access.locked_target(its_reading, its_parent);
    IF target.uuid IS NULL THEN
        RETURN 'not theirs';
    ELSIF EXISTS (SELECT FROM edit WHERE uuid = its_uuid AND edit.reading = target.uuid) THEN
        RETURN 'stored';  -- and only the reply was lost
    END IF;
    follows := CASE WHEN late THEN concord_access.is_idle_since(target.head, its_parent)
        ELSE target.uuid = its_reading AND target.head IS NOT DISTINCT FROM its_parent END;
    IF follows IS NOT TRUE AND NOT late THEN
        RETURN 'moved';
    END IF;
    its_at_utc := least(
        greatest(its_at_utc, (SELECT at_utc FROM edit WHERE uuid = its_parent)),
        clock_timestamp() AT TIME ZONE 'UTC'
    );
    INSERT INTO edit
        (uuid, reading, parent, actor, at_utc, operation, payload, detail, state, active_s)
    SELECT its_uuid, target.uuid, its_parent, name, its_at_utc, its_operation, its_payload,
        its_detail, its_state, its_active_s
    FROM rater WHERE id = target.rater_id;
    IF NOT follows THEN
        INSERT INTO conflict VALUES (target.uuid) ON CONFLICT DO NOTHING;
        RETURN 'stored';
    END IF;
    UPDATE reading SET
        head = its_uuid, state = its_state, active_s = its_active_s, cells = its_cells,
        finished_at = CASE WHEN its_state = 'finished' AND state <> 'finished' THEN its_at_utc
            ELSE finished_at END,
        note = CASE WHEN its_state = 'unusable' THEN coalesce(its_detail ->> 'note', note)
            ELSE '' END,
        assisted = assisted OR (its_detail ->> 'assisted')::boolean IS TRUE,
        assisted_by = coalesce((
            SELECT id FROM rater WHERE kind = 'model'
                AND id = (SELECT concord_access.rater_now((its_detail ->> 'assisted_by')::integer))
        ), assisted_by)
    WHERE uuid = target.uuid;
    IF its_points IS NOT NULL THEN
        INSERT INTO snapshot (edit, reading, points) VALUES (its_uuid, target.uuid, its_points);
    END IF;
    RETURN 'stored';
EXCEPTION WHEN integrity_constraint_violation OR data_exception THEN
    -- The server's own words would quote the row, and so its patch.
    RAISE insufficient_privilege USING MESSAGE = 'An annotator cannot make that edit';
END $$;
