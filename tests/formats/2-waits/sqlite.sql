BEGIN TRANSACTION;
CREATE TABLE briefrun_checkpoint_fields (
	run VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (run, name)
);
INSERT INTO "briefrun_checkpoint_fields" VALUES('65811863fb3d6d9a4a90','*','{"input": "null", "item:sub.0": "1", "todo:sub": "{\"items\":{\"bytes\":0,\"total\":1,\"mostBytes\":67108864,\"cursor\":1,\"edition\":1,\"done\":0,\"round\":1,\"failed\":0,\"digest\":\"4355a46b19d348dc\"},\"reason\":\"waiting\",\"crashes\":0,\"wait\":{\"kind\":\"items\"},\"status\":\"in_progress\",\"met\":0,\"retries\":0,\"attempts\":[{\"outcome\":\"waiting\",\"committed\":true,\"token\":\"vm-45e93dff:1\",\"finishedAt\":1798701442212,\"startedAt\":1798701442183,\"writes\":1,\"worker\":\"vm-45e93dff\"}]}", "todo:sub.0": "{\"isOpen\":true,\"crashes\":0,\"parentCleared\":0,\"retries\":0,\"wait\":{\"kind\":\"child\",\"key\":\"3b1cf9c1e52e310660fb\"},\"reason\":\"waiting\",\"attempts\":[{\"startedAt\":1798701442212,\"finishedAt\":1798701442709,\"token\":\"vm-45e93dff:3\",\"outcome\":\"waiting\",\"harmless\":true,\"committed\":true,\"worker\":\"vm-45e93dff\"}],\"isInJournal\":true,\"status\":\"in_progress\",\"met\":0,\"child\":\"3b1cf9c1e52e310660fb\",\"edition\":1}", "journal:0": ["{\"at\":1798701442169,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798701442183,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"sub\",\"worker\":\"vm-45e93dff\",\"at\":1798701442183,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":0}", "{\"at\":1798701442212,\"total\":1,\"done\":0,\"shown\":[{\"id\":\"sub.0\",\"item\":\"1\"}],\"kind\":\"items\",\"step\":\"sub\",\"again\":false}", "{\"total\":1,\"crashes\":0,\"done\":0,\"attempt\":1,\"retries\":0,\"step\":\"sub\",\"reason\":\"waiting\",\"at\":1798701442212,\"worker\":\"vm-45e93dff\",\"outcome\":\"waiting\",\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"sub\",\"retries\":0,\"step\":\"sub.0\",\"worker\":\"vm-45e93dff\",\"at\":1798701442212,\"done\":0,\"attempt\":1,\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"sub\",\"done\":0,\"step\":\"sub.0\",\"worker\":\"vm-45e93dff\",\"at\":1798701442709,\"attempt\":1,\"outcome\":\"waiting\",\"child\":\"3b1cf9c1e52e310660fb\",\"status\":\"in_progress\",\"kind\":\"todo\",\"retries\":0,\"reason\":\"waiting\"}"]}');
INSERT INTO "briefrun_checkpoint_fields" VALUES('3b1cf9c1e52e310660fb','*','{"todo:nap": "{\"reason\":\"waiting\",\"wait\":{\"due\":2057901442718,\"kind\":\"time\"},\"crashes\":0,\"status\":\"in_progress\",\"met\":0,\"retries\":0,\"attempts\":[{\"startedAt\":1798701442709,\"finishedAt\":1798701442718,\"token\":\"vm-45e93dff:10\",\"outcome\":\"waiting\",\"committed\":true,\"worker\":\"vm-45e93dff\"}]}", "input": "{}", "journal:0": ["{\"at\":1798701442706,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798701442709,\"kind\":\"started\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"nap\",\"worker\":\"vm-45e93dff\",\"at\":1798701442709,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"done\":0,\"attempt\":1,\"retries\":0,\"step\":\"nap\",\"reason\":\"waiting\",\"at\":1798701442718,\"wakeAt\":2057901442718,\"outcome\":\"waiting\",\"status\":\"in_progress\",\"kind\":\"todo\",\"worker\":\"vm-45e93dff\"}"]}');
CREATE TABLE briefrun_checkpoints (
	run VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	header TEXT NOT NULL, 
	PRIMARY KEY (run)
);
INSERT INTO "briefrun_checkpoints" VALUES('65811863fb3d6d9a4a90',6,'"{\"active\":2,\"createdAt\":1798701442169,\"workflow\":\"parent\",\"pins\":{\"kid\":1},\"result\":\"sub\",\"size\":1,\"total\":1,\"phase\":\"active\",\"done\":0,\"plan\":\"dbc9fa325f2df7ed3ecd361e0a3ebb94597dde6dd4fef94bd2781c55b306bc95\",\"waits\":{\"items\":1,\"child\":1},\"version\":1,\"checkpoint\":1000003,\"id\":\"65811863fb3d6d9a4a90\",\"revision\":6,\"isUnsaved\":true}"');
INSERT INTO "briefrun_checkpoints" VALUES('3b1cf9c1e52e310660fb',3,'"{\"active\":1,\"parent\":\"65811863fb3d6d9a4a90\",\"createdAt\":1798701442706,\"time\":1798701442169,\"scheduledFor\":\"2026-12-31T07:17:22.169000+00:00\",\"pins\":{\"kid\":1},\"result\":\"woke\",\"size\":2,\"total\":2,\"id\":\"3b1cf9c1e52e310660fb\",\"done\":0,\"workflow\":\"kid\",\"parentStep\":\"sub.0\",\"plan\":\"a97d9b2203265c464771f3e1626ef6d23008a18f82802b4d8cf01465544830c4\",\"waits\":{\"time\":1},\"version\":1,\"checkpoint\":1000005,\"revision\":3,\"depth\":1,\"phase\":\"active\",\"isUnsaved\":true}"');
CREATE TABLE briefrun_event_takers (
	event BIGINT NOT NULL, 
	run VARCHAR NOT NULL, 
	step VARCHAR NOT NULL, 
	PRIMARY KEY (event, run)
);
CREATE TABLE briefrun_events (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR NOT NULL, 
	"key" VARCHAR, 
	id VARCHAR NOT NULL, 
	data TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	is_announced BOOLEAN NOT NULL, 
	CONSTRAINT one_event_per_id UNIQUE (name, id)
);
CREATE TABLE briefrun_identity (
	id VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_identity" VALUES('15e2159720f1d858fc7adc89a5708fa1');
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
INSERT INTO "briefrun_notes" VALUES('prose',1,'ccce083903fe459def5ce2b0268864aa6bf85a1d9be490a15be72407317a6b0c','{"brief": "# Prose\n\n## Inputs\n- n (int)\n## Steps\n- Add one to n.", "amendments": [], "review": {"sentences": ["n (int)", "Add one to n."], "sources": {"sum": [2]}, "findings": []}}','2026-12-31 07:17:19.906940');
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
INSERT INTO "briefrun_notices" VALUES('7b3fbaebffd7d9f264d66fc2c67da655',1798701442282,'webhook','{{ secrets.HOOK }}','{"event": "success", "at": "2026-12-31T07:17:22.282000+00:00", "summary": "yearly is done", "workflow": "nightly", "version": 1, "schedule": "yearly", "scheduledFor": "2020-01-01T00:00:00+09:00", "run": "170ff24bafb285bbeba1", "step": null, "error": null, "question": null, "reason": null, "command": null}','pending',1,1798701444000,'{{ secrets.HOOK }}: this worker has no secret "HOOK"; set BRIEFRUN_SECRET_HOOK in its environment or its .env file');
CREATE TABLE briefrun_redis (
	id INTEGER NOT NULL, 
	counter BIGINT NOT NULL, 
	address VARCHAR, 
	worker_seen_at BIGINT NOT NULL, 
	pruned_before BIGINT NOT NULL, 
	restored_at BIGINT, 
	restored_runs INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_redis" VALUES(1,1000006,NULL,0,0,NULL,NULL);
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
INSERT INTO "briefrun_runs" VALUES('170ff24bafb285bbeba1','nightly',1,'schedule:yearly@2019-12-31T15:00:00+00:00','done',4,'2026-12-31 07:17:22.239000','2026-12-31 07:17:22.282000','{"run": "{\"schedule\":\"yearly\",\"active\":0,\"inputScope\":\"nightly\\/74234e98afe7498fb5daf1f36ac2d78a\",\"createdAt\":1798701442239,\"outcome\":\"done\",\"scheduledFor\":\"2020-01-01T00:00:00+09:00\",\"result\":\"since\",\"size\":1,\"total\":1,\"key\":\"schedule:yearly@2019-12-31T15:00:00+00:00\",\"id\":\"170ff24bafb285bbeba1\",\"phase\":\"ended\",\"done\":1,\"saved\":{\"entry\":1,\"revision\":1,\"isArchived\":false},\"workflow\":\"nightly\",\"plan\":\"eabb463f15985de215ddc917c96586cf5a7a898c42de546aececc0ee5bbbae06\",\"backfill\":true,\"finishedAt\":1798701442282,\"checkpoint\":1000002,\"version\":1,\"revision\":4,\"tick\":1577804400000,\"isUnsaved\":true}", "input": "null", "output:since": "[\"2020-01-01\",0]"}','{"todo:since": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798701442263,\"finishedAt\":1798701442282,\"token\":\"vm-45e93dff:6\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-45e93dff\"}]}", "last": "null"}','["{\"at\":1798701442239,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798701442263,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"since\",\"worker\":\"vm-45e93dff\",\"at\":1798701442263,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"since\",\"worker\":\"vm-45e93dff\",\"at\":1798701442282,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":1,\"done\":1,\"at\":1798701442282,\"createdAt\":1798701442239,\"kind\":\"done\"}"]');
INSERT INTO "briefrun_runs" VALUES('8e3376eec11d20d752ab','counter',1,NULL,'failed',8,'2026-12-31 07:17:22.190000','2026-12-31 07:17:22.293000','{"run": "{\"active\":0,\"createdAt\":1798701442190,\"workflow\":\"counter\",\"result\":\"tidy\",\"hasCleanUps\":true,\"total\":2,\"revision\":8,\"failedStep\":\"n\",\"done\":1,\"size\":2,\"version\":1,\"plan\":\"fbbad8bfda8036b3e45123ddc9c6f361c54e41b9c9bc245bb9ba630a7be4d5f2\",\"outcome\":\"failed\",\"finishedAt\":1798701442293,\"checkpoint\":1000004,\"phase\":\"ended\",\"id\":\"8e3376eec11d20d752ab\",\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\",\"isUnsaved\":true}", "input": "null", "output:tidy": "[1,2]"}','{"round:n:2": "2", "round:n:1": "1", "report:n:1": "{\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\",\"log\":[]}", "todo:tidy": "{\"unmet\":1,\"forced\":true,\"crashes\":0,\"isGivenUp\":true,\"status\":\"done\",\"retries\":0,\"met\":0,\"attempts\":[{\"startedAt\":1798701442267,\"finishedAt\":1798701442284,\"outcome\":\"done\",\"committed\":true,\"token\":\"vm-45e93dff:7\",\"worker\":\"vm-45e93dff\"}]}", "todo:n": "{\"crashes\":0,\"retries\":0,\"reason\":\"round_limit\",\"met\":0,\"rounds\":{\"bytes\":2,\"done\":2,\"forgiven\":0,\"isBetween\":true},\"crashesForgiven\":0,\"generation\":1,\"status\":\"failed\",\"isGivenUp\":true,\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\",\"attempts\":[{\"startedAt\":1798701442237,\"finishedAt\":1798701442248,\"outcome\":\"done\",\"committed\":true,\"token\":\"vm-45e93dff:4\",\"worker\":\"vm-45e93dff\"}]}"}','["{\"at\":1798701442190,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798701442195,\"kind\":\"started\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"n\",\"worker\":\"vm-45e93dff\",\"at\":1798701442195,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"add_one\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"done\":0,\"attempt\":1,\"retries\":0,\"step\":\"n\",\"reason\":\"waiting\",\"at\":1798701442237,\"wakeAt\":1798701442237,\"outcome\":\"done\",\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"add_one\",\"worker\":\"vm-45e93dff\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"n\",\"worker\":\"vm-45e93dff\",\"at\":1798701442237,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"add_one\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"n\",\"reason\":\"round_limit\",\"at\":1798701442248,\"done\":0,\"outcome\":\"done\",\"worker\":\"vm-45e93dff\",\"status\":\"failed\",\"kind\":\"todo\",\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\",\"tool\":\"add_one\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"tidy\",\"worker\":\"vm-45e93dff\",\"at\":1798701442267,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"tidy\",\"worker\":\"vm-45e93dff\",\"at\":1798701442284,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":2,\"done\":1,\"step\":\"n\",\"at\":1798701442293,\"createdAt\":1798701442190,\"kind\":\"failed\",\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\"}"]');
CREATE TABLE briefrun_schedules (
	name VARCHAR NOT NULL, 
	spec TEXT NOT NULL, 
	paused BOOLEAN NOT NULL, 
	applied BOOLEAN NOT NULL, 
	next_at BIGINT, 
	due_at BIGINT, 
	PRIMARY KEY (name)
);
INSERT INTO "briefrun_schedules" VALUES('yearly','{"cron": "@yearly", "notify": [{"on": ["success"], "webhook": "{{ secrets.HOOK }}"}], "tz": "Asia/Tokyo", "workflow": "nightly"}',1,0,1798729200000,1798701444083);
CREATE TABLE briefrun_schema (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT briefrun_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "briefrun_schema" VALUES('0007');
CREATE TABLE briefrun_session_fields (
	session VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (session, name)
);
CREATE TABLE briefrun_standings (
	scope VARCHAR NOT NULL, 
	failing BOOLEAN NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (scope)
);
INSERT INTO "briefrun_standings" VALUES('nightly@yearly',0,1798701442282);
CREATE TABLE briefrun_successes (
	scope VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (scope, at)
);
INSERT INTO "briefrun_successes" VALUES('nightly@yearly',1577804400000,'{"id": "170ff24bafb285bbeba1", "scheduledFor": "2020-01-01T00:00:00+09:00", "output": ["2020-01-01",0]}');
INSERT INTO "briefrun_successes" VALUES('nightly/74234e98afe7498fb5daf1f36ac2d78a',1577804400000,'{"id": "170ff24bafb285bbeba1", "scheduledFor": "2020-01-01T00:00:00+09:00", "output": ["2020-01-01",0]}');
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
INSERT INTO "briefrun_ticks" VALUES('yearly',1577804400000,'backfill','started',NULL,NULL,'170ff24bafb285bbeba1',1,NULL,NULL);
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
INSERT INTO "briefrun_versions" VALUES('prose',1,'540ab3653efe5d2808cffc82b6e4c71443754cc989e66ea9525906cf9f89db6d','{"format": 1, "name": "prose", "inputs": {"n": {"type": "integer"}}, "steps": [{"id": "sum", "content": "Add one.", "tool": "add_one", "args": {"n": "{{ n }}"}}]}','# Prose

## Inputs
- n (int)
## Steps
- Add one to n.','model','ebcf1ce856c79f217fba63f32a4bb15e10df4dc4bcc4fdead03026a805d37f28','draft',NULL,'2026-12-31 07:17:19.900780');
INSERT INTO "briefrun_versions" VALUES('kid',1,'ba06107b28e19b70ae914cb41dca5b5e8cf7ed4ee5976ba846cb0e18b5418f65','{"format": 1, "name": "kid", "steps": [{"id": "nap", "sleep": 259200000}, {"id": "woke", "tool": "echo", "args": {"value": 1}}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-31 07:17:19.915879');
INSERT INTO "briefrun_versions" VALUES('nightly',1,'0aa394d881a2e229790175634a79787d9de1ab7de56807c8953a702889162f73','{"format": 1, "name": "nightly", "steps": [{"id": "since", "tool": "echo", "args": {"value": "{{ [run.date, run.lastSuccess.output | default(0)] }}"}}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-31 07:17:19.925387');
INSERT INTO "briefrun_versions" VALUES('parent',1,'b74654b08423373e7e87f9c80b7ffecbf57352aff908867bf8662cecb4b89aab','{"format": 1, "name": "parent", "steps": [{"id": "sub", "workflow": "kid", "forEach": "{{ [1] }}"}]}',NULL,'file','44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a','approved',1,'2026-12-31 07:17:22.140507');
INSERT INTO "briefrun_versions" VALUES('counter',1,'319a1a131b301434a41503c0b8dfa9bc8f4264e7b19ebc04fcf5517999c030f5','{"format": 1, "name": "counter", "steps": [{"id": "n", "tool": "add_one", "args": {"n": "{{ previous or 0 }}"}, "repeat": {"until": "{{ output == 3 }}", "limit": 2, "collect": true}}, {"id": "tidy", "tool": "echo", "args": {"value": "{{ n }}"}, "always": true}]}',NULL,'file','68e22942000f4f324610684326a0b0c7ec71a769a10c6ec8febff4cb65697bf2','approved',1,'2026-12-31 07:17:22.177191');
CREATE INDEX runs_by_key ON briefrun_runs (workflow, "key");
CREATE INDEX runs_by_end ON briefrun_runs (finished_at);
CREATE INDEX runs_by_age ON briefrun_runs (created_at, id);
CREATE INDEX schedules_by_due ON briefrun_schedules (due_at);
CREATE INDEX ticks_by_time ON briefrun_ticks (state, at);
CREATE INDEX ticks_by_state ON briefrun_ticks (schedule, state, kind, at);
CREATE INDEX notices_by_state ON briefrun_notices (state, at);
CREATE INDEX notices_by_due ON briefrun_notices (due_at);
CREATE INDEX runs_by_workflow ON briefrun_runs (workflow, created_at, id);
CREATE INDEX runs_by_status ON briefrun_runs (status, created_at, id);
CREATE INDEX runs_by_outcome ON briefrun_runs (workflow, status, created_at, id);
CREATE INDEX runs_by_version ON briefrun_runs (workflow, version, created_at, id);
CREATE INDEX events_by_topic ON briefrun_events (name, "key", number);
CREATE INDEX events_by_age ON briefrun_events (is_announced, at);
DELETE FROM "sqlite_sequence";
COMMIT;
