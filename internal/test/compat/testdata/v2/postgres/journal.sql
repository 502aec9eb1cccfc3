--
-- PostgreSQL database dump
--

\restrict XJWjkPN3V6iW3W0SzGBqLFk9fKYay0RbZEUgMlReGL7Wr9kM0jjPSwq34qUwPpp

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
-- Name: sagalog_insert(bigint, bigint, text[], bigint[], text[], text[], timestamp with time zone[], text[], bytea[], bytea[], bytea[], bigint[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.sagalog_insert(commit_token bigint, keys_version bigint, saga_ids text[], seqs bigint[], tool_names text[], phases text[], times timestamp with time zone[], hashes text[], inputs bytea[], payloads bytea[], macs bytea[], exacts bigint[]) RETURNS boolean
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
    IF cardinality(saga_ids) = 1 AND (seqs[1] > 1 OR exacts[1] = 0) THEN -- this plan is much quicker to start
        INSERT INTO sagalog_entries (token, saga_id, seq, tool_name, phase, recorded_at, hash, input, payload, mac)
        SELECT commit_token, first_id, seqs[1], tool_names[1], phases[1], times[1], hashes[1], inputs[1], payloads[1], macs[1]
        WHERE int8range(exacts[1] * (seqs[1] - 1), seqs[1]) @> coalesce((
                  SELECT seq FROM sagalog_entries WHERE saga_id = first_id AND seq > 0 ORDER BY seq DESC LIMIT 1), 0)
          AND NOT EXISTS (SELECT FROM sagalog_leaves WHERE kind = 'erased' AND saga_id = first_id)
          AND (keys_version = 0 OR keys_version = (SELECT version FROM sagalog_keys WHERE id = 1));
    ELSE
        INSERT INTO sagalog_entries (token, saga_id, seq, tool_name, phase, recorded_at, hash, input, payload, mac)
        SELECT commit_token, unnest(saga_ids), unnest(seqs), unnest(tool_names), unnest(phases),
               unnest(times), unnest(hashes), unnest(inputs), unnest(payloads), unnest(macs)
        WHERE NOT EXISTS (
            SELECT FROM (SELECT unnest(saga_ids), unnest(seqs), unnest(exacts)) AS n (saga_id, seq, exact)
            WHERE NOT int8range(n.exact * (n.seq - 1), n.seq) @> coalesce((
                      SELECT seq FROM sagalog_entries e WHERE e.saga_id = n.saga_id COLLATE "C" AND e.seq > 0 ORDER BY seq DESC LIMIT 1), 0)
               OR n.exact = 1 AND n.seq = 1 AND (SELECT true FROM sagalog_leaves l WHERE l.saga_id = n.saga_id COLLATE "C" LIMIT 1)
        ) AND NOT EXISTS (SELECT FROM sagalog_leaves WHERE kind = 'erased' AND saga_id = ANY (saga_ids))
          AND (keys_version = 0 OR keys_version = (SELECT version FROM sagalog_keys WHERE id = 1));
    END IF;
    IF FOUND OR cardinality(saga_ids) = 0 THEN
        RETURN true;
    ELSIF keys_version <> 0 AND NOT EXISTS (SELECT FROM sagalog_keys WHERE id = 1 AND version = keys_version) THEN
        RAISE SQLSTATE 'SL001' USING MESSAGE = 'the journal''s keys have changed';
    END IF;
    RETURN false;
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
    payload bytea NOT NULL,
    mac bytea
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
-- Name: sagalog_keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sagalog_keys (
    id integer DEFAULT 1 NOT NULL,
    version bigint NOT NULL,
    wrapped bytea NOT NULL,
    CONSTRAINT sagalog_keys_id_check CHECK ((id = 1))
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
 SELECT 5 AS version;


--
-- Name: sagalog_vouchers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sagalog_vouchers (
    seq bigint NOT NULL,
    saga_id text NOT NULL COLLATE pg_catalog."C",
    mac bytea NOT NULL
);


--
-- Data for Name: sagalog_checkpoints; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_checkpoints (origin, size, note) FROM stdin;
fixture.example/shop	7	fixture.example/shop\n7\ntHL+3RltE1LCXiZlBjRZGv8MvqUjNCSUYtgrGL8Js04=\n\n— fixture.example/shop lcj9d3J/SB9XETVqP1nQHi4VkCCx+IjYmSr+sgguXwOzzb7X9V78pJwyw2TEhoCG1GlhzSmnoetKYDkv1P8dn/px/wY=\n
fixture.example/shop	8	fixture.example/shop\n8\ncjRKEAyHhPTIynd53Xeh2fLwiRR00e+XQxMnvM4K8vw=\n\n— fixture.example/shop lcj9d+enfELmWqNMRuqdlvEcPQ8Yr80YB10p5Qmb7Mqi2R78p58yMd8OgTvJYvBQvGEAmnCHnkiy+2h2OQyfFDQDXw8=\n
\.


--
-- Data for Name: sagalog_cursors; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_cursors (origin, after_id, held, mac) FROM stdin;
fixture.example/shop	34	\\x	\\xeb697383b8d770452ee1eee2dd80132a02c7619b83a46641ce4e0d9c27bb2753
\.


--
-- Data for Name: sagalog_entries; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_entries (id, seq, recorded_at, token, saga_id, tool_name, phase, hash, input, payload, mac) FROM stdin;
1	1	2026-12-01 09:00:00+00	4631300694907960887	completed	order	STARTED	c05760a73a63333721e746ced5acedf0e8823379aa975c092ca19383076d763d	\\x22636f6d706c6574656422	\\x7b2276223a312c226a6f75726e616c223a223733316537633563333334303437376162393836623637346531393731626639222c226d6f6465223a22776f726b666c6f77222c22776f726b666c6f77223a226f72646572227d	\\x4cbd7e704ff76b44689b1a406ffeac0702
2	2	2026-12-01 09:00:00+00	2737712621969023043	completed	charge	INTENT	ddc1521f2b29092b5878157863e2876b11f09de1411330f8258754cce64d725f	\\x7b224f72646572223a22636f6d706c65746564222c2250494e223a225b72656461637465645d227d	\\x7b226e7468223a312c22686d6163223a2264626135616665333436363965653063623365626665633361656466323865636661633738343961373636396466626465313535326165343062313330613637222c2272656461637473223a5b2270696e225d2c227265646163746564223a5b2270696e225d2c2268696464656e223a5b7b226e616d65223a2270696e222c227768657265223a222f50494e227d5d2c227365616c6564223a224d6f69455162594971526937546637716949744936515057332f61412b336b3537524676696e736a73556679386e387057337370366c5a4e4f54794e44546a44784f35766459667831417674616b7241736a724e442b7348634c364f583555637065644c344357494d6f66556d732f514f63775243642f516a78416471375a59384d5155774e6f69557a614d77316c4a7156305065316664667056716c5055586341444f6937346f7a6b4f6d794f4265394a4442706b7a73395a326c595351364f36327930662f304d7670426676343d222c22656666656374223a22756e646f61626c65222c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d	\\x4caae6d668bd4e05541b3fa0837f69b47c
3	3	2026-12-01 09:00:00+00	5224601550326004461	completed	charge	EXECUTED	b8508002c7df068be197df6d6d04f339c35dd9e997c6bb2eed653d194bb0d513	\\x	\\x7b2263616c6c223a322c22617474656d7074223a312c22726573756c74223a22726563656970742d636f6d706c65746564227d	\\x4cd3eedf52da28553761049362baccbc8b
4	4	2026-12-01 09:00:00+00	8819760472378154313	completed	ship	INTENT	0a96ee612d58ff6bb9e11973b784c02af97ebf64b5858f148b961c81a9a9defe	\\x22636f6d706c6574656422	\\x7b226e7468223a312c2272656461637473223a5b2270696e225d2c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d	\\x4cb4de715f24b1394eb47a758f95cdb1e6
5	5	2026-12-01 09:00:00+00	7002019732645541151	completed	ship	EXECUTED	f30e6e3c793af04b31cec61c8989a4ca41bf31d08acadee1011f06aa284bc1b4	\\x	\\x7b2263616c6c223a342c22617474656d7074223a312c22726573756c74223a7b7d7d	\\x4c329fe17328e1d083bd6c45e872cf8b4d
6	6	2026-12-01 09:00:00+00	3137951096363944159	completed		COMPLETED	eb4ae2af57bdc9edfc1024ebc91b6aac2aa580d33191d5ed23883055c8ae9386	\\x	\\x7b7d	\\x4caefb3e2ba727da3d4db937e9e70c418d
13	1	2026-12-01 09:00:00+00	808135329500720825	waiting	order	STARTED	6c826b1e1a20f85785cde52734936dea5bf6b4c95e08a1ac0e1db972871706f2	\\x2277616974696e6722	\\x7b2276223a312c226a6f75726e616c223a223733316537633563333334303437376162393836623637346531393731626639222c226d6f6465223a22776f726b666c6f77222c22776f726b666c6f77223a226f72646572227d	\\x4c7636eeb929ad190e14f7188b568d8807
14	2	2026-12-01 09:00:00+00	3472532849285048371	waiting	charge	INTENT	f7334804e388ac63d599dabb49d53b7fc33805291fe26d39a5d78702b0d5ee24	\\x7b224f72646572223a2277616974696e67222c2250494e223a225b72656461637465645d227d	\\x7b226e7468223a312c22686d6163223a2230313139323261653564396531303135316237356633663165626634386439663732323762613931623935363138626631633262313061386162616435306465222c2272656461637473223a5b2270696e225d2c227265646163746564223a5b2270696e225d2c2268696464656e223a5b7b226e616d65223a2270696e222c227768657265223a222f50494e227d5d2c227365616c6564223a22353074686e637977722f2b7365444955625358736c4c6a4e4b724563484f72562b59694973675341344a504f4448747158657a5a4367367643446f6961766a4967745a684a706a75553530756e766e626475435041444a73357a3673473052614a76614a77796c76766a6f6a32766b57647a326c456f464a7378344e4e76316c504c664b754852696e66696e36633952345645774c425349365432576354577132524c6b5a563456314757686b6e465a3857456a454f61324545396f562b556b434d4b494f5a2b38646e6d585052593d222c22656666656374223a22756e646f61626c65222c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d	\\x4cebf00e60dc6c9b407d757853f52fdcae
15	3	2026-12-01 09:00:00+00	5672879106410141341	waiting	charge	EXECUTED	24d2f6aa4f4eac653937fff5811f30613bba7264657ff09cc7515553f8cc86b9	\\x	\\x7b2263616c6c223a322c22617474656d7074223a312c22726573756c74223a22726563656970742d77616974696e67227d	\\x4c52fa05eeb5fa8bae55f1ffef0ec3fe9b
16	4	2026-12-01 09:00:00+00	3787387732531260005	waiting	ship	AWAITING_APPROVAL	67c5d5bb6201ada342a68bce5b7444f6a64d362430e49cdd14dbd6dbb61fcef7	\\x2277616974696e6722	\\x7b226e7468223a312c2272656461637473223a5b2270696e225d2c2265787069726573223a22323032362d31322d30325430393a30303a30305a227d	\\x4c8bd1cced5d81d861f1530f720d6c73f9
17	1	2026-12-01 09:00:00+00	2870677045955737341	doubt	order	STARTED	b7712fb026076e5616ab9faf19a2f23c60210508881531ff29125d68ce20c47b	\\x22646f75627422	\\x7b2276223a312c226a6f75726e616c223a223733316537633563333334303437376162393836623637346531393731626639222c226d6f6465223a22776f726b666c6f77222c22776f726b666c6f77223a226f72646572227d	\\x4cffac84c8a174723c6fbbc76a86d50e7b
18	2	2026-12-01 09:00:00+00	4852795613401945287	doubt	charge	INTENT	0db73d211264c869a9fb736fa0228debc179de9d238cfcdcd223902516e0233f	\\x7b224f72646572223a22646f756274222c2250494e223a225b72656461637465645d227d	\\x7b226e7468223a312c22686d6163223a2263396566396265336165393266653238613835343534623532623735343838623332643630616539313635373966333638663263356365343638303530373864222c2272656461637473223a5b2270696e225d2c227265646163746564223a5b2270696e225d2c2268696464656e223a5b7b226e616d65223a2270696e222c227768657265223a222f50494e227d5d2c227365616c6564223a227774616937762b6d4959454f686f676956376d665466594333687261476b7974573655354453507465493057366a3149767333316c4d35794573695a37374466666f466f596c435549717375466f546e364b53526d55317534776b4d32434a566a6e457a536f354c456a5450413646372f537834525a544f505367634a323174665448585958654477437446764254527634626a5239542f4a4b6d4463306a4b6a367a7234735a67544e4f48486f59686d577972344c6666543637794e6649746a582b433546316f49735574326c6b3d222c22656666656374223a22756e646f61626c65222c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d	\\x4c29e1c9f642c1cf5c7c3081bfe8c98cf6
19	3	2026-12-01 09:00:00+00	3299456847070992539	doubt	charge	EXECUTED	d02bcd3f2ea1b05965393aa9ef29d8e125603a1b41abeceefd9afd0d304c4edf	\\x	\\x7b2263616c6c223a322c22617474656d7074223a312c22726573756c74223a22726563656970742d646f756274227d	\\x4c023b70545baefb95c14b503b028e3c1b
20	4	2026-12-01 09:00:00+00	655754308972454529	doubt	ship	INTENT	ecd883d2772ded1ee8d817ea2b1eace8f3b93e30dd0d4ac3271060883b4eaf70	\\x22646f75627422	\\x7b226e7468223a312c2272656461637473223a5b2270696e225d2c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d	\\x4c4ca35c39aed45a15601520c563bfe3e5
21	5	2026-12-01 09:00:00+00	2041838338049755043	doubt	ship	IN_DOUBT	8d76d2646e03d5af8baa43d5443d602381a14251845b306bbd9a6c4b03eb5e7b	\\x	\\x7b2263616c6c223a342c22617474656d7074223a312c226572726f72223a22746865206f7574636f6d6520697320756e6b6e6f776e222c22636175736573223a5b7b2274797065223a22736167616c6f67227d5d7d	\\x4c3ea3fdee68e05beb3e6cd7be6a7dd351
22	1	2026-12-01 09:00:00+00	2104028094649796909	undone	order	STARTED	0902d9f8deb3a085449373813c78bf21aa769fec49b480fe1d68cf2e4b7cb228	\\x22756e646f6e6522	\\x7b2276223a312c226a6f75726e616c223a223733316537633563333334303437376162393836623637346531393731626639222c226d6f6465223a22776f726b666c6f77222c22776f726b666c6f77223a226f72646572227d	\\x4c05f278c7be2bef5de0b15b2b04fa694f
23	2	2026-12-01 09:00:00+00	1155886105040137357	undone	charge	INTENT	e72dc9590f9ca5db25b5fc42ac2f1dc867ff461c0916d10ef285caf08f18f8b8	\\x7b224f72646572223a22756e646f6e65222c2250494e223a225b72656461637465645d227d	\\x7b226e7468223a312c22686d6163223a2262333631323434343065303436313138353730353338623766346665653331393539643961636535623964393131653234303062633436623862316234613430222c2272656461637473223a5b2270696e225d2c227265646163746564223a5b2270696e225d2c2268696464656e223a5b7b226e616d65223a2270696e222c227768657265223a222f50494e227d5d2c227365616c6564223a225a687578426d47746e75397942615255305634686c4f47766a6b332b4636794730364852716e6f305479305730574149395048375149494e38375439537759584b782f784f4b4d7649756861766548563373346b674456364e66793361562b704a72777639576a694d78534132444c506765556f58475a5478727945327964596b3949713970626d307a725a626b417573616c54434f344543732f3774444d332b657246544a75493249684d76692f426e6f6a535142574855733546726f422b31394539617a3967332b57466a47493d222c22656666656374223a22756e646f61626c65222c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d	\\x4cb134d551018921782bca45cdd89fe4cb
24	3	2026-12-01 09:00:00+00	6862263314257291209	undone	charge	EXECUTED	84a6df20527bb712731ff84707d044b218818a3d4c16b61a38cb8b98d199947f	\\x	\\x7b2263616c6c223a322c22617474656d7074223a312c22726573756c74223a22726563656970742d756e646f6e65227d	\\x4c2375d021f2ac3f4b5ae7a98d84445b79
25	4	2026-12-01 09:00:00+00	4370612214906176123	undone	ship	INTENT	875df3688ff651cd325637e8ad7626631f78ea668d7f35b5d0b70faeda8fef3f	\\x22756e646f6e6522	\\x7b226e7468223a312c2272656461637473223a5b2270696e225d2c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d	\\x4c11a8ef53d117cd547775a721ed216a86
26	5	2026-12-01 09:00:00+00	8386125597513877199	undone	ship	FAILED	6a0d2d8a580b7e73a57a15505b6be85226157da66fd34f54057d06a5cb6f610a	\\x	\\x7b2263616c6c223a342c22617474656d7074223a312c226572726f72223a226465636c696e6564222c22636175736573223a5b7b2274797065223a222a6572726f72732e6572726f72537472696e67227d5d7d	\\x4c369fb1a89d80561d8fa368920461e1fd
27	6	2026-12-01 09:00:00+00	6782536245286152103	undone		ABORTED	cdbb0a335bb7dec2d81df919376f98ebdf2bc498fea8770c8c95b0f80180e37d	\\x	\\x7b22726561736f6e223a226465636c696e6564222c22636175736573223a5b7b2274797065223a222a6572726f72732e6572726f72537472696e67227d5d7d	\\x4cec1466a838673d974aa2f29785f21fab
28	7	2026-12-01 09:00:00+00	8365683197039059545	undone	charge	COMPENSATING	b6cdd7587c6dc3798a64f22af1186db46c651cac44dadec02f5812331e9d58b7	\\x	\\x7b2263616c6c223a322c22617474656d7074223a312c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d	\\x4c38a525ca7b8ac72674efd140e962d49e
29	8	2026-12-01 09:00:00+00	6614860702555098177	undone	charge	COMPENSATED	3fe95c1e7d2a9323dfc069f72a69ae33989a6b27fd1361ca52cc9441f0c22ab3	\\x	\\x7b2263616c6c223a322c22617474656d7074223a317d	\\x4c3249a4b67be251df86e075b5ab1f39c4
30	1	2026-12-01 09:00:00+00	3149810633586556477	sealed		STARTED	6d2dfb0d7ce700a33814ab28d337b9f7073e9c6a4f376bf070a758cc37ae6591	\\x	\\x7b2276223a312c226a6f75726e616c223a223733316537633563333334303437376162393836623637346531393731626639222c226d6f6465223a2266756e6374696f6e227d	\\x4c571d2e1e2e8550a2256b64e498b72246
31	2	2026-12-01 09:00:00+00	7005202102106871645	sealed	signIn	INTENT	a93b4f34aa3a1175d77a2b43261bae90fc022e7801c3af88669a0a2121503316	\\x7b2270617373776f7264223a225b72656461637465645d227d	\\x7b226e7468223a312c22686d6163223a2266646436643338366564623261313530666431343964393133303033373635653562656334613837333663306438363666383432393531323262316431376335222c2272656461637473223a5b2270696e225d2c2268696464656e223a5b7b226e616d65223a2270617373776f7264222c227768657265223a222f70617373776f7264227d5d2c227365616c6564223a2273414b74515a4f62594f68526943786379323836354e434f44776443543961574b3936573058734d435242466e637061396f30735842464f3258596d30306461417161497173627136527a436c53325778596b2f4357796a344a7464384f4f7547584551654e68654569564563442b38447453386b51487959513d3d222c22656666656374223a22756e646f61626c65222c22646561646c696e65223a22323032362d31322d30315430393a30353a30305a227d	\\x4cbe20b2dda83611a3818de41e002cfefe
32	3	2026-12-01 09:00:00+00	3776989387405790729	sealed	signIn	EXECUTED	dae2eff75f796709f2ed0622a44783c48609be138929bd0e4af6866bbe62a6ec	\\x	\\x7b2263616c6c223a322c22617474656d7074223a312c2268696464656e223a5b7b226e616d65223a226163636573735f746f6b656e227d5d2c227365616c6564223a2244427a566e374b716a745939664d4251466a71463469465252784142675334794d486439346b6d7076795a516435586450646f4e74395041464f4f4457544d336574796563752b6e436468442f68417477784754427a4c764c7946674373364f6832466e6b6b636c636d575a51624d68396d6d6173754d6539413d3d222c22726573756c74223a7b226163636573735f746f6b656e223a225b72656461637465645d227d7d	\\x4c9ffac40c66c101d765789131ce991d13
33	4	2026-12-01 09:00:00+00	1569192496401221315	sealed		COMPLETED	e89998b00a7a2810e68ea8e6df9f3c6b388044368c1e316db5a05619abefdcad	\\x	\\x7b7d	\\x4c43c9927418820d9ed75a0d239bcee9ca
34	1	2026-12-01 09:00:00+00	3209481586820682049	recorded/é	read	INTENT	0c9a67af338846ef14898bc3ed5fd01d418f40cddeb6048450b50fd9767af030	\\x00ff	\\x610962	\\x
\.


--
-- Data for Name: sagalog_journal; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_journal (id) FROM stdin;
731e7c5c3340477ab986b674e1971bf9
\.


--
-- Data for Name: sagalog_keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_keys (id, version, wrapped) FROM stdin;
1	6829850459232669939	\\x434dbe1f5b8c2cb4e7ccf11899e75e023dd80399dec11523a39bfe85de9b5c42a132e33bcf28632d31bee3ee3bf5cac2ded22c9058f2f2295c967cb7a23d852a042127112d15fc575a493b5710213e380c40518ca4bd5ac505982d1c960f759ad55be44e31806bfe28fa4d525ba3914942faaec34934f7b7ceef4d376dd1d70740ad9107402b4bf721f5b2df994c45d0e3e25cc4597d8d6e1cf782a1016441c84c485196e93978db7e
\.


--
-- Data for Name: sagalog_leaves; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_leaves (idx, seq, sealed_at, origin, kind, saga_id, hash, erased_by, reason, nodes) FROM stdin;
0	6	2026-12-29 23:15:20.854828+00	fixture.example/shop	head	completed	eb4ae2af57bdc9edfc1024ebc91b6aac2aa580d33191d5ed23883055c8ae9386			\\x
1	5	2026-12-29 23:15:20.854828+00	fixture.example/shop	head	doubt	8d76d2646e03d5af8baa43d5443d602381a14251845b306bbd9a6c4b03eb5e7b			\\x0cd211e1486ba93f0a1cff3338b8994a69f8bb3e2ef4d885d219b684a1e2ac27
2	6	2026-12-29 23:15:20.854828+00	fixture.example/shop	head	erased	3997982c5f36ba38267ace49b4d3c11c698c6f6d2c14259a558679285e220d8a			\\x
3	1	2026-12-29 23:15:20.854828+00	fixture.example/shop	head	recorded/é	0c9a67af338846ef14898bc3ed5fd01d418f40cddeb6048450b50fd9767af030			\\x170d3756deb46a59491d8bd8d2fdac6e9c242dc8c72c301684731ce5f3ac2eb5979f38e51b6f486d2367a49d85ff84a46e8b2cd290e68e60c7a2d8532962b93f
4	4	2026-12-29 23:15:20.854828+00	fixture.example/shop	head	sealed	e89998b00a7a2810e68ea8e6df9f3c6b388044368c1e316db5a05619abefdcad			\\x
5	8	2026-12-29 23:15:20.854828+00	fixture.example/shop	head	undone	3fe95c1e7d2a9323dfc069f72a69ae33989a6b27fd1361ca52cc9441f0c22ab3			\\x1151c15ea256e1eebdc492c36deab980765caf1d4c5438f6a5ecfdbf3479b518
6	4	2026-12-29 23:15:20.854828+00	fixture.example/shop	head	waiting	67c5d5bb6201ada342a68bce5b7444f6a64d362430e49cdd14dbd6dbb61fcef7			\\x
7	6	2026-12-29 23:15:20.870515+00	fixture.example/shop	erased	erased	3997982c5f36ba38267ace49b4d3c11c698c6f6d2c14259a558679285e220d8a	ops	retention	\\xea6ee8c799681cfc211d516f1f23849f50be9660ca07cf7d7204855635811ee1c9c0491a07483cb5e0fc6f7d60f63e28608070d973cfc34a1add443b0a63721872344a100c8784f4c8ca7779dd77a1d9f2f0891474d1ef97431327bcce0af2fc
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
6	1796115600000000	0	0	completed	completed	E3RTZND6KEMVLQ6PDPSXXUPNA3
4	1796115600000000	1796202000000000	0	waiting	waiting	E3RTZND6KEMVLQ6PDPSXXUPNA3
5	1796115600000000	0	0	doubt	open	E3RTZND6KEMVLQ6PDPSXXUPNA3
8	1796115600000000	0	0	undone	undone	E3RTZND6KEMVLQ6PDPSXXUPNA3
4	1796115600000000	0	0	sealed	completed	E3RTZND6KEMVLQ6PDPSXXUPNA3
\.


--
-- Data for Name: sagalog_vouchers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sagalog_vouchers (seq, saga_id, mac) FROM stdin;
\.


--
-- Name: sagalog_entries_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.sagalog_entries_id_seq', 34, true);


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
-- Name: sagalog_keys sagalog_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sagalog_keys
    ADD CONSTRAINT sagalog_keys_pkey PRIMARY KEY (id);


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
-- Name: sagalog_vouchers sagalog_vouchers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sagalog_vouchers
    ADD CONSTRAINT sagalog_vouchers_pkey PRIMARY KEY (saga_id, seq, mac);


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

\unrestrict XJWjkPN3V6iW3W0SzGBqLFk9fKYay0RbZEUgMlReGL7Wr9kM0jjPSwq34qUwPpp

