BEGIN TRANSACTION;
CREATE TABLE briefrun_identity (
	id VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_identity" VALUES('2c505cc10c53a2871c425ebcd7e547b4');
CREATE TABLE briefrun_modes (
	name VARCHAR NOT NULL, 
	options TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE briefrun_notes (
	workflow VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	brief_digest VARCHAR NOT NULL, 
	notes TEXT NOT NULL, 
	written_at DATETIME NOT NULL, 
	PRIMARY KEY (workflow, version, brief_digest)
);
INSERT INTO "briefrun_notes" VALUES('prose',1,'ccce083903fe459def5ce2b0268864aa6bf85a1d9be490a15be72407317a6b0c','{"tool:5c83d5bfb2d6115034b9c613:1": ["add_one", "", false], "steps:cfe4c33f594e70147ddff332:1": {"steps": [{"id": "add_one", "content": "Add one to n.", "tool": "add_one", "args": {"n": "{{ n }}"}}], "own": null, "condition": null, "output": null, "inputs": [], "warnings": []}, "background": ""}','2026-12-25 15:58:19.620723');
CREATE TABLE briefrun_notices (
	id VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	channel VARCHAR NOT NULL, 
	target TEXT NOT NULL, 
	body TEXT NOT NULL, 
	state VARCHAR NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at BIGINT, 
	error TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_notices" VALUES('a5f29dc4ab2a4ccb7d0e6022562d04ed',1798214303745,'webhook','{{ secrets.HOOK }}','{"event": "success", "at": "2026-12-25T15:58:23.745000+00:00", "summary": "yearly is done", "workflow": "nightly", "version": 1, "schedule": "yearly", "scheduledFor": "2020-01-01T00:00:00+09:00", "run": "5079d52d6a20e73107c5", "step": null, "error": null, "question": null, "reason": null, "command": null}','pending',1,1798214305161,'{{ secrets.HOOK }}: this worker has no secret "HOOK"; set BRIEFRUN_SECRET_HOOK in its environment or its .env file');
CREATE TABLE briefrun_runs (
	id VARCHAR NOT NULL, 
	workflow VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	"key" VARCHAR, 
	status VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	finished_at DATETIME NOT NULL, 
	summary TEXT NOT NULL, 
	details TEXT NOT NULL, 
	journal TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE briefrun_schedules (
	name VARCHAR NOT NULL, 
	spec TEXT NOT NULL, 
	paused BOOLEAN NOT NULL, 
	applied BOOLEAN NOT NULL, 
	next_at BIGINT, 
	due_at BIGINT, 
	PRIMARY KEY (name)
);
INSERT INTO "briefrun_schedules" VALUES('yearly','{"cron": "@yearly", "notify": [{"on": ["success"], "webhook": "{{ secrets.HOOK }}"}], "tz": "Asia/Tokyo", "workflow": "nightly"}',1,0,1798729200000,1798214305371);
CREATE TABLE briefrun_schema (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT briefrun_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "briefrun_schema" VALUES('0003');
CREATE TABLE briefrun_standings (
	scope VARCHAR NOT NULL, 
	failing BOOLEAN NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (scope)
);
INSERT INTO "briefrun_standings" VALUES('nightly@yearly',0,1798214303745);
CREATE TABLE briefrun_successes (
	scope VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (scope)
);
CREATE TABLE briefrun_ticks (
	schedule VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	kind VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	reason VARCHAR, 
	since BIGINT, 
	run VARCHAR, 
	concurrency INTEGER, 
	spec TEXT, 
	held_until BIGINT, 
	PRIMARY KEY (schedule, at)
);
INSERT INTO "briefrun_ticks" VALUES('yearly',1577804400000,'backfill','started',NULL,NULL,'5079d52d6a20e73107c5',1,NULL,NULL);
INSERT INTO "briefrun_ticks" VALUES('yearly',1609426800000,'backfill','queued',NULL,NULL,NULL,1,NULL,NULL);
CREATE TABLE briefrun_versions (
	workflow VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	digest VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	brief TEXT, 
	origin VARCHAR NOT NULL, 
	tools_fingerprint VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	promotion INTEGER, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (workflow, number), 
	CONSTRAINT one_version_per_content UNIQUE (workflow, digest), 
	CONSTRAINT one_version_per_promotion UNIQUE (workflow, promotion), 
	CONSTRAINT current_is_approved CHECK (promotion IS NULL OR status = 'approved')
);
INSERT INTO "briefrun_versions" VALUES('prose',1,'e195e05e7d8ce468f31635bd36f8f0f1df5709b53facf9b8895d3fc5ee5cfcdd','{"format": 1, "name": "prose", "inputs": {"n": {"type": "integer"}}, "steps": [{"id": "add_one", "content": "Add one to n.", "tool": "add_one", "args": {"n": "{{ n }}"}}]}','# Prose

## Inputs
- n (int)
## Steps
- Add one to n.','model','ebcf1ce856c79f217fba63f32a4bb15e10df4dc4bcc4fdead03026a805d37f28','draft',NULL,'2026-12-25 15:58:19.609375');
INSERT INTO "briefrun_versions" VALUES('kid',1,'1cb50d49038f5d47125f1173326661ab598263dad8f5a4c53c7e7ece07aa2425','{"format": 1, "name": "kid", "steps": [{"id": "nap", "sleep": 259200000}, {"id": "woke", "tool": "echo", "args": {"value": 1}}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-25 15:58:19.971059');
INSERT INTO "briefrun_versions" VALUES('nightly',1,'00a018b1967ed521c98f15c80f43fed208796b132c0123c26cc01f74aaa4ad69','{"format": 1, "name": "nightly", "steps": [{"id": "since", "tool": "echo", "args": {"value": "{{ [run.date, run.lastSuccess.output | default(0)] }}"}}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-25 15:58:20.012265');
INSERT INTO "briefrun_versions" VALUES('parent',1,'b74654b08423373e7e87f9c80b7ffecbf57352aff908867bf8662cecb4b89aab','{"format": 1, "name": "parent", "steps": [{"id": "sub", "workflow": "kid", "forEach": "{{ [1] }}"}]}',NULL,'file','44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a','approved',1,'2026-12-25 15:58:23.361447');
INSERT INTO "briefrun_versions" VALUES('counter',1,'88f46f3d4cf38973233c953ef57ae039f14e441c16ba19ff01fcaba2abcc1661','{"format": 1, "name": "counter", "steps": [{"id": "n", "tool": "add_one", "args": {"n": "{{ previous or 0 }}"}, "repeat": {"until": "{{ output == 3 }}", "limit": 2, "collect": true}}, {"id": "tidy", "tool": "echo", "args": {"value": "{{ n }}"}, "always": true}]}',NULL,'file','68e22942000f4f324610684326a0b0c7ec71a769a10c6ec8febff4cb65697bf2','approved',1,'2026-12-25 15:58:23.476136');
CREATE INDEX runs_by_workflow ON briefrun_runs (workflow, created_at);
CREATE INDEX runs_by_status ON briefrun_runs (status, created_at);
CREATE INDEX runs_by_key ON briefrun_runs (workflow, "key");
CREATE INDEX runs_by_end ON briefrun_runs (finished_at);
CREATE INDEX runs_by_age ON briefrun_runs (created_at, id);
CREATE INDEX schedules_by_due ON briefrun_schedules (due_at);
CREATE INDEX ticks_by_time ON briefrun_ticks (state, at);
CREATE INDEX ticks_by_state ON briefrun_ticks (schedule, state, kind, at);
CREATE INDEX notices_by_due ON briefrun_notices (due_at);
CREATE INDEX notices_by_state ON briefrun_notices (state, at);
COMMIT;
