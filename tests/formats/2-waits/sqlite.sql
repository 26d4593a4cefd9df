BEGIN TRANSACTION;
CREATE TABLE briefrun_checkpoint_fields (
	run VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (run, name)
);
INSERT INTO "briefrun_checkpoint_fields" VALUES('f0556868e0149aa05a94','todo:sub','"{\"items\":{\"bytes\":0,\"total\":1,\"mostBytes\":67108864,\"cursor\":1,\"edition\":1,\"done\":0,\"round\":1,\"failed\":0,\"digest\":\"4355a46b19d348dc\"},\"reason\":\"waiting\",\"crashes\":0,\"wait\":{\"kind\":\"items\"},\"status\":\"in_progress\",\"met\":0,\"retries\":0,\"attempts\":[{\"outcome\":\"waiting\",\"committed\":true,\"token\":\"vm-f257b594:1\",\"finishedAt\":1798621511909,\"startedAt\":1798621511886,\"writes\":1,\"worker\":\"vm-f257b594\"}]}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('f0556868e0149aa05a94','input','"null"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('f0556868e0149aa05a94','todo:sub.0','"{\"isOpen\":true,\"crashes\":0,\"parentCleared\":0,\"retries\":0,\"wait\":{\"kind\":\"child\",\"key\":\"eb51894abe722a763d0a\"},\"reason\":\"waiting\",\"attempts\":[{\"startedAt\":1798621511909,\"finishedAt\":1798621512379,\"token\":\"vm-f257b594:3\",\"outcome\":\"waiting\",\"harmless\":true,\"committed\":true,\"worker\":\"vm-f257b594\"}],\"isInJournal\":true,\"status\":\"in_progress\",\"met\":0,\"child\":\"eb51894abe722a763d0a\",\"edition\":1}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('f0556868e0149aa05a94','item:sub.0','"1"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('f0556868e0149aa05a94','journal:0','["{\"at\":1798621511870,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798621511886,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"sub\",\"worker\":\"vm-f257b594\",\"at\":1798621511886,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":0}", "{\"at\":1798621511909,\"total\":1,\"done\":0,\"shown\":[{\"id\":\"sub.0\",\"item\":\"1\"}],\"kind\":\"items\",\"step\":\"sub\",\"again\":false}", "{\"total\":1,\"crashes\":0,\"done\":0,\"attempt\":1,\"retries\":0,\"step\":\"sub\",\"reason\":\"waiting\",\"at\":1798621511909,\"worker\":\"vm-f257b594\",\"outcome\":\"waiting\",\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"sub\",\"retries\":0,\"step\":\"sub.0\",\"worker\":\"vm-f257b594\",\"at\":1798621511909,\"done\":0,\"attempt\":1,\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"sub\",\"done\":0,\"step\":\"sub.0\",\"worker\":\"vm-f257b594\",\"at\":1798621512379,\"attempt\":1,\"outcome\":\"waiting\",\"child\":\"eb51894abe722a763d0a\",\"status\":\"in_progress\",\"kind\":\"todo\",\"retries\":0,\"reason\":\"waiting\"}"]');
INSERT INTO "briefrun_checkpoint_fields" VALUES('eb51894abe722a763d0a','todo:nap','"{\"reason\":\"waiting\",\"wait\":{\"due\":2057821512388,\"kind\":\"time\"},\"crashes\":0,\"status\":\"in_progress\",\"met\":0,\"retries\":0,\"attempts\":[{\"startedAt\":1798621512379,\"finishedAt\":1798621512388,\"token\":\"vm-f257b594:10\",\"outcome\":\"waiting\",\"committed\":true,\"worker\":\"vm-f257b594\"}]}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('eb51894abe722a763d0a','input','"{}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('eb51894abe722a763d0a','journal:0','["{\"at\":1798621512373,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798621512379,\"kind\":\"started\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"nap\",\"worker\":\"vm-f257b594\",\"at\":1798621512379,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"done\":0,\"attempt\":1,\"retries\":0,\"step\":\"nap\",\"reason\":\"waiting\",\"at\":1798621512388,\"wakeAt\":2057821512388,\"outcome\":\"waiting\",\"status\":\"in_progress\",\"kind\":\"todo\",\"worker\":\"vm-f257b594\"}"]');
CREATE TABLE briefrun_checkpoints (
	run VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	header TEXT NOT NULL, 
	PRIMARY KEY (run)
);
INSERT INTO "briefrun_checkpoints" VALUES('f0556868e0149aa05a94',6,'"{\"version\":1,\"revision\":6,\"lastChange\":0,\"active\":2,\"id\":\"f0556868e0149aa05a94\",\"done\":0,\"phase\":\"active\",\"createdAt\":1798621511870,\"plan\":\"dbc9fa325f2df7ed3ecd361e0a3ebb94597dde6dd4fef94bd2781c55b306bc95\",\"waits\":{\"items\":1,\"child\":1},\"workflow\":\"parent\",\"checkpoint\":1000002,\"pins\":{\"kid\":1},\"total\":1,\"result\":\"sub\",\"size\":1}"');
INSERT INTO "briefrun_checkpoints" VALUES('eb51894abe722a763d0a',3,'"{\"lastChange\":0,\"active\":1,\"parent\":\"f0556868e0149aa05a94\",\"createdAt\":1798621512373,\"workflow\":\"kid\",\"scheduledFor\":\"2026-12-30T09:05:11.870000+00:00\",\"pins\":{\"kid\":1},\"result\":\"woke\",\"size\":2,\"total\":2,\"phase\":\"active\",\"done\":0,\"parentStep\":\"sub.0\",\"plan\":\"a97d9b2203265c464771f3e1626ef6d23008a18f82802b4d8cf01465544830c4\",\"waits\":{\"time\":1},\"version\":1,\"checkpoint\":1000004,\"time\":1798621511870,\"depth\":1,\"revision\":3,\"id\":\"eb51894abe722a763d0a\"}"');
CREATE TABLE briefrun_identity (
	id VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_identity" VALUES('c3e9838fbe25a9049a183d5e97ad87ad');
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
INSERT INTO "briefrun_notes" VALUES('prose',1,'ccce083903fe459def5ce2b0268864aa6bf85a1d9be490a15be72407317a6b0c','{"brief": "# Prose\n\n## Inputs\n- n (int)\n## Steps\n- Add one to n.", "amendments": [], "review": {"sentences": ["n (int)", "Add one to n."], "sources": {"sum": [2]}, "findings": []}}','2026-12-30 09:05:09.287980');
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
INSERT INTO "briefrun_notices" VALUES('41ccb831a78e9235c7ce2c422907ed98',1798621511988,'webhook','{{ secrets.HOOK }}','{"event": "success", "at": "2026-12-30T09:05:11.988000+00:00", "summary": "yearly is done", "workflow": "nightly", "version": 1, "schedule": "yearly", "scheduledFor": "2020-01-01T00:00:00+09:00", "run": "399cddce61a494900ac2", "step": null, "error": null, "question": null, "reason": null, "command": null}','pending',1,1798621513517,'{{ secrets.HOOK }}: this worker has no secret "HOOK"; set BRIEFRUN_SECRET_HOOK in its environment or its .env file');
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
INSERT INTO "briefrun_redis" VALUES(1,1000005,'redis://127.0.0.1:22921/0 on vm, with the prefix briefrun',1798621512883,0,NULL,NULL);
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
INSERT INTO "briefrun_runs" VALUES('41f57ea618f542b2bc9b','counter',1,NULL,'failed',8,'2026-12-30 09:05:11.888000','2026-12-30 09:05:11.980000','{"run": "{\"lastChange\":0,\"active\":0,\"createdAt\":1798621511888,\"workflow\":\"counter\",\"result\":\"tidy\",\"hasCleanUps\":true,\"revision\":8,\"failedStep\":\"n\",\"done\":1,\"total\":2,\"size\":2,\"plan\":\"fbbad8bfda8036b3e45123ddc9c6f361c54e41b9c9bc245bb9ba630a7be4d5f2\",\"outcome\":\"failed\",\"finishedAt\":1798621511980,\"checkpoint\":1000003,\"id\":\"41f57ea618f542b2bc9b\",\"phase\":\"ended\",\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\",\"version\":1}", "input": "null", "output:tidy": "[1,2]"}','{"round:n:2": "2", "todo:tidy": "{\"unmet\":1,\"forced\":true,\"crashes\":0,\"isGivenUp\":true,\"status\":\"done\",\"retries\":0,\"met\":0,\"attempts\":[{\"startedAt\":1798621511943,\"finishedAt\":1798621511975,\"outcome\":\"done\",\"committed\":true,\"token\":\"vm-f257b594:6\",\"worker\":\"vm-f257b594\"}]}", "report:n:1": "{\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\",\"log\":[]}", "todo:n": "{\"crashes\":0,\"retries\":0,\"reason\":\"round_limit\",\"met\":0,\"rounds\":{\"bytes\":2,\"done\":2,\"forgiven\":0,\"isBetween\":true},\"crashesForgiven\":0,\"generation\":1,\"status\":\"failed\",\"isGivenUp\":true,\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\",\"attempts\":[{\"startedAt\":1798621511918,\"finishedAt\":1798621511922,\"outcome\":\"done\",\"committed\":true,\"token\":\"vm-f257b594:4\",\"worker\":\"vm-f257b594\"}]}", "round:n:1": "1"}','["{\"at\":1798621511888,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798621511896,\"kind\":\"started\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"n\",\"worker\":\"vm-f257b594\",\"at\":1798621511896,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"add_one\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"done\":0,\"attempt\":1,\"retries\":0,\"step\":\"n\",\"reason\":\"waiting\",\"at\":1798621511918,\"wakeAt\":1798621511918,\"outcome\":\"done\",\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"add_one\",\"worker\":\"vm-f257b594\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"n\",\"worker\":\"vm-f257b594\",\"at\":1798621511918,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"add_one\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"n\",\"reason\":\"round_limit\",\"at\":1798621511922,\"done\":0,\"outcome\":\"done\",\"worker\":\"vm-f257b594\",\"status\":\"failed\",\"kind\":\"todo\",\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\",\"tool\":\"add_one\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"tidy\",\"worker\":\"vm-f257b594\",\"at\":1798621511943,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"tidy\",\"worker\":\"vm-f257b594\",\"at\":1798621511975,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":2,\"done\":1,\"step\":\"n\",\"at\":1798621511980,\"createdAt\":1798621511888,\"kind\":\"failed\",\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\"}"]');
INSERT INTO "briefrun_runs" VALUES('399cddce61a494900ac2','nightly',1,'schedule:yearly@2019-12-31T15:00:00+00:00','done',4,'2026-12-30 09:05:11.950000','2026-12-30 09:05:11.988000','{"run": "{\"schedule\":\"yearly\",\"lastChange\":3,\"active\":0,\"inputScope\":\"nightly\\/74234e98afe7498fb5daf1f36ac2d78a\",\"createdAt\":1798621511950,\"outcome\":\"done\",\"tick\":1577804400000,\"result\":\"since\",\"size\":1,\"total\":1,\"scheduledFor\":\"2020-01-01T00:00:00+09:00\",\"phase\":\"ended\",\"done\":1,\"saved\":{\"revision\":1,\"change\":0,\"isArchived\":false,\"entries\":1},\"key\":\"schedule:yearly@2019-12-31T15:00:00+00:00\",\"plan\":\"eabb463f15985de215ddc917c96586cf5a7a898c42de546aececc0ee5bbbae06\",\"checkpoint\":1000003,\"finishedAt\":1798621511988,\"backfill\":true,\"version\":1,\"revision\":4,\"id\":\"399cddce61a494900ac2\",\"workflow\":\"nightly\"}", "input": "null", "output:since": "[\"2020-01-01\",0]"}','{"todo:since": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798621511971,\"finishedAt\":1798621511988,\"token\":\"vm-f257b594:7\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-f257b594\"}]}", "last": "null"}','["{\"at\":1798621511950,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798621511971,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"since\",\"worker\":\"vm-f257b594\",\"at\":1798621511971,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"since\",\"worker\":\"vm-f257b594\",\"at\":1798621511988,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":1,\"done\":1,\"at\":1798621511988,\"createdAt\":1798621511950,\"kind\":\"done\"}"]');
CREATE TABLE briefrun_schedules (
	name VARCHAR NOT NULL, 
	spec TEXT NOT NULL, 
	paused BOOLEAN NOT NULL, 
	applied BOOLEAN NOT NULL, 
	next_at BIGINT, 
	due_at BIGINT, 
	PRIMARY KEY (name)
);
INSERT INTO "briefrun_schedules" VALUES('yearly','{"cron": "@yearly", "notify": [{"on": ["success"], "webhook": "{{ secrets.HOOK }}"}], "tz": "Asia/Tokyo", "workflow": "nightly"}',1,0,1798729200000,1798621513864);
CREATE TABLE briefrun_schema (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT briefrun_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "briefrun_schema" VALUES('0006');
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
INSERT INTO "briefrun_standings" VALUES('nightly@yearly',0,1798621511988);
CREATE TABLE briefrun_successes (
	scope VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (scope, at)
);
INSERT INTO "briefrun_successes" VALUES('nightly@yearly',1577804400000,'{"id": "399cddce61a494900ac2", "scheduledFor": "2020-01-01T00:00:00+09:00", "output": ["2020-01-01",0]}');
INSERT INTO "briefrun_successes" VALUES('nightly/74234e98afe7498fb5daf1f36ac2d78a',1577804400000,'{"id": "399cddce61a494900ac2", "scheduledFor": "2020-01-01T00:00:00+09:00", "output": ["2020-01-01",0]}');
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
INSERT INTO "briefrun_ticks" VALUES('yearly',1577804400000,'backfill','started',NULL,NULL,'399cddce61a494900ac2',1,NULL,NULL);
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
- Add one to n.','model','ebcf1ce856c79f217fba63f32a4bb15e10df4dc4bcc4fdead03026a805d37f28','draft',NULL,'2026-12-30 09:05:09.282282');
INSERT INTO "briefrun_versions" VALUES('kid',1,'ba06107b28e19b70ae914cb41dca5b5e8cf7ed4ee5976ba846cb0e18b5418f65','{"format": 1, "name": "kid", "steps": [{"id": "nap", "sleep": 259200000}, {"id": "woke", "tool": "echo", "args": {"value": 1}}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-30 09:05:09.296807');
INSERT INTO "briefrun_versions" VALUES('nightly',1,'0aa394d881a2e229790175634a79787d9de1ab7de56807c8953a702889162f73','{"format": 1, "name": "nightly", "steps": [{"id": "since", "tool": "echo", "args": {"value": "{{ [run.date, run.lastSuccess.output | default(0)] }}"}}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-30 09:05:09.307593');
INSERT INTO "briefrun_versions" VALUES('parent',1,'b74654b08423373e7e87f9c80b7ffecbf57352aff908867bf8662cecb4b89aab','{"format": 1, "name": "parent", "steps": [{"id": "sub", "workflow": "kid", "forEach": "{{ [1] }}"}]}',NULL,'file','44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a','approved',1,'2026-12-30 09:05:11.853652');
INSERT INTO "briefrun_versions" VALUES('counter',1,'319a1a131b301434a41503c0b8dfa9bc8f4264e7b19ebc04fcf5517999c030f5','{"format": 1, "name": "counter", "steps": [{"id": "n", "tool": "add_one", "args": {"n": "{{ previous or 0 }}"}, "repeat": {"until": "{{ output == 3 }}", "limit": 2, "collect": true}}, {"id": "tidy", "tool": "echo", "args": {"value": "{{ n }}"}, "always": true}]}',NULL,'file','68e22942000f4f324610684326a0b0c7ec71a769a10c6ec8febff4cb65697bf2','approved',1,'2026-12-30 09:05:11.879703');
CREATE INDEX runs_by_end ON briefrun_runs (finished_at);
CREATE INDEX runs_by_age ON briefrun_runs (created_at, id);
CREATE INDEX runs_by_key ON briefrun_runs (workflow, "key");
CREATE INDEX schedules_by_due ON briefrun_schedules (due_at);
CREATE INDEX ticks_by_time ON briefrun_ticks (state, at);
CREATE INDEX ticks_by_state ON briefrun_ticks (schedule, state, kind, at);
CREATE INDEX notices_by_due ON briefrun_notices (due_at);
CREATE INDEX notices_by_state ON briefrun_notices (state, at);
CREATE INDEX runs_by_workflow ON briefrun_runs (workflow, created_at, id);
CREATE INDEX runs_by_status ON briefrun_runs (status, created_at, id);
CREATE INDEX runs_by_outcome ON briefrun_runs (workflow, status, created_at, id);
CREATE INDEX runs_by_version ON briefrun_runs (workflow, version, created_at, id);
COMMIT;
