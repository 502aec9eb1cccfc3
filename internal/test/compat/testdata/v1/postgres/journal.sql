--
-- PostgreSQL database dump
--

\restrict E5FU6doahgMacuoRXHgOmV78eMQckUcHjsaFUNTUV5sa3u5jXjgDFP2sj73UX9L

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: sagalog_insert(bigint, text[], bigint[], text[], text[], timestamp with time zone[], text[], bytea[], bytea[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.sagalog_insert(commit_token bigint, saga_ids text[], seqs bigint[], tool_names text[], phases text[], times timestamp with time zone[], hashes text[], inputs bytea[], payloads bytea[]) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '1s'
    SET jit TO 'off'
    AS $$
DECLARE
    unused   text := sagalog_lock(false);
    first_id text COLLATE "C" := saga_ids[1];
BEGIN
    IF cardinality(saga_ids) = 1 THEN -- this plan is much quicker to start
        INSERT INTO sagalog_entries (token, saga_id, seq, tool_name, phase, recorded_at, hash, input, payload)
        SELECT commit_token, first_id, seqs[1], tool_names[1], phases[1], times[1], hashes[1], inputs[1], payloads[1]
        WHERE NOT EXISTS (SELECT FROM sagalog_entries WHERE saga_id = first_id AND seq >= seqs[1])
          AND NOT EXISTS (SELECT FROM sagalog_leaves WHERE kind = 'erased' AND saga_id = first_id);
        RETURN FOUND;
    END IF;
    INSERT INTO sagalog_entries (token, saga_id, seq, tool_name, phase, recorded_at, hash, input, payload)
    SELECT commit_token, unnest(saga_ids), unnest(seqs), unnest(tool_names), unnest(phases),
           unnest(times), unnest(hashes), unnest(inputs), unnest(payloads)
    WHERE NOT EXISTS (
        SELECT FROM (SELECT unnest(saga_ids), unnest(seqs)) AS n (saga_id, seq),
        LATERAL (SELECT FROM sagalog_entries e WHERE e.saga_id = n.saga_id COLLATE "C" AND e.seq >= n.seq LIMIT 1) AS later
    ) AND NOT EXISTS (SELECT FROM sagalog_leaves WHERE kind = 'erased' AND saga_id = ANY (saga_ids));
    RETURN FOUND OR cardinality(saga_ids) = 0;
END $$;


--
-- Name: sagalog_lock(boolean); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.sagalog_lock(alone boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    journal integer := 'sagalog_entries'::text::regclass::oid::integer;
    unused  text;
BEGIN
    IF current_setting('transaction_isolation') NOT LIKE 'read %' THEN -- its snapshot would be older than the lock
        RAISE invalid_transaction_state USING MESSAGE = 'sagalog writes at READ COMMITTED';
    END IF;
    IF current_setting('synchronous_commit') = 'off' THEN
        unused := set_config('synchronous_commit', 'on', true);
    END IF;
    IF alone THEN
        unused := pg_advisory_xact_lock(1935763297, journal); -- "saga"
    ELSE
        unused := pg_advisory_xact_lock_shared(1935763297, journal);
    END IF;
END $$;


--
-- Name: sagalog_mark(text[], bigint[], bigint[], text[], bigint[], text[], bigint[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.sagalog_mark(saga_ids text[], seqs bigint[], begans bigint[], stages text[], dues bigint[], owners text[], untils bigint[]) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '1s'
    AS $$
BEGIN
    INSERT INTO sagalog_sagas AS s (saga_id, seq, began_at, stage, due_at, lease_owner, lease_until)
    SELECT unnest(saga_ids), unnest(seqs), unnest(begans), unnest(stages), unnest(dues), unnest(owners), unnest(untils)
    ON CONFLICT (saga_id) DO UPDATE SET
        seq = excluded.seq, stage = excluded.stage, due_at = excluded.due_at,
        lease_owner = CASE excluded.lease_owner WHEN '' THEN s.lease_owner ELSE excluded.lease_owner END,
        lease_until = CASE excluded.lease_owner WHEN '' THEN s.lease_until ELSE excluded.lease_until END
    WHERE excluded.seq >= s.seq;
    RETURN true;
END $$;


--
-- Name: sagalog_receipt(bytea[], bigint[], text[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.sagalog_receipt(keys bytea[], times bigint[], notes text[]) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '1s'
    AS $$
BEGIN
    INSERT INTO sagalog_receipts (key, stored_at, note) SELECT unnest(keys), unnest(times), unnest(notes);
    RETURN true;
END $$;


--
-- Name: sagalog_refuse(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.sagalog_refuse() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION '% is append-only: % is refused', TG_TABLE_NAME, TG_OP;
END $$;


--
-- Name: sagalog_refuse_unless_erased(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.sagalog_refuse_unless_erased() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM sagalog_leaves WHERE kind = 'erased' AND saga_id = OLD.saga_id) THEN
        RAISE EXCEPTION '% is append-only: % is refused', TG_TABLE_NAME, TG_OP;
    END IF;
    RETURN OLD;
END $$;


--
-- Name: sagalog_text(bytea); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.sagalog_text(data bytea) RETURNS text
    LANGUAGE plpgsql STABLE STRICT
    AS $$
BEGIN
    RETURN convert_from(data, 'UTF8');
EXCEPTION WHEN character_not_in_repertoire OR untranslatable_character THEN
    RETURN encode(data, 'escape');
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: sagalog_checkpoints; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sagalog_checkpoints (
    origin text NOT NULL COLLATE pg_catalog."C",
    size bigint NOT NULL,
    note text NOT NULL
);


--
-- Name: sagalog_cursors; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sagalog_cursors (
    origin text NOT NULL COLLATE pg_catalog."C",
    after_id bigint NOT NULL,
    held bytea NOT NULL,
    mac bytea NOT NULL
);


--
-- Name: sagalog_entries; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sagalog_entries (
    id bigint NOT NULL,
    seq bigint NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    token bigint DEFAULT 0 NOT NULL,
    saga_id text NOT NULL COLLATE pg_catalog."C",
    tool_name text NOT NULL,
    phase text NOT NULL,
    hash text NOT NULL,
    input bytea NOT NULL,
    payload bytea NOT NULL
);
ALTER TABLE ONLY public.sagalog_entries ALTER COLUMN input SET STATISTICS 0;
ALTER TABLE ONLY public.sagalog_entries ALTER COLUMN payload SET STATISTICS 0;


--
-- Name: sagalog_entries_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.sagalog_entries ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.sagalog_entries_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: sagalog_entries_text; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.sagalog_entries_text AS
 SELECT sagalog_entries.saga_id,
    sagalog_entries.seq,
    sagalog_entries.tool_name,
    sagalog_entries.phase,
    public.sagalog_text(sagalog_entries.input) AS input,
    public.sagalog_text(sagalog_entries.payload) AS payload,
    sagalog_entries.recorded_at,
    sagalog_entries.hash
   FROM public.sagalog_entries;


--
-- Name: sagalog_journal; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sagalog_journal (
    id text NOT NULL
);


--
-- Name: sagalog_leaves; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sagalog_leaves (
    idx bigint NOT NULL,
    seq bigint NOT NULL,
    sealed_at timestamp with time zone NOT NULL,
    origin text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    saga_id text NOT NULL COLLATE pg_catalog."C",
    hash text NOT NULL,
    erased_by text DEFAULT ''::text NOT NULL,
    reason text DEFAULT ''::text NOT NULL,
    nodes bytea DEFAULT '\x'::bytea NOT NULL
);


--
-- Name: sagalog_receipts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sagalog_receipts (
    stored_at bigint NOT NULL,
    key bytea NOT NULL,
    note text NOT NULL
);


--
-- Name: sagalog_sagas; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sagalog_sagas (
    seq bigint NOT NULL,
    began_at bigint NOT NULL,
    due_at bigint NOT NULL,
    lease_until bigint NOT NULL,
    saga_id text NOT NULL COLLATE pg_catalog."C",
    stage text NOT NULL,
    lease_owner text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000');


--
-- Name: sagalog_schema; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.sagalog_schema AS
 SELECT 4 AS version;


--
-- Data for Name: sagalog_checkpoints; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_checkpoints (origin, size, note) FROM stdin;
fixture.example/shop	6	fixture.example/shop\n6\nYpM/ZFbyiYAJUVFtjsDIxtesz4KQvdEJfZOeoc1s8SM=\n\n— fixture.example/shop C5Vft+si1jf+59fGIcRzqL+WPXIXtJimeGErlYreIq0P3Wptr8055ORKw8KJBG/xHwdOZS4vPDSlGhxyQIgZx+oEIg0=\n
fixture.example/shop	7	fixture.example/shop\n7\nTOJKOWjaq/NxUVgMju8l+QhhuOKKdhQWR3AiIUIjtyM=\n\n— fixture.example/shop C5Vft5aUnxMxNqHezrhdZmtnun0sq4InuOG1tpTfDlAs83G20dXmcQJKA4sPaSMeIcU1ZMU7pTZTaVY9Uv26r7Fnngc=\n
\.


--
-- Data for Name: sagalog_cursors; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_cursors (origin, after_id, held, mac) FROM stdin;
fixture.example/shop	30	\\x	\\x062491f01a7eae0a02633621f94a8508af2397437d5d5872ecb33a248bea41dc
\.


--
-- Data for Name: sagalog_entries; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_entries (id, seq, recorded_at, token, saga_id, tool_name, phase, hash, input, payload) FROM stdin;
1	1	2026-12-01 09:00:00+00	798197943711321305	completed	order	STARTED	057669d30aba99aa8aae2dfdce9bc80172a87845626bd38081d189aebcda3480	\\x22636f6d706c6574656422	\\x7b2276223a312c226a6f75726e616c223a226137373037313237393434373431376661353662303866303731613131343038222c226d6f6465223a22776f726b666c6f77222c22776f726b666c6f77223a226f72646572227d
2	2	2026-12-01 09:00:00+00	3044061922277743	completed	charge	INTENT	baef6981f248d0ad79069959f8413ade37c5b68ceab5cb4b7ec6804a3fc2c8d1	\\x7b224f72646572223a22636f6d706c65746564222c2250494e223a225b72656461637465645d227d	\\x7b22686d6163223a2238623432396233646664633832623636393763336466356263343364633337333435363062326638393334353037636333636533306134613261303337346463222c227265646163746564223a5b2270696e225d2c22656666656374223a22756e646f61626c65222c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d
3	3	2026-12-01 09:00:00+00	5163409207618331665	completed	charge	EXECUTED	ba8f53d1ce5d77dacc2d3595acbec2304a3b276221d8e2f3a7bf66af7e105d89	\\x	\\x7b2263616c6c223a322c22617474656d7074223a312c22726573756c74223a22726563656970742d636f6d706c65746564227d
4	4	2026-12-01 09:00:00+00	3275716814790659491	completed	ship	INTENT	55f072452ef1b305304a02eed4fcc71f6053dc3b515d15a2509e8a6f6972355f	\\x22636f6d706c6574656422	\\x7b22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d
5	5	2026-12-01 09:00:00+00	2334684350670594893	completed	ship	EXECUTED	31b375648997cd7117fab01fecd06c311df440d194f6712d99d5889a17958dfd	\\x	\\x7b2263616c6c223a342c22617474656d7074223a312c22726573756c74223a7b7d7d
6	6	2026-12-01 09:00:00+00	1261729565934928271	completed		COMPLETED	cd372c3e131e2f380a5c22f6abe1c94943a822475a9848238e242a7263fced29	\\x	\\x7b7d
13	1	2026-12-01 09:00:00+00	5048493921355108219	waiting	order	STARTED	3f1afa4848f715351b93e12f8b8a88dc0428011c8c3a30d27d8ca2b45872a1b6	\\x2277616974696e6722	\\x7b2276223a312c226a6f75726e616c223a226137373037313237393434373431376661353662303866303731613131343038222c226d6f6465223a22776f726b666c6f77222c22776f726b666c6f77223a226f72646572227d
14	2	2026-12-01 09:00:00+00	103581052027266473	waiting	charge	INTENT	67943c3bd5fa6767a6043aa80b0a5b7648681433e415768ab26eae5b8cae29ea	\\x7b224f72646572223a2277616974696e67222c2250494e223a225b72656461637465645d227d	\\x7b22686d6163223a2263386564393237663234346561656633366366336439636363633831383366613964613239643331326232363666353265393963316433633664613637636364222c227265646163746564223a5b2270696e225d2c22656666656374223a22756e646f61626c65222c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d
15	3	2026-12-01 09:00:00+00	8744067337900284613	waiting	charge	EXECUTED	fc8840f25c6e2c77d8b5af30653a9ac9cd7b99487b2d5572b13446d313da25c4	\\x	\\x7b2263616c6c223a322c22617474656d7074223a312c22726573756c74223a22726563656970742d77616974696e67227d
16	4	2026-12-01 09:00:00+00	8780478550715031825	waiting	ship	AWAITING_APPROVAL	83fdcd29dc5756a106d50a29abf6f5c845b0471b48eef849a3bc25b4c3f4dbc4	\\x2277616974696e6722	\\x7b2265787069726573223a22323032362d31322d30325430393a30303a30305a227d
17	1	2026-12-01 09:00:00+00	5743541427750149439	doubt	order	STARTED	6ff12530976945202ca9dc32c1513c993098b016d6ca00722533453830f6b399	\\x22646f75627422	\\x7b2276223a312c226a6f75726e616c223a226137373037313237393434373431376661353662303866303731613131343038222c226d6f6465223a22776f726b666c6f77222c22776f726b666c6f77223a226f72646572227d
18	2	2026-12-01 09:00:00+00	6963214940534477011	doubt	charge	INTENT	3d156c56772f4ba14941602c96383adf28ce0901e931d26f9b983cbce280a180	\\x7b224f72646572223a22646f756274222c2250494e223a225b72656461637465645d227d	\\x7b22686d6163223a2230323765396162616139663263366566346436633266303439663661623862306334313838306436386439343339366162613135343032386639666263623334222c227265646163746564223a5b2270696e225d2c22656666656374223a22756e646f61626c65222c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d
19	3	2026-12-01 09:00:00+00	5907355230836038137	doubt	charge	EXECUTED	795cd905a2e33b7f846d3a6ff02d86f0e47f7f2d0aa535b45ca4c3c2c97ade26	\\x	\\x7b2263616c6c223a322c22617474656d7074223a312c22726573756c74223a22726563656970742d646f756274227d
20	4	2026-12-01 09:00:00+00	4218501834206527543	doubt	ship	INTENT	7e16ec9cbe89703bcc2f3099f0f6425c0bc3ab7b760801f2924c73a65bc4edb9	\\x22646f75627422	\\x7b22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d
21	5	2026-12-01 09:00:00+00	3083724169578142325	doubt	ship	IN_DOUBT	e51492da7925cc41de54c991e1f17fd222af3ffdfb721e70b66f6e410778de36	\\x	\\x7b2263616c6c223a342c22617474656d7074223a312c226572726f72223a22746865206f7574636f6d6520697320756e6b6e6f776e227d
22	1	2026-12-01 09:00:00+00	8470827118703157045	undone	order	STARTED	21c952cb6ad1c0141df32e5cf5991850d577dcdd110cbbae874a835dfe0e0804	\\x22756e646f6e6522	\\x7b2276223a312c226a6f75726e616c223a226137373037313237393434373431376661353662303866303731613131343038222c226d6f6465223a22776f726b666c6f77222c22776f726b666c6f77223a226f72646572227d
23	2	2026-12-01 09:00:00+00	8231279147783661977	undone	charge	INTENT	e94dc8d26ebddfcadde38935a71a1f565c48cc551f75929190cbb6276e7267c5	\\x7b224f72646572223a22756e646f6e65222c2250494e223a225b72656461637465645d227d	\\x7b22686d6163223a2235623563626332653161633439383735666334353861316561653865643662306537633465383863643464366237393838323032643736366134383038623461222c227265646163746564223a5b2270696e225d2c22656666656374223a22756e646f61626c65222c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d
24	3	2026-12-01 09:00:00+00	310068106642881543	undone	charge	EXECUTED	71c1a62ed1b8bd9a4efd5448a1297557488796502402464ab356bd3ff0bc37b2	\\x	\\x7b2263616c6c223a322c22617474656d7074223a312c22726573756c74223a22726563656970742d756e646f6e65227d
25	4	2026-12-01 09:00:00+00	1168426374160953631	undone	ship	INTENT	62b4f7e2f7c397c88a35db1b96b35697e35864747190f5a72256f6c3653099cb	\\x22756e646f6e6522	\\x7b22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d
26	5	2026-12-01 09:00:00+00	3386170763022284277	undone	ship	FAILED	acc6135eb67682838c82a3b1802714e1327128617414319b3f2881a85c93b01b	\\x	\\x7b2263616c6c223a342c22617474656d7074223a312c226572726f72223a226465636c696e6564227d
27	6	2026-12-01 09:00:00+00	990958649829706937	undone		ABORTED	48dc67067ffd1b4f74d08450981356342f359c3a787ee07659cc77d8a0384373	\\x	\\x7b22726561736f6e223a226465636c696e6564227d
28	7	2026-12-01 09:00:00+00	3287121326723566649	undone	charge	COMPENSATING	a284233596217c442c8f63a5c93a1d5e8b5822fa13b6faa7b166bc993efc05fc	\\x	\\x7b2263616c6c223a322c22617474656d7074223a312c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d
29	8	2026-12-01 09:00:00+00	6622343932181582187	undone	charge	COMPENSATED	b13281941d8477c993f0ad8de9e8e37519f704f0e7920e5bca4beb4f03c2ca46	\\x	\\x7b2263616c6c223a322c22617474656d7074223a317d
30	1	2026-12-01 09:00:00+00	4974026855758956771	recorded/é	read	INTENT	0c9a67af338846ef14898bc3ed5fd01d418f40cddeb6048450b50fd9767af030	\\x00ff	\\x610962
\.


--
-- Data for Name: sagalog_journal; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_journal (id) FROM stdin;
a77071279447417fa56b08f071a11408
\.


--
-- Data for Name: sagalog_leaves; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_leaves (idx, seq, sealed_at, origin, kind, saga_id, hash, erased_by, reason, nodes) FROM stdin;
0	6	2026-12-25 21:49:22.878938+00	fixture.example/shop	head	completed	cd372c3e131e2f380a5c22f6abe1c94943a822475a9848238e242a7263fced29			\\x
1	5	2026-12-25 21:49:22.878938+00	fixture.example/shop	head	doubt	e51492da7925cc41de54c991e1f17fd222af3ffdfb721e70b66f6e410778de36			\\xb5a19a9725c2c365649eaf9896cfae2aaff45a050852f550920b2f8862fbaa6a
2	6	2026-12-25 21:49:22.878938+00	fixture.example/shop	head	erased	0c91c75811ad5152720e7f8d020b7a9660914d3b7fc5c23a425bb635cb200ca8			\\x
3	1	2026-12-25 21:49:22.878938+00	fixture.example/shop	head	recorded/é	0c9a67af338846ef14898bc3ed5fd01d418f40cddeb6048450b50fd9767af030			\\x32191e0f36822f81c7e4ea51f045aabe9e5a2cf1cf24cf2fd740c729f41642bdbb7903e255ca14a0eba2bfd7080c37f4257a44482a6bd5e99196b831e2223936
4	8	2026-12-25 21:49:22.878938+00	fixture.example/shop	head	undone	b13281941d8477c993f0ad8de9e8e37519f704f0e7920e5bca4beb4f03c2ca46			\\x
5	4	2026-12-25 21:49:22.878938+00	fixture.example/shop	head	waiting	83fdcd29dc5756a106d50a29abf6f5c845b0471b48eef849a3bc25b4c3f4dbc4			\\xa6521c2131f0df0b81a6ab9d9acac251f48f3fc15a88a47664a88efecdb859d2
6	6	2026-12-25 21:49:22.891552+00	fixture.example/shop	erased	erased	0c91c75811ad5152720e7f8d020b7a9660914d3b7fc5c23a425bb635cb200ca8	ops	retention	\\x
\.


--
-- Data for Name: sagalog_receipts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_receipts (stored_at, key, note) FROM stdin;
\.


--
-- Data for Name: sagalog_sagas; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_sagas (seq, began_at, due_at, lease_until, saga_id, stage, lease_owner) FROM stdin;
6	1796115600000000	0	0	completed	completed	JLBSOCPZBKSKN2X6ZV4WD42EYT
4	1796115600000000	1796202000000000	0	waiting	waiting	JLBSOCPZBKSKN2X6ZV4WD42EYT
5	1796115600000000	0	0	doubt	open	JLBSOCPZBKSKN2X6ZV4WD42EYT
8	1796115600000000	0	0	undone	undone	JLBSOCPZBKSKN2X6ZV4WD42EYT
\.


--
-- Name: sagalog_entries_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.sagalog_entries_id_seq', 30, true);


--
-- Name: sagalog_checkpoints sagalog_checkpoints_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sagalog_checkpoints
    ADD CONSTRAINT sagalog_checkpoints_pkey PRIMARY KEY (origin, size);


--
-- Name: sagalog_cursors sagalog_cursors_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sagalog_cursors
    ADD CONSTRAINT sagalog_cursors_pkey PRIMARY KEY (origin);


--
-- Name: sagalog_entries sagalog_entries_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sagalog_entries
    ADD CONSTRAINT sagalog_entries_pkey PRIMARY KEY (id);


--
-- Name: sagalog_entries sagalog_entries_seq; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sagalog_entries
    ADD CONSTRAINT sagalog_entries_seq UNIQUE (saga_id, seq);


--
-- Name: sagalog_leaves sagalog_leaves_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sagalog_leaves
    ADD CONSTRAINT sagalog_leaves_pkey PRIMARY KEY (origin, idx);


--
-- Name: sagalog_receipts sagalog_receipts_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sagalog_receipts
    ADD CONSTRAINT sagalog_receipts_key PRIMARY KEY (key);


--
-- Name: sagalog_sagas sagalog_sagas_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sagalog_sagas
    ADD CONSTRAINT sagalog_sagas_pkey PRIMARY KEY (saga_id);


--
-- Name: sagalog_entries_began; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sagalog_entries_began ON public.sagalog_entries USING btree (recorded_at, saga_id) WHERE (seq = 1);


--
-- Name: sagalog_leaves_erased; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sagalog_leaves_erased ON public.sagalog_leaves USING btree (saga_id) WHERE (kind = 'erased'::text);


--
-- Name: sagalog_leaves_saga; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sagalog_leaves_saga ON public.sagalog_leaves USING btree (saga_id, origin, idx);


--
-- Name: sagalog_receipts_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sagalog_receipts_age ON public.sagalog_receipts USING btree (stored_at);


--
-- Name: sagalog_sagas_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sagalog_sagas_due ON public.sagalog_sagas USING btree (due_at, saga_id) WHERE (due_at <> 0);


--
-- Name: sagalog_sagas_stage; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sagalog_sagas_stage ON public.sagalog_sagas USING btree (stage, began_at, saga_id);


--
-- Name: sagalog_checkpoints sagalog_checkpoints_no_delete; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER sagalog_checkpoints_no_delete BEFORE DELETE ON public.sagalog_checkpoints FOR EACH STATEMENT EXECUTE FUNCTION public.sagalog_refuse();


--
-- Name: sagalog_checkpoints sagalog_checkpoints_no_truncate; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER sagalog_checkpoints_no_truncate BEFORE TRUNCATE ON public.sagalog_checkpoints FOR EACH STATEMENT EXECUTE FUNCTION public.sagalog_refuse();


--
-- Name: sagalog_checkpoints sagalog_checkpoints_no_update; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER sagalog_checkpoints_no_update BEFORE UPDATE ON public.sagalog_checkpoints FOR EACH STATEMENT EXECUTE FUNCTION public.sagalog_refuse();


--
-- Name: sagalog_entries sagalog_entries_no_delete; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER sagalog_entries_no_delete BEFORE DELETE ON public.sagalog_entries FOR EACH ROW EXECUTE FUNCTION public.sagalog_refuse_unless_erased();


--
-- Name: sagalog_entries sagalog_entries_no_truncate; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER sagalog_entries_no_truncate BEFORE TRUNCATE ON public.sagalog_entries FOR EACH STATEMENT EXECUTE FUNCTION public.sagalog_refuse();


--
-- Name: sagalog_entries sagalog_entries_no_update; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER sagalog_entries_no_update BEFORE UPDATE ON public.sagalog_entries FOR EACH STATEMENT EXECUTE FUNCTION public.sagalog_refuse();


--
-- Name: sagalog_leaves sagalog_leaves_no_delete; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER sagalog_leaves_no_delete BEFORE DELETE ON public.sagalog_leaves FOR EACH STATEMENT EXECUTE FUNCTION public.sagalog_refuse();


--
-- Name: sagalog_leaves sagalog_leaves_no_truncate; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER sagalog_leaves_no_truncate BEFORE TRUNCATE ON public.sagalog_leaves FOR EACH STATEMENT EXECUTE FUNCTION public.sagalog_refuse();


--
-- Name: sagalog_leaves sagalog_leaves_no_update; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER sagalog_leaves_no_update BEFORE UPDATE ON public.sagalog_leaves FOR EACH STATEMENT EXECUTE FUNCTION public.sagalog_refuse();


--
-- PostgreSQL database dump complete
--

\unrestrict E5FU6doahgMacuoRXHgOmV78eMQckUcHjsaFUNTUV5sa3u5jXjgDFP2sj73UX9L

